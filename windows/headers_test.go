package windows_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

func traced(id any) []processor.Header {
	return []processor.Header{{Key: "traceparent", Value: fmt.Append(nil, id)}, {Key: "null"}, {Key: "empty", Value: []byte{}}}
}

func showHeaders(headers []processor.Header) (text string) {
	for _, h := range headers {
		text += fmt.Sprintf("%s=%q/%t ", h.Key, h.Value, h.Value == nil)
	}
	return text
}

// scribble passes on a copy of each record's headers, and overwrites those that it was given.
func scribble[K, V any](s processor.Stream[K, V]) processor.Stream[K, V] {
	return processor.Process(s, "scribble", func(_ *processor.Context, emit processor.Emit[K, V]) (processor.Handler[K, V], error) {
		return func(r processor.Record[K, V]) error {
			emit(r)
			for _, h := range r.Headers {
				clear(h.Value)
			}
			return nil
		}, nil
	}, processor.KeepsKey)
}

// lastIn returns the record that a window's headers come from.
func lastIn(w window, endIsInside bool, records []sale) (last sale) {
	for _, r := range records {
		inside := r.Key == w.Key && w.Start <= r.Time && (r.Time < w.End || endIsInside && r.Time == w.End)
		if inside && (r.Time > last.Time || r.Time == last.Time && r.Headers != nil) {
			last = r
		}
	}
	return last
}

func TestAWindowHasTheHeadersOfItsLatestRecord(t *testing.T) {
	const grace = 40
	for _, emit := range emitModes {
		for kind, w := range map[string]windows.Windows{
			"tumbling": windows.Tumbling{Size: ms(20), Grace: ms(grace), Emit: emit},
			"hopping":  windows.Hopping{Size: ms(34), Advance: ms(2), Grace: ms(grace), Emit: emit},
			"sliding":  windows.Sliding{Size: ms(5), Grace: ms(grace), Emit: emit},
			"session":  windows.Session{Gap: ms(3), Grace: ms(grace), Emit: emit},
		} {
			for seed, way := range []string{"direct", "combined", "folded", "piled"} {
				t.Run(fmt.Sprint(kind, " ", emit, " ", way), func(t *testing.T) {
					keys, batch := 3, 30
					if way == "piled" {
						if keys, batch = 150, 600; emit != windows.Final || kind != "tumbling" {
							return
						}
					}
					d := processortest.New(t, func(t *processor.Topology) { scribble(summed(sales.Read(t), w, way)).To(takings) }, processortest.Partitions(2))
					random := rand.New(rand.NewPCG(uint64(seed), uint64(emit)))
					var all []sale
					for now := int64(100); now < 200; now += 10 {
						sent := len(all)
						for range 1 + random.IntN(batch) {
							r := sale{Key: fmt.Sprint(random.IntN(keys)), Value: 1, Time: now - random.Int64N(grace/2)}
							if random.IntN(4) > 0 {
								r.Headers = traced(random.Int())
							}
							all = append(all, r)
						}
						processortest.Send(d, sales, all[sent:]...)
						if random.IntN(3) == 0 {
							d.Crash()
						}
					}
					d.Drain()
					results := map[window]processor.Record[window, int64]{}
					for _, r := range processortest.Read(d, takings) {
						results[r.Key] = r
					}
					for key, r := range results {
						got, want := showHeaders(r.Headers), showHeaders(lastIn(key, kind == "sliding" || kind == "session", all).Headers)
						if !r.NullValue && got != want {
							t.Fatalf("%v has the headers %s, want %s", key, got, want)
						}
					}
					if len(results) == 0 {
						t.Fatal("there are no results")
					}
				})
			}
		}
	}
}

func summed(s processor.Stream[string, int64], w windows.Windows, way string) (results processor.Stream[window, int64]) {
	add := func(a, b int64) (int64, error) { return a + b, nil }
	session, isSession := w.(windows.Session)
	switch s = scribble(s); {
	case way == "combined":
		results, _ = windows.Aggregate(rekeyed(s), sums, w, processor.Sum)
	case way != "folded":
		results, _ = windows.Aggregate(s, sums, w, processor.Sum)
	case isSession:
		results, _ = windows.FoldSessions(s, sums, session, add, processor.Sum)
	default:
		results, _ = windows.Fold(s, sums, w, add)
	}
	return results
}

func TestATieBetweenPartitionsDoesNotDependOnWhichIsFirst(t *testing.T) {
	var got []string
	for _, order := range [][]int{{0, 1}, {1, 0}} {
		d := processortest.New(t, func(t *processor.Topology) {
			summed(sales.Read(t), windows.Tumbling{Size: ms(10)}, "combined").To(takings)
		}, processortest.Partitions(2))
		for _, partition := range order {
			processortest.SendTo(d, sales, partition, sale{Key: "k", Value: 1, Time: 5, Headers: traced(partition)})
		}
		d.Drain()
		got = append(got, showHeaders(processortest.Read(d, takings)[0].Headers))
	}
	if got[0] == "" || got[0] != got[1] {
		t.Errorf("the headers are %q", got)
	}
}

func TestAnUnmatchedRecordKeepsItsHeaders(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		scribble(joinStreams("outer", scribble(clicks.Read(t)), others.Read(t), windows.Within{After: ms(10)}, plus)).To(joined)
	})
	d.AdvanceWatermark(100)
	processortest.Send(d, clicks, click{Key: "l", Time: 100, Headers: traced("l")}, click{Key: "bare", Time: 100})
	processortest.Send(d, others, click{Key: "r", Time: 100, Headers: traced("r")}, click{Key: "overdue", Time: 95, Headers: traced("overdue")})
	d.Crash()
	d.Drain()
	var got []string
	for _, r := range processortest.Read(d, joined) {
		got = append(got, r.Key+showHeaders(r.Headers))
	}
	want := []string{"bare"}
	for key := range slices.Values([]string{"l", "r", "overdue"}) {
		want = append(want, key+showHeaders(traced(key)))
	}
	sameElements(t, "results", got, want)
}
