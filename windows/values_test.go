package windows_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

type tally = map[string]int64

var (
	tallyStore = kstore.Define("tallies", codec.String, codec.JSON[tally]())
	hopping    = windows.Hopping{Size: 20 * time.Millisecond, Advance: 10 * time.Millisecond}
	tumbling   = windows.Tumbling{Size: 20 * time.Millisecond}
)

func each[V any](t *processor.Topology, value func() V) processor.Stream[string, V] {
	return processor.MapValues(clicks.Read(t), func(string, string) (V, error) { return value(), nil })
}

func one() tally { return tally{"n": 1} }

func adopt(total, value tally) (tally, error) {
	if total == nil {
		return value, nil
	}
	total["n"] += value["n"]
	return total, nil
}

func expectTotals(t *testing.T, d *processortest.Driver, want string) {
	t.Helper()
	d.Drain()
	if got := strings.Join(readTotals(d), ", "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAFoldMayAdoptItsRecord(t *testing.T) {
	for want, w := range map[string]windows.Windows{
		"a 0..20: 2, a 10..30: 2":             hopping,
		"a 1..11: 1, a 2..12: 2, a 12..22: 1": windows.Sliding{Size: 10 * time.Millisecond},
	} {
		d := processortest.New(t, func(t *processor.Topology) {
			results, _ := windows.Fold(each(t, one), tallyStore, w, adopt)
			processor.MapValues(results, func(_ windows.Key[string], total tally) (int64, error) { return total["n"], nil }).To(totals)
		})
		processortest.Send(d, clicks, at("a", 11, 12)...)
		expectTotals(t, d, want)
	}
}

func TestAnEvaluatorMayChangeItsRecords(t *testing.T) {
	out := processor.NewTopic("out", codec.String, codec.Int64)
	d := processortest.New(t, func(t *processor.Topology) {
		windows.Batch(each(t, one), tallyStore, windows.Batches{Size: 2}, windows.Each(func(w *windows.Window[string, tally], emit func(string, int64)) error {
			for range 2 {
				var total tally
				for r := range w.All() {
					total, _ = adopt(total, r.Value)
				}
				emit("total", total["n"])
			}
			return nil
		})).To(out)
	})
	processortest.Send(d, clicks, at("a", 1, 2)...)
	if got := processortest.Read(d, out); len(got) != 2 || got[0].Value != 2 || got[1].Value != 2 {
		t.Errorf("got %v, want 2 from each pass", got)
	}
}

func TestAJoinMayChangeItsRecords(t *testing.T) {
	out := processor.NewTopic("out", codec.String, codec.Int64)
	d := processortest.New(t, func(t *processor.Topology) {
		s := each(t, one)
		sums, _ := windows.Join(s, s, tallyStore, kstore.Define("rights", codec.String, tallyStore.Values()), windows.Within{Before: time.Second, After: time.Second},
			func(_ string, l, r tally) (int64, error) { l["n"] += r["n"]; return l["n"], nil })
		sums.To(out)
	})
	processortest.Send(d, clicks, at("a", 1, 2, 3)...)
	var got []int64
	for _, r := range processortest.Read(d, out) {
		got = append(got, r.Value)
	}
	if fmt.Sprint(got) != "[2 2 2 2 2 2 2 2 2]" {
		t.Errorf("got %v, want 2 for each of 9 pairs", got)
	}
}

func TestAWindowsSumIsNeverSpoilt(t *testing.T) {
	for _, shuffled := range []bool{false, true} {
		for _, bad := range [][]float64{{math.NaN(), 1e308, 0}, {1e308, 1e308, 0}} {
			in := processor.NewTopic("in", codec.String, codec.Float64)
			d := processortest.New(t, func(t *processor.Topology) {
				s := in.Read(t)
				if shuffled {
					s = rekeyed(s)
				}
				sums, _ := windows.Aggregate(s, kstore.Define("sums", codec.String, codec.Float64), tumbling, processor.Sum)
				processor.MapValues(sums, func(_ windows.Key[string], sum float64) (int64, error) { return int64(math.Round(sum / 1e308)), nil }).To(totals)
			})
			for _, value := range bad {
				processortest.Send(d, in, processor.Record[string, float64]{Key: "a", Value: value, Time: 1})
			}
			expectTotals(t, d, "a 0..20: 1")
			if letters := processortest.Read(d, processortest.DeadLetters); len(letters) != 1 {
				t.Errorf("%v gave %d dead letters, want 1", bad, len(letters))
			}
		}
	}
}

type mean struct{ Sum, count int }

func TestAWindowsCodecMustGiveBackWhatItWasGiven(t *testing.T) {
	value := func() mean { return mean{3, 3} }
	first := func(a, _ mean) mean { return a }
	for kind, c := range map[string]codec.Codec[mean]{"export it": codec.JSON[mean](), "mend the codec": codec.Func(codec.JSON[mean]().Append, codec.JSON[mean]().Decode)} {
		store := kstore.Define("means", codec.String, c)
		for name, define := range map[string]func(*processor.Topology){
			"hopping": func(t *processor.Topology) { windows.Aggregate(each(t, value), store, hopping, first) },
			"session": func(t *processor.Topology) {
				windows.Aggregate(each(t, value), store, windows.Session{Gap: time.Second}, first)
			},
			"keys": func(t *processor.Topology) {
				windows.Count(processor.KeyBy(clicks.Read(t), func(string, string) mean { return value() }).Local(), kstore.Define("means", c, codec.Int64), tumbling)
			},
			"join": func(t *processor.Topology) {
				s := clicks.Read(t)
				windows.Join(processor.MapValues(s, func(string, string) (mean, error) { return value(), nil }), s, store,
					kstore.Define("rights", codec.String, codec.String), windows.Within{}, func(string, mean, string) (int, error) { return 0, nil })
			},
			"batch": func(t *processor.Topology) {
				windows.Batch(each(t, value), store, windows.Batches{Size: 1000}, windows.Each(func(*windows.Window[string, mean], func(int, int)) error { return nil }))
			},
		} {
			t.Run(name, func(t *testing.T) {
				defer func() {
					message := fmt.Sprint(recover())
					if !strings.Contains(message, "means") || !strings.Contains(message, ".count") || !strings.Contains(message, kind) {
						t.Errorf("the app ended with %s, want the store, the field and %q", message, kind)
					}
				}()
				d := processortest.New(nil, define)
				d.Together(func() {
					for key := range 200 { // enough to be stored packed
						processortest.Send(d, clicks, at(fmt.Sprint(key), 11)...)
					}
				})
			})
		}
	}
}
