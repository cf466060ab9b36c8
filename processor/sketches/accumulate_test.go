package sketches_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/processor/sketches"
	"github.com/weirstream/weir/windows"
)

type reading = processor.Record[string, float64]

var (
	readings = processor.NewTopic("readings", codec.String, codec.Float64)
	counts   = processor.NewTopic("counts", codec.String, codec.Int64)
)

func asOne(s processor.Stream[string, float64]) processor.Stream[string, float64] {
	return processor.KeyBy(s, func(string, float64) string { return "all" })
}

func lastOf(d *processortest.Driver, topic processor.Topic[string, int64]) map[string]int64 {
	last := map[string]int64{}
	for _, r := range processortest.Read(d, topic) {
		last[r.Key] = r.Value
		if r.NullValue {
			delete(last, r.Key)
		}
	}
	return last
}

func TestOnlyPartialsCrossAndOnlyResultsThatArePassedOnAreComputed(t *testing.T) {
	var merges, results int
	counting := distinct
	counting.Merge = func(a, b sketches.HyperLogLog) sketches.HyperLogLog {
		merges++
		return distinct.Merge(a, b)
	}
	counting.Result = func(h sketches.HyperLogLog) int64 {
		results++
		return distinct.Result(h)
	}
	d := processortest.New(t, func(t *processor.Topology) {
		processor.Accumulate(asOne(readings.Read(t)), "distinct", codec.String, counting).To(counts)
	}, processortest.Partitions(3))
	var (
		sent    []reading
		numbers []float64
	)
	for n := range 6000 {
		sent, numbers = append(sent, reading{Key: fmt.Sprint(n), Value: float64(n)}), append(numbers, float64(n))
	}
	processortest.Send(d, readings, sent[:1500]...)
	d.Crash()
	processortest.Send(d, readings, sent[1500:]...)
	got := processortest.Read(d, counts)
	if want := distinct.Result(gather(distinct, numbers...)); got[len(got)-1].Value != want || results != len(got) || merges > 60 {
		t.Errorf("got %v after %d merges and %d results, want %d", got, merges, results, want)
	}
}

func TestABadValueFailsItsRecordAlone(t *testing.T) {
	counting := processor.Accumulator[float64, sketches.DDSketch, int64]{
		Codec: quantiles.Codec, Add: quantiles.Add, Merge: quantiles.Merge,
		Result: func(s sketches.DDSketch) int64 { return int64(math.Round(quantiles.Result(s)[len(asked)-1])) },
	}
	for _, rekeyed := range []bool{false, true} {
		for _, w := range []windows.Windows{nil, windows.Tumbling{Size: time.Second}, windows.Session{Gap: time.Second, Emit: windows.Updates}} {
			d := processortest.New(t, func(t *processor.Topology) {
				in := readings.Read(t)
				if rekeyed {
					in = asOne(in)
				}
				if w == nil {
					processor.Accumulate(in, "highest", codec.String, counting).To(counts)
					return
				}
				highest, _ := windows.Accumulate(in, "highest", codec.String, w, counting)
				processor.KeyBy(highest, func(k windows.Key[string], _ int64) string { return k.Key }).To(counts)
			})
			processortest.Send(d, readings, reading{Key: "all", Value: 7, Time: 1}, reading{Key: "all", Value: math.NaN(), Time: 1}, reading{Key: "all", Value: 3, Time: 1})
			d.Drain()
			if got, letters := lastOf(d, counts), processortest.Read(d, processortest.DeadLetters); got["all"] != 7 || len(letters) != 1 {
				t.Errorf("%#v, rekeyed %t: got %v and %d letters", w, rekeyed, got, len(letters))
			}
		}
	}
}

