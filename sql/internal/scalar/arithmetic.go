package scalar

import (
	"errors"
	"math"
	"math/bits"

	"github.com/weirstream/weir/sql/internal/types"
)

var errDivisionByZero = errors.New("division by zero")

var arithmeticRules = map[string]rule{
	"+": signOrSum, "-": signOrSum, "*": arithmetic, "/": arithmetic, "%": arithmetic,
	"MOD": arithmetic,
	"ABS": taking(negation, aQuantity),
}

var aQuantity = parameter{name: "number or interval", takes: func(t *types.Type) bool { return t.IsNumber() || isInterval(t) }, usual: types.IntType}

func signOrSum(c *call) (*Expr, error) {
	if len(c.args) != 1 {
		return arithmetic(c)
	}
	if err := c.take(aQuantity); err != nil {
		return nil, err
	}
	if c.name == "+" {
		return c.args[0], nil
	}
	return negation(c)
}

// negation is the minus sign, and ABS.
func negation(c *call) (*Expr, error) {
	t, always := c.args[0].Type, c.name == "-"
	c.failsIf(t.IsInteger())
	return c.unary(t, func(v value) (value, error) {
		switch {
		case t.IsFloat() && always:
			return types.FloatValue(-v.Float()), nil
		case t.IsFloat():
			return types.FloatValue(math.Abs(v.Float())), nil
		case !always && sign(v) >= 0:
			return v, nil
		case t.IsInteger():
			return checkedInteger(t, -v.N, v.N != math.MinInt64)
		}
		return negated(v), nil
	}), nil
}

func arithmetic(c *call) (*Expr, error) {
	if c.name == "MOD" || c.name == "%" {
		return taking(numberArithmetic, aNumber, aNumber)(c)
	}
	if len(c.args) != 2 {
		return nil, c.refuse("two operands")
	}
	for i, arg := range c.args {
		if arg.Type.Kind == types.NullKind {
			c.args[i] = c.coerce(arg, partnerOf(c.args[1-i].Type, c.name))
		}
	}
	if c.args[0].Type.IsNumber() && c.args[1].Type.IsNumber() {
		return numberArithmetic(c)
	}
	return timeArithmetic(c)
}

// partnerOf returns the type of a bare NULL, given the other operand's.
func partnerOf(other *types.Type, op string) *types.Type {
	switch {
	case isMoment(other):
		return types.DayTimeType
	case other.IsNumber(), isInterval(other) && (op == "+" || op == "-"):
		return other
	}
	return types.IntType
}

func numberArithmetic(c *call) (*Expr, error) {
	op := c.name[0]
	if c.name == "MOD" {
		op = '%'
	}
	switch t := Common(c.args[0].Type, c.args[1].Type); {
	case t.IsFloat():
		return floatArithmetic(c, op, t), nil
	case t.IsInteger():
		return integerArithmetic(c, op, t), nil
	}
	return decimalArithmetic(c, op), nil
}

// floatArithmetic works in 64 bits. For these operations, rounding that to 32 gives what working in 32 would.
func floatArithmetic(c *call, op byte, t *types.Type) *Expr {
	c.args[0], c.args[1] = c.coerce(c.args[0], t), c.coerce(c.args[1], t)
	return c.binary(t, func(a, b value) (value, error) {
		switch x, y := a.Float(), b.Float(); op {
		case '+':
			return floatValue(t, x+y), nil
		case '-':
			return floatValue(t, x-y), nil
		case '*':
			return floatValue(t, x*y), nil
		case '/':
			return floatValue(t, x/y), nil
		default:
			return floatValue(t, math.Mod(x, y)), nil
		}
	})
}

func integerArithmetic(c *call, op byte, t *types.Type) *Expr {
	divisor, known := c.constant(1)
	if op == '%' {
		c.failsIf(!known || divisor.N == 0)
		return c.binary(c.args[1].Type, func(a, b value) (value, error) {
			if b.N == 0 {
				return types.Null, errDivisionByZero
			}
			return value{N: a.N % b.N}, nil
		})
	}
	c.failsIf(op != '/' || !known || divisor.N == 0 || divisor.N == -1)
	return c.binary(t, func(a, b value) (value, error) {
		var n int64
		var ok bool
		switch {
		case op == '+':
			n, ok = add(a.N, b.N)
		case op == '-':
			n, ok = subtract(a.N, b.N)
		case op == '*':
			n, ok = multiply(a.N, b.N)
		case b.N == 0:
			return types.Null, errDivisionByZero
		default:
			n, ok = a.N/b.N, a.N != math.MinInt64 || b.N != -1
		}
		return checkedInteger(t, n, ok)
	})
}

// These report false for an overflow.

func add(a, b int64) (int64, bool)      { return a + b, a+b > a == (b > 0) }
func subtract(a, b int64) (int64, bool) { return a - b, a-b < a == (b > 0) }

func multiply(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return int64(low), int64(high)-(a>>63)&b-(b>>63)&a == int64(low)>>63
}
