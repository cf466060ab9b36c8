package file_test

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/format/file"
	"github.com/weirstream/weir/sql/internal/types"
)

// readAll returns a line of JSON for each row, or of its error.
func readAll(text io.Reader, row *types.Type, optional ...int) string {
	c, err := file.NewCSV(text, row, optional, nil)
	if err != nil {
		return "fatal: " + err.Error()
	}
	var lines []string
	for values := make([]types.Value, len(row.Fields)); ; {
		err := c.Read(values)
		switch _, ofRow := errors.AsType[*file.RowError](err); {
		case err == nil:
			lines = append(lines, string(format.AppendJSON(nil, row, row.RowValue(values...))))
		case ofRow:
			lines = append(lines, err.Error())
		case errors.Is(err, io.EOF):
			return strings.Join(lines, "\n")
		default:
			return strings.Join(append(lines, "fatal: "+err.Error()), "\n")
		}
	}
}

var orders = types.RowOf(types.Field{Name: "order_id", Type: types.IntType, NotNull: true}, types.Field{Name: "note", Type: types.StringType})

func TestAFileIsTakenAsPeopleSaveIt(t *testing.T) {
	const want = `{"order_id":1,"note":" a,\n\"b\" "}` + "\n" + `{"order_id":2,"note":null}` + "\n" + `{"order_id":3,"note":""}`
	const plain = "order_id,note\n1,\" a,\n\"\"b\"\" \"\n2,\n3,\"\"\n"
	for _, text := range []string{
		plain,
		"\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"Orders of \"May\n\n,\n" + strings.TrimSpace(plain),
		"sep=;\norder_id;note\n1;\" a,\n\"\"b\"\" \"\r2;\r;\r3;\"\"\r",
		" Note \tx\tOrder ID\n \" a,\n\"\"b\"\" \" \ty\t 1\n\n\t\t2\n Note \tx\tOrder ID\n\"\"\t\t\"3\"\n",
		"ORDER_ID|note|\n1|\" a,\n\"\"b\"\" \"|\n2| \n3|\"\"||\n",
	} {
		if got := readAll(iotest.OneByteReader(strings.NewReader(text)), orders); got != want {
			t.Errorf("%q gave\n%s", text, got)
		}
	}
}

func TestAFaultNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"title\norder_id,notes\n":                     `fatal: line 2: the header "order_id,notes" has no column note`,
		"1,a\n":                                       "has no header that names the columns order_id, note",
		"order_id,note,note\n":                        "fatal: line 1: columns 2 and 3",
		"1,a\norder_id,note\n":                        "fatal: line 1: the row comes before the header",
		"order_id,note\n1,\"a\nb\"\nx,c\n4,d":         "line 4: field order_id: cannot read \"x\" as INT: it is not a number\n{\"order_id\":4",
		"order_id,note\n,a\n":                         "line 2: field order_id: it is NULL",
		"order_id,note\n1\n":                          "line 2: the row has 1 cells, and the header 2",
		"order_id,note\n1,a,b\n":                      "line 2: the row has 3 cells",
		"order_id,note\n1,caf\xe9\n":                  "--encoding",
		"order_id,note\n1,\"a\n2,b\n":                 "fatal: line 2: a cell has an opening quote",
		"order_id,note\n" + strings.Repeat("x", 11e5): "fatal: line 2 is longer",
	} {
		if got := readAll(strings.NewReader(text), orders); !strings.Contains(got, want) {
			t.Errorf("%.60q gave %q, want %q", text, got, want)
		}
	}
	if got := readAll(strings.NewReader("order_id\n1\n"), orders, 1); got != `{"order_id":1,"note":null}` {
		t.Errorf("with no optional column it gave %s", got)
	}
	if got := readAll(strings.NewReader("\n"), orders); got != "" {
		t.Errorf("an empty file gave %s", got)
	}
}

func TestACellIsReadByItsColumnsType(t *testing.T) {
	money, stamp := types.DecimalOf(10, 3), types.Sized(types.Timestamp, 3)
	for _, c := range []struct {
		t *types.Type
		// cells are those of one column, of which the first is checked.
		separator, cells, want string
	}{
		{types.DateType, ",", "20260105", `"2026-01-05"}`},
		{stamp, ",", "20260105", `"2026-01-05 00:00:00"}`},
		{stamp, ",", "20260105143000", `"2026-01-05 14:30:00"}`},
		{stamp, ",", "1767623400000", "nothing says what the number counts"},
		{stamp, ",", "1/31/2026 2:30 PM", `"2026-01-31 14:30:00"}`},
		{stamp, ",", "2026-01-05 14:30:00 UTC", `"2026-01-05 14:30:00"}`},
		{types.Sized(types.TimestampLTZ, 3), ",", "2026-01-05T14:30:00.25+01:00", `"2026-01-05 13:30:00.25Z"}`},
		{types.DateType, ",", "01/02/2026", "could have the day or the month first"},
		{types.DateType, ",", "01/02/2026 \n31/01/2026", `"2026-02-01"}`},
		{types.DateType, ",", "01/02/2026 \n01/31/2026", `"2026-01-02"}`},
		{types.DateType, ",", "05.01.2026", `"2026-01-05"}`},
		{types.DateType, ",", "2026.01.05", `"2026-01-05"}`},
		{types.DateType, ",", "5-Jan-2026", `"2026-01-05"}`},
		{types.DateType, ",", "31/01/55", "no century"},
		{types.Sized(types.Time, 0), ",", "2:30 pm", `"14:30:00"}`},
		{types.BooleanType, ",", "Yes", "true}"},
		{types.BooleanType, ",", "0", "false}"},
		{types.BooleanType, ",", "maybe", "neither true nor false"},
		{money, ";", "1.234,5", "1234.500}"},
		{money, ";", "1,234", "1.234}"},
		{money, ",", `"1,234"`, "decimal mark or a thousands separator"},
		{money, ",", "\"1,234\" \n2.5", "1234.000}"},
		{types.IntType, ",", `"1,234"`, "1234}"},
		{types.IntType, ";", "1.000", "decimal mark or a thousands separator"},
		{types.IntType, ",", "3.0", "3}"},
		{types.BigIntType, ",", "1.23457E+11", "may have lost digits"},
		{types.IntType, ",", "NULL", "null}"},
		{types.StringType, ",", "NULL", `"NULL"}`},
		{types.StringType, ",", "007", `"007"}`},
		{types.ArrayOf(types.IntType), ",", `"[1, 2]"`, "[1,2]}"},
	} {
		text := "id" + c.separator + "v\n1" + c.separator + strings.ReplaceAll(c.cells, " \n", "\n2"+c.separator)
		got, _, _ := strings.Cut(readAll(strings.NewReader(text), types.RowOf(types.Field{Name: "v", Type: c.t})), "\n")
		if isValue := strings.HasSuffix(c.want, "}"); isValue && got != `{"v":`+c.want || !strings.Contains(got, c.want) {
			t.Errorf("%q as %v gave %s, want %s", c.cells, c.t, got, c.want)
		}
	}
}

func TestJSONIsToldFromCSV(t *testing.T) {
	for text, want := range map[string]bool{`{"a":1}`: true, "\ufeff\r\n {": true, "[ {}]": true, "[]": true, "[id],[name]": false, "a,b": false, "\ufeffa": false, "": false} {
		r := bufio.NewReader(strings.NewReader(text))
		got := file.IsJSON(r)
		if rest, _ := io.ReadAll(r); got != want || string(rest) != text {
			t.Errorf("%q gave %v, and left %q", text, got, rest)
		}
	}
}
