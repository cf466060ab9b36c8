package windows_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

type (
	sortStream = processor.Stream[string, string]
	// An sortCase is an operator that sorts, and what it makes of one key's sorted records.
	sortCase struct {
		name  string
		apply func(sortStream) (results, late sortStream)
		plain func(sorted []click) []click
		keeps bool // entries after a drain
		frame windows.Frame
	}
)

const sortGrace = 5 * time.Millisecond

var (
	sortIn    = processor.NewTopic("unsorted", codec.String, codec.String)
	sortOut   = processor.NewTopic("sorted", codec.String, codec.String).StampEventTime()
	sortLate  = processor.NewTopic("too-late", codec.String, codec.String).StampEventTime()
	sortStore = kstore.Define("order", codec.String, codec.String)
)

func sortCases() []sortCase {
	cases := []sortCase{{
		name:  "sort",
		apply: func(s sortStream) (_, _ sortStream) { return windows.Sort(s, sortStore, sortGrace) },
		plain: func(sorted []click) []click { return sorted },
	}, {
		name: "deduplicate",
		apply: func(s sortStream) (_, _ sortStream) {
			return windows.Deduplicate(s, sortStore, windows.Duplicates{Within: 4 * time.Millisecond, Grace: sortGrace})
		},
		plain: func(sorted []click) (kept []click) {
			for _, r := range sorted {
				if len(kept) == 0 || r.Time >= kept[len(kept)-1].Time+4 {
					kept = append(kept, r)
				}
			}
			return kept
		},
	}}
	cases = append(cases, sortCase{
		name: "deduplicate for ever", keeps: true,
		apply: func(s sortStream) (_, _ sortStream) {
			return windows.Deduplicate(s, sortStore, windows.Duplicates{Within: windows.Forever, Grace: sortGrace})
		},
		plain: func(sorted []click) []click { return sorted[:1] },
	},
		overCase(windows.AllRows{Grace: sortGrace}, true, func(_ []click, i, j int) bool { return j <= i }),
		overCase(windows.LastSpan{Size: windows.Forever, Grace: sortGrace}, true, func(all []click, i, j int) bool { return all[j].Time <= all[i].Time }),
	)
	for _, n := range []int{1, 2, 5, 16} {
		cases = append(cases, overCase(windows.LastRows{Count: n, Grace: sortGrace}, true, func(_ []click, i, j int) bool { return j <= i && j > i-n }))
	}
	for _, size := range []int64{0, 3, 25} {
		frame := windows.LastSpan{Size: time.Duration(size) * time.Millisecond, Grace: sortGrace}
		cases = append(cases, overCase(frame, false, func(all []click, i, j int) bool {
			return all[j].Time <= all[i].Time && all[j].Time >= all[i].Time-size
		}))
	}
	for _, plain := range slices.Clone(cases) {
		if plain.frame != nil {
			cases = append(cases, accumulatingCase(plain))
		}
	}
	return cases
}

// overCase joins strings, which shows any row that is missing, repeated or out of order.
func overCase(f windows.Frame, keeps bool, covers func(all []click, i, j int) bool) sortCase {
	return sortCase{
		name: fmt.Sprintf("over %T%v", f, f), keeps: keeps, frame: f,
		apply: func(s sortStream) (_, _ sortStream) {
			return windows.Over(s, sortStore, f, func(a, b string) string { return a + b })
		},
		plain: func(sorted []click) (results []click) {
			for i, r := range sorted {
				r.Value = ""
				for j, other := range sorted {
					if covers(sorted, i, j) {
						r.Value += other.Value
					}
				}
				results = append(results, r)
			}
			return results
		},
	}
}

// unsortedPartitions returns two partitions' records, with ties and stragglers. Each has all keys.
func unsortedPartitions(r *rand.Rand) (partitions [2][]click) {
	for i := range int64(90) {
		p, id := r.IntN(2), fmt.Sprint(i, ",")
		partitions[p] = append(partitions[p], click{
			Key: fmt.Sprint("k", r.IntN(4)/3), Value: id, Time: 1000 + i/2 + r.Int64N(9), Headers: []processor.Header{{Key: "id", Value: []byte(id)}},
		})
	}
	return partitions
}

