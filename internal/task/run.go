package task

import (
	"math"
	"sync/atomic"
	"time"
)

// A Slice bounds one call of Run.
type Slice struct {
	Now time.Time
	// Yield, once set by another goroutine, ends the slice after the current step.
	Yield *atomic.Bool
	// Quota is how many records may be taken from the app's inputs. Run lowers it.
	Quota int64
}

// Unlimited is the Quota of an instance with no rate limit.
const Unlimited = math.MaxInt64

// Run does steps until the slice ends or nothing can be done. After an error the
// task can only be closed.
func (t *Task) Run(slice *Slice) (status Status, err error) {
	t.clock.now = slice.Now.UnixMilli()
	t.work.stores.seeGlobals(t.env)
	for {
		t.step.guard(func() { err = t.runSteps(slice, &status) })
		if err == nil && t.step.failure != nil {
			if err = t.handleFailure(); err == nil {
				continue
			}
		}
		if err == nil {
			t.describe(&status)
		}
		return status, err
	}
}

func (t *Task) runSteps(slice *Slice, status *Status) error {
	bufferBytes, cacheBytes := t.env.BufferBytes.Load(), t.env.CacheBytes.Load()
	stores := &t.work.stores
	for t.step.failure == nil && t.recovery.stopped == nil && !t.recovery.held(t.clock.now) {
		t.step = step{}
		if t.operators.open == nil {
			if err := t.openOperators(); err != nil {
				return err
			}
			continue
		}
		if stores.CachedBytes > cacheBytes {
			if err := stores.relieve(cacheBytes, t.Settled()); err != nil {
				return err
			}
		}
		status.Full = t.work.bytes() > bufferBytes || stores.CachedBytes > cacheBytes ||
			t.epoch.inFlight && t.recovery.singleStepping()
		status.More = !status.Full && slice.Yield.Load()
		if status.Full || status.More {
			return nil
		}
		// Letters go before timers, which may be waiting for the room that they hold.
		if job := t.jobs.next(&t.clock); job != nil && (!t.inputs.returning() || t.jobs.full()) {
			t.perform(nil, job)
			continue
		}
		var in *input
		if !t.jobs.full() {
			var err error
			if in, err = t.inputs.oldest(&t.step); err != nil {
				return err
			}
		}
		if in != nil && !in.packed && slice.Quota <= 0 {
			in, status.Throttled = nil, true
		}
		switch {
		case t.step.failure != nil:
		case in == nil && !t.clock.moved:
			return nil
		case in != nil && in.returns && !t.recovery.singleStepping():
			t.recovery.single() // so that a flush is part of its step
		case in != nil && (in.returns || !t.timersComeFirst(in)):
			t.perform(in, nil)
			if !in.packed {
				slice.Quota--
			}
		}
	}
	return nil
}

// timersComeFirst moves time on to the input's next record, and reports whether
// that has made a timer due.
func (t *Task) timersComeFirst(in *input) bool {
	t.clock.reach(in)
	return t.clock.moved && t.jobs.next(&t.clock) != nil
}

// perform does one step. While single-stepping, it takes an undo point before and after,
// so that a failure is this step's alone, even one that shows only when encoding.
func (t *Task) perform(in *input, job Job) {
	alone := t.recovery.singleStepping()
	if alone {
		t.prepare()
		if t.step.failure != nil {
			return
		}
		t.save()
	}
	t.step = step{input: in, job: job}
	if in != nil {
		t.step.time, t.step.origin = in.headTime, in.position.Watermark
		if in.packed {
			t.step.origin = in.unpacker.Origin
		}
		in.op.Source.Emit()
	} else {
		t.step.effects, t.clock.moved = 1, true
		job.Run()
	}
	if alone && t.step.failure == nil {
		t.step.flushing = true
		t.prepare()
	}
	if t.step.failure != nil {
		return
	}
	if in != nil {
		in.notePass()
	}
	t.finishStep()
	t.recovery.passed()
	if alone {
		t.save()
	}
}

func (t *Task) finishStep() {
	t.work.steps++
	if timers := t.step.timers; timers != nil && t.recovery.suspect.is(timers) {
		t.recovery.suspect = suspect{}
	}
	if in := t.step.input; in != nil {
		t.inputs.take(in)
		t.epoch.noteRecord(t.clock.now, t.step.time)
	}
}
