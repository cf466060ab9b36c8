package windows_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/patterns"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

type texts = processor.Stream[string, string]

var (
	erasureRequests = processor.NewTopic("requests", codec.String, codec.String)
	shownResults    = processor.NewTopic("shown", codec.String, codec.String)
)

func textStore(name string) *kstore.Definition[string, string] {
	return kstore.Define(name, codec.String, codec.String)
}

func inWindow[V any](results processor.Stream[windows.Key[string], V]) texts {
	return processor.Map(results, func(k windows.Key[string], v V) (string, string, error) {
		return k.Key, fmt.Sprint(k.Start, k.End, v), nil
	})
}

func countedIn(w windows.Windows, hop bool) func(texts) texts {
	return func(s texts) texts {
		if hop {
			s = rekeyed(s)
		}
		results, _ := windows.Count(s, counts, w)
		return inWindow(results)
	}
}

func evenAndOdd(s texts) (even, odd texts) {
	sides := s.Branch(func(_, time string) bool { return time[len(time)-1]%2 == 0 })
	return sides[0], sides[1]
}

const wide = 50 * time.Millisecond

// erasedOperators each keep all of their records for as long as the lag.
var erasedOperators = map[string]func(texts) texts{
	"tumbling":                   countedIn(windows.Tumbling{Size: wide}, false),
	"tumbling, after a hop":      countedIn(windows.Tumbling{Size: wide}, true),
	"hopping, in shared panes":   countedIn(windows.Hopping{Size: wide, Advance: 2 * time.Millisecond}, false),
	"hopping, with every update": countedIn(windows.Hopping{Size: wide, Advance: wide / 2, Emit: windows.Updates}, true),
	"sliding":                    countedIn(windows.Sliding{Size: wide}, false),
	"sessions":                   countedIn(windows.Session{Gap: wide / 5}, false),
	"cumulating":                 countedIn(windows.Cumulating{Size: wide, Step: wide / 5}, true),
	"calendar":                   countedIn(windows.Calendar{Period: windows.Day, Zone: time.UTC}, false),
	"accumulator": func(s texts) texts {
		lengths := processor.Average(func(time string) int { return int(time[len(time)-1]) })
		means, _ := windows.Accumulate(rekeyed(s), "means", codec.String, windows.Tumbling{Size: wide}, lengths)
		return inWindow(means)
	},
	"join in windows": func(s texts) texts {
		even, odd := evenAndOdd(s)
		pairs, _ := windows.OuterJoinInWindows(even, odd, textStore("even"), textStore("odd"), windows.Tumbling{Size: 2 * time.Millisecond},
			func(_ windows.Key[string], l, r processor.Optional[string]) (string, error) {
				return l.Value + "+" + r.Value, nil
			})
		return inWindow(pairs)
	},
	"sort": func(s texts) texts {
		sorted, _ := windows.Sort(s, textStore("sorted"), 0)
		return sorted
	},
	"duplicates, after a hop": func(s texts) texts {
		kept, _ := windows.Deduplicate(rekeyed(s), textStore("kept"), windows.Duplicates{Within: wide / 5})
		return kept
	},
	"first": func(s texts) texts { return windows.First(s, textStore("first")) },
	"last rows": func(s texts) texts {
		results, _ := windows.Over(s, textStore("rows"), windows.LastRows{Count: 3}, func(a, b string) string { return a + b })
		return results
	},
	"all rows, with a TTL": func(s texts) texts {
		results, _ := windows.Over(s, textStore("rows"), windows.AllRows{TTL: time.Hour}, runTogether)
		return results
	},
	"last rows, by arrival": func(s texts) texts {
		results, _ := windows.Over(s, textStore("rows"), windows.LastRows{Count: 3, Clock: processor.WallClock}, runTogether)
		return results
	},
	"outer join": func(s texts) texts {
		even, odd := evenAndOdd(s)
		pairs, _ := windows.OuterJoin(even, odd, textStore("even"), textStore("odd"), windows.Within{Before: time.Millisecond, After: time.Millisecond},
			func(_ string, l, r processor.Optional[string]) (string, error) { return l.Value + "+" + r.Value, nil })
		return pairs
	},
	"as-of join": func(s texts) texts {
		even, odd := evenAndOdd(s)
		pairs, _ := windows.LeftJoinAsOf(even, odd, textStore("even"), textStore("odd"), windows.AsOf{},
			func(_, l string, r processor.Optional[string]) (string, error) { return l + "+" + r.Value, nil })
		return pairs
	},
	"Storm's": func(s texts) texts {
		results, _ := windows.Evaluate(s, textStore("journal"), windows.Storm{Length: windows.Time(wide)}, windows.Each(func(w *windows.Window[string, string], emit func(string, string)) error {
			emit(fmt.Sprint(w.End), fmt.Sprint(w.Len, len(slices.Collect(w.All()))))
			return nil
		}))
		return results
	},
}

