package windows_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

var (
	shown = processor.NewTopic("shown", codec.String, codec.String)
	seen  = kstore.Define("seen", codec.String, codec.None)
)

// showAfterState writes each result after a step with state, which fails the key "bad"
// until it is mended.
func showAfterState[K, V any](s processor.Stream[K, V], mended *bool) {
	processor.Process(s.Local(), "show", func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[K, V], error) {
		store := seen.Open(c)
		return func(r processor.Record[K, V]) error {
			key := fmt.Sprint(r.Key)
			store.Put(key, struct{}{})
			emit(click{Key: key, Value: fmt.Sprint(r.Value)})
			if strings.Contains(key, "bad") && !*mended {
				return errRefused
			}
			return nil
		}, nil
	}, seen).To(shown)
}

func readShown(d *processortest.Driver) (rows []string) {
	for _, r := range processortest.Read(d, shown) {
		rows = append(rows, r.Key+"="+r.Value)
	}
	slices.Sort(rows)
	return rows
}

func expectShown(t *testing.T, d *processortest.Driver, want ...string) {
	t.Helper()
	if got := readShown(d); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func hundredKeys() (records []click) {
	for i := range 99 {
		records = append(records, at(fmt.Sprint("a", i), 5)...)
	}
	return append(records, at("bad", 5)...)
}

func TestOneResultFailsAloneAndIsResent(t *testing.T) {
	const ms = time.Millisecond
	counting := func(w windows.Windows) func(processor.Stream[string, string], *bool) {
		return func(s processor.Stream[string, string], mended *bool) {
			results, _ := windows.Count(s, counts, w)
			showAfterState(results, mended)
		}
	}
	for want, operator := range map[string]func(processor.Stream[string, string], *bool){
		"{bad 0 10}=1": counting(windows.Tumbling{Size: 10 * ms}),
		"{bad 0 20}=1": counting(windows.Hopping{Size: 20 * ms, Advance: 10 * ms}),
		"{bad 0 30}=1": counting(windows.Sliding{Size: 30 * ms}),
		"{bad 5 5}=1":  counting(windows.Session{Gap: 10 * ms}),
		"bad=5 false": func(s processor.Stream[string, string], mended *bool) {
			side := func(name string) *kstore.Definition[string, string] {
				return kstore.Define(name, codec.String, codec.String)
			}
			joined, _ := windows.LeftJoin(s, s.Filter(func(string, string) bool { return false }), side("lefts"), side("rights"), windows.Within{After: 10 * ms},
				func(_, left string, right processor.Optional[string]) (string, error) {
					return fmt.Sprint(left, " ", right.Present), nil
				})
			showAfterState(joined, mended)
		},
		"bad=+5": func(s processor.Stream[string, string], mended *bool) {
			showAfterState(joinStreams("outer", s.Filter(func(string, string) bool { return false }), s, windows.Within{Before: 10 * ms}, plus), mended)
		},
	} {
		t.Run(want, func(t *testing.T) {
			mended := false
			d := processortest.New(t, func(t *processor.Topology) { operator(clicks.Read(t), &mended) })
			processortest.Send(d, clicks, hundredKeys()...)
			d.AdvanceWatermark(1000)
			letters, results := processortest.Read(d, processortest.DeadLetters), readShown(d)
			if len(results) != 99 || len(letters) != 1 || !strings.HasSuffix(letters[0].Key, "bad") {
				t.Fatalf("there are %d results, and the letters %v", len(results), letters)
			}
			if n := d.StoredEntries(); n != 99 {
				t.Errorf("%d entries wait for the letter, with those of seen", n)
			}
			mended = true
			d.Resend()
			expectShown(t, d, want)
			if n := d.StoredEntries(); n != 100 {
				t.Errorf("%d entries are left, and only those of seen should be", n)
			}
		})
	}
}

// Each key's records are in several windows, which share panes or steps.
func TestEachOverlappingWindowOfAKeyFailsAlone(t *testing.T) {
	for name, c := range map[string]struct {
		windows.Windows
		starts []int64
	}{
		"hopping": {windows.Hopping{Size: ms(30), Advance: ms(10)}, []int64{80, 90, 100}},
		"sliding": {windows.Sliding{Size: ms(30)}, []int64{70, 75, 101}},
	} {
		t.Run(name, func(t *testing.T) {
			mended, times := false, []int64{100, 105}
			d := processortest.New(t, func(t *processor.Topology) {
				results, _ := windows.Count(clicks.Read(t), counts, c.Windows)
				showAfterState(results, &mended)
			})
			rowsOf := func(keys ...string) (rows []string) {
				for _, key := range keys {
					for _, start := range c.starts {
						held := slices.DeleteFunc(slices.Clone(times), func(time int64) bool { return time < start || time > start+30 })
						rows = append(rows, fmt.Sprintf("{%s %d %d}=%d", key, start, start+30, len(held)))
					}
				}
				return slices.Sorted(slices.Values(rows))
			}
			for _, time := range times {
				processortest.Send(d, clicks, slices.Concat(at("a", time), at("bad", time), at("c", time))...)
			}
			d.Drain()
			expectShown(t, d, rowsOf("a", "c")...)
			if letters := processortest.Read(d, processortest.DeadLetters); len(letters) != len(c.starts) || d.StoredEntries() != 2*len(c.starts) {
				t.Fatalf("%d entries are left, and the letters are %v", d.StoredEntries(), letters)
			}
			mended = true
			d.Resend()
			expectShown(t, d, rowsOf("bad")...)
		})
	}
}

// With 32 panes to a window, the two that cannot be merged meet in summaries too.
func TestAKeyWhosePanesCannotBeMergedFailsInEachOfItsWindows(t *testing.T) {
	const size = 32
	mended := false
	d := processortest.New(t, func(t *processor.Topology) {
		ones := processor.MapValues(clicks.Read(t), func(key, _ string) (int64, error) { return int64(len(key)), nil })
		sums, _ := windows.Aggregate(ones, counts, windows.Hopping{Size: size * time.Millisecond, Advance: time.Millisecond}, func(a, b int64) int64 {
			if a+b > 5 && !mended {
				panic(errRefused)
			}
			return a + b
		})
		sums.To(totals)
	})
	var want []string
	times := []int64{100, 103}
	for _, key := range []string{"a", "bad", "c"} {
		for start := times[0] - size + 1; start <= times[1]; start++ {
			held := slices.DeleteFunc(slices.Clone(times), func(time int64) bool { return time < start || time >= start+size })
			want = append(want, fmt.Sprintf("%s %d..%d: %d", key, start, start+size, len(held)*len(key)))
		}
	}
	for _, time := range times {
		processortest.Send(d, clicks, slices.Concat(at("a", time), at("bad", time), at("c", time))...)
	}
	d.Drain()
	got := readTotals(d)
	if letters := processortest.Read(d, processortest.DeadLetters); len(letters) != size-3 || len(got) != len(want)-len(letters) {
		t.Fatalf("there are %d results and %d letters", len(got), len(letters))
	}
	mended = true
	d.Resend()
	got = append(got, readTotals(d)...)
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) || d.StoredEntries() != 0 {
		t.Errorf("%d entries are left, and the results are\n%q, want\n%q", d.StoredEntries(), got, want)
	}
}

