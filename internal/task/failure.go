package task

import (
	"cmp"
	"fmt"

	"github.com/weirstream/weir/config"
)

// handleFailure returns an error only if the task cannot go on.
func (t *Task) handleFailure() error {
	failed := t.step
	defer func() { t.step = step{} }()
	between := failed.input == nil && failed.job == nil
	switch {
	case Fatal(failed.failure), between && t.work.steps == 0:
		return fmt.Errorf("task %s: %w", t.ID, failed.failure)
	case between:
		t.recovery.saveFailed(t.work.steps)
		return t.rollback(nil)
	case failed.effects == 0:
		t.blame(failed)
		return nil
	}
	if alone := t.recovery.stepFailed(t.work.steps); !alone {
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
	t.noteRetry("holding the partition to open it again", tries, cause)
	return nil
}

// blame applies the error policy to a step that has left nothing behind.
func (t *Task) blame(failed step) {
	t.step = failed
	t.step.failure = nil
	if mayPass(failed.failure) {
		tries := t.recovery.retryStep(t.clock.now)
		t.noteRetry("holding the partition to try again", tries, failed.failure)
		return
	}
	if !t.reject(t.step.letter(t.ID.Partition), failed.failure) {
		return
	}
	if failed.job != nil {
		failed.job.Discard()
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

// reject disposes of a letter as the policy says, and reports whether the task
// goes on.
func (t *Task) reject(letter Letter, cause error) bool {
	complaint := fmt.Errorf("%s: %w", letter.describe(), cause)
	switch t.env.Policy.OnError {
	case config.StopOnError:
		t.recovery.stopped = fmt.Errorf("%w; mend the cause, or run with --on-error dlq or skip to go past it", complaint)
		return false
	case config.SkipOnError:
		t.work.tally.count(Event{Kind: Skipped})
	default:
		t.work.tally.count(Event{Kind: Dead})
		cmp.Or(t.step.input, t.inputs.all[0]).position.Dead++
		t.work.out.post(t.env.Graph.DeadLetters, t.ID.Partition, letter, cause.Error())
	}
	t.work.tally.complain(complaint)
	return true
}

// Reject applies the error policy to work that has failed outside the task,
// without failing the step.
func (op *Op) Reject(letter Letter, cause error) {
	op.task.step.effects++
	if op.task.env.Policy.OnError == config.StopOnError || Fatal(cause) {
		op.Fail(cause)
	} else {
		op.task.reject(letter, fmt.Errorf("%s: %w", op.node.Label, cause))
	}
}

// InJob reports whether the step is a job.
func (op *Op) InJob() bool { return op.task.step.job != nil }

// Isolate passes one of a job's results on. One timer may close a window for
// many keys, so a result that fails before it has changed anything is rejected
// alone, as describe gives it, and the job goes on.
func (op *Op) Isolate(pass func(), describe func() (key, value []byte)) {
	t := op.task
	if t.step.failure != nil {
		return
	}
	effects := t.step.effects
	pass()
	failure := t.step.failure
	if failure == nil || t.step.effects != effects || Fatal(failure) ||
		mayPass(failure) || t.env.Policy.OnError == config.StopOnError {
		return
	}
	t.step.failure = nil
	letter := t.step.letter(t.ID.Partition)
	if letter.Offset == NoOffset {
		letter.Key, letter.Value = describe()
	}
	t.reject(letter, failure)
}
