package windows_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

// A lattice is tumbling, hopping or cumulating windows, in numbers.
type lattice struct {
	size, advance, offset, grace int64
	cumulates, stamped           bool
}

func drawLattice(t *rapid.T) (l lattice) {
	l.advance, l.grace = rapid.Int64Range(1, 4).Draw(t, "advance"), rapid.Int64Range(0, 4).Draw(t, "grace")
	l.size = l.advance * rapid.SampledFrom([]int64{1, 1, 2, 3, 5, 17}).Draw(t, "overlap")
	l.cumulates, l.offset = rapid.Bool().Draw(t, "cumulates"), rapid.Int64Range(-9, 9).Draw(t, "offset")
	if !l.cumulates {
		l.size += rapid.Int64Range(0, l.advance-1).Draw(t, "extra")
	}
	return l
}

func (l lattice) windows(emit windows.Emit) windows.Windows {
	switch {
	case l.cumulates:
		return windows.Cumulating{Size: ms(l.size), Step: ms(l.advance), Grace: ms(l.grace), Offset: ms(l.offset), Emit: emit, StampEnd: l.stamped}
	case l.size == l.advance:
		return windows.Tumbling{Size: ms(l.size), Grace: ms(l.grace), Offset: ms(l.offset), Emit: emit, StampEnd: l.stamped}
	}
	return windows.Hopping{Size: ms(l.size), Advance: ms(l.advance), Grace: ms(l.grace), Offset: ms(l.offset), Emit: emit, StampEnd: l.stamped}
}

// openTo tries every start and every length.
func (l lattice) openTo(e event) (open []window) {
	between, shortest := l.advance, l.size
	if l.cumulates {
		between, shortest = l.size, l.advance
	}
	from1970 := !l.cumulates && l.size > l.advance && l.offset == 0
	for start := e.time - l.size; start <= e.time; start++ {
		if (start-l.offset)%between != 0 || from1970 && start < 0 {
			continue
		}
		for end := start + shortest; end <= start+l.size; end += l.advance {
			if e.time < end && e.watermark < end+l.grace {
				open = append(open, window{Key: e.key, Start: start, End: end})
			}
		}
	}
	return open
}

func (l lattice) model(events []event) (o outcome) {
	for _, e := range events {
		open := l.openTo(e)
		for _, w := range open {
			o.add(w, e)
		}
		if len(open) == 0 {
			o.late = append(o.late, e.id)
		}
	}
	return o
}

func TestOffsetAndCumulatingWindowsAgreeWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, emit := drawLattice(t), rapid.SampledFrom(emitModes).Draw(t, "emit")
		partitions := rapid.IntRange(1, 3).Draw(t, "partitions")
		events := drawEvents(t, partitions, false, l.size+l.grace)
		checkMergedOrFolded(t, partitions, events, l.windows(emit), emit, l.model(events))
	})
}

// These have two levels of summaries, whose blocks lie across the starts.
func TestCumulatingWindowsShareTheirWork(t *testing.T) {
	const steps, each = 139, 20
	l := lattice{size: steps, advance: 1, cumulates: true}
	var events []event
	for id := range 2 * steps * each {
		events = append(events, event{id: id, key: "k", time: int64(id / each), watermark: int64(id / each)})
	}
	merges := 0
	d := processortest.New(t, func(t *processor.Topology) {
		ones := processor.MapValues(clicks.Read(t), func(string, string) (int64, error) { return 1, nil })
		results, _ := windows.Aggregate(ones, counts, l.windows(windows.Final), func(a, b int64) int64 {
			merges++
			return a + b
		})
		results.To(totals)
	})
	var input []click
	for _, e := range events {
		input = append(input, at(e.key, e.time)...)
	}
	processortest.Send(d, clicks, input...)
	d.Drain()
	var want []string
	for end := 1; end <= 2*steps; end++ {
		start := (end - 1) / steps * steps
		want = append(want, fmt.Sprintf("k %d..%d: %d", start, end, each*(end-start)))
	}
	same(t, "results", readTotals(d), want...)
	if merges > 3*len(events) { // a merge for each step would be 70 for a record
		t.Errorf("%d records took %d merges", len(events), merges)
	}
}

func countIn(w windows.Windows) func(*processor.Topology) {
	return func(t *processor.Topology) { counted(w)(clicks.Read(t)).To(totals) }
}

func TestChangedBoundsAreRefused(t *testing.T) {
	const second = time.Second
	berlin := zone(t, "Europe/Berlin")
	days := windows.Calendar{Period: windows.Day, Zone: berlin}
	for _, change := range [][2]windows.Windows{
		{windows.Tumbling{Size: 2 * second}, windows.Tumbling{Size: 2 * second, Offset: second}},
		{windows.Tumbling{Size: second}, windows.Tumbling{Size: second, Clock: processor.WallClock}},
		{windows.Hopping{Size: 2 * second, Advance: second}, windows.Cumulating{Size: 2 * second, Step: second}},
		{days, windows.Calendar{Period: windows.Day, Zone: zone(t, "Europe/Paris")}},
		{days, windows.Calendar{Period: windows.Month, Zone: berlin}},
		{days, windows.Calendar{Period: windows.Day, Zone: berlin, DayStart: time.Hour}},
		{windows.Calendar{Period: windows.Day, Zone: time.FixedZone("", 0)}, windows.Calendar{Period: windows.Day, Zone: time.FixedZone("", 3600)}},
	} {
		d := processortest.New(t, countIn(change[0]))
		processortest.Send(d, clicks, at("k", 5000)...)
		if err := d.TryUpgrade(countIn(change[1])); !strings.Contains(fmt.Sprint(err), "counts") {
			t.Errorf("from %v to %v, the upgrade gives %v", change[0], change[1], err)
		}
	}
}

