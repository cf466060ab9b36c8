package aggregate

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// A definition says how many arguments a function takes, and completes it.
type definition struct {
	least, most int
	define      func(*resolution) error
}

var definitions = map[string]definition{
	"COUNT":          {0, types.Unbounded, defineCount},
	"SUM":            {1, 1, numeric(0, sum)},
	"AVG":            {1, 1, numeric(meanScale, average)},
	"VAR_POP":        {1, 1, numeric(meanScale, spread{}.method)},
	"VAR_SAMP":       {1, 1, numeric(meanScale, spread{sample: true}.method)},
	"VARIANCE":       {1, 1, numeric(meanScale, spread{sample: true}.method)},
	"STDDEV_POP":     {1, 1, numeric(meanScale, spread{root: true}.method)},
	"STDDEV_SAMP":    {1, 1, numeric(meanScale, spread{sample: true, root: true}.method)},
	"STDDEV":         {1, 1, numeric(meanScale, spread{sample: true, root: true}.method)},
	"BOOL_AND":       {1, 1, logical(allTrue)},
	"EVERY":          {1, 1, logical(allTrue)},
	"BOOL_OR":        {1, 1, logical(anyTrue)},
	"MIN":            {1, 1, extreme(-1)},
	"MAX":            {1, 1, extreme(+1)},
	"FIRST_VALUE":    {1, 1, outermost(-1)},
	"LAST_VALUE":     {1, 1, outermost(+1)},
	"PERCENTILE":     {1, 2, definePercentile},
	"LISTAGG":        {1, 2, defineListAgg},
	"ARRAY_AGG":      {1, 1, defineArrayAgg},
	"COLLECT":        {1, 1, defineCollect},
	"JSON_ARRAYAGG":  {1, 1, defineJSONArray},
	"JSON_OBJECTAGG": {2, 2, defineJSONObject},
}

// Is reports whether a name, in upper case, is an aggregate function's.
func Is(name string) bool { return definitions[name].define != nil }

// Names returns those of all the functions, in order.
func Names() []string { return slices.Sorted(maps.Keys(definitions)) }

// A resolution is a function in the making.
type resolution struct {
	Function
	scope *scalar.Scope
	args  []*scalar.Expr
	input *scalar.Expr
	// clause is what the call says of NULLs. A function that heeds it clears it.
	clause string
}

// Resolve returns the function of a call, and the one expression whose values are to be added,
// which is nil for COUNT(*). Args are the call's own, checked, without a star or the symbols.
// DISTINCT, FILTER and OVER are left to the caller.
func Resolve(s *scalar.Scope, call *syntax.Call, args []*scalar.Expr) (f *Function, input *scalar.Expr, err error) {
	r := &resolution{Function: Function{Name: call.Name, Input: types.NullType, Retracts: true}, scope: s, args: args}
	r.readClauses(call)
	d := definitions[call.Name]
	switch n := len(r.args); {
	case d.define == nil:
		return nil, nil, syntax.Errorf(call, "%s is no aggregate function%s", call.Name, syntax.Suggest(call.Name, Names()))
	case n < d.least || n > d.most:
		return nil, nil, syntax.Errorf(call, "%s takes %s, and has %d", call.Name, d.arity(), n)
	case n > 0:
		r.take(r.args[0])
	}
	if err := d.define(r); err != nil {
		return nil, nil, syntax.Errorf(call, "%s: %v", call.Name, err)
	}
	if r.clause != "" {
		return nil, nil, syntax.Errorf(call, "%s does not take %s", call.Name, r.clause)
	}
	return &r.Function, r.input, nil
}

func (d definition) arity() string {
	switch {
	case d.most == 1:
		return "one argument"
	case d.least == 1:
		return "one argument or two"
	}
	return "a key and a value"
}

func (r *resolution) readClauses(call *syntax.Call) {
	for i, arg := range call.Args {
		if symbol, is := arg.(*syntax.Symbol); is {
			r.clause, r.args = symbol.Text, r.args[:min(i, len(r.args))]
			return
		}
	}
	switch {
	case call.IgnoreNulls:
		r.clause = "IGNORE NULLS"
	case call.RespectNulls:
		r.clause = "RESPECT NULLS"
	}
}

func (r *resolution) take(input *scalar.Expr) { r.input, r.Input = input, input.Type }

// heedNulls sets KeepsNulls by the clauses for and against.
func (r *resolution) heedNulls(keep, skip string, byDefault bool) {
	r.KeepsNulls, r.Detail = byDefault, skip
	if r.clause == keep || r.clause == skip {
		r.KeepsNulls, r.clause = r.clause == keep, ""
	}
	if r.KeepsNulls {
		r.Detail = keep
	}
}

