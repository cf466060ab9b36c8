package task

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/task/overdraft"
)

// A step commits whole, so all that it writes is in memory at once, and a user's handler
// cannot be paused. So there is a limit, which follows from the budget alone: whether a
// record fails must not depend on where its task runs. A meter counts what the step gives to
// topics, stores and buffers. Past the limit the step has failed, and the meter has all
// further writes dropped while the handler runs out.
//
// The budget has room for one step of that size. A step that grows past a small part of it
// asks the instance's overdraft.Pool to be that one. If it is refused, it is undone, and done
// again once it has been admitted. Waiting in the handler was turned down: every thread could
// come to wait for a commit that needs a thread to be noticed.
//
// A flush passes on what many steps have left, so it is allowed twice that on top. One that
// fails is traced to a step, as any other is.

// limits are the sizes of step, in bytes, that an instance tells apart.
type limits struct{ small, most int64 }

// An allowance is a task's dealings with the pool.
type allowance struct {
	limits
	*overdraft.Account
	// wantsLarge is set for the retry of a step that was refused, and refused while the task waits.
	wantsLarge, refused bool
	// committed is set from a commit until its debt is repaid. That waits for the caches to be
	// relieved, as they hold the same values, and a slow disk would let many tasks' pile up.
	committed bool
}

var (
	errRefused  = errors.New("another step has the memory that this one needs")
	errTooLarge = errors.New("one step has written more than")
)

func (t *Task) openAllowance() {
	t.allowance = allowance{limits: t.env.limits, Account: t.env.pool.Open(t.wake)}
	t.work.stores.Meter.Passed = t.passedMark
	if t.env.Graph.Unpaused {
		t.allowance.limits = limits{}
	}
}

func (t *Task) passedMark() {
	m, a := &t.work.stores.Meter, &t.allowance
	var failure error
	switch unretriable := t.step.input == nil && t.step.job == nil && t.work.steps == 0; {
	case m.Bytes > a.most+t.step.excused:
		failure = fmt.Errorf("%w %.4g MiB to topics and stores, which is its limit, an eighth of --memory: "+
			"raise --memory, or spread the work over several records or timers", errTooLarge, float64(a.most)/(1<<20))
	case a.Admit(true), unretriable:
		m.Mark = a.most + t.step.excused
		return
	default:
		failure = errRefused
	}
	m.Spent = true
	t.step.effects++
	t.step.fail(failure)
}

// admitted reports whether the pool lets the task do a step.
func (a *allowance) admitted() bool {
	a.refused = !a.Admit(a.wantsLarge)
	a.wantsLarge = a.wantsLarge && a.refused
	return !a.refused
}

// repay reports whether others have waited for the task's commit, and so should go first.
func (a *allowance) repay() (awaited bool) {
	awaited = a.committed && a.Committed()
	a.committed = false
	return awaited
}

// Unmetered runs a function that only moves what earlier steps have reserved.
func (op *Op) Unmetered(move func()) {
	m := &op.task.work.stores.Meter
	outer := *m
	m.Stop()
	move()
	*m = outer
}

// portionBytes is about what a step of Weir's own writes before it leaves the rest to another.
const portionBytes = 256 << 10

// StepIsFull reports whether an operator that can leave the rest of its work to a timer
// should do so. It must have done some of it.
func (op *Op) StepIsFull() bool {
	t := op.task
	if op.node.StepsShow { // so that the steps are the same with any budget, where they can be
		return t.nearsLimit()
	}
	return t.hasPortion()
}

// hasPortion also holds once the step has paused, so that little has to wait behind that.
func (t *Task) hasPortion() bool { return t.written() > t.portion || len(t.pauses.fresh) > 0 }

func (t *Task) written() int64 { return t.work.stores.Meter.Bytes + t.step.guessed }

func (t *Task) nearsLimit() bool { return t.allowance.most > 0 && t.written() > t.allowance.most/2 }
