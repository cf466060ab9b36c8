package aggregate

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

func resolve(call syntax.Call, columns ...*types.Type) (*Function, *scalar.Expr, error) {
	var args []*scalar.Expr
	for i, t := range columns {
		args = append(args, scalar.Column(i, t))
	}
	return Resolve(&scalar.Scope{}, &call, args)
}

func function(t *testing.T, name string, input *types.Type) *Function {
	t.Helper()
	f, _, err := resolve(syntax.Call{Name: name}, input)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// resultOf calls a function on rows of values, in their order.
func resultOf(t *testing.T, call syntax.Call, columns []*types.Type, rows ...[]types.Value) (types.Value, error) {
	t.Helper()
	f, input, err := resolve(call, columns...)
	if err != nil {
		t.Fatal(err)
	}
	var c Cell
	for i, row := range rows {
		v, err := input.Compile(func(column int) scalar.Eval {
			return func(*scalar.Input) (types.Value, error) { return row[column], nil }
		})(&scalar.Input{})
		if err == nil {
			err = f.Add(&c, v, string(rune('a'+i)), 1)
		}
		if err != nil {
			return types.Null, err
		}
	}
	return f.Result(&c)
}

func withClause(name string, arguments int, clause string) syntax.Call {
	return syntax.Call{Name: name, Args: append(make([]syntax.Expr, arguments), &syntax.Symbol{Text: clause})}
}

func TestKnownResults(t *testing.T) {
	type values = []types.Value
	n := func(n int64) types.Value { return types.Value{N: n} }
	s := func(s string) types.Value { return types.Value{S: s} }
	named := func(name string) syntax.Call { return syntax.Call{Name: name} }
	f, null := types.FloatValue, types.Null
	ints, texts, doubles := []*types.Type{types.IntType}, []*types.Type{types.StringType}, []*types.Type{types.DoubleType}
	members, array := []*types.Type{types.StringType, types.IntType}, types.ArrayOf(types.IntType)
	for i, test := range []struct {
		call    syntax.Call
		columns []*types.Type
		rows    []values
		want    types.Value
		fails   string
	}{
		{call: named("COUNT"), columns: members, rows: []values{{s("a"), n(1)}, {null, n(1)}, {s("a"), null}}, want: n(1)},
		{call: named("AVG"), columns: ints, rows: []values{{n(-1)}, {n(-2)}}, want: n(-1)},
		{call: named("AVG"), columns: []*types.Type{types.DecimalOf(10, 2)}, rows: []values{{n(-100)}, {n(-100)}, {n(0)}}, want: n(-666667)},
		{call: named("SUM"), columns: ints, rows: []values{{n(math.MaxInt32)}, {n(1)}}, fails: "SUM: the number does not fit INT"},
		{call: named("SUM"), columns: doubles, rows: []values{{f(1e308)}, {f(1e308)}, {f(5e-324)}, {f(-1e308)}, {f(-1e308)}}, want: f(5e-324)},
		{call: named("SUM"), columns: doubles, rows: []values{{f(math.Inf(1))}, {f(math.Inf(-1))}}, want: f(math.NaN())},
		{call: named("VAR_SAMP"), columns: ints, rows: []values{{n(1)}, {n(2)}}, want: n(1)},
		{call: named("VAR_SAMP"), columns: doubles, rows: []values{{f(1e15 + 1)}, {f(1e15 + 2)}}, want: f(0.5)},
		{call: named("STDDEV"), columns: doubles, rows: []values{{f(1)}}, want: null},
		{call: named("FIRST_VALUE"), columns: ints, rows: []values{{null}, {n(2)}, {n(1)}}, want: n(2)},
		{call: syntax.Call{Name: "LAST_VALUE", RespectNulls: true}, columns: ints, rows: []values{{n(2)}, {null}}, want: null},
		{call: named("ARRAY_AGG"), columns: ints, rows: []values{{n(2)}, {null}}, want: array.ArrayValue(values{n(2), null})},
		{call: syntax.Call{Name: "ARRAY_AGG", IgnoreNulls: true}, columns: ints, rows: []values{{null}}, want: null},
		{call: named("JSON_ARRAYAGG"), columns: texts, rows: []values{{s(`b"`)}, {null}, {s("a")}}, want: s(`["b\"","a"]`)},
		{call: named("JSON_ARRAYAGG"), columns: texts, want: s(`[]`)},
		{call: withClause("JSON_ARRAYAGG", 1, "NULL ON NULL"), columns: ints, rows: []values{{n(1)}, {null}}, want: s(`[1,null]`)},
		{call: named("JSON_OBJECTAGG"), columns: members, rows: []values{{s(`a "<`), null}, {s("a"), n(1)}}, want: s(`{"a":1,"a \"<":null}`)},
		{call: withClause("JSON_OBJECTAGG", 2, "ABSENT ON NULL"), columns: members, rows: []values{{s("a"), null}}, want: s(`{}`)},
		{call: named("JSON_OBJECTAGG"), columns: members, rows: []values{{s("a"), n(1)}, {s("a"), n(2)}}, fails: `the key "a" occurs twice`},
		{call: named("JSON_OBJECTAGG"), columns: members, rows: []values{{s("a"), n(1)}, {s("a"), n(1)}}, fails: `the key "a" occurs twice`},
		{call: named("JSON_OBJECTAGG"), columns: members, rows: []values{{null, n(1)}}, fails: "a key is NULL"},
	} {
		got, err := resultOf(t, test.call, test.columns, test.rows...)
		if test.fails != "" && (err == nil || !strings.Contains(err.Error(), test.fails)) || test.fails == "" && (err != nil || got != test.want) {
			t.Errorf("%d, %s: got %+v and %v, want %+v and %q", i, test.call.Name, got, err, test.want, test.fails)
		}
	}
}

func TestResultTypes(t *testing.T) {
	for name, want := range map[string]string{
		"COUNT": "BIGINT", "SUM": "DECIMAL(38, 2)", "AVG": "DECIMAL(38, 6)", "STDDEV": "DECIMAL(38, 6)", "MAX": "DECIMAL(10, 2)",
		"COLLECT": "MULTISET<DECIMAL(10, 2)>", "ARRAY_AGG": "ARRAY<DECIMAL(10, 2)>",
	} {
		if got := function(t, name, types.DecimalOf(10, 2)).Type.String(); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func TestWrongCallsAreRefused(t *testing.T) {
	for want, test := range map[string]struct {
		call    syntax.Call
		columns []*types.Type
	}{
		"SUM takes one argument, and has 0":      {syntax.Call{Name: "SUM"}, nil},
		"AVG: it needs a number, and has STRING": {syntax.Call{Name: "AVG"}, []*types.Type{types.StringType}},
		"have no order":                          {syntax.Call{Name: "MAX"}, []*types.Type{types.MultisetOf(types.IntType)}},
		"the separator must be constant":         {syntax.Call{Name: "LISTAGG"}, []*types.Type{types.StringType, types.StringType}},
		"MIN does not take IGNORE NULLS":         {syntax.Call{Name: "MIN", IgnoreNulls: true}, []*types.Type{types.IntType}},
		"does not take NULL ON EMPTY":            {withClause("JSON_ARRAYAGG", 1, "NULL ON EMPTY"), []*types.Type{types.IntType}},
	} {
		_, _, err := resolve(test.call, test.columns...)
		if _, placed := errors.AsType[*syntax.Error](err); !placed || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPlainAggregatesDoNotAllocate(t *testing.T) {
	wide := types.DecimalOf(38, 0)
	huge, _ := wide.ParseDecimal("1e30")
	for _, name := range []string{"COUNT", "SUM", "AVG", "MAX"} {
		ofIntegers, ofDecimals := function(t, name, types.BigIntType), function(t, name, wide)
		var a, b Cell
		allocations := testing.AllocsPerRun(10, func() {
			_ = ofIntegers.Add(&a, types.Value{N: 7}, "", 2)
			_, _ = ofIntegers.Result(&a)
			if name != "MAX" {
				_ = ofDecimals.Add(&b, huge, "", -1)
			}
		})
		if allocations > 0 {
			t.Errorf("%s allocates %v times", name, allocations)
		}
	}
}

func TestWithdrawnValuesDoNotPileUp(t *testing.T) {
	f := function(t, "COLLECT", types.IntType)
	var c Cell
	for i := range int64(10_000) {
		_ = f.Add(&c, types.Value{N: i}, "", 1)
		_ = f.Add(&c, types.Value{N: i}, "", -1)
	}
	if c.Bytes() > 1000 {
		t.Errorf("an empty cell has %d bytes", c.Bytes())
	}
}

func TestACellThatIsCutShortIsBroken(t *testing.T) {
	for _, name := range []string{"COUNT", "SUM", "STDDEV", "LAST_VALUE", "ARRAY_AGG"} {
		f := function(t, name, types.DoubleType)
		var c Cell
		_ = f.Add(&c, types.FloatValue(0.1), "stamp", 1)
		encoded := f.AppendCell(nil, &c)
		for n := range encoded {
			in := wire.Cursor{Rest: encoded[:n]}
			f.ReadCell(&in, &c)
			if !in.Broken {
				t.Errorf("%s reads %d of %d bytes", name, n, len(encoded))
			}
		}
	}
}
