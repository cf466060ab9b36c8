package scalar

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/weirstream/weir/sql/internal/types"
)

// randomExact returns a number of any exact type, and often one at the edge of that or of 64 bits.
func randomExact(r *rand.Rand) (*types.Type, value) {
	if r.IntN(3) == 0 {
		t := []*types.Type{types.TinyIntType, types.SmallIntType, types.IntType, types.BigIntType}[r.IntN(4)]
		unused := 64 - 8<<(t.Kind-types.TinyInt)
		return t, value{N: []int64{0, 1, -1, math.MaxInt64 >> unused, math.MinInt64 >> unused, int64(r.Uint64()) >> unused >> r.IntN(64-unused)}[r.IntN(6)]}
	}
	precision := 1 + r.IntN(38)
	t := types.DecimalOf(precision, r.IntN(precision+1))
	text := make([]byte, 1+r.IntN(precision))
	for i, alphabet := 0, []string{"9", "05", "0123456789"}[r.IntN(3)]; i < len(text); i++ {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	n, _ := new(big.Int).SetString("-"[:r.IntN(2)]+string(text), 10)
	return t, must(t.DecimalValue(n, t.Scale))
}

func rational(t *types.Type, v value) *big.Rat {
	return new(big.Rat).SetFrac(v.Digits(), types.BigPowerOfTen(t.Scale))
}

func truncated(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(x.Num(), x.Denom())) }

// rounded relies on FloatString, which rounds a half away from zero.
func rounded(x *big.Rat, scale int) *big.Rat {
	if scale < 0 {
		unit := new(big.Rat).SetInt(types.BigPowerOfTen(-scale))
		return unit.Mul(unit, rounded(new(big.Rat).Quo(x, unit), 0))
	}
	x, _ = new(big.Rat).SetString(x.FloatString(scale))
	return x
}

// fitted returns a number as a type holds it, or nil.
func fitted(t *types.Type, x *big.Rat) *big.Rat {
	if t.IsInteger() {
		x = truncated(x)
		if !x.Num().IsInt64() || !t.Holds(x.Num().Int64()) {
			return nil
		}
		return x
	}
	x = rounded(x, t.Scale)
	if new(big.Rat).Abs(x).Cmp(new(big.Rat).SetInt(types.BigPowerOfTen(t.Precision-t.Scale))) >= 0 {
		return nil
	}
	return x
}

func TestExactNumbersAgreeWithRationals(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		ta, a := randomExact(r)
		tb, b := randomExact(r)
		input := newTable([]types.Field{{Name: "a", Type: ta}, {Name: "b", Type: tb}}, a, b)
		x, y, places := rational(ta, a), rational(tb, b), r.IntN(30)-12
		floor := new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom()))
		exact := map[string]*big.Rat{
			"a + b": new(big.Rat).Add(x, y), "a - b": new(big.Rat).Sub(x, y), "a * b": new(big.Rat).Mul(x, y), "a / b": nil, "a % b": nil,
			"-a": new(big.Rat).Neg(x), "ABS(a)": new(big.Rat).Abs(x), "FLOOR(a)": floor, "COALESCE(a, b)": x,
			fmt.Sprintf("CAST(a AS %v)", tb): x, fmt.Sprintf("ROUND(a, %d)", places): rounded(x, places),
		}
		if y.Sign() != 0 {
			exact["a / b"] = new(big.Rat).Quo(x, y)
			exact["a % b"] = new(big.Rat).Sub(x, new(big.Rat).Mul(y, truncated(exact["a / b"])))
		}
		for text, want := range exact {
			e := input.mustCheck(t, text)
			if want != nil {
				want = fitted(e.Type, want)
			}
			v, err := input.eval(e)
			if (err != nil) != (want == nil) || err != nil && !e.Has(MayFail) || err == nil && rational(e.Type, v).Cmp(want) != 0 {
				t.Fatalf("%s of %v %s and %v %s is %v %s (%v), want %v", text, ta, show(ta, a), tb, show(tb, b), e.Type, show(e.Type, v), err, want)
			}
		}
		if got, _ := x.Float64(); must(input.eval(input.mustCheck(t, "CAST(a AS DOUBLE)"))).Float() != got {
			t.Fatalf("%s as a DOUBLE is not %v", show(ta, a), got)
		}
	}
}

func TestExactNumbersCompareExactlyAndAsTheirKeys(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for i := range 6000 {
		ta, a := randomExact(r)
		tb, b := randomExact(r)
		input := newTable([]types.Field{{Name: "a", Type: ta}, {Name: "b", Type: tb}}, a, b)
		if near, err := input.eval(input.mustCheck(t, fmt.Sprintf("CAST(a AS %v)", tb))); err == nil && i%2 == 0 {
			b, input = near, newTable(input.Fields, a, near)
		}
		order := rational(ta, a).Cmp(rational(tb, b))
		right := []*Expr{Column(1, tb), Constant(b, tb)}[r.IntN(2)]
		for op, want := range map[string]bool{"=": order == 0, "<>": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0} {
			e := must(input.scope(nil).Apply(op, Column(0, ta), right))
			key := func(side int) string { return string(e.Args[side].Type.AppendKey(nil, must(input.eval(e.Args[side])))) }
			if e.Has(MayFail) || must(input.eval(e)).IsTrue() != want || (key(0) == key(1)) != (order == 0) {
				t.Fatalf("%v %s %s %v %s is not %v, or its keys disagree", ta, show(ta, a), op, tb, show(tb, b), want)
			}
		}
	}
}
