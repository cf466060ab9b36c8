package types

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

var powersOfTen = func() (powers [19]int64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

// SmallDigits is how many digits always fit in Value.N.
const SmallDigits = 18

// PowerOfTen returns one up to SmallDigits.
func PowerOfTen(n int) int64 { return powersOfTen[n] }

// BigPowerOfTen returns any.
func BigPowerOfTen(n int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// wideDecimal returns the decimal with 128 bits of digits, in two's complement.
func wideDecimal(high, low int64) Value {
	if high == low>>63 {
		return Value{N: low}
	}
	var wide [16]byte
	binary.BigEndian.PutUint64(wide[:], uint64(high))
	binary.BigEndian.PutUint64(wide[8:], uint64(low))
	return Value{S: string(wide[:])}
}

func (v Value) halves() (high, low int64) {
	if v.S == "" {
		return v.N >> 63, v.N
	}
	return int64(binary.BigEndian.Uint64([]byte(v.S[:8]))), int64(binary.BigEndian.Uint64([]byte(v.S[8:])))
}

// Digits returns a decimal without its point.
func (v Value) Digits() *big.Int {
	high, low := v.halves()
	digits := big.NewInt(high)
	return digits.Add(digits.Lsh(digits, 64), new(big.Int).SetUint64(uint64(low)))
}

// An OverflowError says that a result does not fit its type.
type OverflowError struct{ Type *Type }

func (e OverflowError) Error() string { return fmt.Sprintf("the number does not fit %v", e.Type) }

// DecimalValue returns the value of a decimal type that is nearest to digits with a scale of
// their own, which may be negative. A half is rounded away from zero.
func (t *Type) DecimalValue(digits *big.Int, scale int) (Value, error) {
	if digits.IsInt64() {
		return t.SmallDecimal(digits.Int64(), scale)
	}
	return t.bigDecimal(digits, scale)
}

func (t *Type) bigDecimal(digits *big.Int, scale int) (Value, error) {
	switch shift := t.Scale - scale; {
	case digits.Sign() == 0, -shift > digits.BitLen():
		return Value{}, nil
	case shift > t.Precision:
		return Null, OverflowError{t}
	case shift < 0:
		digits = RoundedQuotient(digits, BigPowerOfTen(-shift))
	default:
		digits = new(big.Int).Mul(digits, BigPowerOfTen(shift))
	}
	if digits.CmpAbs(BigPowerOfTen(t.Precision)) >= 0 {
		return Null, OverflowError{t}
	}
	high, low := new(big.Int).DivMod(digits, new(big.Int).Lsh(big.NewInt(1), 64), new(big.Int))
	return wideDecimal(high.Int64(), int64(low.Uint64())), nil
}

// SmallDecimal is DecimalValue for digits that need no big number.
func (t *Type) SmallDecimal(digits int64, scale int) (Value, error) {
	switch shift := t.Scale - scale; {
	case shift > SmallDigits, shift < -SmallDigits:
		return t.bigDecimal(big.NewInt(digits), scale)
	case shift < 0:
		unit := powersOfTen[-shift]
		digits = digits/unit + 2*(digits%unit)/unit
	case shift > 0:
		unit := powersOfTen[shift]
		if digits > math.MaxInt64/unit || digits < math.MinInt64/unit {
			return t.bigDecimal(big.NewInt(digits), scale)
		}
		digits *= unit
	}
	if t.Precision <= SmallDigits && (digits >= powersOfTen[t.Precision] || digits <= -powersOfTen[t.Precision]) {
		return Null, OverflowError{t}
	}
	return Value{N: digits}, nil
}

// RoundedQuotient divides, and rounds a half away from zero.
func RoundedQuotient(a, b *big.Int) *big.Int {
	quotient, rest := new(big.Int).QuoRem(a, b, new(big.Int))
	if rest.Lsh(rest, 1).CmpAbs(b) >= 0 {
		quotient.Add(quotient, big.NewInt(int64(a.Sign()*b.Sign())))
	}
	return quotient
}

var errNotDecimal = errors.New("it is not a decimal number")

// ParseDecimal reads a sign, digits with or without a point, and an exponent.
func (t *Type) ParseDecimal(text string) (Value, error) {
	var exponent int64
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		var err error
		exponent, err = strconv.ParseInt(text[at+1:], 10, 32)
		if err != nil {
			return Null, errNotDecimal
		}
		text = text[:at]
	}
	text, negative := strings.CutPrefix(text, "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	whole, fraction, _ := strings.Cut(text, ".")
	var small int64
	for _, part := range [...]string{whole, fraction} {
		for _, digit := range []byte(part) {
			if digit-'0' > 9 {
				return Null, errNotDecimal
			}
			small = 10*small + int64(digit-'0')
		}
	}
	scale := len(fraction) - int(exponent)
	switch count := len(whole) + len(fraction); {
	case count == 0:
		return Null, errNotDecimal
	case count > SmallDigits:
		return t.longDecimal(negative, strings.TrimLeft(whole+fraction, "0"), scale)
	case negative:
		small = -small
	}
	return t.SmallDecimal(small, scale)
}

// longDecimal reads no more digits than can bear on the result.
func (t *Type) longDecimal(negative bool, text string, scale int) (Value, error) {
	dropped := max(len(text)-MaxDecimalDigits-1, 0)
	digits, _ := new(big.Int).SetString("0"+text[:len(text)-dropped], 10)
	if negative {
		digits.Neg(digits)
	}
	return t.DecimalValue(digits, scale-dropped)
}

// AppendDecimal writes a decimal with all of its scale's digits, and no exponent.
func (t *Type) AppendDecimal(dst []byte, v Value) []byte {
	var room [MaxDecimalDigits + 2]byte
	digits := strconv.AppendInt(room[:0], v.N, 10)
	if v.S != "" {
		digits = v.Digits().Append(nil, 10)
	}
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	point := len(digits) - t.Scale
	switch {
	case t.Scale == 0:
		return append(dst, digits...)
	case point > 0:
		return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
	}
	dst = append(dst, "0."...)
	for range -point {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}