// sendUnsorted interleaves the partitions at random, and sometimes crashes.
func sendUnsorted(d *processortest.Driver, r *rand.Rand, partitions [2][]click) {
	for len(partitions[0])+len(partitions[1]) > 0 {
		p := r.IntN(2)
		n := min(len(partitions[p]), 1+r.IntN(20))
		processortest.SendTo(d, sortIn, p, partitions[p][:n]...)
		partitions[p] = partitions[p][n:]
		if r.IntN(12) == 0 {
			d.Crash()
		}
	}
}

func sortedByKey(records []click) map[string][]click {
	byKey := map[string][]click{}
	for _, r := range slices.SortedStableFunc(slices.Values(records), func(a, b click) int { return cmp.Compare(a.Time, b.Time) }) {
		byKey[r.Key] = append(byKey[r.Key], r)
	}
	return byKey
}

func rowsOfKey(records []click, key string) (rows []string) {
	for _, r := range records {
		if r.Key == key {
			rows = append(rows, fmt.Sprintf("%s@%d %s", r.Value, r.Time, r.Headers))
		}
	}
	return rows
}

func TestOperatorsThatSortAgreeWithAPlainRecomputation(t *testing.T) {
	for i, test := range sortCases() {
		for seed := range uint64(3) {
			t.Run(fmt.Sprint(test.name, "/", seed), func(t *testing.T) {
				r := rand.New(rand.NewPCG(seed, uint64(i)))
				partitions := unsortedPartitions(r)
				var onTime, late []click
				for _, records := range partitions {
					watermark := int64(0)
					for _, rec := range records {
						watermark = max(watermark, rec.Time)
						if rec.Time+sortGrace.Milliseconds() < watermark {
							late = append(late, rec)
						} else {
							onTime = append(onTime, rec)
						}
					}
				}
				d := processortest.New(t, func(t *processor.Topology) {
					results, late := test.apply(rekeyed(sortIn.Read(t)))
					again, _ := windows.Sort(results, kstore.Define("again", codec.String, codec.String), 0) // for which none may be late
					results.To(sortOut)
					again.To(notes)
					late.To(sortLate)
				}, processortest.Partitions(2), processortest.Shuffled(seed))
				sendUnsorted(d, r, partitions)
				d.Drain()

				results := processortest.Read(d, sortOut)
				for key, sorted := range sortedByKey(onTime) {
					if got, want := rowsOfKey(results, key), rowsOfKey(test.plain(sorted), key); !slices.Equal(got, want) {
						t.Errorf("%s:\n got %v\nwant %v", key, got, want)
					}
				}
				if a, b := len(processortest.Read(d, sortLate)), len(processortest.Read(d, processortest.Late)); a != len(late) || b != len(late) {
					t.Errorf("%d records are in the late stream and %d in the topic, want %d", a, b, len(late))
				}
				if left := d.StoredEntries(); left > 0 && !test.keeps {
					t.Errorf("%d entries are left", left)
				}
			})
		}
	}
}

func TestFirstAndLastAreTheSameInAnyOrder(t *testing.T) {
	for seed := range uint64(6) {
		r := rand.New(rand.NewPCG(seed, 0))
		partitions := unsortedPartitions(r)
		d := processortest.New(t, func(t *processor.Topology) {
			in := rekeyed(sortIn.Read(t))
			windows.First(in, sortStore).To(sortOut)
			windows.Last(in, kstore.Define("last", codec.String, codec.String)).To(sortLate)
		}, processortest.Partitions(2), processortest.Shuffled(seed))
		sendUnsorted(d, r, partitions)
		firsts, lasts := processortest.Read(d, sortOut), processortest.Read(d, sortLate)
		for key, sorted := range sortedByKey(slices.Concat(partitions[0], partitions[1])) {
			want, first, last := rowsOfKey(sorted, key), rowsOfKey(firsts, key), rowsOfKey(lasts, key)
			if first[len(first)-1] != want[0] || last[len(last)-1] != want[len(want)-1] {
				t.Errorf("seed %d: the firsts of %v are %v, and the lasts %v", seed, want, first, last)
			}
		}
	}
}

