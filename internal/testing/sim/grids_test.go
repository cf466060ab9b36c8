package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/sim/batch"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/tables"
	"github.com/weirstream/weir/windows"
)

var rankedWindows = &app{
	name: "a Top-N of cumulating windows", inputs: one,
	define: func(t *processor.Topology, s surroundings) {
		soFar := windows.Cumulating{Size: 80 * ms, Step: 20 * ms, Offset: 7 * ms, StampEnd: true}
		sums, _ := windows.Aggregate(read(t, s, "left"), store("sums"), soFar, processor.Sum)
		rankings, _ := windows.TopN(sums, store("best"), 2, tables.Descending(func(_ string, sum int64) int64 { return sum }))
		processor.FlatMap(rankings, func(k windows.Key[struct{}], rows []tables.Row[string, int64], emit func(string, int64)) error {
			for rank, row := range rows {
				emit(fmt.Sprintf("%d.%s@%d", rank, row.Key, k.End), row.Value)
			}
			return nil
		}).To(simrig.Numbers("out"))
	},
	check: func(r *run) { r.expectRows("out", batch.Leaders(r.sent, 2, 80, 20, 7)) },
}

var calendarDays = &app{
	name: "days of a calendar", inputs: one,
	define: func(t *processor.Topology, s surroundings) {
		days := windows.Calendar{Period: windows.Day, Zone: time.UTC, DayStart: 1100 * ms}
		sums, _ := windows.Aggregate(inBuckets(read(t, s, "left")), store("sums"), days, processor.Sum)
		writeWindows(sums)
	},
	check: func(r *run) { r.expectRows("out", batch.Days(r.sent, 1100)) },
}

var joinedWindows = &app{
	name: "a join in hopping windows", inputs: two,
	define: func(t *processor.Topology, s surroundings) {
		pairs, _ := windows.OuterJoinInWindows(read(t, s, "left"), read(t, s, "right"), store("lefts"), store("rights"), windows.Hopping{Size: 80 * ms, Advance: 40 * ms},
			func(_ windows.Key[string], l, r processor.Optional[int64]) (int64, error) {
				return batch.Pair(l.Value, r.Value), nil
			})
		writeWindows(pairs)
	},
	check: func(r *run) { r.expectRows("out", batch.OuterJoinInWindows(r.sent, 80, 40)) },
}

// Which windows an event is in is a matter of timing, but it is in two, and each closes once.
var wallClockWindows = &app{
	name: "windows on the wall clock", inputs: one,
	define: func(t *processor.Topology, s surroundings) {
		sums, _ := windows.Aggregate(inBuckets(read(t, s, "left")), store("sums"), windows.Hopping{Size: 40 * ms, Advance: 20 * ms, Clock: processor.WallClock}, processor.Sum)
		writeWindows(sums)
	},
	check: func(r *run) {
		// The drain has left the last windows open. They close after a restart, with no input.
		r.until = config.UntilCancelled
		for _, n := range r.nodes {
			r.start(n)
		}
		r.catchUp()
		r.Run(time.Second)
		r.stopAll()

		got, closed := map[string]int64{}, map[string]bool{}
		for _, result := range r.results("out") {
			if closed[result.Key] && r.guarantee != config.AtLeastOnce {
				r.fail("out has %s twice", result.Key)
			}
			bucket, _, _ := strings.Cut(result.Key, "@")
			got[bucket], closed[result.Key] = got[bucket]+result.Value, true
		}
		want := batch.Totals(r.sent)
		for _, bucket := range slices.Sorted(maps.Keys(want)) {
			r.expect("out", "the windows of "+bucket, got[bucket], 2*want[bucket])
		}
	},
}
