package task

import (
	"time"

	"github.com/weirstream/weir/internal/plan"
)

// Status says why Run returned, and what the task needs.
type Status struct {
	More      bool // it could go on at once
	Throttled bool // it could with more quota
	Full      bool // it cannot until it has been sealed and committed
	Behind    bool // an input has a backlog
	Changed   bool // Seal has something to give
	Idle      bool // an input is idle, and needs Follow
	Waiting   bool // a record waits for others that may be on their way, and needs Clear
	Calling   bool // a call is out, and the task will be woken for its outcome
	// Unannounced means that a watermark has risen since it was last sealed, or may have.
	Unannounced bool
	// Stray is what the task has stopped short of, until its plan.Home has changed.
	Stray *plan.Stray
	// WakeAt, unless zero, is when it needs a Run though nothing arrives.
	WakeAt time.Time
	// Stopped is the record's failure that the error policy stops at. What came
	// before it may still be committed.
	Stopped error
	// Retrying is the failure of a step or a call that keeps being tried again.
	Retrying error
}

// refreshPositions updates what the positions tell the group, and returns what the
// task is waiting for.
func (t *Task) refreshPositions() Progress {
	progress := t.jobs.progress()
	owed := t.announcer.pending()
	progress.WakeAt = min(progress.WakeAt, t.announcer.wakeAt(t.clock.now))
	// While the operators are closed, nothing says what work the stores hold.
	progress.Pending = progress.Pending || owed || t.pauses.any() || t.operators.open == nil
	progress.Pending = progress.Pending || t.eraser.holdsInput() || t.eraser.owesSweep()
	halted := t.noteErasures()
	var short int64
	if t.inputs.draining() {
		short = t.jobs.short()
	}
	idleAt := t.inputs.setStatus(progress.Pending, short)
	progress.WakeAt = min(progress.WakeAt, idleAt)
	for _, in := range t.inputs.all {
		in.position.Busy = in.position.Busy || in.hasShelved()
		if !in.behind() {
			progress.WakeAt = min(progress.WakeAt, t.clock.catchUpAt(in))
		}
	}
	if halted { // it will be woken
		progress.WakeAt, progress.Calling = never, false
	}
	return progress
}

func (t *Task) describe(status *Status) {
	progress := t.refreshPositions()
	held := t.recovery.held(t.clock.now)
	if held { // nothing else can run before then
		progress.WakeAt = t.recovery.retryAt
	}
	status.Stopped, status.Retrying = t.recovery.stopped, progress.Retrying
	if t.recovery.retries+t.recovery.openRetries >= StubbornTries {
		status.Retrying = t.recovery.cause
	}
	status.Changed = t.work.changed() || t.epoch.saved || t.announcer.due(t.clock.now) || t.inputs.changed()
	status.Idle, status.Waiting, status.Stray = t.inputs.idle(), t.merge.waiting, t.inputs.stray
	status.Unannounced = t.announcer.pending() || t.operators.open == nil
	status.Calling = progress.Calling && !held && status.Stopped == nil
	// A backlog that the task cannot work off is no reason for long epochs.
	status.Behind = t.inputs.behind() && !held && !status.Throttled && !t.jobs.full() && !status.Waiting && status.Stray == nil && !t.eraser.halted()
	if progress.WakeAt != never && !status.Full && status.Stopped == nil {
		status.WakeAt = time.UnixMilli(progress.WakeAt)
	}
}
