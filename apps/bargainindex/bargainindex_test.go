package bargainindex_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/apps/bargainindex"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/testing/apptest"
	"github.com/weirstream/weir/processor/processortest"
)

var app = bargainindex.App()

const header = "symbol,ts,type,price,size\n"

func TestTradesAndQuotes(t *testing.T) {
	records := apptest.Fixture(t, app, "data/TradesAndQuotes.csv")
	d := apptest.Run(t, app, records, processortest.Partitions(7))
	rows := apptest.Output(d)
	apptest.Equal(t, rows, apptest.BargainIndex(records))
	type bargain struct {
		Symbol string
		TS     int64
		Index  float64
	}
	first := slices.MinFunc(apptest.Values[bargain](rows), func(a, b bargain) int { return cmp.Compare(a.TS, b.TS) })
	if first.Symbol != "SLE" || first.TS != 1135693805621 || math.Abs(first.Index-80.595906) > 1e-6 {
		t.Errorf("the earliest bargain is %+v", first)
	}
	if ignored := d.Ignored()["no price or size"]; ignored != 462 || len(rows) != 4147 {
		t.Errorf("got %d ticks ignored and %d bargains, want 462 and 4147", ignored, len(rows))
	}
}

func TestAgreesWithReferenceAcrossMidnight(t *testing.T) {
	records := apptest.Generate(app, feed.Options{Keys: 30, Skew: 1, Seed: 1}, 3000, 40*time.Millisecond)
	apptest.Disorder(records, 70, 1)
	for _, partitions := range []int{1, 7} {
		t.Run(fmt.Sprint(partitions, " partitions"), func(t *testing.T) {
			d := apptest.RunRoughly(t, app, records, partitions)
			apptest.Equal(t, apptest.Output(d), apptest.BargainIndex(records))
			if len(processortest.Read(d, processortest.Late)) == 0 {
				t.Error("no tick of the day before was late")
			}
		})
	}
}

func TestPricesAreComparedExactly(t *testing.T) {
	// In float64, the mean of these trades is a little above 0.15.
	d := apptest.Run(t, app, apptest.MustParse(t, app, header+"A,1,trade,0.1,1\nA,2,trade,0.2,1\nA,3,quote,0.15,1\nA,4,quote,0.1499,2"))
	apptest.Equal(t, apptest.Output(d), []apptest.Row{
		{Key: "A", Value: `{"symbol":"A","ts":4,"vwap":0.15,"ask":0.1499,"size":2,"index":2.00020001}`},
	})
}

func TestHugeSumsAreExactOrRefused(t *testing.T) {
	trade := fmt.Sprintf("A,1,trade,100000000000,%d\n", math.MaxInt64)
	records := apptest.MustParse(t, app, header+strings.Repeat(trade, 3)+"A,2,quote,1,1")
	d := apptest.Run(t, app, records)
	apptest.Equal(t, apptest.Output(d), apptest.BargainIndex(records))
	if letters := processortest.Read(d, processortest.DeadLetters); len(letters) != 1 {
		t.Errorf("got the dead letters %v, want the third trade", letters)
	}
}

func TestEveryFormOfFileGivesTheSameBargain(t *testing.T) {
	for name, text := range map[string]string{
		"JSON": `{"symbol":"A","ts":1135693805000,"type":"Trade","price":11.5,"size":1000.0}
			{"symbol":"A","ts":1135693805001,"type":"trade","price":null}
			{"symbol":"A","ts":1135693805621,"type":"quote","price":10.5,"size":1}`,
		"spreadsheet": "\ufeffTicks\r\n\r\nSymbol; TS; Type; Price; Size\r\nA;2005-12-27T09:30:05-05:00;TRADE;11,5;1.000\r\nA;1135693805621;Quote;10,5;1",
		"tick history": "#RIC,Date[G],Time[G],Type,Price,Volume,Ask Price,Ask Size\n" +
			"A,27-DEC-2005,14:30:05.000,Trade,11.5,1000,,\nA,27-DEC-2005,14:30:05.621,Quote,,,10.5,1\n",
	} {
		t.Run(name, func(t *testing.T) {
			apptest.Equal(t, apptest.Output(apptest.Run(t, app, apptest.MustParse(t, app, text))), []apptest.Row{
				{Key: "A", Value: `{"symbol":"A","ts":1135693805621,"vwap":11.5,"ask":10.5,"size":1,"index":2.718281828}`},
			})
		})
	}
}

func TestBadTicksAreSkippedOrDeadLetters(t *testing.T) {
	const good = `{"symbol":"A","ts":1,"type":"trade","price":1,"size":1}`
	for line, reason := range map[string]string{
		`{"ts":1,"type":"trade"}`:                           `no "symbol"`,
		`{"symbol":"A","type":"trade"}`:                     `no "ts"`,
		`{"symbol":"A","ts":1}`:                             `no "type"`,
		`{"symbol":"A","ts":1,"type":"bid"}`:                `the type is "bid"`,
		`{"symbol":"A","ts":1,"type":"trade","size":1.5}`:   "not a whole number",
		`{"symbol":"A","ts":1,"type":"trade","price":1e12}`: "over the limit",
		`{"x":` + strings.Repeat("[", 900_000):              "nests more than",
	} {
		apptest.ExpectDeadLetter(t, app, feed.Record{Key: []byte("A"), Value: []byte(line)}, reason)
		apptest.ExpectBadRow(t, app, good, line, reason)
	}
	for _, key := range [][]byte{nil, []byte("B")} {
		apptest.ExpectDeadLetter(t, app, feed.Record{Key: key, Value: []byte(good)}, "must be the symbol")
	}
}