func TestResultsStampedWithTheirEndsCascade(t *testing.T) {
	again := kstore.Define("again", codec.String, codec.Int64)
	d := processortest.New(t, func(t *processor.Topology) {
		results := counted(windows.Hopping{Size: time.Minute, Advance: 10 * time.Second, StampEnd: true})(clicks.Read(t))
		byKey := processor.KeyBy(results, func(w window, _ int64) string { return w.Key })
		second, _ := windows.Count(byKey, again, windows.Tumbling{Size: 10 * time.Second})
		second.To(totals)
	}, processortest.Partitions(3))
	processortest.Send(d, clicks, at("k", 105_000)...)
	for end := int64(110_000); end <= 160_000; end += 10_000 {
		d.AdvanceWatermark(end - 1)
		same(t, "just before the end", readTotals(d))
		d.AdvanceWatermark(end)
		same(t, "at the end", readTotals(d), fmt.Sprintf("k %d..%d: 1", end-10_000, end))
	}
	same(t, "late records", lateValues(d))
}

func TestStampsAreTheLastMillisecond(t *testing.T) {
	stamped := totals.StampEventTime()
	for _, test := range []struct {
		windows windows.Windows
		want    []int64
	}{
		{windows.Tumbling{Size: ms(10), Grace: ms(5), StampEnd: true}, []int64{109}},
		{windows.Tumbling{Size: ms(10), Emit: windows.Latest, StampEnd: true}, []int64{109}},
		{windows.Cumulating{Size: ms(20), Step: ms(10), Emit: windows.Updates, StampEnd: true}, []int64{109, 119}},
		{windows.Calendar{Period: windows.Day, Zone: time.UTC, StampEnd: true}, []int64{86_399_999}},
		{windows.Sliding{Size: ms(10), StampEnd: true}, []int64{103}},
	} {
		d := processortest.New(t, func(t *processor.Topology) { counted(test.windows)(clicks.Read(t)).To(stamped) })
		processortest.Send(d, clicks, at("k", 103)...)
		d.Drain()
		var got []int64
		for _, r := range processortest.Read(d, stamped) {
			got = append(got, r.Time)
		}
		same(t, fmt.Sprint(test.windows), got, test.want...)
	}
}

// queried counts in some windows, and returns a function that asks for the key k's open ones.
func queried(t *testing.T, w windows.Windows) (*processortest.Driver, func(args ...string) []string) {
	var (
		graph *plan.Graph
		op    *task.Op
	)
	d := processortest.New(t, func(t *processor.Topology) {
		countIn(w)(t)
		graph = plan.GraphOf(t)
		node := graph.Nodes[slices.IndexFunc(graph.Nodes, func(n *plan.Node) bool { return n.Label == "window counts" })]
		open := node.Open
		node.Open = func(operator plan.Operator) error {
			op = operator.(*task.Op)
			return open(operator)
		}
	}, processortest.StartAt(time.UnixMilli(1000)))
	return d, func(args ...string) (rows []string) {
		named := map[string]string{"key": "k"}
		for pair := range slices.Chunk(args, 2) {
			named[pair[0]] = pair[1]
		}
		query := graph.Function("counts")
		part, err := query.Each(named, op.Watermark(), state.Stores(op.Store), func(int) error { return nil })
		if err == nil {
			part, err = query.Merge(named, []json.RawMessage{part})
		}
		var found []struct{ Start, End, Value int64 }
		if err == nil {
			err = json.Unmarshal(part, &found)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, w := range found {
			rows = append(rows, fmt.Sprintf("%d..%d: %d", w.Start, w.End, w.Value))
		}
		return rows
	}
}

func TestQueriesFindOpenWindows(t *testing.T) {
	for _, emit := range emitModes {
		d, ask := queried(t, windows.Cumulating{Size: ms(30), Step: ms(10), Offset: ms(5), Grace: ms(10), Emit: emit})
		processortest.Send(d, clicks, at("k", 6, 16, 26)...)
		same(t, "cumulating", ask(), "5..25: 2", "5..35: 3")
		processortest.Send(d, clicks, at("k", 36)...)
		same(t, "from a start", ask("from", "6"), "35..45: 1", "35..55: 1", "35..65: 1")
		same(t, "up to a start", ask("to", "35"), "5..35: 3")

		d, ask = queried(t, windows.Calendar{Period: windows.Month, Zone: time.FixedZone("", 3600), Emit: emit})
		processortest.Send(d, clicks, at("k", 6, 16)...)
		same(t, "calendar", ask(), "-3600000..2674800000: 2")

		d, ask = queried(t, windows.Hopping{Size: ms(30), Advance: ms(10), Clock: processor.WallClock, Emit: emit})
		processortest.Send(d, clicks, at("k", 1)...)
		same(t, "on the wall clock", ask(), "980..1010: 1", "990..1020: 1", "1000..1030: 1")
		d.Advance(ms(10))
		same(t, "once one has closed", ask(), "990..1020: 1", "1000..1030: 1")
		d.Advance(ms(20))
		same(t, "once all have", ask())
	}
}