// Aggregate, which has its own tests, is given sets as bits.
func TestEveryWindowAccumulatesWhatItAggregates(t *testing.T) {
	const ms = time.Millisecond
	bitSets, lateSets, lateReadings := processor.NewTopic("sets", codec.String, codec.Int64), processor.NewTopic("late-sets", codec.String, codec.Int64), processor.NewTopic("late-readings", codec.String, codec.Float64)
	write := func(results processor.Stream[windows.Key[string], int64], to processor.Topic[string, int64]) {
		processor.Process(results, "name "+to.Name(), func(_ *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[windows.Key[string], int64], error) {
			return func(r processor.Record[windows.Key[string], int64]) error {
				emit(processor.Record[string, int64]{Key: fmt.Sprint(r.Key), Value: r.Value, NullValue: r.NullValue})
				return nil
			}, nil
		}).To(to)
	}
	for _, emit := range []windows.Emit{windows.Final, windows.Latest, windows.Updates} {
		for i, w := range []windows.Windows{
			windows.Tumbling{Size: 20 * ms, Emit: emit}, windows.Hopping{Size: 40 * ms, Advance: 2 * ms, Emit: emit},
			windows.Sliding{Size: 20 * ms, Emit: emit}, windows.Session{Gap: 6 * ms, Emit: emit},
		} {
			for _, rekeyed := range []bool{false, true} {
				d := processortest.New(t, func(t *processor.Topology) {
					in := readings.Read(t)
					if rekeyed {
						in = asOne(in)
					}
					got, late := windows.Accumulate(in, "distinct", codec.String, w, distinct)
					write(got, counts)
					late.To(lateReadings)
					want, lateBits := windows.Aggregate(processor.MapValues(in, func(_ string, x float64) (int64, error) { return 1 << int(x), nil }),
						kstore.Define("bits", codec.String, codec.Int64), w, func(a, b int64) int64 { return a | b })
					write(want, bitSets)
					lateBits.To(lateSets)
				}, processortest.Partitions(2), processortest.Settings(func(s *config.Settings) { s.OnError = config.StopOnError }))
				random := rand.New(rand.NewPCG(uint64(i), 0))
				for burst := range int64(4) {
					var sent []reading
					for n := range int64(15) {
						sent = append(sent, reading{Key: fmt.Sprint(random.IntN(3)), Value: float64(random.IntN(12)), Time: 1000 + 60*burst + 3*n - random.Int64N(2)*random.Int64N(50)})
					}
					processortest.Send(d, readings, sent...)
					if burst == 1 {
						d.Crash()
					}
				}
				d.Drain()
				want := lastOf(d, bitSets)
				for window, set := range want {
					want[window] = int64(strings.Count(fmt.Sprintf("%b", set), "1"))
				}
				if got := lastOf(d, counts); d.Err() != nil || len(want) == 0 || !maps.Equal(got, want) {
					t.Errorf("%#v, rekeyed %t: %v\n got %v\nwant %v", w, rekeyed, d.Err(), got, want)
				}
				if got, want := len(processortest.Read(d, lateReadings)), len(processortest.Read(d, lateSets)); got != want {
					t.Errorf("%#v, rekeyed %t: %d are late, want %d", w, rekeyed, got, want)
				}
			}
		}
	}
}

func TestWrongAccumulatorsAreRefused(t *testing.T) {
	for want, with := range map[string]processor.Accumulator[float64, sketches.DDSketch, []float64]{
		"from 0 to 1": sketches.Quantiles(itself, 99), "needs a Codec": {},
	} {
		_, err := plan.Build(func(t *processor.Topology) {
			processor.Accumulate(asOne(readings.Read(t)), "plain", codec.String, with)
			windows.Accumulate(asOne(readings.Read(t)), "windowed", codec.String, windows.Tumbling{Size: time.Second}, with)
		})
		if err == nil || strings.Count(err.Error(), want) != 2 {
			t.Errorf("got %v, want %q twice", err, want)
		}
	}
}

// Each state takes 64 KiB in memory and one byte in a topic. A task's buffers have 4.5 MiB at most.
func TestPartialsAreCountedByTheirMemory(t *testing.T) {
	var held, most int
	roomy := processor.Accumulator[float64, []byte, int64]{
		Codec: codec.Func(func(dst, state []byte) ([]byte, error) {
			held = 0
			return append(dst, state...), nil
		}, codec.Bytes.Decode),
		Add: func([]byte, float64) ([]byte, error) {
			held++
			most = max(most, held)
			return make([]byte, 1, 64<<10), nil
		},
		Merge:  func(a, _ []byte) []byte { return a },
		Result: func([]byte) int64 { return 1 },
	}
	d := processortest.New(t, func(t *processor.Topology) {
		processor.Accumulate(processor.KeyBy(readings.Read(t), func(_ string, x float64) string { return fmt.Sprint(x) }), "roomy", codec.String, roomy).To(counts)
	}, processortest.Settings(func(s *config.Settings) { s.Memory = 32 << 20 }))
	var sent []reading
	for n := range 500 {
		sent = append(sent, reading{Value: float64(n)})
	}
	processortest.Send(d, readings, sent...)
	if got := len(lastOf(d, counts)); got != 500 || most > 72 {
		t.Errorf("%d results, and %d partials at once", got, most)
	}
}

func TestAQueryShowsTheResult(t *testing.T) {
	graph := must(plan.Build(func(t *processor.Topology) {
		processor.Accumulate(readings.Read(t), "distinct", codec.String, distinct)
	}))
	if got := must(graph.Store("distinct").Values.Decode(must(distinct.Codec.Append(nil, gather(distinct, 4, 5, 4))))); got != int64(2) {
		t.Errorf("got %v", got)
	}
}
