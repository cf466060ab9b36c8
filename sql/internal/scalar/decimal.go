package scalar

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"

	"github.com/weirstream/weir/sql/internal/types"
)

// Each operation on decimals is exact, and its result is rounded once, to its type. It is tried in 64
// bits, which is enough for nearly all values whatever their types, and else done with big numbers.
// An integer takes part as it is, since its Value is that of a decimal with no scale.

func decimalArithmetic(c *call, op byte) *Expr {
	a, b := c.args[0].Type, c.args[1].Type
	var whole, scale int
	switch op {
	case '*':
		whole, scale = wholeDigits(a)+wholeDigits(b)+1, a.Scale+b.Scale
	case '/':
		whole, scale = wholeDigits(a)+b.Scale, max(keptScale, a.Scale+digits(b)+1)
	case '%':
		whole, scale = min(wholeDigits(a), wholeDigits(b)), max(a.Scale, b.Scale)
	default:
		whole, scale = max(wholeDigits(a), wholeDigits(b))+1, max(a.Scale, b.Scale)
	}
	t := boundedDecimal(whole, scale)
	divisor, known := c.constant(1)
	c.failsIf(wholeDigits(t) < whole || (op == '/' || op == '%') && (!known || sign(divisor) == 0))
	d := decimalOperation{t, a.Scale, b.Scale, scale}
	switch op {
	case '+':
		return c.binary(t, d.sum)
	case '-':
		return c.binary(t, func(a, b value) (value, error) { return d.sum(a, negated(b)) })
	case '*':
		return c.binary(t, d.product)
	case '/':
		return c.binary(t, d.quotient)
	}
	if scale == 0 { // as for integers
		d.result, t = types.DecimalOf(digits(b), 0), b
	}
	return c.binary(t, d.remainder)
}

// keptScale is how many digits after the point a result keeps, if it has them, when it would have more than 38 in all.
const keptScale = 6

func boundedDecimal(whole, scale int) *types.Type {
	if whole+scale <= types.MaxDecimalDigits {
		return types.DecimalOf(whole+scale, scale)
	}
	return types.DecimalOf(types.MaxDecimalDigits, max(types.MaxDecimalDigits-whole, min(scale, keptScale)))
}

type decimalOperation struct {
	result             *types.Type
	left, right, exact int // the scales of the operands, and of the result before it is rounded
}

func (d decimalOperation) sum(a, b value) (value, error) {
	x, smallX := shifted(a, d.exact-d.left)
	y, smallY := shifted(b, d.exact-d.right)
	if n, ok := add(x, y); ok && smallX && smallY {
		return d.result.SmallDecimal(n, d.exact)
	}
	return d.result.DecimalValue(new(big.Int).Add(bigShifted(a, d.exact-d.left), bigShifted(b, d.exact-d.right)), d.exact)
}

func (d decimalOperation) product(a, b value) (value, error) {
	if n, ok := multiply(a.N, b.N); ok && a.S == "" && b.S == "" {
		return d.result.SmallDecimal(n, d.exact)
	}
	return d.result.DecimalValue(new(big.Int).Mul(a.Digits(), b.Digits()), d.exact)
}

func (d decimalOperation) quotient(a, b value) (value, error) {
	if sign(b) == 0 {
		return types.Null, errDivisionByZero
	}
	shift := d.result.Scale - d.left + d.right
	if a.S == "" && b.S == "" && shift >= 0 && shift <= types.SmallDigits {
		divisor := magnitude(b.N)
		high, low := bits.Mul64(magnitude(a.N), uint64(types.PowerOfTen(shift)))
		if high < divisor/4 || high == 0 && low < math.MaxInt64 { // so the quotient fits
			n, rest := bits.Div64(high, low, divisor)
			if rest >= divisor-rest {
				n++
			}
			return d.result.SmallDecimal(int64(n)*sign(a)*sign(b), d.result.Scale)
		}
	}
	return d.result.DecimalValue(types.RoundedQuotient(bigShifted(a, max(shift, 0)), bigShifted(b, max(-shift, 0))), d.result.Scale)
}

func (d decimalOperation) remainder(a, b value) (value, error) {
	if sign(b) == 0 {
		return types.Null, errDivisionByZero
	}
	x, smallX := shifted(a, d.exact-d.left)
	y, smallY := shifted(b, d.exact-d.right)
	if smallX && smallY {
		return d.result.SmallDecimal(x%y, d.exact)
	}
	return d.result.DecimalValue(new(big.Int).Rem(bigShifted(a, d.exact-d.left), bigShifted(b, d.exact-d.right)), d.exact)
}

// shifted returns digits with so many zeros after them, if that fits.
func shifted(v value, zeros int) (int64, bool) {
	if v.S != "" || zeros > types.SmallDigits {
		return 0, false
	}
	return multiply(v.N, types.PowerOfTen(zeros))
}

func bigShifted(v value, zeros int) *big.Int {
	return new(big.Int).Mul(v.Digits(), types.BigPowerOfTen(zeros))
}

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

// sign is that of an exact number or an interval.
func sign(v value) int64 {
	if v.S != "" {
		return int64(v.Digits().Sign())
	}
	return int64(cmp.Compare(v.N, 0))
}

func negated(v value) value {
	if v.S == "" && v.N != math.MinInt64 {
		return value{N: -v.N}
	}
	return digitsValue(new(big.Int).Neg(v.Digits()))
}

// A direction says whether to round away from zero, given the number's sign and whether at least a half is dropped.
type direction func(sign int64, half bool) bool

func towardZero(int64, bool) bool       { return false }
func toNearest(_ int64, half bool) bool { return half }
func upward(sign int64, _ bool) bool    { return sign > 0 }
func downward(sign int64, _ bool) bool  { return sign < 0 }

// dropDigits divides by a power of ten.
func dropDigits(v value, count int, away direction) value {
	if v.S == "" && count <= types.SmallDigits {
		unit := types.PowerOfTen(count)
		n, rest := v.N/unit, v.N%unit
		if rest != 0 && away(sign(v), 2*magnitude(rest) >= uint64(unit)) {
			n += sign(v)
		}
		return value{N: n}
	}
	unit := types.BigPowerOfTen(min(count, types.MaxDecimalDigits+1))
	n, rest := new(big.Int).QuoRem(v.Digits(), unit, new(big.Int))
	if rest.Sign() != 0 && away(sign(v), rest.Lsh(rest, 1).CmpAbs(unit) >= 0) {
		n.Add(n, big.NewInt(sign(v)))
	}
	return digitsValue(n)
}
