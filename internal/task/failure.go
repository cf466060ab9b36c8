package task

import (
	"errors"
	"fmt"
)

// handleFailure returns an error only if the task cannot go on.
func (t *Task) handleFailure() error {
	failed := t.step
	t.work.stores.Meter.Stop()
	defer func() { t.step = step{} }()
	between := failed.input == nil && failed.job == nil
	switch {
	case Fatal(failed.failure), between && t.work.steps == 0:
		return fmt.Errorf("task %s: %w", t.ID, failed.failure)
	case between && mayPass(failed.failure) && t.commits():
		// An outage is no step's fault, and each step that is done alone costs the store a commit.
		t.recovery.saveFailed(0)
		return t.rollback(nil)
	case between:
		t.recovery.saveFailed(t.work.steps)
		return t.rollback(nil)
	case failed.effects == 0:
		// A record that cannot be read fails before its step, and so before a single step's undo point.
		if t.recovery.singleStepping() && t.work.steps > 0 {
			t.step = step{}
			if t.step.guard(t.prepare); t.step.failure != nil {
				return t.handleFailure()
			}
			t.save()
		}
		t.blame(failed)
		return nil
	}
	if alone := t.recovery.stepFailed(t.work.steps, failed.flushing); !alone {
		return t.rollback(nil)
	}
	return t.rollback(func() { t.blame(failed) })
}

// openFailed holds the task if the cause may pass. Operators are opened again for
// each retry of a record, so whatever they connect to is likely to be down then.
func (t *Task) openFailed(cause error) error {
	if !mayPass(cause) {
		return fmt.Errorf("task %s: %w", t.ID, cause)
	}
	if err := t.closeOperators(); err != nil {
		return err
	}
	t.step = step{}
	tries := t.recovery.retryOpening(t.clock.now)
	t.recovery.cause = cause
	t.noteRetry("holding the partition to open it again", tries, cause)
	return nil
}

// blame decides what becomes of a step that has failed, and has left nothing behind.
func (t *Task) blame(failed step) {
	t.step = failed
	t.step.failure = nil
	switch {
	case errors.Is(failed.failure, errRefused):
		t.allowance.wantsLarge = true
	case errors.Is(failed.failure, errPutOff):
		t.eraser.job, t.eraser.putOff = t.eraser.putOff, nil
	case mayPass(failed.failure):
		t.holdStep(failed.failure)
	case failed.timers != nil && failed.timers.splits(&failed):
		t.dropStep()
	case t.narrow(&failed):
	default:
		t.applyPolicy(failed.failure)
	}
}

func (t *Task) holdStep(cause error) {
	tries := t.recovery.retryStep(t.clock.now)
	t.recovery.cause = cause
	t.noteRetry("holding the partition to try again", tries, cause)
}

func (t *Task) dropStep() {
	if t.step.job != nil {
		t.step.job.Discard()
	}
	t.finishStep()
	t.recovery.passed()
}

// noteRetry counts a retry, which no rollback undoes, and logs ever fewer of them.
func (t *Task) noteRetry(message string, tries int, cause error) {
	if tries&(tries-1) == 0 {
		t.env.Policy.Log.Warn(message, "task", t.ID, "tries", tries, "error", cause)
	}
	t.work.tally.countRetry()
}

// NoteRetry reports that work outside the task has failed, and will be tried again.
func (op *Op) NoteRetry(message string, tries int, cause error) {
	op.task.noteRetry(message, tries, fmt.Errorf("%s: %w", op.node.Label, cause))
}
