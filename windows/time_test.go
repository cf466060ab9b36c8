package windows_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

type countStream = processor.Stream[window, int64]

// kinds has every operator on event time, behind a repartition. Each has windows of
// 10 ms or so, and gives one final 1 for a record that is far from any other.
var kinds = map[string]func(textStream) countStream{
	"tumbling": counted(windows.Tumbling{Size: ms(10)}),
	"sliding":  counted(windows.Sliding{Size: ms(10)}),
	"session":  counted(windows.Session{Gap: ms(10)}),
	"hopping": func(s textStream) countStream {
		return counted(windows.Hopping{Size: ms(10), Advance: ms(5)})(s).Filter(func(w window, _ int64) bool { return w.Start%10 == 0 })
	},
	"join": func(s textStream) countStream {
		s = rekeyed(s)
		unmatched := joinStreams("left", s, s.Filter(func(_, _ string) bool { return false }), windows.Within{After: ms(10)}, plus)
		return processor.Map(unmatched, func(key, _ string) (window, int64, error) { return window{Key: key}, 1, nil })
	},
	"storm": func(s textStream) countStream {
		results, _ := windows.Evaluate(s.Repartition("by-key", codec.String, codec.String), held, windows.Storm{Length: windows.Time(ms(10))},
			windows.Each(func(w *textWindow, emit func(window, int64)) error {
				for r := range w.All() {
					emit(window{Key: r.Key, Start: w.Start, End: w.End}, 1)
				}
				return nil
			}))
		return results
	},
}

func counted(w windows.Windows) func(textStream) countStream {
	return func(s textStream) countStream {
		results, _ := windows.Count(rekeyed(s), counts, w)
		return results
	}
}

// forEachKind runs a test on each of the kinds, with that many input partitions.
func forEachKind(t *testing.T, partitions int, test func(*testing.T, *processortest.Driver), with ...processortest.Option) {
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			define := func(t *processor.Topology) { kind(clicks.Read(t)).To(totals) }
			test(t, processortest.New(t, define, append(with, processortest.Partitions(partitions))...))
		})
	}
}

// expect checks the results and the late records since it was last called.
func expect(t *testing.T, d *processortest.Driver, when string, results []string, late ...string) {
	t.Helper()
	var got []string
	for _, r := range processortest.Read(d, totals) {
		got = append(got, fmt.Sprint(r.Key.Key, "=", r.Value))
	}
	sameElements(t, when+", the results", got, results)
	sameElements(t, when+", the late records", lateValues(d), late)
}

func TestFutureRecordDoesNotMoveTime(t *testing.T) {
	forEachKind(t, 1, func(t *testing.T, d *processortest.Driver) {
		processortest.Send(d, clicks, at("a", 102)...)
		processortest.Send(d, clicks, at("wild", time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())...)
		processortest.Send(d, clicks, at("b", 102)...)
		expect(t, d, "after the wild record", nil)
		letters := processortest.Read(d, processortest.DeadLetters)
		if len(letters) != 1 || letters[0].Key != "wild" || !strings.Contains(reasonOf(letters[0]), "in the future") {
			t.Fatalf("the dead letters are %v, want the wild record", letters)
		}
		d.Drain()
		expect(t, d, "after a drain", []string{"a=1", "b=1"})
	})
}

func TestClosedWindowStaysClosedAfterARestart(t *testing.T) {
	forEachKind(t, 1, func(t *testing.T, d *processortest.Driver) {
		processortest.Send(d, clicks, append(at("a", 101), at("b", 201)...)...)
		expect(t, d, "at first", []string{"a=1"})
		d.Restart()
		processortest.Send(d, clicks, at("a", 102)...)
		d.Crash()
		processortest.Send(d, clicks, at("a", 103)...)
		d.Drain()
		expect(t, d, "after restarts", []string{"b=1"}, "102", "103")
	})
}

var idleAfterASecond = processortest.Settings(func(s *config.Settings) { s.IdleTimeout = time.Second })

func TestSilentPartitionHoldsWindowsUntilItIsIdle(t *testing.T) {
	forEachKind(t, 3, func(t *testing.T, d *processortest.Driver) {
		processortest.SendTo(d, clicks, 1, at("quiet", 101)...) // and partition 2 is empty
		processortest.SendTo(d, clicks, 0, at("a", 101)...)
		d.Advance(999 * time.Millisecond)
		processortest.SendTo(d, clicks, 0, at("b", 201)...)
		expect(t, d, "before the timeout", nil)
		d.Advance(2 * time.Millisecond)
		expect(t, d, "after it", []string{"a=1", "quiet=1"})
	}, idleAfterASecond)
}

func TestRecordThatWakesAPartitionCanBeLate(t *testing.T) {
	forEachKind(t, 2, func(t *testing.T, d *processortest.Driver) {
		processortest.SendTo(d, clicks, 1, at("a", 101)...)
		processortest.SendTo(d, clicks, 0, at("b", 201)...)
		d.Advance(2 * time.Second)
		expect(t, d, "once idle", []string{"a=1"})
		processortest.SendTo(d, clicks, 1, at("a", 102)...)
		d.Drain()
		expect(t, d, "once woken", []string{"b=1"}, "102")
	}, idleAfterASecond)
}

func TestPartitionFarAheadMakesNothingLate(t *testing.T) {
	const hour = 3_600_000
	forEachKind(t, 2, func(t *testing.T, d *processortest.Driver) {
		processortest.SendTo(d, clicks, 0, at("a", 101, 5*hour+1, 9*hour+1)...)
		expect(t, d, "with one partition ahead", nil)
		processortest.SendTo(d, clicks, 1, at("a", 51, 201, hour+1)...)
		expect(t, d, "as the other follows", []string{"a=1", "a=1", "a=1"})
		d.Drain()
		expect(t, d, "after a drain", []string{"a=1", "a=1", "a=1"})
	})
}

func TestJumpInTimeClosesEveryWindow(t *testing.T) {
	forEachKind(t, 2, func(t *testing.T, d *processortest.Driver) {
		var (
			records []click
			want    []string
		)
		for i := range int64(200) {
			records, want = append(records, at(fmt.Sprint(i%7), 101+20*i)...), append(want, fmt.Sprint(i%7, "=1"))
		}
		processortest.SendTo(d, clicks, 0, append(records, at("last", 1e12)...)...)
		expect(t, d, "before the jump", nil)
		processortest.SendTo(d, clicks, 1, at("last", 1e12)...)
		expect(t, d, "after it", want)
	}, processortest.TinyCaches())
}

func TestResultsAreNeverLateForTheNextWindow(t *testing.T) {
	const records = 60
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			d := processortest.New(t, func(t *processor.Topology) {
				all := processor.KeyBy(kind(clicks.Read(t)), func(window, int64) string { return "all" })
				results, _ := windows.Aggregate(all, sums, windows.Tumbling{Size: ms(1)}, processor.Sum)
				results.To(totals)
			}, processortest.Partitions(3))
			for i := range records {
				processortest.SendTo(d, clicks, i%3, at(fmt.Sprint(i), int64(101+3*i))...)
			}
			d.Drain()
			var sum int64
			for _, r := range processortest.Read(d, totals) {
				sum += r.Value
			}
			same(t, "late records", lateValues(d))
			same(t, "the sum of the second windows", []int64{sum}, records)
		})
	}
}
