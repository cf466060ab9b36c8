package sim

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/capture"
	"github.com/weirstream/weir/internal/testing/sim/batch"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/tables"
)

func isTruncate(id int64) bool { return id%19 == 0 }

// An event's ID is its place in the database's log.
var loggedEvents = codec.Func(nil, func(src []byte) (e capture.Event[int64], err error) {
	e.Row, err = codec.Int64.Decode(src)
	e.Position.Log = append(e.Position.Log, src...)
	if isTruncate(e.Row) {
		e.Op = capture.Truncate
	}
	return e, err
})

var capturedRows = &app{name: "a captured table that is truncated", inputs: one, rising: true, exact: true, truncates: true,
	define: func(t *processor.Topology, _ surroundings) {
		// JSON spells a key in quotes, so the input is carried as soon as it has partitions.
		tables.Capture(t, "left", capture.Format[string, int64]{Keys: codec.String, Events: loggedEvents}).Changes().To(simrig.Numbers("out"))
	},
	check: func(r *run) {
		expectTable(r, "out", codec.String, codec.Int64, rowsAfter(r.sent), func(a, b int64) bool { return a == b })
	},
}

func rowsAfter(events []batch.Event) map[string]int64 {
	rows := map[string]int64{}
	for _, e := range events {
		rows[e.Key] = e.ID
		if isTruncate(e.ID) {
			clear(rows)
		}
	}
	return rows
}
