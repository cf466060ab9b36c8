package scalar

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/weirstream/weir/sql/internal/types"
)

var shiftRules = map[string]rule{
	"TIMESTAMPADD":  taking(timestampAdd, anInteger, aMoment),
	"TIMESTAMPDIFF": taking(timestampDiff, aMoment, aMoment),
}

var (
	errOutOfTime       = errors.New("the result is outside the years 0 to 9999")
	errIntervalTooLong = errors.New("an interval can be at most 10,000 years")
)

// The timestamps of the years 0 to 9999, in milliseconds.
const firstMillis, lastMillis = -719_528 * types.Day, 2_932_897*types.Day - 1

func checkedTimestamp(v value) (value, error) {
	if v.N < firstMillis || v.N > lastMillis {
		return types.Null, errOutOfTime
	}
	return v, nil
}

// intervalValue bounds intervals so that no sum of one and a timestamp overflows.
func intervalValue(t *types.Type, n int64, ok bool) (value, error) {
	longest := uint64(lastMillis + 1 - firstMillis)
	if t.Kind == types.YearMonth {
		longest = 10_000 * 12
	}
	if !ok || magnitude(n) > longest {
		return types.Null, errIntervalTooLong
	}
	return value{N: n}, nil
}

func timeArithmetic(c *call) (*Expr, error) {
	if a, b := c.args[0].Type, c.args[1].Type; c.name == "+" && isMoment(b) || c.name == "*" && a.IsNumber() {
		if isInterval(a) || isInterval(b) {
			c.args[0], c.args[1] = c.args[1], c.args[0]
		}
	}
	a, b, sums := c.args[0].Type, c.args[1].Type, c.name == "+" || c.name == "-"
	switch {
	case sums && isMoment(a) && b.Kind == types.DayTime, sums && isDated(a) && b.Kind == types.YearMonth:
		return shift(c, shiftedType(a, c.args[1])), nil
	case sums && isInterval(a) && a.Kind == b.Kind:
		by := c.sign()
		c.failsIf(true)
		return c.binary(a, func(x, y value) (value, error) { return intervalValue(a, x.N+by*y.N, true) }), nil
	case !sums && isInterval(a) && b.IsNumber():
		return scaleInterval(c), nil
	case c.name == "-" && isMoment(a) && Common(a, b) != nil:
		t := c.uniteMoments()
		return c.binary(types.DayTimeType, func(x, y value) (value, error) { return value{N: millisBetween(t, y, x)}, nil }), nil
	case sums:
		return nil, c.refuse("two numbers, two like intervals, or a date, time or timestamp and an interval")
	}
	return nil, c.refuse("two numbers, or an interval and a number")
}

func (c *call) sign() int64 {
	if c.name == "-" {
		return -1
	}
	return 1
}

// uniteMoments is for two arguments that are known to have a common type.
func (c *call) uniteMoments() *types.Type {
	t := Common(c.args[0].Type, c.args[1].Type)
	c.args[0], c.args[1] = c.coerce(c.args[0], t), c.coerce(c.args[1], t)
	return t
}

// scaleInterval multiplies or divides one, and drops the fraction of a month or a millisecond.
func scaleInterval(c *call) *Expr {
	t, by, divides := c.args[0].Type, c.args[1].Type, c.name == "/"
	c.failsIf(true)
	return c.binary(t, func(a, b value) (value, error) {
		if divides && by.Compare(b, value{}) == 0 {
			return types.Null, errDivisionByZero
		}
		if by.IsFloat() {
			f := float64(a.N) * b.Float()
			if divides {
				f = float64(a.N) / b.Float()
			}
			return intervalValue(t, int64(f), math.Abs(f) < math.MaxInt64)
		}
		if n, ok := multiply(a.N, b.N); ok && !divides && b.S == "" && by.Scale == 0 {
			return intervalValue(t, n, true)
		}
		n, divisor := bigShifted(a, by.Scale), b.Digits()
		if !divides {
			n, divisor = n.Mul(a.Digits(), divisor), types.BigPowerOfTen(by.Scale)
		}
		n.Quo(n, divisor)
		return intervalValue(t, n.Int64(), n.IsInt64())
	})
}

// grainOf returns a number of milliseconds that surely divides a day-time interval.
func grainOf(interval *Expr) int64 {
	switch {
	case interval.Op == ConstantOp:
		return interval.Value.N
	case interval.Op == "*" && interval.Args[1].Type.IsInteger():
		return grainOf(interval.Args[0])
	}
	return 1
}

// shiftedType is that of a moment with an interval added, which may need more digits after its seconds.
func shiftedType(t *types.Type, interval *Expr) *types.Type {
	if interval.Type.Kind == types.YearMonth || t.Kind == types.Date || t.Precision >= 3 || grainOf(interval)%types.PowerOfTen(3-t.Precision) == 0 {
		return t
	}
	return types.Sized(t.Kind, 3)
}

