package avrobind

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"reflect"
)

// Reducing a fraction takes time by the square of its length, so that is bounded. So is
// the scale, which makes a long denominator of a few bytes.
const (
	maxScale        = 1000
	maxDigits       = 16_384
	maxDecimalBytes = maxDigits / 2
)

var errLongDecimal = fmt.Errorf("a decimal has more than %d digits or %d places", maxDigits, maxScale)

// A decimal reads and writes the bytes of a decimal or a big-decimal.
type decimal struct {
	*node
	one   *big.Int // 1, unscaled
	limit *big.Int // the least that has too many digits
}

func decimalOf(n *node) decimal {
	digits := maxDigits
	if n.logical == "decimal" {
		digits = min(n.precision, maxDigits)
	}
	return decimal{n, powerOfTen(n.scale), powerOfTen(digits)}
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func (d decimal) read(r *big.Rat, b []byte) error {
	if len(b) > maxDecimalBytes {
		return errLongDecimal
	}
	if d.logical == "decimal" {
		r.SetFrac(fromTwosComplement(b), d.one)
		return nil
	}
	in := inputOf(b)
	digits, err := in.bytes()
	if err != nil {
		return err
	}
	scale, err := in.long()
	switch {
	case err != nil:
		return err
	case len(in.rest) > 0:
		return errTrailing
	case scale < -maxScale || scale > maxScale:
		return errLongDecimal
	}
	unscaled := fromTwosComplement(digits)
	r.SetFrac(unscaled.Mul(unscaled, powerOfTen(int(max(-scale, 0)))), powerOfTen(int(max(scale, 0))))
	return nil
}

func (d decimal) write(r *big.Rat) (scalar, error) {
	if max(r.Num().BitLen(), r.Denom().BitLen()) > 8*maxDecimalBytes {
		return scalar{}, errLongDecimal
	}
	one, scale := d.one, d.scale
	if d.logical == "big-decimal" {
		scale, _ = r.FloatPrec()
		scale = min(scale, maxScale)
		one = powerOfTen(scale)
	}
	var unscaled, rest big.Int
	unscaled.QuoRem(unscaled.Mul(r.Num(), one), r.Denom(), &rest)
	size := unscaled.BitLen()/8 + 1 // one more than the least for -128, as existing keys have it
	if d.kind == fixedKind {
		size = d.size
	}
	switch {
	case rest.Sign() != 0:
		return scalar{}, fmt.Errorf("%.64s has more places than %v: round it, or raise the scale", formatRat(r, 0), d.node)
	case unscaled.CmpAbs(d.limit) >= 0 || unscaled.BitLen() >= 8*size:
		return scalar{}, fmt.Errorf("%.64s has more digits than %v: raise the precision", formatRat(r, 0), d.node)
	case size > maxDecimalBytes:
		return scalar{}, errLongDecimal
	}
	b := toTwosComplement(&unscaled, size)
	if d.logical == "big-decimal" {
		b = binary.AppendVarint(appendSized(nil, b), int64(scale))
	}
	return scalar{b: b}, nil
}

func fromTwosComplement(b []byte) *big.Int {
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n
}

// toTwosComplement changes n.
func toTwosComplement(n *big.Int, size int) []byte {
	if n.Sign() < 0 {
		n.Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
	}
	return n.FillBytes(make([]byte, size))
}

// formatRat is exact, and gives at least so many places.
func formatRat(r *big.Rat, places int) string {
	needed, exact := r.FloatPrec()
	if !exact {
		return r.String()
	}
	return r.FloatString(max(needed, places))
}

func bindRat(n *node) binding {
	d := decimalOf(n)
	return binding{
		get: func(v reflect.Value) (scalar, error) { return d.write(pointerTo[big.Rat](v)) },
		set: func(v reflect.Value, s scalar) error { return d.read(pointerTo[big.Rat](v), s.b) },
	}
}

func bindDecimalText(n *node, text binding) binding {
	d := decimalOf(n)
	b := text.through(func(s scalar) (scalar, error) {
		if len(s.b) > 2*maxDigits {
			return s, errLongDecimal
		}
		r, ok := new(big.Rat).SetString(string(s.b))
		if !ok {
			return s, fmt.Errorf("%.64q is no decimal", s.b)
		}
		return d.write(r)
	}, func(s scalar) (scalar, error) {
		var r big.Rat
		err := d.read(&r, s.b)
		return scalar{b: []byte(formatRat(&r, n.scale))}, err
	})
	b.coarse = true // "1.5" comes back as "1.50"
	return b
}

func convertDecimal(w, r *node) conversion {
	from, to := decimalOf(w), decimalOf(r)
	return func(s scalar) (scalar, error) {
		var value big.Rat
		if err := from.read(&value, s.b); err != nil {
			return s, err
		}
		return to.write(&value)
	}
}
