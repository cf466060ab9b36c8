package task

import (
	"errors"
	"time"

	"github.com/weirstream/weir/internal/task/retryable"
)

// A record that fails must leave nothing behind, but by then it may have changed cached
// values in place, filled a combiner and written output. An undo log would slow every
// record for the sake of a few, so a task can only roll back to its last undo point: the
// stores drop their decoded values, the output is cut short, the inputs rewind, and the
// operators are opened anew. At full speed the last undo point is the last seal.
//
// That undoes the good steps too. So the task replays as many steps as had passed, and
// then single-steps, with an undo point on each side of the step. When the bad record
// fails again, the rollback undoes it alone, and only then does the error policy apply.
// If it passes this time, nothing is lost. A step that fails before its first effect needs
// none of this.
//
// A flush or an encoding that fails at a save may be the fault of any step since the last
// one, and the task finds which by halves. More may follow, so it then takes undo points at
// distances that double.
//
// An undo point flushes combiners and logs whole values, so a failure must cause few. And no
// failure undoes many more steps than have passed since the last, so they cost linear time.

// recovery decides how a task goes on after a failure.
type recovery struct {
	replays     int // steps to do at full speed before single-stepping
	singleSteps int // steps to do one at a time after those
	suspects    int // steps to come, one of which has failed a save
	stride      int // steps between the undo points after those; zero once they are far apart

	retries     int // of the current step
	openRetries int
	retryAt     int64 // the task is held until then
	cause       error // of the last retry
	stopped     error // the failure that the error policy stops at
	suspect     suspect
}

const (
	// singlesAtFailure are the step that has failed and the next, as bad records come in runs.
	singlesAtFailure = 2
	maxStride        = 1 << 16
)

func (r *recovery) singleStepping() bool { return r.singleSteps > 0 && r.replays == 0 }

func (r *recovery) held(now int64) bool { return now < r.retryAt }

// passed notes a step that is done with, whether it succeeded or was rejected.
func (r *recovery) passed() {
	if r.replays > 0 {
		r.replays, r.suspects = r.replays-1, max(r.suspects-1, 0)
	} else if r.singleSteps > 0 {
		r.singleSteps, r.suspects, r.retries = r.singleSteps-1, max(r.suspects-1, 0), 0
		if r.singleSteps == 0 {
			r.planUndoPoint()
		}
	}
}

func (r *recovery) planUndoPoint() {
	switch {
	case r.suspects > 0:
		r.replays, r.singleSteps = r.suspects/2, 1
	case r.stride > 0 && r.stride <= maxStride:
		r.replays, r.singleSteps, r.stride = r.stride, 1, 2*r.stride
	default:
		r.stride = 0
	}
}

// single has the next step done alone.
func (r *recovery) single() { r.replays, r.singleSteps = 0, max(r.singleSteps, 1) }

// stepFailed plans a rollback, and reports whether the failed step was alone since the undo point.
func (r *recovery) stepFailed(stepsBefore int, flushing bool) (alone bool) {
	alone, r.suspects, r.singleSteps = r.singleStepping(), 0, singlesAtFailure
	if !alone {
		r.replays = stepsBefore
	} else if flushing {
		r.stride = min(r.stride, 1)
	}
	return alone
}

func (r *recovery) saveFailed(stepsBefore int) {
	r.suspects, r.stride = max(stepsBefore, 1), 1
	r.planUndoPoint()
}

func (r *recovery) retryStep(now int64) (tries int) {
	r.retryAt = now + RetryDelay(r.retries).Milliseconds()
	r.single()
	r.retries++
	return r.retries
}

func (r *recovery) retryOpening(now int64) (tries int) {
	r.retryAt = max(r.retryAt, now+RetryDelay(r.openRetries).Milliseconds())
	r.openRetries++
	return r.openRetries
}

func (r *recovery) opened() { r.openRetries = 0 }

// StubbornTries is how often one piece of work has failed before that is more than bad luck.
const StubbornTries = 8

// RetryDelay is nothing for the first retry, and then doubles up to ten seconds.
func RetryDelay(retriesSoFar int) time.Duration {
	if retriesSoFar == 0 {
		return 0
	}
	return min(25*time.Millisecond<<min(retriesSoFar, 20), 10*time.Second)
}

func mayPass(err error) bool { return errors.As(err, new(retryable.Error)) }
