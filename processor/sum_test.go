package processor_test

import (
	"math"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

func expectReasons(t *testing.T, d *processortest.Driver, letters int, phrase string) {
	t.Helper()
	got := processortest.Read(d, processortest.DeadLetters)
	if len(got) != letters {
		t.Errorf("there are %d dead letters, want %d", len(got), letters)
	}
	for _, letter := range got {
		if reason := header(letter, "weir-reason"); !strings.Contains(reason, phrase) || strings.Contains(reason, "panic") {
			t.Errorf("the reason is %q, want a plain one with %q", reason, phrase)
		}
	}
}

func expectSum[N processor.Number](t *testing.T, values codec.Codec[N], sent []N, want string, letters int, reason string) {
	t.Helper()
	for _, combined := range []bool{false, true} {
		in, sums := processor.NewTopic("input", codec.String, values), kstore.Define("sums", codec.String, values)
		d := processortest.New(t, func(t *processor.Topology) {
			s := in.Read(t)
			if combined {
				s = processor.KeyBy(s, func(key string, _ N) string { return key })
			}
			processor.Aggregate(s, sums, processor.Sum)
		})
		d.Together(func() {
			for _, n := range sent {
				processortest.Send(d, in, processor.Record[string, N]{Key: "a", Value: n})
			}
		})
		expect(t, processortest.Contents(d, sums), want)
		expectReasons(t, d, letters, reason)
	}
}

func TestSumFailsTheRecordThatWouldSpoilATotal(t *testing.T) {
	expectSum(t, codec.Int32, []int32{2e9, 2e9, 1}, "a=2000000001", 1, "does not fit")
	expectSum(t, codec.Int64, []int64{math.MinInt64, -1, 1}, "a=-9223372036854775807", 1, "does not fit")
	expectSum(t, codec.Uint64, []uint64{math.MaxUint64, 1, 0}, "a=18446744073709551615", 1, "does not fit")
	expectSum(t, codec.Float64, []float64{math.NaN(), 1, math.Inf(-1), math.NaN(), 2}, "a=3", 3, "NaN")
	expectSum(t, codec.Float64, []float64{1e308, 1e308, -1e-300}, "a=1e+308", 1, "does not fit")
}

func TestSumOfEveryPairOfBytes(t *testing.T) {
	sum := func(a, b int8) (total int8, ok bool) {
		defer func() { ok = recover() == nil }()
		return processor.Sum(a, b), true
	}
	for a := -128; a < 128; a++ {
		for b := -128; b < 128; b++ {
			got, ok := sum(int8(a), int8(b))
			if fits := -128 <= a+b && a+b < 128; ok != fits || ok && int(got) != a+b {
				t.Fatalf("%d + %d gave %d, %t", a, b, got, ok)
			}
		}
	}
}

func TestAMergeOfYourOwnMayTakeAnInfinity(t *testing.T) {
	in, least := processor.NewTopic("input", codec.String, codec.Float64), kstore.Define("least", codec.String, codec.Float64)
	d := processortest.New(t, func(t *processor.Topology) { processor.Aggregate(in.Read(t), least, math.Min) })
	processortest.Send(d, in, processor.Record[string, float64]{Key: "a", Value: math.Inf(1)})
	expect(t, processortest.Contents(d, least), "a=+Inf")
}
