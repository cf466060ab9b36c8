package scalar

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weirstream/weir/sql/internal/scalar/runes"
	"github.com/weirstream/weir/sql/internal/types"
)

var (
	errNotUTF8      = errors.New("the bytes are not UTF-8")
	errNotBoolean   = errors.New("it is neither TRUE nor FALSE")
	errNotNumber    = errors.New("it is not a number")
	errNotInteger   = errors.New("it is not an integer")
	errNotDate      = errors.New("it is not a date such as 2026-01-05")
	errNotTime      = errors.New("it is not a time such as 14:30:00")
	errNotTimestamp = errors.New("it is not a timestamp such as 2026-01-05 14:30:00.123")
)

// holds reports whether a type, or any inside it, is of some sort.
func holds(t *types.Type, sort func(*types.Type) bool) bool {
	return sort(t) || slices.ContainsFunc(partsOf(t), func(part *types.Type) bool { return holds(part, sort) })
}

func (k caster) toText(from *types.Type) converter {
	if from.IsText() {
		return nil
	}
	zone, hasBytes := time.UTC, holds(from, (*types.Type).IsBytes)
	if holds(from, is(types.TimestampLTZ)) {
		zone = k.zone()
	}
	k.failsIf(hasBytes)
	return func(v value) (value, error) {
		text := types.Borrow(appendText(make([]byte, 0, 24), from, v, zone))
		if hasBytes {
			return validText(text)
		}
		return textValue(text), nil
	}
}

func validText(s string) (value, error) {
	if !utf8.ValidString(s) {
		return types.Null, errNotUTF8
	}
	return textValue(s), nil
}

// toLength cuts text or bytes to a type's length and, if that is fixed, pads them.
func (k caster) toLength(from, to *types.Type) converter {
	length, pads := to.Precision, to.Kind == types.Char || to.Kind == types.Binary
	shorter := isString(from) && from.IsText() == to.IsText() && from.Precision <= length
	if !k.exact || !pads && (shorter || length == types.Unbounded) {
		return nil
	}
	if pads && length > maxValueBytes {
		k.failsIf(true)
		return func(value) (value, error) { return types.Null, errTooLong }
	}
	k.unfolded = k.unfolded || pads && length > maxFoldedGrowth
	return func(v value) (value, error) {
		if to.IsBytes() {
			v.S = v.S[:min(len(v.S), length)]
		} else {
			v.S = runes.Left(v.S, int64(length))
		}
		switch {
		case pads && to.IsBytes():
			v.S += strings.Repeat("\x00", length-len(v.S))
		case pads:
			v.S += strings.Repeat(" ", length-utf8.RuneCountInString(v.S))
		}
		return v, nil
	}
}

// appendText writes a value as a cast to STRING does.
func appendText(dst []byte, t *types.Type, v value, zone *time.Location) []byte {
	switch {
	case v.Null:
		return append(dst, "NULL"...)
	case t.Kind == types.Boolean:
		return append(dst, [...]string{"FALSE", "TRUE"}[v.N]...)
	case t.IsInteger():
		return strconv.AppendInt(dst, v.N, 10)
	case t.Kind == types.Decimal:
		return t.AppendDecimal(dst, v)
	case t.IsFloat():
		return t.AppendFloat(dst, v)
	case t.Kind == types.Date:
		return types.AppendDate(dst, v.N)
	case t.Kind == types.Time:
		return types.AppendClock(dst, v, 0)
	case t.Kind == types.Timestamp:
		return types.AppendTimestamp(dst, v, ' ', t.Precision)
	case t.Kind == types.TimestampLTZ:
		return types.AppendTimestamp(dst, types.WallValue(v.Time().In(zone)), ' ', t.Precision)
	case isInterval(t):
		return appendInterval(dst, t, v.N)
	case t.IsComposite():
		return appendComposite(dst, t, v, zone)
	}
	return append(dst, v.S...)
}

func appendInterval(dst []byte, t *types.Type, n int64) []byte {
	sign := '+'
	if n < 0 {
		sign, n = '-', -n
	}
	if t.Kind == types.YearMonth {
		return fmt.Appendf(dst, "%c%d-%02d", sign, n/12, n%12)
	}
	return types.AppendClock(fmt.Appendf(dst, "%c%d ", sign, n/types.Day), value{N: n}, 3)
}

