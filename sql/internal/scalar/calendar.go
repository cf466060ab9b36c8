package scalar

import (
	"time"

	"github.com/weirstream/weir/sql/internal/types"
)

var calendarRules = map[string]rule{
	"EXTRACT": taking(extract, aTimeOrInterval),
	"YEAR":    extracting("YEAR"), "QUARTER": extracting("QUARTER"), "MONTH": extracting("MONTH"), "WEEK": extracting("WEEK"),
	"DAYOFYEAR": extracting("DOY"), "DAYOFMONTH": extracting("DAY"), "DAYOFWEEK": extracting("DOW"), "DAY": extracting("DAY"),
	"HOUR": extracting("HOUR"), "MINUTE": extracting("MINUTE"), "SECOND": extracting("SECOND"),
}

var aTimeOrInterval = parameter{
	name: "date, time, timestamp or interval", usual: timestampType,
	takes: func(t *types.Type) bool { return isMoment(t) || isInterval(t) },
}

func extracting(field string) rule {
	return taking(func(c *call) (*Expr, error) {
		c.name, c.words = "EXTRACT", []string{field}
		return extract(c)
	}, aTimeOrInterval)
}

var dateFields = map[string]func(time.Time) int{
	"MILLENNIUM": func(t time.Time) int { return (t.Year() + 999) / 1000 },
	"CENTURY":    func(t time.Time) int { return (t.Year() + 99) / 100 },
	"DECADE":     func(t time.Time) int { return t.Year() / 10 },
	"YEAR":       time.Time.Year,
	"ISOYEAR":    func(t time.Time) int { year, _ := t.ISOWeek(); return year },
	"QUARTER":    func(t time.Time) int { return (int(t.Month()) + 2) / 3 },
	"MONTH":      func(t time.Time) int { return int(t.Month()) },
	"WEEK":       func(t time.Time) int { _, week := t.ISOWeek(); return week },
	"DOY":        time.Time.YearDay,
	"DAY":        time.Time.Day,
	"DOW":        func(t time.Time) int { return int(t.Weekday()) + 1 },
	"ISODOW":     func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 },
}

// clockFields take the nanoseconds since midnight. Those below a second count from that second's start.
var clockFields = map[string]struct{ size, within time.Duration }{
	"HOUR": {time.Hour, 24 * time.Hour}, "MINUTE": {time.Minute, time.Hour}, "SECOND": {time.Second, time.Minute},
	"MILLISECOND": {time.Millisecond, time.Second}, "MICROSECOND": {time.Microsecond, time.Second}, "NANOSECOND": {time.Nanosecond, time.Second},
}

func extract(c *call) (*Expr, error) {
	t := c.args[0].Type
	field := momentField
	if isInterval(t) {
		field = intervalField
	}
	of := field(c, t)
	if of == nil {
		return nil, c.unknownUnit()
	}
	return c.unary(types.BigIntType, func(v value) (value, error) { return value{N: of(v)}, nil }), nil
}

func momentField(c *call, t *types.Type) func(value) int64 {
	if c.word() == "EPOCH" {
		return func(v value) int64 { return types.Floor(millisOf(t, v), types.Second) / types.Second }
	}
	toWall := c.toWall(t)
	if field, ok := clockFields[c.word()]; ok {
		return func(v value) int64 {
			v = toWall(v)
			return ((v.N-types.Floor(v.N, types.Day))*nanosPerMilli + int64(v.Nanos)) % int64(field.within) / int64(field.size)
		}
	}
	if field, ok := dateFields[c.word()]; ok && isDated(t) {
		return func(v value) int64 { return int64(field(toWall(v).Time())) }
	}
	return nil
}

// intervalField gives what is left after the larger fields, with the interval's sign.
func intervalField(c *call, t *types.Type) func(value) int64 {
	name, inMonths := c.word(), t.Kind == types.YearMonth
	field, onClock := clockFields[name]
	switch u := units[name]; {
	case inMonths && name == "MONTH":
		return func(v value) int64 { return v.N % 12 }
	case inMonths && u.of == types.YearMonthType, !inMonths && name == "DAY":
		return func(v value) int64 { return v.N / u.size }
	case !inMonths && name == "EPOCH":
		return func(v value) int64 { return v.N / types.Second }
	case !inMonths && onClock:
		return func(v value) int64 { return v.N % types.Day * nanosPerMilli % int64(field.within) / int64(field.size) }
	}
	return nil
}

// roundMoment is FLOOR or CEIL to a unit, on the session's clock.
func roundMoment(c *call) (*Expr, error) {
	t, up := c.args[0].Type, c.name == "CEIL"
	u, ok := units[c.word()]
	if nanos, fine := fineUnits[c.word()]; fine && t.IsTimestamp() {
		return c.unary(t, func(v value) (value, error) {
			rest := int64(v.Nanos) + types.BoolValue(up).N*(nanos-1)
			return value{N: v.N + rest/nanosPerMilli, Nanos: int32(types.Floor(rest%nanosPerMilli, nanos))}, nil
		}), nil
	}
	withinDay := u.of == types.DayTimeType && u.size < types.Day
	if !ok || t.Kind == types.Time && !withinDay {
		return nil, c.unknownUnit()
	}
	toWall, fromWall := c.toWall(t), c.fromWall(t)
	c.failsIf(up && isDated(t))
	return c.unary(t, func(v value) (value, error) {
		wall := toWall(v)
		start, next := u.around(wall.N)
		rounded := value{N: start}
		if up && rounded != wall {
			rounded.N = next
			if next > lastMillis {
				return types.Null, errOutOfTime
			}
		}
		if withinDay && t.Kind == types.TimestampLTZ { // it keeps its offset, in the hour that the clocks repeat too
			return value{N: v.N + rounded.N - wall.N}, nil
		}
		return fromWall(rounded), nil
	}), nil
}

// around returns the start of the unit that a time is in, and of the next. As in Flink,
// weeks begin on Sundays, and centuries in their year 1.
func (u unit) around(millis int64) (start, next int64) {
	var origin int64
	if u.of == types.DayTimeType {
		if u.size > types.Day {
			origin = 3 * types.Day // 1970's first Sunday
		}
		start = types.Floor(millis-origin, u.size) + origin
		return start, start + u.size
	}
	if u.size >= 100*12 {
		origin = 12
	}
	month := types.Floor(monthOf(millis)-origin, u.size) + origin
	return addMonths(firstMillis, month), addMonths(firstMillis, month+u.size)
}
