package scalar

import (
	"math"

	"github.com/weirstream/weir/sql/internal/types"
)

var roundingRules = map[string]rule{
	"ROUND":    taking(round(toNearest), aNumber, optional(anInteger)),
	"TRUNCATE": taking(round(towardZero), aNumber, optional(anInteger)),
	"FLOOR":    wholeNumber(math.Floor, downward),
	"CEIL":     wholeNumber(math.Ceil, upward),
	"CEILING":  synonym("CEIL", wholeNumber(math.Ceil, upward)),
}

func wholeNumber(ofFloat func(float64) float64, away direction) rule {
	return func(c *call) (*Expr, error) {
		if len(c.words) > 0 {
			return taking(roundMoment, aMoment)(c)
		}
		if !c.fits(aNumber) {
			return nil, c.refuse("(number) or (date, time or timestamp TO unit)")
		}
		t := c.args[0].Type
		switch {
		case t.IsFloat():
			return c.unary(t, func(v value) (value, error) { return types.FloatValue(ofFloat(v.Float())), nil }), nil
		case t.Scale == 0:
			return c.args[0], nil
		}
		return c.unary(types.DecimalOf(t.Precision, 0), func(v value) (value, error) { return dropDigits(v, t.Scale, away), nil }), nil
	}
}

func round(away direction) rule {
	return func(c *call) (*Expr, error) {
		from, to := c.args[0].Type, c.args[0].Type
		kept, known := c.constant(1)
		known = known || len(c.args) == 1
		if from.Kind == types.Decimal && known && kept.N < int64(from.Scale) {
			scale := int(max(kept.N, 0))
			to = types.DecimalOf(min(wholeDigits(from)+1+scale, types.MaxDecimalDigits), scale)
		}
		c.failsIf(!from.IsFloat() && c.name == "ROUND" && (!known || kept.N < 0))
		return c.strict(to, func(o *operands) (value, error) {
			const beyondAnyFloat = 400
			v, places := o.values[0], int(min(max(o.integerOr(1, 0), -beyondAnyFloat), beyondAnyFloat))
			if from.IsFloat() {
				return floatValue(to, roundFloat(v.Float(), places, away)), nil
			}
			if places >= from.Scale {
				return v, nil
			}
			v = dropDigits(v, from.Scale-places, away)
			if to.IsInteger() {
				n, ok := shifted(v, -places)
				return checkedInteger(to, n, ok || v.N == 0)
			}
			return asDecimal(to, v, places)
		}), nil
	}
}

func roundFloat(f float64, places int, away direction) float64 {
	if !isFinite(f) {
		return f
	}
	n, scale := shortestDigits(f)
	if places >= scale {
		return f
	}
	// A float has at most 17 digits, so to drop more than 18 changes nothing further.
	return decimalToFloat(dropDigits(value{N: n}, min(scale-places, types.SmallDigits), away), places)
}
