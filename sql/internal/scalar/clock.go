package scalar

import "github.com/weirstream/weir/sql/internal/types"

var clockRules = map[string]rule{
	"PROCTIME": now(instantType), "NOW": now(instantType), "CURRENT_TIMESTAMP": now(instantType), "CURRENT_ROW_TIMESTAMP": now(instantType),
	"LOCALTIMESTAMP": now(timestampType), "CURRENT_DATE": now(types.DateType),
	"LOCALTIME": now(types.Sized(types.Time, 0)), "CURRENT_TIME": now(types.Sized(types.Time, 0)),
	"CURRENT_WATERMARK": taking(func(c *call) (*Expr, error) {
		c.traits = Volatile
		return c.withNulls(types.Sized(c.args[0].Type.Kind, 3), func(o *operands) (value, error) {
			millis, ok := o.in.Step.Watermark()
			if !ok {
				return types.Null, nil
			}
			// The watermark that ends all input is beyond any timestamp.
			return value{N: min(max(millis, firstMillis), lastMillis)}, nil
		}), nil
	}, aTimestamp),
}

// now is the rule of a function that reads the clock. It may be given the digits after the seconds.
func now(usual *types.Type) rule {
	return func(c *call) (*Expr, error) {
		t := usual
		if digits, ok := c.constant(0); ok && t.Kind != types.Date && c.fits(anInteger) && digits.N >= 0 && digits.N <= types.MaxTimeDigits {
			t, c.args = types.Sized(t.Kind, min(int(digits.N), 3)), nil
		}
		if err := c.take(); err != nil {
			return nil, err
		}
		convert, _ := caster{call: c}.converter(instantType, t)
		c.traits = Volatile
		return c.strict(t, func(o *operands) (value, error) { return convert.apply(value{N: o.in.Step.Now()}) }), nil
	}
}
