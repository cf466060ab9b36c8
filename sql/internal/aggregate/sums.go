package aggregate

import (
	"fmt"
	"math"
	"math/big"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/sql/internal/types"
)

// counter needs nothing but the count.
type counter struct{}

func (counter) add(*Cell, types.Value, string, int64) {}
func (counter) merge(_, _ *Cell)                      {}
func (counter) write(dst []byte, _ *Cell) []byte      { return dst }
func (counter) read(*wire.Cursor, *Cell)              {}
func (counter) result(c *Cell) (types.Value, error)   { return types.Value{N: c.count}, nil }

// A finisher works out the result of a cell whose count is above zero.
type finisher func(c *Cell) (types.Value, error)

func (finish finisher) result(c *Cell) (types.Value, error) {
	if c.count <= 0 {
		return types.Null, nil
	}
	return finish(c)
}

// exactSums adds integers, decimals or booleans, and perhaps their squares.
type exactSums struct {
	finisher
	squared bool
}

func (s exactSums) add(c *Cell, v types.Value, _ string, weight int64) {
	term := widen(v).times(weight)
	c.total.add(term)
	if s.squared {
		square := term.big()
		c.extended().squares.add(square.Mul(square, widen(v).big()), 0)
	}
}

func (s exactSums) merge(into, from *Cell) {
	into.total.add(from.total)
	if from.extras != nil {
		into.extended().squares.merge(&from.squares)
	}
}

func (s exactSums) write(dst []byte, c *Cell) []byte {
	dst = c.total.write(dst)
	if s.squared {
		return c.view().squares.write(dst)
	}
	return dst
}

func (s exactSums) read(in *wire.Cursor, into *Cell) {
	into.total.read(in)
	if s.squared {
		into.extended().squares.read(in)
	}
}

// floatSums adds floats, and perhaps their squares.
type floatSums struct {
	finisher
	squared bool
}

// The places in Cell.nonFinite.
const (
	notNumbers = iota
	plusInfinities
	minusInfinities
)

func (s floatSums) add(c *Cell, v types.Value, _ string, weight int64) {
	sums := c.extended()
	switch f := v.Float(); {
	case math.IsNaN(f):
		sums.nonFinite[notNumbers] += weight
	case math.IsInf(f, 1):
		sums.nonFinite[plusInfinities] += weight
	case math.IsInf(f, -1):
		sums.nonFinite[minusInfinities] += weight
	default:
		digits, exponent := split(f)
		term := widen(types.Value{N: digits}).times(weight).big()
		sums.floats.add(term, exponent)
		if s.squared {
			sums.squares.add(term.Mul(term, big.NewInt(digits)), 2*exponent)
		}
	}
}

func (floatSums) merge(into, from *Cell) {
	if from.extras == nil {
		return
	}
	into.extended().floats.merge(&from.floats)
	into.squares.merge(&from.squares)
	for i, n := range from.nonFinite {
		into.nonFinite[i] += n
	}
}

func (floatSums) write(dst []byte, c *Cell) []byte {
	sums := c.view()
	return wire.AppendVarints(sums.squares.write(sums.floats.write(dst)), sums.nonFinite[:]...)
}

func (floatSums) read(in *wire.Cursor, into *Cell) {
	into.extended().floats.read(in)
	into.squares.read(in)
	for i := range into.nonFinite {
		into.nonFinite[i] = in.Varint()
	}
}

// nonFiniteSum is 0 if all the values are finite.
func (e *extras) nonFiniteSum() (sum float64) {
	for i, f := range [...]float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		if e.nonFinite[i] > 0 {
			sum += f
		}
	}
	return sum
}

// sum returns the method of SUM.
func sum(input, result *types.Type) method {
	if input.IsFloat() {
		return floatSums{finisher: func(c *Cell) (types.Value, error) {
			if special := c.nonFiniteSum(); special != 0 {
				return types.FloatValue(special), nil
			}
			return nearestFloat(result, c.floats.float())
		}}
	}
	return exactSums{finisher: func(c *Cell) (types.Value, error) {
		switch total, fits := c.total.small(); {
		case fits && (result.Kind == types.Decimal || result.Holds(total)):
			return types.Value{N: total}, nil
		default:
			return exactValue(result, c.total.big())
		}
	}}
}

// average returns the method of AVG.
func average(input, result *types.Type) method {
	if input.IsFloat() {
		return floatSums{finisher: func(c *Cell) (types.Value, error) {
			if special := c.nonFiniteSum(); special != 0 {
				return types.FloatValue(special), nil
			}
			// The sum is rounded first, so that this is SUM / COUNT wherever that does not overflow.
			total := c.floats.float().SetPrec(53)
			return nearestFloat(result, total.Quo(total, new(big.Float).SetInt64(c.count)))
		}}
	}
	if input.IsInteger() {
		return exactSums{finisher: func(c *Cell) (types.Value, error) {
			if total, fits := c.total.small(); fits && result.Holds(total/c.count) {
				return types.Value{N: total / c.count}, nil
			}
			total := c.total.big()
			return exactValue(result, total.Quo(total, big.NewInt(c.count)))
		}}
	}
	unit := types.BigPowerOfTen(result.Scale - input.Scale)
	return exactSums{finisher: func(c *Cell) (types.Value, error) {
		total := c.total.big()
		return exactValue(result, types.RoundedQuotient(total.Mul(total, unit), big.NewInt(c.count)))
	}}
}

// exactValue takes an integer, or the digits of a decimal at the type's scale.
func exactValue(t *types.Type, digits *big.Int) (types.Value, error) {
	switch {
	case t.Kind == types.Decimal:
		return t.DecimalValue(digits, t.Scale)
	case digits.IsInt64() && t.Holds(digits.Int64()):
		return types.Value{N: digits.Int64()}, nil
	}
	return types.Null, fmt.Errorf("%w: cast the argument to a wider type", types.OverflowError{Type: t})
}

func nearestFloat(t *types.Type, f *big.Float) (types.Value, error) {
	nearest, _ := f.Float64()
	if t.Kind == types.Float {
		narrow, _ := f.Float32()
		nearest = float64(narrow)
	}
	if math.IsInf(nearest, 0) {
		return types.Null, types.OverflowError{Type: t}
	}
	return types.FloatValue(nearest), nil
}
