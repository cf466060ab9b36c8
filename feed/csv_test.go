package feed_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/feed"
)

func parseSales(file *feed.File, emit func(feed.Record)) error {
	return file.CSV(feed.Layout{
		Columns:        []string{"item|product name", "price", "count"},
		HeaderOptional: true,
		Handle: func(row *feed.Row) error {
			emit(feed.Record{Value: fmt.Append(nil, row.Text("item"), " ", row.Float("price"), row.Int("count"))})
			return nil
		},
	})
}

func TestEveryFormOfATableGivesTheSameRows(t *testing.T) {
	for name, content := range map[string]string{
		"no header":          "a,1.234,1000\nb,0.5,2\n",
		"header":             "item,price,count\na,1.234,1000\nb,0.5,2\n",
		"other order":        "COUNT,Note,Product_Name,Price\n1000,x,a,1.234\n2,,b,0.5\n",
		"title, empty rows":  "Sales, 2026\n,,\nitem,price,count\n,,\na,1.234,1000\n\nb,0.5,2\n",
		"spaces and quotes":  ` "item" , price ,count` + "\n" + ` "a" , "1.234" , 1000.0` + "\nb ,.5, 2,,\n",
		"tabs":               "a\t1.234\t1000\nb\t0.5\t2\n",
		"sep line":           "sep=;\na;1.234;1000\nb;0.5;2\n",
		"decimal commas":     "a;1,234;1.000\nb;0,5;2\n",
		"commas with tabs":   "a\t1,234\t1\u00a0000\nb\t0,5\t2\n",
		"quoted commas":      "a,\"1,234\",1000\nb,\"0,5\",2\n",
		"grouped digits":     "a,1.234,\"1,000\"\nb,5.0E-1,2\nitem,price,count\n",
		"quoted and grouped": "a,\"1,234\",1.000\nb,\"0,5\",2\n",
		"joined files":       "item,price,count\na,1.234,1000\nitem,price,count\ncount;item;price\n2;b;0,5\n",
		"cell of two lines":  "item,note,price,count\na,\"say \"\"x\"\"\r\n\r\ny\",1.234,1000\nb,,0.5,2\n",
	} {
		got, report, err := read(t, text(content), parseSales)
		if err != nil || report.Bad != 0 || !slices.Equal(got, []string{"a 1.234 1000", "b 0.5 2"}) {
			t.Errorf("%s: got %q, %+v, %v", name, got, report, err)
		}
	}
}

func TestABadRowSpoilsOnlyItself(t *testing.T) {
	for row, want := range map[string]string{
		`x,1`:                      "2 cells, not 3",
		`x,1,5,2`:                  "4 cells, not 3",
		`"x,1,2`:                   "no closing one",
		`"x"y,1,2`:                 "follows the closing quote",
		`x,,2`:                     "price is empty",
		`x,NaN,2`:                  `price "NaN" is not a number`,
		`x,"1,2,3",2`:              "is not a number",
		`x,"1,234",2`:              "decimal mark or a thousands separator",
		`x,1,2.5`:                  "not a whole number",
		`x,1,1.13569E+12`:          "lost digits",
		`x,1,99999999999999999999`: "64 bits",
		"\xe9,1,2":                 "--encoding",
	} {
		got, report, err := read(t, text("item,price,count\n"+row+"\na,1,2\n\"b\",3,4\n"), parseSales)
		if err != nil || report.Bad != 1 || !slices.Equal(got, []string{"a 1 2", "b 3 4"}) {
			t.Errorf("%s: got %q, %+v, %v", row, got, report, err)
			continue
		}
		wantError(t, report.Problems[0], "f:2: ")
		wantError(t, report.Problems[0], want)
	}
}

func TestATableOfAnotherShapeIsRefused(t *testing.T) {
	_, _, err := read(t, text("item,price\na,1\n"), parseSales)
	wantError(t, err, "no header row that has the columns item, price, count")
}

func TestTimes(t *testing.T) {
	parse := func(file *feed.File, emit func(feed.Record)) error {
		layout := func(columns ...string) feed.Layout {
			return feed.Layout{Columns: columns, Handle: func(row *feed.Row) error {
				emit(feed.Record{Value: []byte(row.Time(columns...).Format(time.RFC3339Nano))})
				return row.Err()
			}}
		}
		return file.CSV(layout("ts"), layout("Date[G]", "Time[G]"))
	}
	for _, content := range []string{
		"ts\n1133505013068",
		"ts\n2005-12-02T06:30:13.068Z",
		"ts\n2005-12-02 07:30:13.068+01:00",
		"date[g],time[g]\n02-DEC-2005,06:30:13.068",
		"date[g],time[g]\n2-Dec-05,6:30:13.068 am",
		"date[g];time[g]\n02.12.2005;06:30:13,068",
		"date[g],time[g]\n12/2/2005,06:30:13.068\n12/27/2005,00:00",
		"date[g],time[g]\n02/12/2005,06:30:13.068\n27/12/2005,00:00",
	} {
		got, report, err := read(t, text(content), parse)
		if err != nil || report.Bad != 0 || got[0] != "2005-12-02T06:30:13.068Z" {
			t.Errorf("%q: got %q, %+v, %v", content, got, report, err)
		}
	}
	_, _, err := read(t, text("ts\n02/12/2005 06:30"), parse)
	wantError(t, err, "day or the month first")
	_, _, err = read(t, text("ts\nyesterday"), parse)
	wantError(t, err, "not a time")
}

func TestARowAboveTheHeaderIsBadAndNotATitle(t *testing.T) {
	got, report, err := read(t, text("Sales,,\n1,x,y\na,b,c\n2,x,y"), func(file *feed.File, emit func(feed.Record)) error {
		return file.CSV(feed.Layout{Columns: []string{"a", "b", "c"}, Handle: func(row *feed.Row) error {
			emit(feed.Record{Value: []byte(row.Text("a"))})
			return nil
		}})
	})
	if err != nil || len(got) != 1 || report.Bad != 1 {
		t.Fatalf("got %q, %+v, %v", got, report, err)
	}
	wantError(t, report.Problems[0], "f:2: the row comes before the header")
}
