package scalar

import (
	"fmt"
	"strings"

	"github.com/weirstream/weir/sql/internal/types"
)

// A parameter says what an argument may be.
type parameter struct {
	name  string
	takes func(*types.Type) bool
	// usual is the type that a bare NULL is given and, if the parameter converts, any other argument.
	usual                       *types.Type
	converts, optional, repeats bool
}

var (
	aValue     = parameter{name: "value", takes: func(*types.Type) bool { return true }, usual: types.NullType}
	aCondition = parameter{name: "BOOLEAN", takes: is(types.Boolean), usual: types.BooleanType}
	anInteger  = parameter{name: "integer", takes: (*types.Type).IsInteger, usual: types.IntType}
	aNumber    = parameter{name: "number", takes: (*types.Type).IsNumber, usual: types.IntType}
	aDouble    = parameter{name: "number", takes: (*types.Type).IsNumber, usual: types.DoubleType, converts: true}
	aText      = parameter{name: "text", takes: (*types.Type).IsText, usual: types.StringType}
	someBytes  = parameter{name: "bytes", takes: (*types.Type).IsBytes, usual: types.BytesType}
	aString    = parameter{name: "text or bytes", takes: isString, usual: types.StringType}
	aTimestamp = parameter{name: "timestamp", takes: (*types.Type).IsTimestamp, usual: timestampType}
	aMoment    = parameter{name: "date, time or timestamp", takes: isMoment, usual: timestampType}
	anArray    = parameter{name: "array", takes: is(types.Array), usual: types.ArrayOf(types.NullType)}
	aMap       = parameter{name: "map", takes: is(types.Map), usual: types.MapOf(types.NullType, types.NullType)}
)

var (
	timestampType = types.Sized(types.Timestamp, 3)
	instantType   = types.Sized(types.TimestampLTZ, 3)
)

func is(kind types.Kind) func(*types.Type) bool {
	return func(t *types.Type) bool { return t.Kind == kind }
}

func isString(t *types.Type) bool   { return t.IsText() || t.IsBytes() }
func isExact(t *types.Type) bool    { return t.IsNumber() && !t.IsFloat() }
func isMoment(t *types.Type) bool   { return t.Kind >= types.Date && t.Kind <= types.TimestampLTZ }
func isDated(t *types.Type) bool    { return t.Kind == types.Date || t.IsTimestamp() }
func isInterval(t *types.Type) bool { return t.Kind == types.YearMonth || t.Kind == types.DayTime }

func optional(p parameter) parameter {
	p.optional = true
	return p
}

// repeated is for the last parameter, which then takes any number of arguments, or none.
func repeated(p parameter) parameter {
	p.optional, p.repeats = true, true
	return p
}

// take casts the arguments to what the parameters need, or says what they should have been.
func (c *call) take(parameters ...parameter) error {
	if c.fits(parameters...) {
		return nil
	}
	names := make([]string, len(parameters))
	for i, p := range parameters {
		switch names[i] = p.name; {
		case p.repeats:
			names[i] = "[" + p.name + ", …]"
		case p.optional:
			names[i] = "[" + p.name + "]"
		}
	}
	return c.refuse("(" + strings.Join(names, ", ") + ")")
}

// fits is take for one of several signatures. It changes nothing unless it reports true.
func (c *call) fits(parameters ...parameter) bool {
	last := len(parameters) - 1
	switch given := len(c.args); {
	case given <= last && !parameters[given].optional, given > last+1 && (last < 0 || !parameters[last].repeats):
		return false
	}
	for i, arg := range c.args {
		if arg.Type.Kind != types.NullKind && !parameters[min(i, last)].takes(arg.Type) {
			return false
		}
	}
	for i, arg := range c.args {
		if p := parameters[min(i, last)]; p.converts || arg.Type.Kind == types.NullKind {
			c.args[i] = c.coerce(arg, p.usual)
		}
	}
	return true
}

func (c *call) refuse(taken string) error {
	return fmt.Errorf("%s takes %s, not %s", c.name, taken, listTypes(typesOf(c.args)))
}

func typesOf(args []*Expr) []*types.Type {
	each := make([]*types.Type, len(args))
	for i, arg := range args {
		each[i] = arg.Type
	}
	return each
}

func listTypes(each []*types.Type) string {
	names := make([]string, len(each))
	for i, t := range each {
		names[i] = t.String()
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// A typing gives a result's type, from the arguments.
type typing func(args []*Expr) *types.Type

func giving(t *types.Type) typing { return func([]*Expr) *types.Type { return t } }

var (
	givesBoolean = giving(types.BooleanType)
	givesInt     = giving(types.IntType)
	givesText    = giving(types.StringType)
	givesBytes   = giving(types.BytesType)
)

func givesFirst(args []*Expr) *types.Type { return args[0].Type }

// givesPart is for a part of the first argument, which is text or bytes.
func givesPart(args []*Expr) *types.Type { return varying(args[0].Type, args[0].Type.Precision) }

// givesBoth has room for the first two arguments.
func givesBoth(args []*Expr) *types.Type {
	a, b := args[0].Type, args[1].Type
	return varying(a, min(a.Precision, types.Unbounded-b.Precision)+b.Precision)
}

func varying(like *types.Type, length int) *types.Type {
	if like.IsBytes() {
		return types.Sized(types.VarBinary, length)
	}
	return types.Sized(types.VarChar, length)
}

// total is the rule of a strict function that cannot fail.
func total(result typing, f func(*operands) value, parameters ...parameter) rule {
	return taking(func(c *call) (*Expr, error) {
		return c.strict(result(c.args), func(o *operands) (value, error) { return f(o), nil }), nil
	}, parameters...)
}

// partial is the rule of a strict function that can fail, if only by making too long a value.
func partial(result typing, f body, parameters ...parameter) rule {
	return taking(func(c *call) (*Expr, error) {
		c.failsIf(true)
		return c.strict(result(c.args), f), nil
	}, parameters...)
}

// taking is the rule of a function with one signature.
func taking(rest rule, parameters ...parameter) rule {
	return func(c *call) (*Expr, error) {
		if err := c.take(parameters...); err != nil {
			return nil, err
		}
		return rest(c)
	}
}

// synonym is the rule of a function that has another name.
func synonym(name string, check rule) rule {
	return func(c *call) (*Expr, error) {
		c.name = name
		return check(c)
	}
}

func textValue(s string) value { return value{S: s} }

func textOrNull(s string, ok bool) value {
	if !ok {
		return types.Null
	}
	return value{S: s}
}

// ownedText returns bytes that nothing else refers to.
func ownedText(b []byte) value { return value{S: types.Borrow(b)} }

func integerValue[N int | int64](n N) value { return value{N: int64(n)} }
