package cdc

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// The limits are those of PostgreSQL's numeric.
const (
	maxScale  = 16383
	maxDigits = 131072 + maxScale
)

var (
	errNotNumber = errors.New("it is not a number")
	errTooLong   = fmt.Errorf("it has more than %d digits, or a scale beyond %d", maxDigits, maxScale)
)

// nonFinite has the spellings of Connect's floats and of Debezium's decimals.
var nonFinite = map[string]string{
	"NaN": "NaN", "Infinity": "Infinity", "-Infinity": "-Infinity",
	"NAN": "NaN", "POSITIVE_INFINITY": "Infinity", "NEGATIVE_INFINITY": "-Infinity",
}

// plain writes a number with no exponent. It keeps trailing zeros, which are its scale.
func plain(text string) (string, error) {
	mantissa, negative := strings.CutPrefix(text, "-")
	exponent := int64(0)
	if e := strings.IndexAny(mantissa, "eE"); e >= 0 {
		var err error
		exponent, err = strconv.ParseInt(mantissa[e+1:], 10, 24)
		if errors.Is(err, strconv.ErrSyntax) { // one out of range is clamped, and refused below
			return "", errNotNumber
		}
		mantissa = mantissa[:e]
	}
	whole, fraction, pointed := strings.Cut(mantissa, ".")
	if !isDigits(whole) || pointed && !isDigits(fraction) {
		return "", errNotNumber
	}
	return withPoint(negative, whole+fraction, len(fraction)-int(exponent))
}

func isDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

func withPoint(negative bool, digits string, scale int) (string, error) {
	if len(digits) > maxDigits || scale > maxScale || scale < -maxScale {
		return "", errTooLong
	}
	if scale < 0 {
		digits, scale = digits+strings.Repeat("0", -scale), 0
	}
	digits = strings.TrimLeft(digits, "0")
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
	if scale > 0 {
		digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	}
	if negative {
		digits = "-" + digits
	}
	return digits, nil
}

// scaled writes a decimal that is in big-endian two's complement.
func scaled(unscaled []byte, scale int) (string, error) {
	switch {
	case len(unscaled) == 0:
		return "", errNotNumber
	case len(unscaled) > maxDigits/2: // a byte has more than two digits
		return "", errTooLong
	}
	n := new(big.Int).SetBytes(unscaled)
	negative := unscaled[0] >= 0x80
	if negative {
		n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))), n)
	}
	return withPoint(negative, n.String(), scale)
}

// shortest writes a float as the database prints it. Java may give it needless digits.
func shortest(text string, bits int) (string, error) {
	f, err := strconv.ParseFloat(text, bits)
	if err != nil {
		return "", fmt.Errorf("%.40s is not a float of %d bits", text, bits)
	}
	return strconv.FormatFloat(f, 'f', -1, bits), nil
}

// trimmed drops the zeros that end a plain number's fraction, so that equal numbers are equal text.
func trimmed(number string) string {
	if strings.Contains(number, ".") {
		number = strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	if number == "-0" {
		return "0"
	}
	return number
}

// The tags that say what a string with no schema is, if it is a number.
const decimalTags = "tag the field `debezium:\"scale=N\"` with the column's scale, or `debezium:\"text\"` if decimal.handling.mode is string"

func ambiguous(text string) error {
	return fmt.Errorf("%.40q may be a decimal in base64, and no schema says: %s", text, decimalTags)
}

// number returns the datum as one of kindNumber would be.
func (d datum) number() (string, error) {
	switch {
	case d.kind == kindNumber:
		return d.text, nil
	case d.kind == kindUnsureNumber:
		return plain(d.text)
	case !d.isString():
		return "", d.misfit()
	case nonFinite[d.text] != "":
		return nonFinite[d.text], nil
	case d.kind == kindUnsureString && isBase64(d.text):
		return "", ambiguous(d.text)
	}
	// Text such as 007 is no decimal's, and would become the same key as 7.
	if number, err := plain(d.text); err != nil || number != d.text {
		return "", fmt.Errorf("%.40q is not a plain number: read it into a string", d.text)
	}
	return d.text, nil
}

func (d datum) finite() (string, error) {
	number, err := d.number()
	if nonFinite[number] != "" {
		return "", fmt.Errorf("it is %s: read it into a string, or a type that has such a value, as apd.Decimal does", number)
	}
	return number, err
}

func (d datum) whole() (string, error) {
	if d.kind == kindBits {
		if len(d.text) > maxDigits/2 {
			return "", errTooLong
		}
		highestFirst := []byte(d.text)
		slices.Reverse(highestFirst)
		return new(big.Int).SetBytes(highestFirst).String(), nil
	}
	number, err := d.finite()
	number = trimmed(number)
	if strings.Contains(number, ".") {
		return "", fmt.Errorf("%.40s is not whole: read it into a *big.Rat, a json.Number or a decimal type", number)
	}
	return number, err
}

// float returns the float that prints as the datum does. It is finite, since a row is stored as JSON.
func (d datum) float(bits int) (float64, error) {
	number, err := d.finite()
	if err != nil {
		return 0, err
	}
	f, _ := strconv.ParseFloat(number, bits) // one out of range is infinite, and so prints otherwise
	if strconv.FormatFloat(f, 'f', -1, bits) == trimmed(number) || f == 0 && trimmed(number) == "0" {
		return f, nil
	}
	if d.kind == kindUnsureNumber && !math.IsInf(f, 0) && isJavaFloat(d.text, f, bits) {
		return f, nil
	}
	return 0, fmt.Errorf("a float%d would round %.40s: read it into a *big.Rat, a json.Number or a decimal type", bits, number)
}

// isJavaFloat reports whether text is f as Java before 19 may print it: with an exponent, and
// with more of its true digits than are needed.
func isJavaFloat(text string, f float64, bits int) bool {
	mantissa, _, ok := strings.Cut(text, "E")
	_, fraction, _ := strings.Cut(mantissa, ".")
	return ok && len(fraction) <= 17 && strings.HasPrefix(strconv.FormatFloat(f, 'E', len(fraction), bits), mantissa+"E")
}