func TestAFailedEvaluationKeepsItsRecords(t *testing.T) {
	journal := kstore.Define("journal", codec.String, codec.String)
	for name, c := range map[string]struct {
		sliding       bool
		first, resent []string
	}{
		"batches": {false, []string{"1=[1 2] []", "3=[5 6] []", "4=[7 8] []"}, []string{"2=[3 4] []"}},
		"windows": {true, []string{"1=[1 2] []", "3=[4 5 6] [2 3]", "4=[6 7 8] [4 5]"}, []string{"2=[2 3 4] [1]"}},
	} {
		for _, discard := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " discarded ", discard), func(t *testing.T) {
				mended := false
				evaluate := windows.Each(func(w *windows.Window[string, string], emit func(string, string)) error {
					var all, expired []string
					for r := range w.All() {
						all = append(all, r.Value)
					}
					for r := range w.Expired() {
						expired = append(expired, r.Value)
					}
					emit(fmt.Sprint(w.Number), fmt.Sprint(all, expired))
					if w.Number == 2 && !mended {
						return errRefused
					}
					return nil
				})
				define := func(t *processor.Topology) {
					if !c.sliding {
						windows.Batch(clicks.Read(t), journal, windows.Batches{Size: 2}, evaluate).To(shown)
						return
					}
					results, _ := windows.Evaluate(clicks.Read(t), journal, windows.Storm{Length: windows.Records(3), Slide: windows.Records(2)}, evaluate)
					results.To(shown)
				}
				run := func() *processortest.Driver {
					d := processortest.New(t, define)
					processortest.Send(d, clicks, at("k", 1, 2, 3, 4, 5, 6, 7, 8)...)
					d.Drain()
					return d
				}
				d := run()
				expectShown(t, d, c.first...)
				d.Resend() // it fails again
				d.Crash()
				if mended = true; discard {
					d.Discard()
					expectShown(t, d)
				} else {
					d.Resend()
					expectShown(t, d, c.resent...)
				}
				if got, want := d.StoredEntries(), run().StoredEntries(); got != want {
					t.Errorf("%d entries are left, and %d with no failure", got, want)
				}
			})
		}
	}
}

// pairs shows its records in batches of two, each of which ends with an error or nil.
func pairs(store string, err error) func(*processor.Topology) {
	return func(t *processor.Topology) {
		windows.Batch(clicks.Read(t), kstore.Define(store, codec.String, codec.String), windows.Batches{Size: 2}, showing(err)).To(shown)
	}
}

func showing(err error) windows.Evaluator[string, string, string, string] {
	return windows.Each(func(w *windows.Window[string, string], emit func(string, string)) error {
		for r := range w.All() {
			emit(r.Key, r.Value)
		}
		return err
	})
}

func TestDiscardingMakesRoomForMoreFailedWindows(t *testing.T) {
	d := processortest.New(t, pairs("journal", errRefused), processortest.Settings(func(s *config.Settings) { s.OnError = config.DeadLetter }))
	processortest.Send(d, clicks, at("k", make([]int64, 2*1001)...)...)
	if err := d.Err(); err == nil || !strings.Contains(err.Error(), "discard them") {
		t.Fatalf("the app ends with %v", err)
	}
	d.Discard()
	if n := len(processortest.Read(d, processortest.DeadLetters)); n != 1001 || d.Err() != nil {
		t.Errorf("there are %d letters, and the app ends with %v", n, d.Err())
	}
}

func TestABatchDoesNotHideItsTable(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		journal, rows := kstore.Define("journal", codec.String, codec.String), kstore.Define("rows", codec.String, codec.String)
		refused := processor.MapValues(clicks.Read(t), func(string, string) (string, error) { return "", errRefused })
		windows.Batch(refused, journal, windows.Batches{Size: 1}, showing(nil)).ToTable(rows)
	})
	processortest.Send(d, clicks, at("k", 1)...)
	if err := d.Err(); err == nil || !strings.Contains(err.Error(), "a table would miss this change") {
		t.Errorf("the app ends with %v", err)
	}
}
