// Package exact adds and subtracts numbers with no rounding and no overflow on the way, so
// that a sum is the same in any order, and comes back to zero.
package exact

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"math/bits"

	"github.com/weirstream/weir/internal/wire"
)

// A Sum has either integers or floats. Its zero value is zero.
type Sum struct {
	// The integers, in two's complement.
	high, low uint64
	// The floats, as an expansion (Shewchuk, 1997): parts that are not zero and share no bits,
	// the smallest first.
	parts []float64
}

// Number is what a Sum takes.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

var (
	errNotFinite = errors.New("a value is NaN or infinite, or the sum is too large for a float64")
	errOverflow  = errors.New("the sum does not fit its type: use a wider one or, with a replay, a float64")
)

// IsFloat reports whether the type is one.
func IsFloat[N Number]() bool { return N(1)/2 != 0 }

// Add adds a number or, if the weight is negative, takes it away.
func Add[N Number](s *Sum, n N, weight int64) error {
	if IsFloat[N]() {
		return s.addFloat(float64(n) * float64(weight))
	}
	high, low := uint64(0), uint64(n)
	if n < 0 {
		high = math.MaxUint64
	}
	if weight < 0 {
		high, low = negate(high, low)
	}
	s.addInteger(high, low)
	return nil
}

func negate(high, low uint64) (_, _ uint64) {
	low, borrow := bits.Sub64(0, low, 0)
	return -high - borrow, low
}

func (s *Sum) addInteger(high, low uint64) {
	var carry uint64
	s.low, carry = bits.Add64(s.low, low, 0)
	s.high += high + carry
}

func (s *Sum) addFloat(x float64) error {
	kept := s.parts[:0]
	for _, y := range s.parts {
		if math.Abs(x) < math.Abs(y) {
			x, y = y, x
		}
		rounded := x + y
		if lost := y - (rounded - x); lost != 0 {
			kept = append(kept, lost)
		}
		x = rounded
	}
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return errNotFinite
	}
	if x != 0 {
		kept = append(kept, x)
	}
	s.parts = kept
	return nil
}

// Merge adds another sum.
func (s *Sum) Merge(other Sum) error {
	s.addInteger(other.high, other.low)
	for _, part := range other.parts {
		if err := s.addFloat(part); err != nil {
			return err
		}
	}
	return nil
}

// Reset makes the sum zero, and keeps its memory.
func (s *Sum) Reset() { *s = Sum{parts: s.parts[:0]} }

// IsZero reports whether all has cancelled.
func (s Sum) IsZero() bool { return s.high == 0 && s.low == 0 && len(s.parts) == 0 }

// allBits is more than lie between the largest float64 and the smallest.
const allBits = 2200

// Float64 returns the nearest to the sum.
func (s Sum) Float64() float64 {
	switch {
	case len(s.parts) == 1:
		return s.parts[0]
	case len(s.parts) == 0 && s.fitsInt64():
		return float64(int64(s.low))
	}
	total := new(big.Float).SetPrec(allBits).SetInt64(int64(s.high))
	total.SetMantExp(total, 64).Add(total, new(big.Float).SetUint64(s.low))
	for _, part := range s.parts {
		total.Add(total, big.NewFloat(part))
	}
	nearest, _ := total.Float64()
	return nearest
}

func (s Sum) fitsInt64() bool { return s.high == uint64(int64(s.low)>>63) }

// Value returns the sum as a number of the type that was added.
func Value[N Number](s Sum) (N, error) {
	if IsFloat[N]() {
		n := N(s.Float64())
		if math.IsInf(float64(n), 0) {
			return 0, errOverflow
		}
		return n, nil
	}
	n := N(s.low)
	if uint64(n) != s.low || n < 0 && s.high != math.MaxUint64 || n >= 0 && s.high != 0 {
		return 0, errOverflow
	}
	return n, nil
}

// Append writes the integer's low half as a varint, then what its high half has beyond the
// low one's sign, and then each part in 8 bytes.
func (s Sum) Append(dst []byte) []byte {
	dst = wire.AppendVarints(dst, int64(s.low), int64(s.high)-int64(s.low)>>63)
	for _, part := range s.parts {
		dst = binary.BigEndian.AppendUint64(dst, math.Float64bits(part))
	}
	return dst
}

// Decode reads what Append wrote.
func Decode(src []byte) (s Sum, _ error) {
	c := wire.Cursor{Rest: src}
	low := c.Varint()
	s.low, s.high = uint64(low), uint64(c.Varint()+low>>63)
	for len(c.Rest) > 0 {
		if part := c.Take(8); part != nil {
			s.parts = append(s.parts, math.Float64frombits(binary.BigEndian.Uint64(part)))
		}
	}
	return s, c.Err()
}
