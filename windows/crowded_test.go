package windows_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

// crowd returns one key's events, of which every other is out of order by up to reach.
func crowd(random *rand.Rand, n int, stride, reach int64) (events []event) {
	var highest int64
	for id := range n {
		at := highest + random.Int64N(2*stride+1)
		if random.IntN(2) == 0 {
			at = max(0, highest-random.Int64N(reach+1))
		}
		highest = max(highest, at)
		events = append(events, event{id: id, key: "k", time: at, watermark: highest})
	}
	return events
}

// checkCrowd is checkAggregate for many events. The seed also picks how the app is run.
func checkCrowd(t *testing.T, seed uint64, events []event, w windows.Windows, emit windows.Emit, want outcome) {
	partitions := 1 + int(seed%2)
	options := []processortest.Option{processortest.Partitions(partitions)}
	if seed%3 == 2 {
		options = append(options, processortest.TinyCaches())
	}
	d := processortest.New(t, aggregating(partitions, merged(w)), options...)
	for batch := range slices.Chunk(events, len(events)/3) {
		processortest.SendTo(d, idsIn, 0, records(batch)...)
		d.Crash()
	}
	expectOutcome(t, d, emit, false, want)
}

func TestCrowdedSlidingWindowsAgreeWithModel(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			emit := []windows.Emit{windows.Final, windows.Latest}[seed/6%2]
			random := rand.New(rand.NewPCG(seed, 0))
			stride := []int64{1, 3, 1000}[seed/2%3]
			size, grace := stride*(15+random.Int64N(20)), stride*random.Int64N(20)
			events := crowd(random, 150, stride, 2*(size+grace)/int64(1+seed%3))
			checkCrowd(t, seed, events, windows.Sliding{Size: ms(size), Grace: ms(grace), Emit: emit}, emit, slidingModel(events, size, grace))
		})
	}
}

func TestASlidingWindowCostsFewMergesHoweverManyRecordsItHas(t *testing.T) {
	const n = 600
	for order, turn := range map[string]func(int64) int64{
		"in order":  func(i int64) int64 { return i },
		"backwards": func(i int64) int64 { return n - 1 - i },
		"scattered": func(i int64) int64 { return i * 277 % n },
	} {
		var all []sale
		for i := range int64(n) {
			all = append(all, sale{Key: "k", Value: turn(i), Time: 1e7 + turn(i)})
		}
		for _, emit := range []windows.Emit{windows.Final, windows.Latest} {
			merges := 0
			d := processortest.New(t, func(t *processor.Topology) {
				results, _ := windows.Aggregate(sales.Read(t), sums, windows.Sliding{Size: time.Hour, Grace: time.Hour, Emit: emit}, func(a, b int64) int64 {
					merges++
					return max(a, b)
				})
				results.To(takings)
			})
			processortest.Send(d, sales, all...)
			d.Drain()
			results := processortest.Read(d, takings)
			for _, r := range results {
				if want := min(n-1, r.Key.End-1e7); r.Value != want {
					t.Fatalf("%s, %v: %v has %d, want %d", order, emit, r.Key, r.Value, want)
				}
			}
			if len(results) != 2*n-1 || merges > 60*n {
				t.Errorf("%s, %v: %d results took %d merges", order, emit, len(results), merges)
			}
		}
	}
}

// Its windows close before the commit, or after.
func TestARecordThatIsMergedLaterStillFailsAlone(t *testing.T) {
	const size, first, second = 99, 1110, 1150
	for _, n := range []int{160, 400} {
		d := processortest.New(t, func(t *processor.Topology) {
			results, _ := windows.Aggregate(sales.Read(t), sums, windows.Sliding{Size: ms(size), Emit: windows.Latest}, processor.Sum)
			results.To(takings)
		})
		var all []sale
		for i := range int64(n) {
			all = append(all, sale{Key: "k", Time: 1000 + i})
		}
		all[first-1000].Value, all[second-1000].Value = math.MaxInt64, 1
		processortest.Send(d, sales, all...)
		d.Drain()
		last := map[window]int64{}
		for _, r := range processortest.Read(d, takings) {
			last[r.Key] = r.Value
		}
		for w, sum := range last {
			if holds := w.Start <= first && first <= w.End; holds && sum != math.MaxInt64 || !holds && sum != 0 {
				t.Fatalf("%v has %d", w, sum)
			}
		}
		letters := processortest.Read(d, processortest.DeadLetters)
		if len(last) < n || len(letters) != 1 || !strings.HasSuffix(letters[0].Value, "\x01") || d.StoredEntries() > 0 {
			t.Errorf("there are %d results, %d entries and %d letters", len(last), d.StoredEntries(), len(letters))
		}
	}
}

