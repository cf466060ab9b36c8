package task

import "time"

// Status says why Run returned, and what the task needs.
type Status struct {
	More      bool // it could go on at once
	Throttled bool // it could with more quota
	Full      bool // it cannot until it has been sealed and committed
	Behind    bool // an input has a backlog
	Changed   bool // Seal has something to give
	Idle      bool // an input is idle, and needs Follow
	Calling   bool // a call is out, and the task will be woken for its outcome
	// WakeAt, unless zero, is when it needs a Run though nothing arrives.
	WakeAt time.Time
	// Stopped is the record's failure that the error policy stops at. What came
	// before it may still be committed.
	Stopped error
}

// refreshPositions updates what the positions tell the group, and returns what the
// task is waiting for.
func (t *Task) refreshPositions() Progress {
	progress := t.jobs.progress()
	owed := t.announcer.pending()
	if owed && t.clock.now < t.announcer.nextAt {
		progress.WakeAt = min(progress.WakeAt, t.announcer.nextAt)
	}
	// While the operators are closed, nothing says what work the stores hold.
	progress.Pending = progress.Pending || owed || t.operators.open == nil
	var short int64
	if t.inputs.draining() {
		short = t.jobs.short()
	}
	idleAt := t.inputs.setStatus(progress.Pending, short)
	progress.WakeAt = min(progress.WakeAt, idleAt)
	return progress
}

func (t *Task) describe(status *Status) {
	progress := t.refreshPositions()
	held := t.recovery.held(t.clock.now)
	if held { // nothing else can run before then
		progress.WakeAt = t.recovery.retryAt
	}
	status.Stopped = t.recovery.stopped
	status.Changed = t.work.changed() || t.epoch.saved || t.announcer.due(t.clock.now) || t.inputs.changed()
	status.Idle = t.inputs.idle()
	status.Calling = progress.Calling && !held && status.Stopped == nil
	// A backlog that the task cannot work off is no reason for long epochs.
	status.Behind = t.inputs.behind() && !held && !status.Throttled && !t.jobs.full()
	if progress.WakeAt != never && !status.Full && status.Stopped == nil {
		status.WakeAt = time.UnixMilli(progress.WakeAt)
	}
}
