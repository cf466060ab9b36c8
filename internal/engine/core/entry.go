package core

import (
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// An entry is what the core knows of one task that is active or a standby here.
type entry struct {
	id      plan.TaskID
	standby bool
	phase   phase
	// lent is set while the shell has the task: to open it, for a turn or to close it.
	lent bool
	open bool
	warm bool // it is a standby that has caught up

	status   task.Status // as its last turn left it
	woken    bool        // something has arrived since then
	notices  Notices
	lastTurn int64
	duty

	sealWanted, flushWanted, purgeWaits bool
	// queried is set while queries wait for a write-back, and uncommitted if the last
	// try found work that must be committed first.
	queried, uncommitted bool

	words []word
	// announced is set once it has committed its first watermarks, or has found that it has none.
	announced bool

	// epoch is sealed, and not yet known to be committed.
	epoch *task.Epoch
	// committed has the positions of the last epoch that was, until they are trimmed to.
	committed []task.Position
}

// A phase only ever rises.
type phase int

const (
	assigned   phase = iota
	revoked          // it leaves once its work is committed
	lastSealed       // and it has been sealed for the last time
	aborted          // it leaves at once: its work will never commit
)

// live reports whether the task is open and its work may still be committed.
func (e *entry) live() bool { return e.open && e.phase != aborted }

// sealable reports whether the task may have work that is in no epoch, and has no
// epoch to wait for.
func (e *entry) sealable() bool { return e.open && e.phase < lastSealed && e.epoch == nil }

// finished reports whether all that is left is to close it.
func (e *entry) finished() bool { return e.phase == aborted || e.phase == lastSealed && e.epoch == nil }

// Notices are what a task must be told before it next runs, in this order.
type Notices struct {
	// Committed is its last epoch, if that has been committed since, by a commit that
	// began at CommitBegan.
	Committed   *task.Epoch
	CommitBegan time.Time
	Drain       bool
	// Follow, unless nil, is where its idle or draining inputs must move to.
	Follow task.Targets
	// Clear, unless nil, says which of the lanes that it waits for have nothing to give.
	Clear task.Clearances
	// Roll has it write to each of its changelogs.
	Roll bool
	// Repeat has it announce its watermarks again.
	Repeat bool
}

func (n *Notices) pending() bool {
	return n.Committed != nil || n.Drain || n.Follow != nil || n.Clear != nil || n.Roll || n.Repeat
}
