// Package grouptime moves event time on where no record does: in a partition
// that is idle, and in all of them during a drain.
//
// # Idleness
//
// A partition is idle when its task has read it to the end and has had nothing from it
// for the idle timeout. The task says so in the position that it commits, beside the
// watermark, and stops saying so with the next record. So who is idle is known to the
// whole group, moves atomically with the results, and needs no message of its own.
//
// An idle partition could be left out of the minimum downstream, as Flink does. Then a
// stage gets ahead of an input that feeds it, and a record that wakes that input is late
// only after a combiner has mixed it with others. Instead the partition's own watermark
// follows the lowest that the active partitions have committed or, if all are idle, the
// highest. Windows close in a quiet task too, no stage is ever ahead of its inputs, and
// a late record is found while it is still itself.
// A topic with a longer lag than theirs stays behind them by the difference.
//
// A timeout that the user has set is their word that silence means no more old records.
// The default, config.AutoIdle, has no such word, and takes silence as evidence for only
// as much time as it lasted. On live data the others gain a second each second, so the
// silence explains the gap, and the partition follows at that pace. A wider gap is taken
// for a backfill that has paused: the partition is held where it is, and holds the other
// idle ones as an active one would, until its patience runs out and it jumps. An empty
// partition has no gap to judge, and jumps. Either moves only once another has been ahead
// of it for a while, since partitions that have all been waiting do not wake at once.
//
// Each instance dates the silences for itself, from the snapshots that it has seen. To
// commit them would change the format for little: a new instance only waits longer.
//
// The group's time is read some moments before it is applied, so it can only be too low.
// The task applies it only if the partition is still idle and still has nothing waiting.
package grouptime

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// A Snapshot has the committed position of each partition of each topic that
// the app reads. One with no commit has a negative offset.
type Snapshot map[*plan.Topic][]wire.Position

// Equal reports whether two snapshots say the same.
func (s Snapshot) Equal(other Snapshot) bool {
	return maps.EqualFunc(s, other, func(a, b []wire.Position) bool {
		return slices.EqualFunc(a, b, func(p, q wire.Position) bool { return p.Equal(&q) })
	})
}

// Clocks has a watermark for each plan.Topic.Clock.
type Clocks map[int]int64

// Of returns the watermark of a partition's clock.
func (c Clocks) Of(topic *plan.Topic, _ int32) (watermark int64, ok bool) {
	watermark, ok = c[topic.Clock]
	return watermark, ok
}
