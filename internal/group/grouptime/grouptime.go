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
//
// The group's time is read some moments before it is applied, so it can only be too low.
// The task applies it only if the partition is still idle and still has nothing waiting.
package grouptime

import (
	"math"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Snapshot has the committed position of each partition of each topic that
// the app reads. One with no commit has a negative offset.
type Snapshot map[*plan.Topic][]wire.Position

// Clocks has a watermark for each plan.Topic.Clock.
type Clocks = map[int]int64

type extent struct{ lowest, lowestActive, highest int64 }

const none = math.MaxInt64

func (s Snapshot) extents() map[int]extent {
	extents := map[int]extent{}
	for topic, positions := range s {
		if !topic.IsInput() || !topic.Reader.Timed {
			continue
		}
		e, ok := extents[topic.Clock]
		if !ok {
			e = extent{lowest: none, lowestActive: none, highest: record.NoTime}
		}
		for _, p := range positions {
			e.lowest, e.highest = min(e.lowest, p.Watermark), max(e.highest, p.Watermark)
			if !p.Idle {
				e.lowestActive = min(e.lowestActive, p.Watermark)
			}
		}
		extents[topic.Clock] = e
	}
	return extents
}

// An Idler works out where idle partitions should be.
type Idler struct {
	// Advance keeps time going at the wall clock's pace while all are idle.
	Advance bool
	// offsets has, for each such clock, its distance from the wall clock. It is
	// fixed at the start, or instances would add up each other's advances.
	offsets map[int]int64
}

// Targets returns the lowest watermark of the active partitions or, if there are
// none, the highest of all.
func (i *Idler) Targets(s Snapshot, now time.Time) Clocks {
	targets, offsets := Clocks{}, map[int]int64{}
	for clock, e := range s.extents() {
		targets[clock] = e.lowestActive
		if e.lowestActive != none {
			continue
		}
		targets[clock] = e.highest
		if i.Advance && e.highest != record.NoTime {
			offset, ok := i.offsets[clock]
			if !ok {
				offset = e.highest - now.UnixMilli()
			}
			offsets[clock], targets[clock] = offset, max(e.highest, now.UnixMilli()+offset)
		}
	}
	i.offsets = offsets
	return targets
}

// A Drainer moves time on in rounds, until no task has a window open.
type Drainer struct{ lastShort, lastStep int64 }

// Next takes a snapshot in which every task is draining and has nothing left to
// read or do. It returns where the inputs must move to, or nil at the end.
func (d *Drainer) Next(s Snapshot) Clocks {
	var short int64
	for _, positions := range s {
		for _, p := range positions {
			short = max(short, p.Short)
		}
	}
	if short == 0 {
		return nil
	}
	targets, level := Clocks{}, true
	for clock, e := range s.extents() {
		if e.highest != record.NoTime {
			targets[clock], level = e.highest, level && e.lowest == e.highest
		}
	}
	if len(targets) == 0 {
		return nil
	}
	if !level { // bringing the laggards up may be enough
		return targets
	}
	// A window upstream passes time on in jumps, so a small step may do nothing.
	step := short
	if short == d.lastShort {
		step = max(step, 2*d.lastStep)
	}
	d.lastShort, d.lastStep = short, step
	if step > 1<<58 {
		return nil // a timer that no input's time reaches
	}
	for clock := range targets {
		targets[clock] += step
	}
	return targets
}
