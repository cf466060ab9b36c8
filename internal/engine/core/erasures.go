package core

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// MayBeginRound reports whether every task has halted for the next round of erasures.
func MayBeginRound(e *plan.Erasures, committed grouptime.Snapshot) bool {
	return len(e.Asked) > 0 && all(committed, func(p wire.Position) bool { return p.Halted && (len(e.Rounds) == 0 || p.Erased == e.Begun) })
}

// HasFinishedRounds reports whether every task has finished those that have begun.
func HasFinishedRounds(e *plan.Erasures, committed grouptime.Snapshot) bool {
	return len(e.Rounds) > 0 && all(committed, func(p wire.Position) bool { return p.Erased >= e.Begun && !p.Sifting })
}

// HasSweptRounds reports whether those have newly left every store. A record that is being
// tried again can keep a task from finishing, and must not keep the old values from going.
func HasSweptRounds(e *plan.Erasures, committed grouptime.Snapshot) bool {
	return len(e.Rounds) > 0 && e.Swept < e.Begun && all(committed, func(p wire.Position) bool { return p.Erased >= e.Begun })
}

// AwaitedForErasures returns the partitions whose tasks keep them from going on.
func AwaitedForErasures(e *plan.Erasures, committed grouptime.Snapshot) (awaited []string) {
	for topic, positions := range committed {
		for partition, p := range positions {
			if len(e.Asked) > 0 && !p.Halted || len(e.Asked) == 0 && (p.Erased < e.Begun || p.Sifting) {
				awaited = append(awaited, fmt.Sprint(topic.Kafka, "/", partition))
			}
		}
	}
	slices.Sort(awaited)
	return awaited
}

func all(committed grouptime.Snapshot, holds func(wire.Position) bool) bool {
	for _, positions := range committed {
		for _, p := range positions {
			if !holds(p) {
				return false
			}
		}
	}
	return true
}

// HearErasures says what the manifest now has.
func (c *Core) HearErasures(e *plan.Erasures) {
	c.purger.hear(e)
	c.saver.hear(e)
	for _, entry := range c.roster.entries {
		entry.woken = entry.open
	}
}
