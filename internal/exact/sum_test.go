package exact

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestASumOfFloatsIsTheNearestInAnyOrderAndComesBackToZero(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		values, want := make([]float64, 1+random.IntN(40)), new(big.Rat)
		var halves [2]Sum
		for i := range values {
			values[i] = math.Ldexp(random.NormFloat64(), random.IntN(2000)>>random.IntN(8)-1000>>random.IntN(8))
			values[i] = max(min(values[i], 1e300), -1e300)
			want.Add(want, new(big.Rat).SetFloat64(values[i]))
			check(t, Add(&halves[random.IntN(2)], values[i], 1))
		}
		sum, err := Decode(halves[0].Append(nil))
		check(t, err)
		check(t, sum.Merge(halves[1]))
		if nearest, _ := want.Float64(); sum.Float64() != nearest {
			t.Fatalf("seed %d: the sum is %v, and should be %v", seed, sum.Float64(), nearest)
		}
		for _, i := range random.Perm(len(values)) {
			check(t, Add(&sum, values[i], -1))
		}
		if !sum.IsZero() {
			t.Fatalf("seed %d: %v is left", seed, sum.parts)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sumOf[N Number](t *testing.T, added []N, taken ...N) (N, error) {
	var sum Sum
	for _, n := range added {
		check(t, Add(&sum, n, 1))
	}
	sum, err := Decode(sum.Append(nil))
	check(t, err)
	for _, n := range taken {
		check(t, Add(&sum, n, -1))
	}
	return Value[N](sum)
}

func TestOnlyTheResultMustFitItsType(t *testing.T) {
	if n, err := sumOf(t, []int64{math.MaxInt64, math.MaxInt64, -5}, math.MaxInt64); n != math.MaxInt64-5 || err != nil {
		t.Error(n, err)
	}
	if n, err := sumOf(t, []int64{math.MinInt64, math.MinInt64}, math.MinInt64); n != math.MinInt64 || err != nil {
		t.Error(n, err)
	}
	if n, err := sumOf(t, []uint64{math.MaxUint64, 7}, 7); n != math.MaxUint64 || err != nil {
		t.Error(n, err)
	}
	_, above := sumOf(t, []int64{math.MaxInt64, 1})
	_, below := sumOf(t, []int8{-128, -1})
	_, negative := sumOf(t, []uint64{1}, 2)
	_, infinite := sumOf(t, []float32{math.MaxFloat32, math.MaxFloat32})
	for i, err := range []error{above, below, negative, infinite, Add(new(Sum), math.NaN(), 1), Add(new(Sum), math.Inf(1), -1)} {
		if err == nil {
			t.Errorf("case %d passes", i)
		}
	}
}

func TestAnAverageMayHaveASumBeyond64Bits(t *testing.T) {
	var sum Sum
	for range 4 {
		check(t, Add(&sum, int64(math.MinInt64), 1))
	}
	if got := sum.Float64(); got != -0x1p65 {
		t.Error(got)
	}
}