// No step or block has too many records, but some windows do.
func TestASlidingWindowWhoseBlocksCannotBeMergedFailsAlone(t *testing.T) {
	const size, n, firstOne = 99, 240, 1100 // the records before that have 0
	var events []event
	for id := range n {
		events = append(events, event{id: id, key: "k", time: 1000 + int64(id), watermark: 1000 + int64(id)})
	}
	var passed, failed []string
	for w, held := range slidingModel(events, size, 0).windows {
		sum := len(slices.DeleteFunc(held, func(e event) bool { return e.time < firstOne }))
		if row := fmt.Sprintf("k %d..%d: %d", w.Start, w.End, sum); sum > size {
			failed = append(failed, row)
		} else {
			passed = append(passed, row)
		}
	}
	for _, policy := range []config.ErrorPolicy{config.DeadLetter, config.SkipOnError} {
		mended := false
		d := processortest.New(t, func(t *processor.Topology) {
			results, _ := windows.Aggregate(sales.Read(t), sums, windows.Sliding{Size: ms(size)}, func(a, b int64) int64 {
				if a+b > size && !mended {
					panic(errRefused)
				}
				return a + b
			})
			results.To(totals)
		}, processortest.Settings(func(s *config.Settings) { s.OnError = policy }))
		var all []sale
		for _, e := range events {
			all = append(all, sale{Key: e.key, Value: e.time / firstOne, Time: e.time})
		}
		processortest.Send(d, sales, all...)
		d.Drain()
		sameElements(t, "results", readTotals(d), passed)
		if left := d.StoredEntries(); left > 0 {
			t.Errorf("%d entries are left", left)
		}
		if policy == config.DeadLetter {
			mended = true
			d.Resend()
			sameElements(t, "resent results", readTotals(d), failed)
		}
	}
}

func TestManyOpenSessionsAgreeWithModel(t *testing.T) {
	const gap, grace = 3, 2500
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			emit, events := emitModes[seed], crowd(rand.New(rand.NewPCG(seed, 0)), 900, 10, grace+30)
			checkCrowd(t, seed, events, windows.Session{Gap: ms(gap), Grace: ms(grace), Emit: emit}, emit, sessionModel(events, gap, grace, emit))
		})
	}
}

// The records come backwards, so each is older than the runs that it has spilled.
func TestASpilledRunLastsAsLongAsItsSession(t *testing.T) {
	const gap, grace, n = 3, 5000, 300
	var events []event
	add := func(at, watermark int64) {
		events = append(events, event{id: len(events), key: "k", time: at, watermark: watermark})
	}
	for i := range int64(n) {
		add(10_000-10*i, 10_000)
	}
	for i := int64(n - 1); i >= 0; i-- {
		end := 10_000 - 10*i
		events = append(events, event{id: len(events), key: "other", time: end + gap + grace, watermark: end + gap + grace})
		add(end-1, end+gap+grace)
	}
	want := sessionModel(events, gap, grace, windows.Final)
	if len(want.late) > 0 {
		t.Fatal("each record is meant to be just in time for a session")
	}
	checkCrowd(t, 0, events, windows.Session{Gap: ms(gap), Grace: ms(grace)}, windows.Final, want)
}

func TestAKeyHasMoreOpenSessionsThanOneEntryCouldList(t *testing.T) {
	const n = 1000
	var graph *plan.Graph
	d := processortest.New(t, func(t *processor.Topology) {
		results, _ := windows.Count(clicks.Read(t), counts, windows.Session{Gap: ms(1), Grace: time.Hour})
		results.To(totals)
		graph = plan.GraphOf(t)
	})
	for _, s := range graph.Stores {
		s.Changelog.MaxRecordBytes = 2000
	}
	d.Restart()
	var (
		all  []click
		want []string
	)
	for i := range int64(n) {
		all, want = append(all, at("k", 10*i)...), append(want, fmt.Sprintf("k %d..%[1]d: 1", 10*i))
	}
	processortest.Send(d, clicks, all...)
	d.Drain()
	if letters := processortest.Read(d, processortest.DeadLetters); len(letters) > 0 {
		t.Fatalf("there are %d dead letters: %s", len(letters), reasonOf(letters[0]))
	}
	sameElements(t, "results", readTotals(d), want)
}
