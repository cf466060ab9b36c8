package scalar

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

func literal(n *syntax.Literal) (*Expr, error) {
	switch n.Kind {
	case syntax.BooleanLiteral:
		if n.Text == "UNKNOWN" {
			return Constant(types.Null, types.BooleanType), nil
		}
		return Constant(types.BoolValue(n.Text == "TRUE"), types.BooleanType), nil
	case syntax.NumberLiteral:
		return numberLiteral(n.Text)
	case syntax.StringLiteral:
		return textConstant(n.Text), nil
	case syntax.BytesLiteral:
		return Constant(textValue(n.Text), types.Sized(types.Binary, len(n.Text))), nil
	case syntax.DateLiteral, syntax.TimeLiteral, syntax.TimestampLiteral:
		return momentLiteral(n.Kind, strings.TrimSpace(n.Text))
	default:
		return Constant(types.Null, types.NullType), nil
	}
}

func textConstant(text string) *Expr {
	return Constant(textValue(text), types.Sized(types.Char, utf8.RuneCountInString(text)))
}

func numberLiteral(text string) (*Expr, error) {
	if strings.ContainsAny(text, "eE") {
		f, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return nil, fmt.Errorf("%.80s does not fit DOUBLE", text)
		}
		return Constant(types.FloatValue(f), types.DoubleType), nil
	}
	n, err := strconv.ParseInt(strings.TrimSuffix(text, "."), 10, 64)
	switch {
	case err == nil && types.IntType.Holds(n):
		return Constant(integerValue(n), types.IntType), nil
	case err == nil:
		return Constant(integerValue(n), types.BigIntType), nil
	}
	whole, fraction, _ := strings.Cut(strings.TrimLeft(text, "+-"), ".")
	if len(strings.TrimLeft(whole, "0"))+len(fraction) > types.MaxDecimalDigits {
		return nil, fmt.Errorf("%.80s has more than %d digits: add e0 to make it a DOUBLE", text, types.MaxDecimalDigits)
	}
	t := types.DecimalOf(min(len(whole)+len(fraction), types.MaxDecimalDigits), len(fraction))
	v, err := t.ParseDecimal(text)
	return Constant(v, t), err
}

// momentLiteral gives a time or a timestamp as many digits as were written.
func momentLiteral(kind syntax.LiteralKind, text string) (*Expr, error) {
	_, fraction, _ := strings.Cut(text, ".")
	var (
		v          value
		t          *types.Type
		rest, form string
		ok         bool
	)
	switch kind {
	case syntax.DateLiteral:
		t, form = types.DateType, "2026-01-05"
		v.N, rest, ok = types.CutDate(text)
	case syntax.TimeLiteral:
		t, form = types.Sized(types.Time, min(len(fraction), maxClockDigits)), "14:30:00.123"
		v, rest, ok = types.CutClock(text)
	default:
		t, form = types.Sized(types.Timestamp, len(fraction)), "2026-01-05 14:30:00.123"
		v, rest, ok = types.CutTimestamp(text)
	}
	if !ok || rest != "" {
		return nil, fmt.Errorf("%s is not a %v: write one such as '%s'", textConstant(text).Format(nil), t.Kind, form)
	}
	return Constant(v.Truncate(max(t.Precision, maxClockDigits)), t), nil
}

// A unit is so many months or milliseconds.
type unit struct {
	of   *types.Type
	size int64
}

var units = map[string]unit{
	"MILLENNIUM": {types.YearMonthType, 12_000}, "CENTURY": {types.YearMonthType, 1200}, "DECADE": {types.YearMonthType, 120},
	"YEAR": {types.YearMonthType, 12}, "QUARTER": {types.YearMonthType, 3}, "MONTH": {types.YearMonthType, 1},
	"WEEK": {types.DayTimeType, 7 * types.Day}, "DAY": {types.DayTimeType, types.Day}, "HOUR": {types.DayTimeType, types.Hour},
	"MINUTE": {types.DayTimeType, types.Minute}, "SECOND": {types.DayTimeType, types.Second}, "MILLISECOND": {types.DayTimeType, 1},
}

// nextFields says what follows each field of an interval's text.
var nextFields = map[string]struct{ separator, name string }{
	"YEAR": {"-", "MONTH"}, "DAY": {" ", "HOUR"}, "HOUR": {":", "MINUTE"}, "MINUTE": {":", "SECOND"},
}

func intervalLiteral(n *syntax.Interval) (*Expr, error) {
	first, ok := units[n.From]
	if !ok {
		return nil, fmt.Errorf("an interval cannot be in %ss: its smallest unit is the millisecond, as in INTERVAL '0.001' SECOND", strings.ToLower(n.From))
	}
	text := strings.TrimSpace(n.Text)
	digits := strings.TrimLeft(text, "+-")
	size, ok := intervalSize(digits, n.From, n.To)
	if !ok {
		return nil, fmt.Errorf("%s is not an interval of that form: write one such as %s", textConstant(n.Text).Format(nil), intervalExample(n.From, n.To))
	}
	if strings.Count(text[:len(text)-len(digits)], "-")%2 == 1 {
		size = -size
	}
	v, err := intervalValue(first.of, size, true)
	return Constant(v, first.of), err
}

func intervalExample(from, to string) string {
	if from == to {
		return "INTERVAL '5' " + from
	}
	text := "5"
	for field := from; field != to && field != ""; field = nextFields[field].name {
		text += nextFields[field].separator + "10"
	}
	return fmt.Sprintf("INTERVAL '%s' %s TO %s", text, from, to)
}

// intervalSize reads the fields from one unit to another. Each but the first is less than one of the unit before.
func intervalSize(text, field, last string) (size int64, ok bool) {
	var millis uint64
	if whole, fraction, found := strings.Cut(text, "."); found && last == "SECOND" {
		fraction = strings.TrimRight(fraction, "0")
		n, err := strconv.ParseUint((fraction + "000")[:3], 10, 16)
		if err != nil || len(fraction) > 3 {
			return 0, false
		}
		text, millis = whole, n
	}
	for bound := int64(math.MaxInt64 / 2); ; {
		digits, next, u := text, nextFields[field], units[field]
		if field != last {
			digits, text, _ = strings.Cut(text, next.separator)
		}
		n, err := strconv.ParseUint(digits, 10, 63)
		if err != nil || u.size == 0 || int64(n) >= bound/u.size {
			return 0, false
		}
		size += int64(n) * u.size
		if field == last {
			return size + int64(millis), true
		}
		field, bound = next.name, u.size
	}
}
