package scalar

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// A table is one row, whose columns expressions may name.
type table struct {
	*types.Type
	row types.Row
}

func newTable(fields []types.Field, values ...value) table {
	t := types.RowOf(fields...)
	return table{t, t.Layout.Pack(values...)}
}

// sampleColumns are those of the row that Flink was given.
var sampleColumns = [][3]string{
	{"ti", "TINYINT", "7"}, {"si", "SMALLINT", "-300"}, {"i", "INT", "17"}, {"neg", "INT", "-7"}, {"zero", "INT", "0"}, {"one", "INT", "1"}, {"ni", "INT", "NULL"},
	{"bi", "BIGINT", "9000000000"}, {"price", "DECIMAL(10,2)", "123.45"}, {"tiny", "DECIMAL(3,3)", "0.125"}, {"wide", "DECIMAL(38,10)", "12345678901234567890.1234567890"},
	{"f", "FLOAT", "1.1"}, {"d", "DOUBLE", "2.675"}, {"yes", "BOOLEAN", "TRUE"}, {"nb", "BOOLEAN", "NULL"},
	{"s", "STRING", "'Hello, World'"}, {"u", "STRING", "'José Núñez 🚀ß'"}, {"e0", "STRING", "''"}, {"ns", "STRING", "NULL"}, {"vc", "VARCHAR(5)", "'abc'"},
	{"num", "STRING", "' 42 '"}, {"lines", "STRING", "'ab\r\ncd\n'"}, {"link", "STRING", "'https://me:pw@example.com:8080/a/b.php?k1=v1&channel_id=77&k2=#top'"},
	{"js", "STRING", `'{"b":{"z":1.50,"a":[1,"x",null,{"k":1e3}]},"n":null,"t":true,"s":"q\"é","a b":2,"list":[{"k":1},{"k":2},{}]}'`},
	{"dt", "DATE", "'2024-01-31'"}, {"tm", "TIME(0)", "'14:30:45'"}, {"ts", "TIMESTAMP(3)", "'2024-02-29 23:53:03.187'"}, {"ts0", "TIMESTAMP(0)", "'2024-03-31 02:30:00'"},
	{"ts9", "TIMESTAMP(9)", "'1969-12-31 23:59:58.123456789'"}, {"ltz", "TIMESTAMP_LTZ(3)", "'2024-03-30 23:30:00.250Z'"},
	{"arr", "ARRAY<INT>", "ARRAY[3, 1, NULL, 3, 2]"}, {"tags", "ARRAY<STRING>", "ARRAY['a', NULL, 'b']"},
	{"m", "MAP<STRING, INT>", "MAP['a', 1, 'b', NULL]"}, {"r", "ROW<x INT, y STRING>", "ROW(1, NULL)"},
}

var sample = sync.OnceValue(func() table {
	var fields []types.Field
	var values []value
	for _, column := range sampleColumns {
		e := must(table{}.check(fmt.Sprintf("CAST(%s AS %s)", column[2], column[1]), nil))
		fields, values = append(fields, types.Field{Name: column[0], Type: e.Type}), append(values, e.Value)
	}
	return newTable(fields, values...)
})

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func parse(text string) (syntax.Expr, error) {
	statements, err := syntax.Parse("SELECT " + text)
	if err != nil {
		return nil, err
	}
	if query, ok := statements[0].(*syntax.Query); ok {
		if body, ok := query.Body.(*syntax.Select); ok {
			return body.Items[0].Expr, nil
		}
	}
	return nil, fmt.Errorf("%s is not an expression", text)
}

func (t table) scope(zone *time.Location) *Scope {
	return &Scope{Zone: zone, Others: []string{"SUM"}, Resolve: func(node syntax.Expr) (*Expr, error) {
		name, ok := node.(*syntax.Name)
		if !ok || !slices.Contains(t.FieldNames(), name.Parts[0].Name) {
			return nil, nil
		}
		index := slices.Index(t.FieldNames(), name.Parts[0].Name)
		e := Column(index, t.Fields[index].Type)
		for _, part := range name.Parts[1:] {
			field, err := FieldNamed(e, part.Name)
			if err != nil {
				return nil, syntax.Errorf(part, "%v", err)
			}
			e = field
		}
		return e, nil
	}}
}

func (t table) check(text string, zone *time.Location) (*Expr, error) {
	node, err := parse(text)
	if err != nil {
		return nil, err
	}
	return t.scope(zone).Check(node)
}

func (t table) mustCheck(tb testing.TB, text string) *Expr {
	tb.Helper()
	e, err := t.check(text, nil)
	if err != nil {
		tb.Fatalf("%.200s: %v", text, err)
	}
	return e
}

// clock stands at 2026-07-04 22:30:15.678 UTC, with a watermark a minute before.
type clock struct{}

func (clock) Now() int64               { return time.Date(2026, 7, 4, 22, 30, 15, 678e6, time.UTC).UnixMilli() }
func (clock) Watermark() (int64, bool) { return clock{}.Now() - types.Minute, true }
func (clock) Time() int64              { return 0 }
func (clock) Birth() (_, _ int64)      { return 0, 0 }

func (t table) compile(e *Expr) (Eval, *Input) {
	return e.Compile(func(index int) Eval { return Read(0, &t.Layout.Slots[index]) }), &Input{Rows: [2]types.Row{t.row}, Step: clock{}}
}

func (t table) eval(e *Expr) (value, error) {
	eval, in := t.compile(e)
	return eval(in)
}

// answer returns an expression's type and value, or REFUSED and why, or its type, FAILS and why.
func (t table) answer(text string, zone *time.Location) (typeName, result string) {
	e, err := t.check(text, zone)
	if err != nil {
		return "REFUSED", err.Error()
	}
	v, err := t.eval(e)
	switch {
	case err != nil && !e.Has(MayFail):
		return e.Type.String(), "it is said not to fail, but " + err.Error()
	case err != nil:
		return e.Type.String(), "FAILS " + err.Error()
	}
	return e.Type.String(), show(e.Type, v)
}

var visible = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)

// show writes times with package time, and a TIMESTAMP_LTZ in UTC.
func show(t *types.Type, v value) string {
	switch {
	case v.Null:
		return "NULL"
	case t.IsText():
		return "'" + visible.Replace(v.S) + "'"
	case t.IsBytes():
		return fmt.Sprintf("x'%x'", v.S)
	case t.Kind == types.Date:
		return time.Unix(v.N*24*60*60, 0).UTC().Format(time.DateOnly)
	case t.Kind == types.Time:
		return v.Time().Format("15:04:05.999999999")
	case t.IsTimestamp():
		return v.Time().Format("2006-01-02 15:04:05.999999999")
	case !t.IsComposite():
		return string(appendText(nil, t, v, time.UTC))
	}
	var parts []string
	for i, part := range unpack(t, v) {
		if text := show(partsOf(t)[i%len(partsOf(t))], part); t.Key != nil && i%2 == 1 {
			parts[i/2] += "=" + text
		} else {
			parts = append(parts, text)
		}
	}
	brackets := cmp.Or(map[types.Kind]string{types.Array: "[]", types.RowKind: "()"}[t.Kind], "{}")
	return brackets[:1] + strings.Join(parts, ", ") + brackets[1:]
}