func defineCount(r *resolution) error {
	r.Type, r.method, r.KeepsNulls = types.BigIntType, counter{}, len(r.args) == 0
	if len(r.args) > 1 {
		fields := make([]types.Field, len(r.args))
		for i, arg := range r.args {
			fields[i] = types.Field{Name: fmt.Sprintf("EXPR$%d", i), Type: arg.Type}
		}
		r.take(rowOrNull(types.RowOf(fields...), r.args))
	}
	return nil
}

// meanScale is the least that a mean of decimals has.
const meanScale = 6

func numeric(leastScale int, method func(input, result *types.Type) method) func(*resolution) error {
	return func(r *resolution) error {
		if !r.Input.IsNumber() {
			return r.needs("a number")
		}
		r.Type = r.Input
		if r.Input.Kind == types.Decimal {
			r.Type = types.DecimalOf(types.MaxDecimalDigits, max(r.Input.Scale, leastScale))
		}
		r.method = method(r.Input, r.Type)
		return nil
	}
}

func (r *resolution) needs(what string) error {
	return fmt.Errorf("it needs %s, and has %v: use CAST", what, r.Input)
}

func allTrue(c *Cell) (types.Value, error) { return types.BoolValue(int64(c.total[0]) >= c.count), nil }
func anyTrue(c *Cell) (types.Value, error) { return types.BoolValue(int64(c.total[0]) > 0), nil }

func logical(finish finisher) func(*resolution) error {
	return func(r *resolution) error {
		if r.Input.Kind != types.Boolean {
			return r.needs("a BOOLEAN")
		}
		r.Type, r.method = r.Input, exactSums{finisher: finish}
		return nil
	}
}

func extreme(direction int) func(*resolution) error {
	return func(r *resolution) error {
		if r.Input.Key != nil {
			return fmt.Errorf("values of %v have no order", r.Input)
		}
		r.Type, r.method, r.Retracts, r.Extreme = r.Input, picker{r.Input, direction}, false, direction
		return nil
	}
}

func outermost(direction int) func(*resolution) error {
	return func(r *resolution) error {
		r.heedNulls("RESPECT NULLS", "IGNORE NULLS", false)
		r.Type, r.method, r.Retracts, r.Ordered = r.Input, picker{r.Input, direction}, false, true
		return nil
	}
}

func (r *resolution) list(result *types.Type, finish func([]entry) (types.Value, error)) {
	r.Type, r.method = result, lister{r.Input, finish}
}

func defineListAgg(r *resolution) error {
	if !r.Input.IsText() {
		return r.needs("text")
	}
	r.Detail, r.Ordered = ",", true
	if len(r.args) == 2 {
		separator := r.args[1]
		if separator.Op != scalar.ConstantOp || !separator.Type.IsText() || separator.Value.Null {
			return errors.New("the separator must be constant text, such as ', '")
		}
		r.Detail = separator.Value.S
	}
	r.list(types.StringType, func(entries []entry) (types.Value, error) {
		return types.Value{S: joined(entries, r.Detail), Null: len(entries) == 0}, nil
	})
	return nil
}

func defineArrayAgg(r *resolution) error {
	r.heedNulls("RESPECT NULLS", "IGNORE NULLS", true)
	r.Ordered = true
	r.list(types.ArrayOf(r.Input), func(entries []entry) (types.Value, error) {
		if len(entries) == 0 {
			return types.Null, nil
		}
		return r.Type.ArrayValue(repeated(entries)), nil
	})
	return nil
}

func defineCollect(r *resolution) error {
	r.list(types.MultisetOf(r.Input), func(entries []entry) (types.Value, error) { return multiset(r.Type, entries) })
	return nil
}

func defineJSONArray(r *resolution) error {
	element, err := r.scope.Apply("JSON_STRING", r.input)
	if err != nil {
		return err
	}
	r.take(element)
	r.heedNulls("NULL ON NULL", "ABSENT ON NULL", false)
	r.Ordered = true
	r.list(types.StringType, func(entries []entry) (types.Value, error) {
		return types.Value{S: "[" + joined(entries, ",") + "]"}, nil
	})
	return nil
}

func defineJSONObject(r *resolution) error {
	if !r.Input.IsText() {
		return r.needs("text as its key")
	}
	value, err := r.scope.Apply("JSON_STRING", r.args[1])
	if err != nil {
		return err
	}
	r.heedNulls("NULL ON NULL", "ABSENT ON NULL", true)
	r.take(memberOrNull(r.input, value, r.KeepsNulls))
	r.KeepsNulls = false // a member that counts is not NULL itself
	r.list(types.StringType, jsonObject)
	return nil
}
