package task

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/config"
)

// A failed step may have left cached values half changed, and keeping an undo
// log would slow every record. So the task rolls back to the last savepoint, runs
// the steps that it trusts once more, and goes on with recovery: a savepoint around each
// step, so that a rollback undoes that step alone. No step is rolled back twice
// for others' failures, so many bad records cost linear time.
type recovery struct {
	trusted int // steps to do before care is due
	left    int // steps to do with care after those

	retries     int // of the current step
	openRetries int
	retryAt     int64
	stopped     error
}

// Care lasts this long after a failure, since a rollback from full speed has to
// fetch its input again and bad records come in runs.
const singleSteps = 1000

func (c *recovery) due() bool { return c.left > 0 && c.trusted == 0 }

func (c *recovery) passed() {
	if c.trusted > 0 {
		c.trusted--
	} else if c.left > 0 {
		c.left, c.retries = c.left-1, 0
	}
}

// A RetryableError holds its task, and has its step tried again.
type RetryableError struct{ Err error }

func (e RetryableError) Error() string { return e.Err.Error() }
func (e RetryableError) Unwrap() error { return e.Err }

// RetryDelay is nothing for the first retry, and then doubles up to ten seconds.
func RetryDelay(retriesSoFar int) time.Duration {
	if retriesSoFar == 0 {
		return 0
	}
	return min(25*time.Millisecond<<min(retriesSoFar, 20), 10*time.Second)
}

// Fail fails the step, unless err is nil or it has failed already.
func (t *Task) Fail(err error) {
	if t.step.failure == nil {
		t.step.failure = err
	}
}

func (t *Task) handleFailure() error {
	failed := t.step
	defer func() { t.step = step{} }()
	between := failed.input == nil && failed.job == nil
	switch {
	case Fatal(failed.failure), between && t.steps == 0:
		return fmt.Errorf("task %s: %w", t.ID, failed.failure)
	case between: // a savepoint failed, and any of the steps may be why
		t.recovery.trusted, t.recovery.left = 0, t.steps+singleSteps
		return t.rollback(nil)
	case failed.effects == 0:
		t.blame(failed)
		return nil
	case !t.recovery.due():
		t.recovery.trusted, t.recovery.left = t.steps, singleSteps
		return t.rollback(nil)
	}
	t.recovery.left = max(t.recovery.left, singleSteps)
	return t.rollback(func() { t.blame(failed) })
}

// blame applies the error policy to a step that has left nothing behind.
func (t *Task) blame(failed step) {
	t.step = failed
	t.step.failure = nil
	if errors.As(failed.failure, new(RetryableError)) {
		t.recovery.retryAt = t.now + RetryDelay(t.recovery.retries).Milliseconds()
		t.recovery.trusted, t.recovery.left = 0, max(t.recovery.left, 1)
		t.recovery.retries++
		t.noteRetry("holding the partition to try again", t.recovery.retries, failed.failure)
		return
	}
	if !t.reject(t.letter(), failed.failure) {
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
	t.counts.add(Event{Kind: Retried}, 1)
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
		t.events[Event{Kind: Skipped}]++
	default:
		t.events[Event{Kind: Dead}]++
		cmp.Or(t.step.input, t.inputs[0]).position.Dead++
		t.post(t.env.Graph.DeadLetters, letter, cause.Error())
	}
	if len(t.complaints)+len(t.counts.Complaints) < maxComplaints {
		t.complaints = append(t.complaints, complaint)
	}
	return true
}

const maxComplaints = 3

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
		errors.As(failure, new(RetryableError)) || t.env.Policy.OnError == config.StopOnError {
		return
	}
	t.step.failure = nil
	letter := t.letter()
	if letter.Offset == NoOffset {
		letter.Key, letter.Value = describe()
	}
	t.reject(letter, failure)
}

// rollback returns to the last savepoint. The operators are opened afresh, so that
// what they keep in memory goes too; meanwhile, if set, runs just before that.
func (t *Task) rollback(meanwhile func()) error {
	if err := t.closeOps(); err != nil {
		return err
	}
	t.stores.rollback()
	t.out.rollback()
	for _, in := range t.inputs {
		in.rewind()
		in.taken = 0
	}
	t.steps, t.complaints = 0, nil
	clear(t.events)
	if meanwhile != nil {
		meanwhile()
	}
	return t.openOps()
}
