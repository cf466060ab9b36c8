package windows_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

func sessionModel(events []event, gap, grace int64, emit windows.Emit) (o outcome) {
	joinable := gap + grace
	if emit != windows.Final {
		joinable += gap
	}
	o.windows = map[window][]event{}
	for _, e := range events {
		joined, members := window{Key: e.key, Start: e.time, End: e.time}, []event{e}
		var replaced []window
		for w, held := range o.windows {
			if w.Key == e.key && w.Start-gap <= e.time && e.time <= w.End+gap && e.watermark <= w.End+joinable {
				joined.Start, joined.End = min(joined.Start, w.Start), max(joined.End, w.End)
				members, replaced = append(members, held...), append(replaced, w)
			}
		}
		if e.watermark > joined.End+gap+grace {
			o.late = append(o.late, e.id)
			continue
		}
		for _, w := range replaced {
			delete(o.windows, w)
		}
		o.windows[joined] = members
	}
	return o
}

func TestSessionsAgreeWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gap, grace := rapid.Int64Range(1, 5).Draw(t, "gap"), rapid.Int64Range(0, 8).Draw(t, "grace")
		emit, partitions := rapid.SampledFrom(emitModes).Draw(t, "emit"), rapid.IntRange(1, 3).Draw(t, "partitions")
		w := windows.Session{Gap: ms(gap), Grace: ms(grace), Emit: emit}
		events, build := drawEvents(t, partitions, true, 3*gap+grace), merged(w)
		if rapid.IntRange(0, 2).Draw(t, "fold") == 2 {
			build = func(s idStream) (processor.Stream[window, ids], idStream) {
				add := func(a, b ids) (ids, error) { return concat(a, b), nil }
				return windows.FoldSessions(s.Repartition("by-key", codec.String, idsCodec), idsStore, w, add, concat)
			}
		}
		checkAggregate(t, partitions, events, emit, false, build, sessionModel(events, gap, grace, emit))
	})
}

// With input that is out of order by no more than the grace, it does not matter
// how the partitions interleave.
func TestSessionsSpanPartitions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gap, grace := rapid.Int64Range(1, 5).Draw(t, "gap"), rapid.Int64Range(0, 4).Draw(t, "grace")
		emit := rapid.SampledFrom(emitModes).Draw(t, "emit")
		events := slices.DeleteFunc(drawEvents(t, 3, false, gap), func(e event) bool { return e.time < e.watermark-grace })
		w := windows.Session{Gap: ms(gap), Grace: ms(grace), Emit: emit}
		checkAggregate(t, 3, events, emit, false, merged(w), sessionModel(events, gap, 1<<40, emit))
	})
}

func TestLatestWithdrawsOnlySessionsThatWereEmitted(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		results, _ := windows.Count(clicks.Read(t), counts, windows.Session{Gap: ms(5), Emit: windows.Latest})
		results.To(totals)
	})
	processortest.Send(d, clicks, at("a", 1, 2, 3)...)
	same(t, "the first commit", readTotals(d), "a 1..3: 3")
	processortest.Send(d, clicks, at("a", 2)...)
	same(t, "the same bounds", readTotals(d), "a 1..3: 4")
	processortest.Send(d, clicks, at("a", 4, 5)...)
	same(t, "wider bounds", readTotals(d), "a 1..3: withdrawn", "a 1..5: 6")
}
