package windows_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

func TestWallClockWindowsAgreeWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, emit, fold := drawLattice(t), rapid.SampledFrom(emitModes).Draw(t, "emit"), rapid.Bool().Draw(t, "fold")
		l.grace = 0
		var w windows.Windows = windows.Hopping{Size: ms(l.size), Advance: ms(l.advance), Offset: ms(l.offset), Emit: emit, Clock: processor.WallClock}
		if l.cumulates {
			w = windows.Cumulating{Size: ms(l.size), Step: ms(l.advance), Offset: ms(l.offset), Emit: emit, Clock: processor.WallClock}
		}
		partitions := rapid.IntRange(1, 3).Draw(t, "partitions")
		d := withDriver(t, partitions, func(t *processor.Topology) {
			s := rekeyed(idsIn.Read(t))
			var results processor.Stream[window, ids]
			if fold {
				results, _ = windows.Fold(s.Repartition("by-key", codec.String, idsCodec), idsStore, w, func(a, b ids) (ids, error) { return concat(a, b), nil })
			} else {
				results, _ = merged(w)(s)
			}
			results.To(idsOut)
		})
		want := map[window]ids{}
		for _, e := range drawEvents(t, partitions, false, 1000) {
			processortest.SendTo(d, idsIn, e.partition, e.record())
			for _, w := range l.openTo(event{key: e.key, time: d.Now().UnixMilli()}) {
				want[w] = append(want[w], e.id)
			}
			if rapid.IntRange(0, 9).Draw(t, "fault") == 5 {
				d.Crash()
			}
			d.Advance(ms(rapid.Int64Range(0, l.advance+1).Draw(t, "wait")))
		}
		d.Advance(ms(l.size))

		got := map[window]ids{}
		for _, r := range processortest.Read(d, idsOut) {
			if got[r.Key] != nil && emit == windows.Final {
				t.Fatalf("%v was emitted twice", r.Key)
			}
			got[r.Key] = slices.Sorted(slices.Values(r.Value))
		}
		same(t, "results", []string{fmt.Sprint(got)}, fmt.Sprint(want))
	})
}

func TestAClockThatGoesBackOpensNoWindowAgain(t *testing.T) {
	d := processortest.New(t, countIn(windows.Tumbling{Size: ms(10), Clock: processor.WallClock}), processortest.StartAt(time.UnixMilli(1000)))
	processortest.Send(d, clicks, at("k", 1, 2)...)
	d.Advance(ms(9))
	same(t, "before the end", readTotals(d))
	d.Advance(ms(1))
	same(t, "at the end", readTotals(d), "k 1000..1010: 2")

	d.Advance(-ms(25))
	d.Crash()
	processortest.Send(d, clicks, at("k", 3)...)
	d.Advance(ms(34))
	same(t, "while the clock catches up", readTotals(d))
	d.Advance(ms(1))
	same(t, "at the next end", readTotals(d), "k 1010..1020: 1")
}

func TestResultsOnTheWallClockAreNotLateDownstream(t *testing.T) {
	again := kstore.Define("again", codec.String, codec.Int64)
	d := processortest.New(t, func(t *processor.Topology) {
		results := counted(windows.Tumbling{Size: time.Second, Clock: processor.WallClock})(clicks.Read(t))
		second, _ := windows.Count(processor.KeyBy(results, func(window, int64) string { return "all" }), again, windows.Tumbling{Size: ms(10)})
		second.To(totals)
	})
	processortest.Send(d, clicks, slices.Concat(at("a", 1), at("b", 55))...)
	d.Advance(time.Second)
	d.Drain()
	same(t, "results", readTotals(d), "all 50..60: 2")
}