// shift adds or subtracts an interval. A date moves by its whole days, and a time goes round the clock.
// Months are those of UTC for a TIMESTAMP_LTZ, as in Flink.
func shift(c *call, t *types.Type) *Expr {
	by, inMonths := c.sign(), c.args[1].Type.Kind == types.YearMonth
	length, known := c.constant(1)
	const century = 36_525 * types.Day
	switch {
	case t.Kind == types.Time:
		fromWall := c.fromWall(t)
		return c.binary(t, func(a, b value) (value, error) { return fromWall(value{N: a.N + by*b.N}), nil })
	case t.IsTimestamp() && !inMonths && known && magnitude(length.N) <= century:
		// This is what watermarks and joins use. It may leave the years 0 to 9999, and so cannot fail.
		return c.unary(t, func(v value) (value, error) { return value{N: v.N + by*length.N, Nanos: v.Nanos}, nil })
	}
	grain := int64(1)
	if t.Kind == types.Date {
		grain = types.Day
	}
	c.failsIf(true)
	return c.binary(t, func(v, b value) (value, error) {
		if inMonths {
			v.N = addMonths(v.N*grain, by*b.N)
		} else {
			v.N = (v.N + by*b.N/grain) * grain
		}
		v, err := checkedTimestamp(v)
		v.N /= grain
		return v, err
	})
}

// addMonths keeps the day of the month, or gives the last if the month is too short.
func addMonths(millis, months int64) int64 {
	year, month, day := value{N: millis}.Time().Date()
	last := time.Date(year, month+time.Month(months)+1, 0, 0, 0, 0, 0, time.UTC)
	return last.UnixMilli() - int64(max(last.Day()-day, 0))*types.Day + millis - types.Floor(millis, types.Day)
}

// fineUnits are those below a millisecond, in nanoseconds.
var fineUnits = map[string]int64{"MICROSECOND": 1000, "NANOSECOND": 1}

const nanosPerMilli = 1_000_000

func (c *call) unknownUnit() error {
	return fmt.Errorf("%s cannot take the unit %s with %v", c.name, c.word(), c.args[len(c.args)-1].Type)
}

// timestampAdd becomes a sum with an interval, which the planner knows.
func timestampAdd(c *call) (*Expr, error) {
	count, moment := c.args[0], c.args[1]
	u, ok := units[c.word()]
	nanos, fine := fineUnits[c.word()]
	if !ok && !fine || moment.Type.Kind == types.Time && u.of != types.DayTimeType {
		return nil, c.unknownUnit()
	}
	if moment.Type.Kind == types.Date && u.of != types.YearMonthType && u.size < types.Day {
		moment = c.coerce(moment, types.Sized(types.Timestamp, 6))
	}
	if !fine {
		interval := scaleInterval(c.call("*", Constant(value{N: u.size}, u.of), count))
		return shift(c.call("+", moment, interval), shiftedType(moment.Type, interval)), nil
	}
	t := types.Sized(moment.Type.Kind, types.MaxTimeDigits)
	if nanos > 1 {
		t = types.Sized(t.Kind, max(moment.Type.Precision, 6))
	}
	c.args[1] = moment
	c.failsIf(true)
	return c.binary(t, func(n, v value) (value, error) {
		perMilli := nanosPerMilli / nanos
		rest := int64(v.Nanos) + n.N%perMilli*nanos + nanosPerMilli
		return checkedTimestamp(value{N: v.N + n.N/perMilli + rest/nanosPerMilli - 1, Nanos: int32(rest % nanosPerMilli)})
	}), nil
}

// timestampDiff counts the whole units from its first argument to its second.
func timestampDiff(c *call) (*Expr, error) {
	if Common(c.args[0].Type, c.args[1].Type) == nil {
		return nil, c.refuse("two dates or timestamps, or two times")
	}
	t, result := c.uniteMoments(), types.IntType
	u, ok := units[c.word()]
	nanos, fine := fineUnits[c.word()]
	if !ok && !fine {
		return nil, c.unknownUnit()
	}
	if fine || c.word() == "MILLISECOND" {
		result = types.BigIntType
	}
	c.failsIf(fine || c.word() == "SECOND" || c.word() == "MINUTE")
	return c.binary(result, func(from, to value) (value, error) {
		switch {
		case fine:
			millis := millisBetween(t, from, to)
			rest := (millisOf(t, to)-millisOf(t, from)-millis)*nanosPerMilli + int64(to.Nanos-from.Nanos)
			n, small := multiply(millis, nanosPerMilli/nanos)
			n, ok := add(n, rest/nanos)
			return checkedInteger(result, n, small && ok)
		case u.of == types.YearMonthType:
			return value{N: monthsBetween(t, from, to) / u.size}, nil
		}
		return checkedInteger(result, millisBetween(t, from, to)/u.size, true)
	}), nil
}

func millisOf(t *types.Type, v value) int64 {
	if t.Kind == types.Date {
		return v.N * types.Day
	}
	return v.N
}

// millisBetween counts whole ones.
func millisBetween(t *types.Type, from, to value) int64 {
	n := millisOf(t, to) - millisOf(t, from)
	switch {
	case n > 0 && to.Nanos < from.Nanos:
		return n - 1
	case n < 0 && to.Nanos > from.Nanos:
		return n + 1
	}
	return n
}

// monthsBetween counts how many can be added to the earlier moment without passing the later.
func monthsBetween(t *types.Type, from, to value) int64 {
	if t.Compare(from, to) > 0 {
		return -monthsBetween(t, to, from)
	}
	start, end := millisOf(t, from), millisOf(t, to)
	months := monthOf(end) - monthOf(start)
	if reached := addMonths(start, months); reached > end || reached == end && from.Nanos > to.Nanos {
		months--
	}
	return months
}

// monthOf counts the months since the year 0 began.
func monthOf(millis int64) int64 {
	year, month, _ := value{N: millis}.Time().Date()
	return int64(12*year + int(month) - 1)
}
