package aggregate

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/sql/internal/types"
)

// An int192 is in two's complement, with the lowest word first. It holds the sum of 2^63
// numbers of 38 digits. A sum that wraps on the way still ends right.
type int192 [3]uint64

// widen takes an integer, or a decimal's digits.
func widen(v types.Value) int192 {
	if v.S == "" {
		return int192{uint64(v.N), uint64(v.N >> 63), uint64(v.N >> 63)}
	}
	high := binary.BigEndian.Uint64([]byte(v.S[:8]))
	return int192{binary.BigEndian.Uint64([]byte(v.S[8:])), high, uint64(int64(high) >> 63)}
}

func (n *int192) add(other int192) {
	var carry uint64
	n[0], carry = bits.Add64(n[0], other[0], 0)
	n[1], carry = bits.Add64(n[1], other[1], carry)
	n[2] += other[2] + carry
}

func (n int192) times(weight int64) (product int192) {
	if weight == 1 {
		return n
	}
	if weight < 0 {
		n, weight = int192{^n[0], ^n[1], ^n[2]}, -weight
		n.add(int192{1})
	}
	product[1], product[0] = bits.Mul64(n[0], uint64(weight))
	high, low := bits.Mul64(n[1], uint64(weight))
	product.add(int192{0, low, high + n[2]*uint64(weight)})
	return product
}

func (n int192) small() (_ int64, fits bool) {
	sign := uint64(int64(n[0]) >> 63)
	return int64(n[0]), n[1] == sign && n[2] == sign
}

func (n int192) big() *big.Int {
	if small, fits := n.small(); fits {
		return big.NewInt(small)
	}
	whole := big.NewInt(int64(n[2]))
	for _, word := range [...]uint64{n[1], n[0]} {
		whole.Add(whole.Lsh(whole, 64), new(big.Int).SetUint64(word))
	}
	return whole
}

// write gives each word less the sign of the one below, which leaves zeros of a small number.
func (n int192) write(dst []byte) []byte {
	return wire.AppendVarints(dst, int64(n[0]), int64(n[1])-int64(n[0])>>63, int64(n[2])-int64(n[1])>>63)
}

func (n *int192) read(in *wire.Cursor) {
	var sign int64
	for i := range n {
		word := in.Varint() + sign
		n[i], sign = uint64(word), word>>63
	}
}

// A dyadic is digits × 2^exponent. Sums and products of floats are such numbers, exactly.
// An exact.Sum would not do: it fails if the sum passes the largest float on the way, as
// squares soon do, and its bytes depend on the order of adding.
type dyadic struct {
	digits   big.Int
	exponent int
}

// split returns a finite float as an odd number or zero, and a power of two.
func split(f float64) (digits int64, exponent int) {
	const precision = 53
	fraction, exponent := math.Frexp(f)
	digits = int64(fraction * (1 << precision))
	zeros := bits.TrailingZeros64(uint64(digits))
	return digits >> zeros, exponent - precision + zeros
}

func (d *dyadic) add(digits *big.Int, exponent int) {
	switch {
	case digits.Sign() == 0:
		return
	case d.digits.Sign() == 0:
		d.exponent = exponent
	case exponent < d.exponent:
		d.digits.Lsh(&d.digits, uint(d.exponent-exponent))
		d.exponent = exponent
	case exponent > d.exponent:
		digits = new(big.Int).Lsh(digits, uint(exponent-d.exponent))
	}
	d.digits.Add(&d.digits, digits)
}

func (d *dyadic) merge(other *dyadic) { d.add(&other.digits, other.exponent) }

// float is exact.
func (d *dyadic) float() *big.Float {
	f := new(big.Float).SetInt(&d.digits)
	return f.SetMantExp(f, d.exponent)
}

// write makes the digits odd, so that a number has one form.
func (d *dyadic) write(dst []byte) []byte {
	dst = binary.AppendVarint(dst, int64(d.digits.Sign()))
	if d.digits.Sign() == 0 {
		return dst
	}
	zeros := d.digits.TrailingZeroBits()
	dst = binary.AppendVarint(dst, int64(d.exponent)+int64(zeros))
	return wire.AppendSized(dst, new(big.Int).Rsh(&d.digits, zeros).Bytes())
}

// widestExponent is beyond that of any sum of squares.
const widestExponent = 2200

func (d *dyadic) read(in *wire.Cursor) {
	sign := in.Varint()
	if sign == 0 {
		return
	}
	exponent := in.Varint()
	if exponent < -widestExponent || exponent > widestExponent {
		in.Broken = true
		return
	}
	d.exponent = int(exponent)
	d.digits.SetBytes(in.Take(in.Uvarint()))
	if sign < 0 {
		d.digits.Neg(&d.digits)
	}
}
