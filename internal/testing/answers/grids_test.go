package answers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/tables"
	"github.com/weirstream/weir/windows"
)

// A gridStep is a like of "tumbling" or "window-join", and so ends a topology.
type gridStep struct {
	build func(name string, from []stream) stream
	plain func(from [][]record) []record
}

const (
	gridOffset = 7
	gridStepBy = span / 4
	dayStart   = 1200 // in the midst of the input
	day        = 24 * 60 * 60 * 1000
	milli      = time.Millisecond
)

var (
	overlapping = windows.Hopping{Size: span * milli, Advance: gridStepBy * milli, Offset: gridOffset * milli}
	soFar       = windows.Cumulating{Size: span * milli, Step: gridStepBy * milli, StampEnd: true}
)

type bounds struct{ start, end int64 }

func (b bounds) of(key string) string { return fmt.Sprint(key, "@", b.start, "-", b.end) }

func overlappingAt(time int64) (all []bounds) {
	for start := time - (time-gridOffset)%gridStepBy; start+span > time; start -= gridStepBy {
		all = append(all, bounds{start, start + span})
	}
	return all
}

func soFarAt(time int64) (all []bounds) {
	start := time - time%span
	for end := start + span; end > time; end -= gridStepBy {
		all = append(all, bounds{start, end})
	}
	return all
}

func dayAt(time int64) []bounds {
	if time < dayStart {
		return []bounds{{dayStart - day, dayStart}}
	}
	return []bounds{{dayStart, dayStart + day}}
}

var gridSteps = map[string]gridStep{
	"offset":     summing(overlapping, overlappingAt),
	"cumulating": summing(soFar, soFarAt),
	"calendar":   summing(windows.Calendar{Period: windows.Day, Zone: time.UTC, DayStart: dayStart * milli}, dayAt),
	"wall-clock": {func(name string, from []stream) stream { // which stands still until the end
		return unwindowed(sumIn(from[0], name, windows.Tumbling{Size: time.Second, Clock: processor.WallClock}))
	}, func(from [][]record) []record {
		sums := map[string]int64{}
		for _, r := range from[0] {
			sums[r.Key] += r.Value
		}
		return recordsOf(sums)
	}},
	"cascade": {func(name string, from []stream) stream {
		return withBounds(sumIn(unwindowed(sumIn(from[0], name, soFar)), name+"-again", overlapping))
	}, func(from [][]record) []record {
		var stamped []record
		for b, sums := range sumsBy(from[0], soFarAt) {
			for key, sum := range sums {
				stamped = append(stamped, record{Key: key, Value: sum, Time: b.end - 1})
			}
		}
		return summing(overlapping, overlappingAt).plain([][]record{stamped})
	}},
	"top-n":           {topTwo, plainTopTwo},
	"join-in-windows": {leftJoinInWindows, plainLeftJoinInWindows},
}

// closeGrids closes the windows of a topology that ends in a gridStep.
func (r *run) closeGrids(top *step) {
	if _, onGrid := gridSteps[top.kind]; !onGrid {
		return
	}
	r.Drain()
	if top.kind == "wall-clock" {
		r.Advance(time.Second)
	}
}

func sumIn(s stream, name string, w windows.Windows) processor.Stream[windows.Key[string], int64] {
	sums, _ := windows.Aggregate(s, store(name), w, processor.Sum)
	return sums
}

func withBounds(s processor.Stream[windows.Key[string], int64]) stream {
	return processor.KeyBy(s, func(k windows.Key[string], _ int64) string { return bounds{k.Start, k.End}.of(k.Key) })
}

func unwindowed(s processor.Stream[windows.Key[string], int64]) stream {
	return processor.KeyBy(s, func(k windows.Key[string], _ int64) string { return k.Key })
}

func sumsBy(records []record, at func(int64) []bounds) map[bounds]map[string]int64 {
	sums := map[bounds]map[string]int64{}
	for _, r := range records {
		for _, b := range at(r.Time) {
			if sums[b] == nil {
				sums[b] = map[string]int64{}
			}
			sums[b][r.Key] += r.Value
		}
	}
	return sums
}

func recordsOf(values map[string]int64) (out []record) {
	for key, v := range values {
		out = append(out, record{Key: key, Value: v})
	}
	return out
}

func summing(w windows.Windows, at func(int64) []bounds) gridStep {
	return gridStep{func(name string, from []stream) stream { return withBounds(sumIn(from[0], name, w)) }, func(from [][]record) (out []record) {
		for b, sums := range sumsBy(from[0], at) {
			for key, sum := range sums {
				out = append(out, record{Key: b.of(key), Value: sum})
			}
		}
		return out
	}}
}

// lastDigit is an order with many ties.
func lastDigit(_ string, sum int64) int64 { return sum % 10 }

func topTwo(name string, from []stream) stream {
	rankings, _ := windows.TopN(sumIn(from[0], name, overlapping), store(name+"-best"), 2, tables.Descending(lastDigit))
	return processor.FlatMap(rankings, func(k windows.Key[struct{}], rows []tables.Row[string, int64], emit func(string, int64)) error {
		for rank, row := range rows {
			emit(bounds{k.Start, k.End}.of(fmt.Sprint(rank, row.Key)), row.Value)
		}
		return nil
	})
}

func plainTopTwo(from [][]record) (out []record) {
	for b, sums := range sumsBy(from[0], overlappingAt) {
		keys := slices.SortedFunc(maps.Keys(sums), func(a, b string) int {
			return cmp.Or(cmp.Compare(lastDigit(b, sums[b]), lastDigit(a, sums[a])), cmp.Compare(a, b))
		})
		for rank, key := range keys[:min(2, len(keys))] {
			out = append(out, record{Key: b.of(fmt.Sprint(rank, key)), Value: sums[key]})
		}
	}
	return out
}

func leftJoinInWindows(name string, from []stream) stream {
	pairs, _ := windows.LeftJoinInWindows(from[0], from[1], store(name+"-l"), store(name+"-r"), overlapping,
		func(_ windows.Key[string], l int64, r processor.Optional[int64]) (int64, error) {
			return combine(l, r.Value), nil
		})
	return withBounds(pairs)
}

func plainLeftJoinInWindows(from [][]record) (out []record) {
	for _, l := range from[0] {
		for _, b := range overlappingAt(l.Time) {
			before := len(out)
			for _, r := range from[1] {
				if r.Key == l.Key && b.start <= r.Time && r.Time < b.end {
					out = append(out, record{Key: b.of(l.Key), Value: combine(l.Value, r.Value)})
				}
			}
			if len(out) == before {
				out = append(out, record{Key: b.of(l.Key), Value: combine(l.Value, 0)})
			}
		}
	}
	return out
}
