package confluent

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/weirstream/weir/internal/schemas/avrobind"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

// A conversion gives a scalar's value.
type conversion func(avrobind.Scalar) (types.Value, error)

// A counter is a logical type that counts a unit of time.
type counter struct {
	kind types.Kind
	unit time.Duration
}

var counters = map[string]counter{
	"date":                   {types.Date, 24 * time.Hour},
	"time-millis":            {types.Time, time.Millisecond},
	"time-micros":            {types.Time, time.Microsecond},
	"timestamp-millis":       {types.TimestampLTZ, time.Millisecond},
	"timestamp-micros":       {types.TimestampLTZ, time.Microsecond},
	"timestamp-nanos":        {types.TimestampLTZ, time.Nanosecond},
	"local-timestamp-millis": {types.Timestamp, time.Millisecond},
	"local-timestamp-micros": {types.Timestamp, time.Microsecond},
	"local-timestamp-nanos":  {types.Timestamp, time.Nanosecond},
}

// The days of the years 0 to 9999.
const firstDay, lastDay = -719528, 2932896

var (
	errYears = errors.New("it is not in the years 0 to 9999: declare a BIGINT")
	errClock = errors.New("it is not a time of day: declare a BIGINT")
)

// conversionOf is direct where the types are alike. Any other value is read from its text.
func conversionOf(t *types.Type, writer avrobind.Type, zone *time.Location) conversion {
	parse := format.NewParser(t, zone)
	switch kind, logical := writer.Kind(), writer.Logical(); {
	case kind == "int", kind == "long":
		return integerConversion(t, writer, parse)
	case kind == "boolean":
		return through(types.BooleanType, t, parse, asInteger)
	case kind == "float" && t.Kind != types.Double:
		return through(types.FloatType, t, parse, asFloat)
	case kind == "float", kind == "double":
		return through(types.DoubleType, t, parse, asFloat)
	case kind == "enum":
		return func(s avrobind.Scalar) (types.Value, error) { return parse(writer.Symbols()[s.N]) }
	case t.IsBytes():
		return func(s avrobind.Scalar) (types.Value, error) { return types.Value{S: types.Borrow(s.B)}, nil }
	case logical == "decimal", logical == "big-decimal":
		return decimalConversion(t, writer, parse)
	case kind == "fixed" && logical == "uuid":
		return func(s avrobind.Scalar) (types.Value, error) {
			return parse(fmt.Sprintf("%x-%x-%x-%x-%x", s.B[:4], s.B[4:6], s.B[6:8], s.B[8:10], s.B[10:]))
		}
	case kind == "string", logical == "" && t.IsText():
		return func(s avrobind.Scalar) (types.Value, error) { return parse(types.Borrow(s.B)) }
	}
	return func(avrobind.Scalar) (types.Value, error) { return types.Null, mismatch(t, writer) }
}

func asInteger(s avrobind.Scalar) (types.Value, error) { return types.Value{N: s.N}, nil }
func asFloat(s avrobind.Scalar) (types.Value, error)   { return types.FloatValue(s.F), nil }

// through takes a conversion to the type that the writer meant.
func through(meant, t *types.Type, parse format.Parser, convert conversion) conversion {
	if meant.Kind == t.Kind {
		return convert
	}
	return func(s avrobind.Scalar) (types.Value, error) {
		v, err := convert(s)
		if err != nil {
			return v, err
		}
		return parse(types.Borrow(format.AppendText(nil, meant, v)))
	}
}

func integerConversion(t *types.Type, writer avrobind.Type, parse format.Parser) conversion {
	c, counts := counters[writer.Logical()]
	switch {
	case t.IsInteger():
		return func(s avrobind.Scalar) (types.Value, error) {
			if !t.Holds(s.N) {
				return types.Null, format.Misfit(t, strconv.FormatInt(s.N, 10), format.ErrRange)
			}
			return types.Value{N: s.N}, nil
		}
	case counts && !t.IsNumber():
		return c.conversion(t, parse)
	case t.Kind == types.Date && writer.Kind() == "int":
		return counters["date"].conversion(t, parse)
	case t.Kind >= types.Date && t.Kind <= types.TimestampLTZ:
		return func(s avrobind.Scalar) (types.Value, error) {
			return types.Null, format.Misfit(t, strconv.FormatInt(s.N, 10), format.ErrNoUnit)
		}
	}
	return through(types.BigIntType, t, parse, asInteger)
}

func (c counter) conversion(t *types.Type, parse format.Parser) conversion {
	meant := types.Sized(c.kind, types.MaxTimeDigits)
	// As in Flink, a TIMESTAMP takes an instant as the clocks of UTC show it.
	if c.kind == t.Kind || c.kind == types.TimestampLTZ && t.Kind == types.Timestamp {
		meant = t
	}
	return through(meant, t, parse, func(s avrobind.Scalar) (types.Value, error) {
		v, err := c.value(s.N, meant.Precision)
		if err != nil {
			return v, format.Misfit(t, strconv.FormatInt(s.N, 10), err)
		}
		return v, nil
	})
}

func (c counter) value(n int64, precision int) (types.Value, error) {
	v, days := types.Value{N: n}, n
	if c.kind != types.Date {
		perMilli := int64(time.Millisecond / c.unit)
		millis := floorDivide(n, perMilli)
		v, days = types.Value{N: millis, Nanos: int32((n - millis*perMilli) * int64(c.unit))}, floorDivide(millis, types.Day)
		v = v.Truncate(precision)
	}
	switch {
	case c.kind == types.Time && days != 0:
		return types.Null, errClock
	case c.kind == types.Time:
		v.Nanos = 0
	case days < firstDay || days > lastDay:
		return types.Null, errYears
	}
	return v, nil
}

// count cuts a value to the unit. It fails if 64 bits cannot count that far.
func (c counter) count(v types.Value) (int64, error) {
	if c.kind == types.Date {
		return v.N, nil
	}
	perMilli := int64(time.Millisecond / c.unit)
	n := v.N*perMilli + int64(v.Nanos)/int64(c.unit)
	if floorDivide(n, perMilli) != v.N {
		return 0, fmt.Errorf("%v is too far from 1970 for Avro to count its nanoseconds: declare a precision of 6", v.Time())
	}
	return n, nil
}

func floorDivide(n, unit int64) int64 {
	if n%unit < 0 {
		return n/unit - 1
	}
	return n / unit
}

func decimalConversion(t *types.Type, writer avrobind.Type, parse format.Parser) conversion {
	_, scale := writer.Digits()
	read, direct := writer.Decimal(), t.Kind == types.Decimal && writer.Logical() == "decimal"
	return func(s avrobind.Scalar) (types.Value, error) {
		if direct && len(s.B) > 0 && len(s.B) <= 8 {
			digits := int64(int8(s.B[0]))
			for _, b := range s.B[1:] {
				digits = digits<<8 | int64(b)
			}
			if v, err := t.SmallDecimal(digits, scale); err == nil {
				return v, nil
			}
		}
		number, err := read(s.B)
		if err != nil {
			return types.Null, err
		}
		places, _ := number.FloatPrec()
		return parse(number.FloatString(max(places, scale)))
	}
}
