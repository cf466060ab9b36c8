package postgres

import (
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weirstream/weir/sqlsink/internal/rows"
)

// An array builds an array's literal.
type array struct{ items []byte } // each after a comma

func (a *array) add(text string) {
	a.items = append(a.items, ',', '"')
	for i := range len(text) {
		if text[i] == '"' || text[i] == '\\' {
			a.items = append(a.items, '\\')
		}
		a.items = append(a.items, text[i])
	}
	a.items = append(a.items, '"')
}

func (a *array) addHex(b []byte)     { a.items = hex.AppendEncode(append(a.items, ','), b) }
func (a *array) addBare(text string) { a.items = append(append(a.items, ','), text...) }
func (a *array) String() string      { return "{" + string(a.items[min(1, len(a.items)):]) + "}" }

var (
	errNUL         = errors.New("PostgreSQL's text cannot hold a NUL: take it out, or make the column a bytea")
	errNanoseconds = errors.New("PostgreSQL keeps no nanoseconds: Truncate the value to a time.Microsecond")
	errNoUnit      = errors.New("a number has no unit of time: give the column a time.Time, or a time.Duration if it is an interval or a time")
)

func (c *column) holdsTimes() bool {
	return slices.Contains([]string{"date", "timestamp", "timestamptz", "time", "timetz", "interval"}, c.scalar)
}

// text spells a value for the column, unless reading it as the base type would change it.
func (c *column) text(value driver.Value) (string, error) {
	switch v := value.(type) {
	case time.Time:
		return c.timeText(v)
	case time.Duration:
		return c.durationText(v)
	case rows.Number:
		if c.holdsTimes() {
			return "", errNoUnit
		}
		return c.checked(string(v))
	case rows.Millis:
		if c.holdsTimes() {
			return c.timeText(time.UnixMilli(int64(v)).UTC())
		}
		return c.checked(strconv.FormatInt(int64(v), 10))
	case rows.List:
		if c.isArray {
			return c.arrayText(v)
		}
		if v.NoJSON != nil {
			return "", v.NoJSON
		}
		return c.checked(v.JSON)
	case []byte:
		if c.scalar == "uuid" && len(v) == 16 {
			return hex.EncodeToString(v), nil
		}
		return c.checked(string(v))
	}
	return c.checked(value.(string))
}

func (c *column) arrayText(list rows.List) (string, error) {
	var items array
	for _, item := range list.Items {
		if item == nil {
			items.addBare("NULL")
			continue
		}
		text, err := c.text(item)
		if err != nil {
			return "", err
		}
		if _, nested := item.(rows.List); nested {
			items.addBare(text)
		} else {
			items.add(text)
		}
	}
	return items.String(), nil
}

var pastMicroseconds = regexp.MustCompile(`\.\d{6}0*[1-9]`)

func (c *column) checked(text string) (string, error) {
	switch {
	case c.scalar == "bytea":
		return `\x` + hex.EncodeToString([]byte(text)), nil
	case strings.ContainsRune(text, 0):
		return "", errNUL
	case !utf8.ValidString(text):
		return "", rows.ErrNotUTF8
	}
	switch c.scalar {
	case "int2", "int4", "int8":
		if strings.ContainsAny(text, ".eE") { // the server refuses any that is left, even 2.0
			if n := decimal(text); n != nil && n.IsInt() {
				return n.Num().String(), nil
			}
		}
	case "float4":
		return text, checkFloat(text, 32)
	case "float8":
		return text, checkFloat(text, 64)
	}
	if c.holdsTimes() {
		if t, err := time.Parse(time.RFC3339Nano, strings.Replace(text, " ", "T", 1)); err == nil {
			return c.timeText(t)
		}
		if pastMicroseconds.MatchString(text) {
			return "", errNanoseconds
		}
	}
	return text, nil
}

// The bounds keep a short text from costing a huge number.
var decimalSyntax = regexp.MustCompile(`^[-+]?\d*\.?\d*([eE][-+]?\d{1,4})?$`)

const maxDecimalBytes = 2000

// decimal returns nil if the text is not one.
func decimal(text string) *big.Rat {
	if len(text) > maxDecimalBytes || !decimalSyntax.MatchString(text) {
		return nil
	}
	n, _ := new(big.Rat).SetString(text)
	return n
}

// checkFloat passes a number that is a float's value, or that reads back as it was written.
func checkFloat(text string, bits int) error {
	text = strings.TrimSpace(text)
	f, err := strconv.ParseFloat(text, bits)
	shortest, value := strconv.FormatFloat(f, 'g', -1, bits), new(big.Rat)
	if err != nil || shortest == text || value.SetFloat64(f) == nil { // the server refuses it, or it is exact or not finite
		return nil
	}
	if n := decimal(text); n != nil {
		for _, same := range []*big.Rat{value, decimal(shortest), decimal(strconv.FormatFloat(f, 'g', -1, 64))} {
			if n.Cmp(same) == 0 {
				return nil
			}
		}
	}
	return fmt.Errorf("%.40s would become %s: %w", text, shortest, errInexact)
}

// timeText gives UTC to a timestamp without a zone. A date takes a midnight, in UTC or in
// the time's own zone.
func (c *column) timeText(t time.Time) (string, error) {
	switch c.scalar {
	case "timestamp", "timestamptz":
		if t.Nanosecond()%1000 != 0 {
			return "", errNanoseconds
		}
		t = t.UTC()
	case "date":
		for _, day := range []time.Time{t.UTC(), t} {
			if hour, minute, second := day.Clock(); hour+minute+second+day.Nanosecond() == 0 {
				return day.Format(time.DateOnly), nil
			}
		}
		return "", fmt.Errorf("a date would drop the time of day of %v: give it a midnight, or make the column a timestamptz", t)
	case "time", "timetz":
		return "", fmt.Errorf("a time of day would drop the date of %v: give it a time.Duration, or make the column a timestamptz", t)
	case "json", "jsonb":
		return `"` + t.Format(time.RFC3339Nano) + `"`, nil
	}
	return t.Format(time.RFC3339Nano), nil
}

// durationText gives nanoseconds to a column that is not for times.
func (c *column) durationText(d time.Duration) (string, error) {
	switch {
	case c.scalar != "interval" && c.scalar != "time":
		return c.text(rows.Number(strconv.FormatInt(int64(d), 10)))
	case d%time.Microsecond != 0:
		return "", errNanoseconds
	}
	sign := ""
	if d < 0 {
		sign, d = "-", -d
	}
	return fmt.Sprintf("%s%d:%02d:%02d.%06d", sign, d/time.Hour, d/time.Minute%60, d/time.Second%60, d/time.Microsecond%1e6), nil
}

var uuidPunctuation = strings.NewReplacer("-", "", "{", "", "}", "")

// spelling returns one text for those that are the same key to the column.
func (c *column) spelling(text string) string {
	switch c.scalar {
	case "uuid":
		return strings.ToLower(uuidPunctuation.Replace(text))
	case "citext":
		return strings.ToLower(text)
	case "bpchar":
		return strings.TrimRight(text, " ")
	case "int2", "int4", "int8", "numeric", "float4", "float8":
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return strconv.FormatInt(n, 10)
		}
		if n := decimal(strings.TrimSpace(text)); n != nil {
			return n.RatString()
		}
	}
	return text
}