func TestSortKeepsTombstonesInTheirPlaces(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		sorted, _ := windows.Sort(sortIn.Read(t), sortStore, sortGrace)
		sorted.To(sortOut)
	})
	processortest.Send(d, sortIn, click{Key: "k", NullValue: true, Time: 2}, click{Key: "k", Time: 1}, click{NullKey: true, Time: 3})
	d.Drain()
	if got := processortest.Read(d, sortOut); len(got) != 2 || got[0].NullValue || !got[1].NullValue || d.Ignored()["null key"] != 1 {
		t.Errorf("got %v, and ignored %v", got, d.Ignored())
	}
}

func runOver(t *testing.T, f windows.Frame, merge func(a, b int64) int64, records []sale) (d *processortest.Driver, totals []int64) {
	out := processor.NewTopic("out", codec.String, codec.Int64)
	d = processortest.New(t, func(t *processor.Topology) {
		results, _ := windows.Over(sales.Read(t), sums, f, merge)
		results.To(out)
	})
	processortest.Send(d, sales, records...)
	d.Drain()
	for _, r := range processortest.Read(d, out) {
		totals = append(totals, r.Value)
	}
	return d, totals
}

func TestOverLeavesOutARecordWhoseMergeFails(t *testing.T) {
	for _, f := range []windows.Frame{windows.LastRows{Count: 3}, windows.LastSpan{Size: time.Second}} {
		d, got := runOver(t, f, processor.Sum, []sale{{Key: "k", Value: 1, Time: 1}, {Key: "k", Value: math.MaxInt64, Time: 2}, {Key: "k", Value: 2, Time: 3}})
		if dead := processortest.Read(d, processortest.DeadLetters); !slices.Equal(got, []int64{1, 3}) || len(dead) != 1 {
			t.Errorf("%v: got %v, and the dead letters %v", f, got, dead)
		}
	}
}

func TestOverMergesLittleInALargeFrame(t *testing.T) {
	const n = 4096
	records := make([]sale, n)
	for i := range records {
		records[i] = sale{Key: "k", Value: 1, Time: int64(1 + i)}
	}
	for _, f := range []windows.Frame{windows.LastRows{Count: n / 2}, windows.LastSpan{Size: (n/2 - 1) * time.Millisecond}} {
		merges := 0
		_, got := runOver(t, f, func(a, b int64) int64 {
			merges++
			return a + b
		}, records)
		if len(got) != n || got[n-1] != n/2 || merges > 12*n {
			t.Errorf("%v: %d results took %d merges", f, len(got), merges)
		}
	}
}

func TestBadSettingsOfOperatorsThatSortAreRefused(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) { sortIn.Read(t).To(sortOut) })
	for want, apply := range map[string]func(sortStream){
		"the grace is -1s":       func(s sortStream) { windows.Sort(s, sortStore, -time.Second) },
		"must be at least 1ms":   func(s sortStream) { windows.Deduplicate(s, sortStore, windows.Duplicates{}) },
		"the count of rows is 0": func(s sortStream) { windows.Over(s, sortStore, windows.LastRows{}, nil) },
		"the TTL is -1s":         func(s sortStream) { windows.Over(s, sortStore, windows.AllRows{TTL: -time.Second}, nil) },
		"leave the TTL out":      func(s sortStream) { windows.Over(s, sortStore, windows.LastSpan{TTL: time.Second}, nil) },
		"leave the grace out": func(s sortStream) {
			windows.Over(s, sortStore, windows.AllRows{Grace: time.Second, Clock: processor.WallClock}, nil)
		},
		"needs a Codec": func(s sortStream) {
			windows.AccumulateOver(s, sortStore, windows.AllRows{}, processor.Accumulator[string, string, string]{}, ownAndFrame)
		},
		"the size is -1ns": func(s sortStream) { windows.Over(s, sortStore, windows.LastSpan{Size: -1}, nil) },
	} {
		err := d.TryUpgrade(func(t *processor.Topology) { apply(sortIn.Read(t)) })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