func appendComposite(dst []byte, t *types.Type, v value, zone *time.Location) []byte {
	brackets, parts := [...]string{"[]", "{}", "{}", "()"}[t.Kind-types.Array], partsOf(t)
	dst = append(dst, brackets[0])
	for i, part := range unpack(t, v) {
		switch {
		case t.Key != nil && i%2 == 1:
			dst = append(dst, '=')
		case i > 0:
			dst = append(dst, ", "...)
		}
		dst = appendText(dst, parts[i%len(parts)], part, zone)
	}
	return append(dst, brackets[1])
}

// fromText returns nil if text cannot be cast to the type. Space around the text does not count.
func (k caster) fromText(to *types.Type) converter {
	var parse func(string) (value, error)
	switch {
	case to.Kind == types.Boolean:
		parse = parseBoolean
	case to.IsInteger():
		parse = func(text string) (value, error) { return parseInteger(text, to) }
	case to.Kind == types.Decimal:
		parse = to.ParseDecimal
	case to.IsFloat():
		parse = func(text string) (value, error) { return parseFloat(text, to) }
	case to.Kind == types.Date:
		parse = parseDate
	case to.Kind == types.Time:
		parse = func(text string) (value, error) { return parseClock(text, to) }
	case to.IsTimestamp():
		parse = k.timestampParser(to)
	default:
		return nil
	}
	return func(v value) (value, error) { return parse(strings.TrimSpace(v.S)) }
}

func parseBoolean(text string) (value, error) {
	for i, word := range [...]string{"false", "true", "f", "t", "no", "yes", "n", "y", "0", "1"} {
		if strings.EqualFold(text, word) {
			return integerValue(i % 2), nil
		}
	}
	return types.Null, errNotBoolean
}

const decimalDigits = "0123456789"

// parseInteger drops a fraction.
func parseInteger(text string, to *types.Type) (value, error) {
	whole, fraction, _ := strings.Cut(text, ".")
	if strings.Trim(fraction, decimalDigits) != "" {
		return types.Null, errNotInteger
	}
	if fraction != "" && (whole == "" || whole == "-" || whole == "+") {
		return value{}, nil
	}
	n, err := strconv.ParseInt(whole, 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return types.Null, errNotInteger
	}
	return checkedInteger(to, n, err == nil)
}

// parseFloat takes what Java does, which is not Go's "inf" or "1_000", but is "1.5f".
func parseFloat(text string, to *types.Type) (value, error) {
	switch text {
	case "NaN":
		return types.FloatValue(math.NaN()), nil
	case "Infinity", "+Infinity":
		return types.FloatValue(math.Inf(1)), nil
	case "-Infinity":
		return types.FloatValue(math.Inf(-1)), nil
	}
	if number := strings.TrimRight(text, "dDfF"); len(number) == len(text)-1 {
		text = number
	}
	size := 64
	if to.Kind == types.Float {
		size = 32
	}
	f, err := strconv.ParseFloat(text, size)
	if errors.Is(err, strconv.ErrSyntax) || strings.ContainsAny(text, "_nN") {
		return types.Null, errNotNumber
	}
	return types.FloatValue(f), nil
}

// parseDate takes a year or a month for its first day, and drops a time of day.
func parseDate(text string) (value, error) {
	if dashes := strings.Count(text, "-"); dashes < 2 {
		text += strings.Repeat("-1", 2-dashes)
	}
	days, rest, ok := types.CutDate(text)
	if !ok || rest != "" && rest[0] != ' ' && rest[0] != 'T' {
		return types.Null, errNotDate
	}
	return value{N: days}, nil
}

func parseClock(text string, to *types.Type) (value, error) {
	if !strings.Contains(text, ":") { // an hour alone
		text += ":00"
	}
	v, rest, ok := types.CutClock(text)
	if !ok || rest != "" {
		return types.Null, errNotTime
	}
	return v.Truncate(to.Precision), nil
}

// timestampParser takes an offset only for a TIMESTAMP_LTZ, which can keep what that says.
func (k caster) timestampParser(to *types.Type) func(string) (value, error) {
	fromWall := k.fromWall(to)
	return func(text string) (value, error) {
		v, rest, ok := types.CutTimestamp(text)
		if ok && rest == "" {
			return fromWall(v), nil
		}
		offset, hasOffset := types.ParseOffset(strings.TrimPrefix(rest, " "))
		if !ok || !hasOffset || to.Kind != types.TimestampLTZ {
			return types.Null, errNotTimestamp
		}
		v.N -= offset
		return v.Truncate(to.Precision), nil
	}
}