var afterAHop = map[string][]processor.Reach{
	"tumbling, after a hop": {processor.AlsoIn(counts.Name())}, "hopping, with every update": {processor.AlsoIn(counts.Name())},
	"cumulating": {processor.AlsoIn(counts.Name())}, "accumulator": {processor.AlsoIn("means")}, "duplicates, after a hop": {processor.AlsoIn("kept")},
}

// What follows an erasure must be what would if the key's records before it had never come.
func TestAnErasedKeyIsAsIfItHadHadNoRecords(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var before, after []click
	for i := range int64(900) { // enough keys for piles, and one that is hot
		before = append(before, at(fmt.Sprint("k", random.IntN(2)*random.IntN(300)), 1000+i/8)...)
	}
	for range 60 {
		after = append(after, at(fmt.Sprint("k", random.IntN(4)), 1050+random.Int64N(100))...)
	}
	erased := []string{"k0", "k1", "k10", "k99", "k299", "never seen"}
	others := slices.DeleteFunc(slices.Clone(before), func(r click) bool { return slices.Contains(erased, r.Key) })
	for name, operator := range erasedOperators {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := func(first []click, erased []string, with ...processortest.Option) (results []string, stored int) {
				d := processortest.New(t, func(t *processor.Topology) {
					s := clicks.WithLag(time.Hour).Read(t)
					if erased != nil {
						s = processor.Erase(s, erasureRequests.Read(t), afterAHop[name]...)
					}
					operator(s).To(shownResults)
				}, append(with, processortest.Partitions(2))...)
				processortest.Send(d, clicks, first...)
				processortest.Read(d, shownResults)
				for i, key := range erased {
					processortest.Send(d, erasureRequests, click{Key: key, Time: 1050})
					if i == 2 {
						d.Crash()
					}
				}
				processortest.Send(d, clicks, after...)
				d.Drain()
				d.Advance(24 * time.Hour) // for the notes of the requests
				for _, r := range processortest.Read(d, shownResults) {
					results = append(results, r.Key+" "+r.Value)
				}
				if err := d.Err(); err != nil {
					t.Fatal(err)
				}
				slices.Sort(results)
				return results, d.StoredEntries()
			}
			want, wantStored := run(others, nil)
			for _, with := range [][]processortest.Option{nil, {processortest.TinyCaches()}} {
				got, stored := run(before, erased, with...)
				if !slices.Equal(got, want) || len(want) == 0 {
					t.Fatalf("got %d results, want %d:\n%.1000q\n%.1000q", len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
				}
				if stored > 2*wantStored { // its timers have an index
					t.Errorf("%d entries are left, against %d", stored, wantStored)
				}
			}
		})
	}
}

// The watermark has moved here, so the key's records are past the sorter.
func TestAnErasureReachesWhatFollowsASort(t *testing.T) {
	concatenate := func(a, b string) string { return a + "," + b }
	for name, c := range map[string]struct {
		operator func(texts) texts
		want     []string
	}{
		"duplicates": {func(s texts) texts {
			kept, _ := windows.Deduplicate(s, textStore("kept"), windows.Duplicates{Within: time.Hour})
			return kept
		}, []string{"ann 1200"}},
		"last span": {func(s texts) texts {
			results, _ := windows.Over(s, textStore("rows"), windows.LastSpan{Size: time.Hour}, concatenate)
			return results
		}, []string{"ann 1200", "bob 1001,1201"}},
		"pattern": {func(s texts) texts {
			matches, timedOut, _ := patterns.Find(s, textStore("pairs"), patterns.Begin[string]("a", nil).Next("b", nil).Within(time.Hour).SkipPastLast())
			return processor.MapValues(matches.Merge(timedOut), func(_ string, m patterns.Match[string]) (string, error) {
				return strings.Join(append(m.All("a"), m.All("b")...), ","), nil
			})
		}, []string{"ann 1200", "bob 1001,1201"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := processortest.New(t, func(t *processor.Topology) {
				c.operator(processor.Erase(clicks.Read(t), erasureRequests.Read(t))).To(shownResults)
			})
			processortest.Send(d, clicks, slices.Concat(at("ann", 1000), at("bob", 1001), at("clock", 1100))...)
			processortest.Read(d, shownResults)
			processortest.Send(d, erasureRequests, click{Key: "ann", Time: 1150})
			processortest.Send(d, clicks, slices.Concat(at("ann", 1200), at("bob", 1201))...)
			d.Drain()
			var got []string
			for _, r := range processortest.Read(d, shownResults) {
				if r.Key != "clock" {
					got = append(got, r.Key+" "+r.Value)
				}
			}
			if slices.Sort(got); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
