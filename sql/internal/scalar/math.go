package scalar

import (
	"math"

	"github.com/weirstream/weir/sql/internal/types"
)

var mathRules = map[string]rule{
	"SQRT": real1(math.Sqrt), "EXP": real1(math.Exp), "LN": real1(math.Log), "LOG10": real1(log10), "LOG2": real1(math.Log2),
	"SIN": real1(math.Sin), "COS": real1(math.Cos), "TAN": real1(math.Tan), "ASIN": real1(math.Asin), "ACOS": real1(math.Acos), "ATAN": real1(math.Atan),
	"SINH": real1(math.Sinh), "COSH": real1(math.Cosh), "TANH": real1(math.Tanh),
	"COT":     real1(func(x float64) float64 { return 1 / math.Tan(x) }),
	"DEGREES": real1(func(x float64) float64 { return x * (180 / math.Pi) }),
	"RADIANS": real1(func(x float64) float64 { return x * (math.Pi / 180) }),
	"POWER":   real2(math.Pow),
	"POW":     synonym("POWER", real2(math.Pow)),
	"ATAN2":   real2(math.Atan2),
	"LOG": total(giving(types.DoubleType), func(o *operands) value {
		if o.has(1) {
			return types.FloatValue(math.Log(o.values[1].Float()) / math.Log(o.values[0].Float()))
		}
		return types.FloatValue(math.Log(o.values[0].Float()))
	}, aDouble, optional(aDouble)),
	"PI":   total(giving(types.DoubleType), func(*operands) value { return types.FloatValue(math.Pi) }),
	"E":    total(giving(types.DoubleType), func(*operands) value { return types.FloatValue(math.E) }),
	"SIGN": taking(signOf, aNumber),
}

func real1(f func(float64) float64) rule {
	return taking(func(c *call) (*Expr, error) {
		return c.unary(types.DoubleType, func(v value) (value, error) { return types.FloatValue(f(v.Float())), nil }), nil
	}, aDouble)
}

func real2(f func(x, y float64) float64) rule {
	return taking(func(c *call) (*Expr, error) {
		return c.binary(types.DoubleType, func(a, b value) (value, error) { return types.FloatValue(f(a.Float(), b.Float())), nil }), nil
	}, aDouble, aDouble)
}

// log10 is exact for the powers of ten, so that FLOOR(LOG10(1000)) is 3. Go's is not.
func log10(x float64) float64 {
	log := math.Log10(x)
	if whole := math.Round(log); isFinite(log) && math.Pow10(int(whole)) == x {
		return whole
	}
	return log
}

func signOf(c *call) (*Expr, error) {
	t := c.args[0].Type
	if t.Kind == types.Decimal && wholeDigits(t) == 0 {
		t = boundedDecimal(1, t.Scale)
	}
	return c.unary(t, func(v value) (value, error) {
		switch {
		case t.IsInteger():
			return value{N: sign(v)}, nil
		case t.Kind == types.Decimal:
			return t.SmallDecimal(sign(v), 0)
		case v.Float() == 0 || math.IsNaN(v.Float()):
			return v, nil
		}
		return types.FloatValue(math.Copysign(1, v.Float())), nil
	}), nil
}
