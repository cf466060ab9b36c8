package windows_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/tables"
	"github.com/weirstream/weir/windows"
)

// backlogged has each operator with so long a grace that a drain closes all at once.
func backlogged() map[string]func(left, right textStream) {
	const long = 24 * time.Hour
	counting := func(w windows.Windows) func(_, _ textStream) {
		return func(s, _ textStream) { windows.Count(s, counts, w) }
	}
	later := func(_, b string) string { return b }
	over := func(f windows.Frame) func(_, _ textStream) {
		return func(s, _ textStream) { windows.Over(s, lefts, f, later) }
	}
	ignore := windows.Each(func(*windows.Window[string, string], func(string, string)) error { return nil })
	return map[string]func(left, right textStream){
		"one-window":     counting(windows.Tumbling{Size: long}),
		"tumbling":       counting(windows.Tumbling{Size: ms(10), Grace: long}),
		"updates":        counting(windows.Tumbling{Size: ms(10), Grace: long, Emit: windows.Updates}),
		"hopping":        counting(windows.Hopping{Size: ms(40), Advance: ms(10), Grace: long}),
		"cumulating":     counting(windows.Cumulating{Size: ms(40), Step: ms(10), Grace: long}),
		"sliding":        counting(windows.Sliding{Size: time.Hour, Grace: long}),
		"sliding-latest": counting(windows.Sliding{Size: time.Hour, Grace: long, Emit: windows.Latest}),
		"sessions":       counting(windows.Session{Gap: ms(2), Grace: long}),
		"one-session":    counting(windows.Session{Gap: time.Hour, Grace: long}),
		"sort":           func(s, _ textStream) { windows.Sort(s, lefts, long) },
		"deduplicate":    func(s, _ textStream) { windows.Deduplicate(s, lefts, windows.Duplicates{Within: ms(20), Grace: long}) },
		"last":           func(s, _ textStream) { windows.Last(s, lefts) },
		"over-rows":      over(windows.LastRows{Count: 1 << 20, Grace: long}),
		"over-span":      over(windows.LastSpan{Size: time.Hour, Grace: long}),
		"outer-join":     func(l, r textStream) { joinStreams("outer", l, r, windows.Within{After: ms(1), Grace: long}, plus) },
		"moving-join": func(l, r textStream) {
			joinStreams("outer", l, r, windows.Within{After: ms(1), Grace: time.Minute}, plus)
		},
		"storm": func(s, _ textStream) {
			windows.Evaluate(s, lefts, windows.Storm{Length: windows.Records(100), Slide: windows.Records(10)}, ignore)
		},
		"batch": func(s, _ textStream) { windows.Batch(s, lefts, windows.Batches{Size: 10, Every: time.Second}, ignore) },
		"as-of": func(l, r textStream) {
			windows.JoinAsOf(l, r, lefts, rights, windows.AsOf{Grace: long}, func(_, l, r string) (string, error) { return l + r, nil })
		},
		"join-in-windows": func(l, r textStream) {
			windows.OuterJoinInWindows(l, r, lefts, rights, windows.Tumbling{Size: ms(10), Grace: long}, func(_ window, l, r maybe) (string, error) { return plus(l, r), nil })
		},
		"top-n": func(s, _ textStream) {
			results, _ := windows.Count(s, counts, windows.Tumbling{Size: ms(10), Grace: long})
			windows.TopN(results, kstore.Define("best", codec.String, codec.Int64), 3, tables.Descending(func(_ string, n int64) int64 { return n }))
		},
	}
}

func cpuTime() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // it fails only for bad arguments
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// BenchmarkGrowth shows whether a record costs more as there are more of them.
func BenchmarkGrowth(b *testing.B) {
	operators := backlogged()
	for _, name := range slices.Sorted(maps.Keys(operators)) {
		for _, input := range []string{"hot", "shuffled", "distinct"} {
			for _, n := range []int{2_000, 20_000, 200_000} {
				b.Run(fmt.Sprint(name, "/", input, "/", n), func(b *testing.B) {
					before := cpuTime()
					for b.Loop() {
						runBacklog(b, operators[name], input, n)
					}
					b.ReportMetric(float64(cpuTime()-before)/float64(b.N*n), "cpu-ns/record")
				})
			}
		}
	}
}

// runBacklog gives every other record a partner on the right.
func runBacklog(b *testing.B, operator func(left, right textStream), input string, n int) {
	d := processortest.New(b, func(t *processor.Topology) { operator(clicks.Read(t), others.Read(t)) })
	var left, right []click
	for i := range n {
		r := click{Key: "hot", Value: "v", Time: 1e9 + 10*int64(i)}
		if input == "distinct" {
			r.Key = fmt.Sprint(i)
		}
		left = append(left, r)
		if i%2 == 0 {
			right = append(right, r)
		}
	}
	if input == "shuffled" {
		rand.New(rand.NewPCG(1, 2)).Shuffle(n, func(i, j int) { left[i], left[j] = left[j], left[i] })
	}
	d.Together(func() {
		processortest.Send(d, clicks, left...)
		processortest.Send(d, others, right...)
	})
	d.Drain()
	if letters := processortest.Read(d, processortest.DeadLetters); len(letters) > 0 {
		b.Fatalf("there are %d dead letters: %s", len(letters), reasonOf(letters[0]))
	}
}
