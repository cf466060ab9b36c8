package sketches_test

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/sketches"
)

func itself(x float64) float64 { return x }

var (
	asked     = []float64{0, 0.01, 0.25, 0.5, 0.9, 0.999, 1}
	distinct  = sketches.Distinct(codec.Float64, itself)
	quantiles = sketches.Quantiles(itself, asked...)
	average   = processor.Average(itself)
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func gather[A, R any](with processor.Accumulator[float64, A, R], numbers ...float64) (state A) {
	for _, x := range numbers {
		state = must(with.Add(state, x))
	}
	return state
}

// scatter adds numbers in random parts, to which all happens that Weir may do to them.
func scatter[A, R any](random *rand.Rand, with processor.Accumulator[float64, A, R], numbers []float64) (state A) {
	if len(numbers) < 2 || random.IntN(3) == 0 {
		state = gather(with, numbers...)
	} else {
		cut := 1 + random.IntN(len(numbers)-1)
		state = with.Merge(scatter(random, with, numbers[:cut]), scatter(random, with, numbers[cut:]))
	}
	switch random.IntN(4) {
	case 0:
		return must(with.Codec.Decode(must(value.Audited(with.Codec).Append(nil, state))))
	case 1:
		copied := value.Cloner[A]()(state)
		must(with.Add(state, 1e30)) // which must not show in the copy
		return copied
	case 2:
		with.Result(state)
	}
	return state
}

// someNumbers have both signs, many sizes, and some repeats.
func someNumbers(random *rand.Rand, different int) (numbers []float64) {
	for range different {
		numbers = append(numbers, math.Copysign(math.Exp(5*random.NormFloat64()), random.Float64()-0.3))
	}
	numbers[0] = 0
	return append(numbers, numbers[:different/2]...)
}

func TestStatesAreTheSameHoweverTheyAreGathered(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, size := range []int{1, 2, 100, 2047, 2048, 2049, 2100, 6000} {
		numbers := someNumbers(random, size)
		counted, ranked := must(distinct.Codec.Append(nil, gather(distinct, numbers...))), must(quantiles.Codec.Append(nil, gather(quantiles, numbers...)))
		mean := average.Result(gather(average, numbers...))
		for range 4 {
			random.Shuffle(len(numbers), func(i, j int) { numbers[i], numbers[j] = numbers[j], numbers[i] })
			if !bytes.Equal(must(distinct.Codec.Append(nil, scatter(random, distinct, numbers))), counted) {
				t.Errorf("the distinct count of %d differs", size)
			}
			if !bytes.Equal(must(quantiles.Codec.Append(nil, scatter(random, quantiles, numbers))), ranked) {
				t.Errorf("the quantiles of %d differ", size)
			}
			if average.Result(scatter(random, average, numbers)) != mean {
				t.Errorf("the mean of %d differs", size)
			}
		}
	}
}

func TestDistinctStaysWithinItsError(t *testing.T) {
	const standardError, runs = 0.0081, 12
	random, squares, estimates := rand.New(rand.NewPCG(2, 0)), 0.0, 0.0
	for range runs {
		var state sketches.HyperLogLog
		n, first := 0, float64(random.IntN(1<<40))
		for _, size := range []int{1, 500, 2048, 2049, 5000, 20_000, 45_000, 100_000} {
			for ; n < size; n++ {
				state = must(distinct.Add(state, first+float64(n)))
			}
			off := math.Abs(float64(distinct.Result(state))/float64(n) - 1)
			if n <= 2048 && off > 0 || off > 3*standardError {
				t.Errorf("%d are counted as %d", n, distinct.Result(state))
			}
			if n > 2049 {
				squares, estimates = squares+off*off, estimates+1
			}
		}
	}
	if got := math.Sqrt(squares / estimates); got > standardError {
		t.Errorf("the standard error is %.4f", got)
	}
}

func TestQuantilesStayWithinTheirError(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	for _, numbers := range [][]float64{{-1e300, -1e-300, 1e-300, 1e300}, someNumbers(random, 1), someNumbers(random, 7), someNumbers(random, 30_000)} {
		got := quantiles.Result(gather(quantiles, numbers...))
		slices.Sort(numbers)
		for i, q := range asked {
			if want := numbers[int(q*float64(len(numbers)-1))]; math.Abs(got[i]-want) > 0.0100001*math.Abs(want) {
				t.Errorf("quantile %v of %d numbers: got %v, want %v", q, len(numbers), got[i], want)
			}
		}
	}
}

func TestNaNAndInfinitiesAreRefused(t *testing.T) {
	for _, x := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		_, unranked := quantiles.Add(sketches.DDSketch{}, x)
		_, unadded := average.Add(processor.Mean{}, x)
		if unranked == nil || unadded == nil {
			t.Errorf("%v: %v, and %v", x, unranked, unadded)
		}
	}
}

// These bytes are stored. Neither Weir nor a new version of a library may change them.
func TestTheBytesArePinned(t *testing.T) {
	texts := sketches.Distinct(codec.String, func(s string) string { return s })
	few := must(texts.Add(must(texts.Add(sketches.HyperLogLog{}, "")), "a"))
	for want, got := range map[string][]byte{
		// The hashes are XXH64's published ones.
		"0100" + "d24ec4f1a98c6e5b" + "ef46db3751d8e999": must(texts.Codec.Append(nil, few)),
		// The logarithms to the base 1.01/0.99 of 2 and 100 are 34.7 and 230.3.
		"01" + "fffeffde0000000000000001" + "000000000000000000000001" + "000100e60000000000000002": must(quantiles.Codec.Append(nil, gather(quantiles, 100, -2, 0, 100))),
		"04" + "0000" + "400c000000000000": must(average.Codec.Append(nil, gather(average, 1, 2.5))),
	} {
		if hex.EncodeToString(got) != want {
			t.Errorf("got %x, want %s", got, want)
		}
	}

	// A hash's first 14 bits choose a register, which counts up to the next bit that is set.
	dense := append([]byte{1, 1}, make([]byte, 1<<14)...)
	many := texts.Merge(must(texts.Codec.Decode(dense)), few)
	dense[2+0xd24e>>2], dense[2+0xef46>>2] = 1, 1
	if !bytes.Equal(must(texts.Codec.Append(nil, many)), dense) {
		t.Error("the registers have changed")
	}
}

func TestOtherBytesAreRefused(t *testing.T) {
	for _, src := range [][]byte{{}, {2}, {2, 0}, {1, 0, 7}, {1, 1, 7}, {1, 2}} {
		_, uncounted := distinct.Codec.Decode(src)
		_, unranked := quantiles.Codec.Decode(src)
		if uncounted == nil || unranked == nil {
			t.Errorf("%v: %v, and %v", src, uncounted, unranked)
		}
	}
}
