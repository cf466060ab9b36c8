package core

import (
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
	for _, entry := range c.roster.entries {
		entry.woken = entry.open
	}
}
