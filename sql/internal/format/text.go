package format

import (
	"cmp"
	"encoding/base64"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weirstream/weir/sql/internal/format/scan"
	"github.com/weirstream/weir/sql/internal/types"
)

var (
	errNotBoolean   = errors.New("it is neither true nor false")
	errNotNumber    = errors.New("it is not a number")
	errNotWhole     = errors.New("it is not whole: declare a DECIMAL or a DOUBLE")
	errNotBase64    = errors.New("it is not base64")
	errNotDate      = errors.New("it is not a date such as 2026-01-31")
	errNotClock     = errors.New("it is not a time such as 14:30:00")
	errNotTimestamp = errors.New("it is not a time such as 2026-01-31 14:30:00.123")
	errHasClock     = errors.New("it has a time of day: declare a TIMESTAMP")
	errHasOffset    = errors.New("its offset is not that of the session's time zone: declare a TIMESTAMP_LTZ")
	errNotNull      = errors.New("it is not null")

	// ErrRange is why a number is no value of a type that is too small for it.
	ErrRange = errors.New("it is out of range: declare a wider type")
)

// A Parser reads what [AppendText] writes, and other spellings that are exact. It is for one
// goroutine. Text shares the memory of what it was read from, and no other value does.
type Parser func(text string) (types.Value, error)

// NewParser takes the zone of a TIMESTAMP_LTZ that has no offset.
func NewParser(t *types.Type, zone *time.Location) Parser {
	if t.IsComposite() {
		return (&JSONOptions{Zone: zone}).parser(t)
	}
	return func(text string) (types.Value, error) {
		v, err := parseScalar(t, text, zone)
		if err != nil {
			return types.Null, Misfit(t, text, err)
		}
		return v, nil
	}
}

func parseScalar(t *types.Type, text string, zone *time.Location) (types.Value, error) {
	if t.IsText() {
		if !utf8.ValidString(text) {
			return types.Null, scan.ErrNotText
		}
		return types.Value{S: text}, nil
	}
	text = strings.TrimSpace(text)
	switch t.Kind {
	case types.NullKind:
		return types.Null, errNotNull
	case types.Boolean:
		if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
			return types.Null, errNotBoolean
		}
		return types.BoolValue(len(text) == len("true")), nil
	case types.Decimal:
		return parseDecimal(t, text)
	case types.Float, types.Double:
		return parseFloat(t, text)
	case types.Binary, types.VarBinary:
		return parseBytes(text)
	case types.Date:
		return parseDate(text)
	case types.Time:
		v, rest, ok := types.CutClock(text)
		if !ok || rest != "" && rest != "Z" {
			return types.Null, errNotClock
		}
		return types.Value{N: v.Truncate(t.Precision).N}, nil
	case types.Timestamp, types.TimestampLTZ:
		return parseTimestamp(t, text, cmp.Or(zone, time.UTC))
	default:
		v, err := parseWhole(text)
		if err == nil && t.IsInteger() && !t.Holds(v.N) {
			return types.Null, ErrRange
		}
		return v, err
	}
}

func parseDecimal(t *types.Type, text string) (types.Value, error) {
	v, err := t.ParseDecimal(text)
	if err == nil {
		return v, nil
	}
	if _, overflows := errors.AsType[types.OverflowError](err); overflows {
		return types.Null, ErrRange
	}
	return types.Null, errNotNumber
}

var wholeDecimal = types.DecimalOf(types.MaxDecimalDigits, 0)

// parseWhole takes 3.0 and 1e3 too.
func parseWhole(text string) (types.Value, error) {
	v, err := parseDecimal(wholeDecimal, text)
	switch {
	case err != nil:
		return v, err
	case v.S != "":
		return types.Null, ErrRange
	}
	exponent := 0
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		exponent, _ = strconv.Atoi(text[at+1:]) // it has been read once
		text = text[:at]
	}
	whole, fraction, _ := strings.Cut(strings.TrimLeft(text, "+-"), ".")
	if significant := len(strings.TrimRight(whole+fraction, "0")); significant > max(len(whole)+exponent, 0) {
		return types.Null, errNotWhole
	}
	return v, nil
}

func parseFloat(t *types.Type, text string) (types.Value, error) {
	size := 64
	if t.Kind == types.Float {
		size = 32
	}
	f, err := strconv.ParseFloat(text, size)
	switch {
	case err != nil && math.IsInf(f, 0):
		return types.Null, ErrRange
	case err != nil, strings.IndexByte(text, 'x') >= 0, strings.IndexByte(text, 'X') >= 0, strings.IndexByte(text, '_') >= 0:
		return types.Null, errNotNumber
	}
	return types.FloatValue(f), nil
}

func parseBytes(text string) (types.Value, error) {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil {
		return types.Null, errNotBase64
	}
	return types.Value{S: types.Borrow(decoded)}, nil
}

func parseDate(text string) (types.Value, error) {
	v, rest, ok := types.CutTimestamp(text)
	switch {
	case !ok, rest != "" && rest != "Z":
		return types.Null, errNotDate
	case v.N%types.Day != 0, v.Nanos != 0:
		return types.Null, errHasClock
	}
	return types.Value{N: v.N / types.Day}, nil
}

// parseTimestamp lets a TIMESTAMP have an offset only where to drop it and to convert by it are the same.
func parseTimestamp(t *types.Type, text string, zone *time.Location) (types.Value, error) {
	wall, rest, ok := types.CutTimestamp(text)
	offset, zoned := types.ParseOffset(strings.TrimPrefix(rest, " "))
	wall = wall.Truncate(t.Precision)
	instant := types.Value{N: wall.N - offset, Nanos: wall.Nanos}
	switch {
	case !ok, rest != "" && !zoned:
		return types.Null, errNotTimestamp
	case t.Kind == types.TimestampLTZ && zoned:
		return instant, nil
	case t.Kind == types.TimestampLTZ:
		return types.InZone(wall, zone), nil
	case zoned && types.WallValue(instant.Time().In(zone)) != wall:
		return types.Null, errHasOffset
	}
	return wall, nil
}

// AppendText writes a value that is not NULL as JSON has it, but with no quotes around it.
func AppendText(dst []byte, t *types.Type, v types.Value) []byte {
	if t.IsComposite() {
		return AppendJSON(dst, t, v)
	}
	return appendScalar(dst, t, v, ' ')
}

// appendScalar takes what parts a date from its time. As in Flink, no fraction of a second ends in a zero.
func appendScalar(dst []byte, t *types.Type, v types.Value, separator byte) []byte {
	switch t.Kind {
	case types.Boolean:
		return strconv.AppendBool(dst, v.IsTrue())
	case types.Decimal:
		return t.AppendDecimal(dst, v)
	case types.Float, types.Double:
		return t.AppendFloat(dst, v)
	case types.Char, types.VarChar:
		return append(dst, v.S...)
	case types.Binary, types.VarBinary:
		return base64.StdEncoding.AppendEncode(dst, []byte(v.S))
	case types.Date:
		return types.AppendDate(dst, v.N)
	case types.Time:
		return types.AppendClock(dst, v, 0)
	case types.Timestamp:
		return types.AppendTimestamp(dst, v, separator, 0)
	case types.TimestampLTZ:
		return append(types.AppendTimestamp(dst, v, separator, 0), 'Z')
	default:
		return strconv.AppendInt(dst, v.N, 10)
	}
}
