package aggregate

import (
	"math"
	"math/big"

	"github.com/weirstream/weir/sql/internal/types"
)

// A spread is a variance or, with root, a standard deviation. It is worked out from the sums
// of the values and of their squares. Those are exact, so nothing is lost when they cancel.
type spread struct{ sample, root bool }

func (s spread) method(input, result *types.Type) method {
	finish := func(c *Cell) (types.Value, error) {
		divisor := c.count
		if s.sample {
			divisor--
		}
		switch {
		case divisor == 0:
			return types.Null, nil
		case input.IsFloat():
			return s.ofFloats(c, big.NewInt(divisor), result)
		case input.IsInteger():
			return exactValue(result, s.ofIntegers(c, big.NewInt(divisor)))
		}
		return exactValue(result, s.ofDecimals(c, big.NewInt(divisor), input.Scale, result.Scale))
	}
	if input.IsFloat() {
		return floatSums{finish, true}
	}
	return exactSums{finish, true}
}

// scatter returns n∑x² − (∑x)², which is n times the sum of the squared deviations. It could be
// negative only while a withdrawal is ahead of its value, and is then zero.
func scatter(c *Cell, sum *big.Int, exponent int) *dyadic {
	var d dyadic
	d.add(new(big.Int).Mul(&c.squares.digits, big.NewInt(c.count)), c.squares.exponent)
	square := new(big.Int).Mul(sum, sum)
	d.add(square.Neg(square), 2*exponent)
	if d.digits.Sign() < 0 {
		return new(dyadic)
	}
	return &d
}

func wholeScatter(c *Cell) *big.Int {
	whole, _ := scatter(c, c.total.big(), 0).float().Int(nil)
	return whole
}

func (s spread) ofFloats(c *Cell, divisor *big.Int, result *types.Type) (types.Value, error) {
	if c.nonFiniteSum() != 0 {
		return types.FloatValue(math.NaN()), nil
	}
	const precision = 128 // well beyond a float's
	divisor.Mul(divisor, big.NewInt(c.count))
	variance := new(big.Float).SetPrec(precision)
	variance.Quo(scatter(c, &c.floats.digits, c.floats.exponent).float(), new(big.Float).SetInt(divisor))
	if s.root {
		variance.Sqrt(variance)
	}
	return nearestFloat(result, variance)
}

// ofIntegers is (∑x² − (∑x)² / n) / divisor, in which both divisions truncate, as Flink's do.
func (s spread) ofIntegers(c *Cell, divisor *big.Int) *big.Int {
	n := wholeScatter(c)
	n.Add(n, big.NewInt(c.count-1)).Quo(n, big.NewInt(c.count)).Quo(n, divisor)
	if s.root {
		n.Sqrt(n)
	}
	return n
}

// ofDecimals returns the nearest digits at the result's scale.
func (s spread) ofDecimals(c *Cell, divisor *big.Int, inputScale, scale int) *big.Int {
	n := wholeScatter(c)
	divisor.Mul(divisor, big.NewInt(c.count)).Mul(divisor, types.BigPowerOfTen(2*inputScale))
	if !s.root {
		return types.RoundedQuotient(n.Mul(n, types.BigPowerOfTen(scale)), divisor)
	}
	twice := n.Mul(n, types.BigPowerOfTen(2*scale)).Lsh(n, 2).Quo(n, divisor).Sqrt(n)
	return types.RoundedQuotient(twice, big.NewInt(2))
}
