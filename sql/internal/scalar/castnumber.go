package scalar

import (
	"math"
	"math/big"
	"strconv"

	"github.com/weirstream/weir/sql/internal/types"
)

// toNumber relies on an integer having the Value of a decimal with no scale.
func (k caster) toNumber(from, to *types.Type) converter {
	switch {
	case to.IsFloat():
		return toFloat(from, to)
	case from.IsFloat():
		k.failsIf(true)
		if to.IsInteger() {
			return func(v value) (value, error) { return floatToInteger(v.Float(), to) }
		}
		return func(v value) (value, error) { return floatToDecimal(v.Float(), to) }
	case to.IsInteger():
		holds := from.Kind <= to.Kind || wholeDigits(from) < digits(to)
		if holds && from.Scale == 0 {
			return nil
		}
		k.failsIf(!holds)
		return func(v value) (value, error) { return asInteger(to, dropDigits(v, from.Scale, towardZero)) }
	case from.Scale == to.Scale && digits(from) <= to.Precision:
		return nil
	}
	// Rounding can carry into a new digit.
	k.failsIf(wholeDigits(from) > wholeDigits(to) || wholeDigits(from) == wholeDigits(to) && from.Scale > to.Scale)
	return func(v value) (value, error) { return asDecimal(to, v, from.Scale) }
}

func toFloat(from, to *types.Type) converter {
	switch {
	case from.Kind == types.Float:
		return nil
	case from.Kind == types.Double:
		return func(v value) (value, error) { return floatValue(to, v.Float()), nil }
	case from.IsInteger() && to.Kind == types.Double:
		return func(v value) (value, error) { return types.FloatValue(float64(v.N)), nil }
	}
	return func(v value) (value, error) { return floatValue(to, decimalToFloat(v, from.Scale)), nil }
}

func floatValue(t *types.Type, f float64) value {
	if t.Kind == types.Float {
		f = float64(float32(f))
	}
	return types.FloatValue(f)
}

// decimalToFloat returns the nearest to digits with a scale, which may be negative.
func decimalToFloat(v value, scale int) float64 {
	// One division of two floats that are exact rounds rightly.
	const exactInteger, exactPower = 1 << 53, 22
	if v.S == "" && v.N > -exactInteger && v.N < exactInteger && scale >= 0 && scale <= exactPower {
		return float64(v.N) / math.Pow10(scale)
	}
	var room [64]byte
	text := strconv.AppendInt(room[:0], v.N, 10)
	if v.S != "" {
		text = append(room[:0], v.Digits().String()...)
	}
	f, _ := strconv.ParseFloat(string(strconv.AppendInt(append(text, 'e'), int64(-scale), 10)), 64) // out of range, it is infinite
	return f
}

func floatToInteger(f float64, to *types.Type) (value, error) {
	return checkedInteger(to, int64(f), f >= math.MinInt64 && f < math.MaxInt64)
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

func floatToDecimal(f float64, to *types.Type) (value, error) {
	if !isFinite(f) {
		return types.Null, types.OverflowError{Type: to}
	}
	return to.SmallDecimal(shortestDigits(f))
}

// shortestDigits returns the decimal that a finite float is written as, so that 2.675 rounds to 2.68.
func shortestDigits(f float64) (n int64, scale int) {
	var room [32]byte
	text := strconv.AppendFloat(room[:0], math.Abs(f), 'e', -1, 64)
	for scale = -1; text[0] != 'e'; text = text[1:] {
		if text[0] != '.' {
			n, scale = 10*n+int64(text[0]-'0'), scale+1
		}
	}
	exponent, _ := strconv.Atoi(string(text[1:]))
	if f < 0 {
		n = -n
	}
	return n, scale - exponent
}

func checkedInteger(t *types.Type, n int64, ok bool) (value, error) {
	if !ok || !t.Holds(n) {
		return types.Null, types.OverflowError{Type: t}
	}
	return value{N: n}, nil
}

// asInteger returns digits with no scale as an integer.
func asInteger(t *types.Type, v value) (value, error) { return checkedInteger(t, v.N, v.S == "") }

// asDecimal returns digits with a scale as a decimal type has them.
func asDecimal(t *types.Type, v value, scale int) (value, error) {
	if v.S == "" {
		return t.SmallDecimal(v.N, scale)
	}
	return t.DecimalValue(v.Digits(), scale)
}

// anyDigits holds whatever a rounding makes of a decimal's digits, which may be 10³⁸.
var anyDigits = types.DecimalOf(types.MaxDecimalDigits+1, 0)

func digitsValue(n *big.Int) value {
	v, _ := anyDigits.DecimalValue(n, 0)
	return v
}
