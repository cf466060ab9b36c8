package task

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/wire/record"
)

// A Slice bounds one call of Run.
type Slice struct {
	Now time.Time
	// Yield, once set by another goroutine, ends the slice after the current step.
	Yield *atomic.Bool
	// Quota is how many records may be taken from the app's inputs. Run lowers it.
	Quota int64
	// Borrowed is how many resting tasks' buffers it may use too.
	Borrowed int64
}

// Unlimited is the Quota of an instance with no rate limit.
const Unlimited = math.MaxInt64

// Run does steps until the slice ends or nothing can be done. After an error the
// task can only be closed.
func (t *Task) Run(slice *Slice) (status Status, err error) {
	t.clock.now, t.inputs.stray = slice.Now.UnixMilli(), nil
	t.room = t.env.roomOf(t.share, slice.Borrowed)
	t.work.stores.seeGlobals(t.env)
	t.eraser.hear(t.env)
	t.inputs.dateTargets(slice.Now)
	for {
		t.step.guard(func() { err = t.runSteps(slice, &status) })
		if err == nil && t.step.failure != nil {
			if err = t.handleFailure(); err == nil {
				continue
			}
		}
		if err == nil {
			t.allowance.repay()
			t.allowance.Owe(t.work.bytes() - t.room.buffer)
			t.inputs.shed()
			t.share.Report(t.work.stores.AddedBytes, t.env.CacheBytes.Load())
			t.work.stores.AddedBytes = 0
			t.describe(&status)
		}
		if t.allowance.refused { // it will be woken
			status.WakeAt = time.Time{}
		}
		return status, err
	}
}

func (t *Task) runSteps(slice *Slice, status *Status) error {
	bufferBytes, cacheBytes := t.room.buffer, t.room.cache
	stores, allowance := &t.work.stores, &t.allowance
	t.portion, allowance.refused = min(portionBytes, bufferBytes), false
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
		over, awaited := t.work.bytes()-bufferBytes, allowance.repay()
		allowance.Owe(over)
		status.Full = over > 0 || stores.CachedBytes > cacheBytes ||
			t.epoch.inFlight && t.recovery.singleStepping()
		status.More = !status.Full && (slice.Yield.Load() || awaited)
		if status.Full || status.More || !allowance.admitted() {
			return nil
		}
		if did, err := t.stepOnce(slice, status); err != nil || !did && !t.clock.moved && t.step.failure == nil {
			return err
		}
	}
	return nil
}

// stepOnce does the next job or record, or something that leads to one, if it can.
func (t *Task) stepOnce(slice *Slice, status *Status) (did bool, _ error) {
	if t.work.stores.expecting && t.work.stores.readAhead() {
		return true, nil
	}
	if t.eraser.job != nil || t.eraser.known != nil {
		if did, only := t.stepErasure(); only {
			t.passOnTime()
			return did, nil
		}
	}
	job := t.nextJob()
	// Letters go before timers, which may be waiting for the room that they hold.
	if job != nil && (!t.inputs.returning() || t.jobs.full() || t.pauses.any()) {
		if did = t.mayStep(); did {
			t.perform(nil, job)
		}
		return did, nil
	}
	f, err := t.nextFeed()
	if f == nil {
		return t.merge.again, err
	}
	in := f.in
	if in != nil && t.eraser.holdsInput() {
		return false, nil
	}
	if in != nil && !in.packed && slice.Quota <= 0 {
		status.Throttled = true
		return false, nil
	}
	if !t.mayStep() {
		return false, nil
	}
	t.merge.current = f.head
	switch {
	case in == nil:
		t.perform(nil, f.op.Background)
	case in.head == nil:
		if in.shelf != nil && in.shelf.first.repeats() {
			t.announcer.relay(in.op)
		}
		t.inputs.hear(in)
		f.head.Cause = later(f.head.Cause, f.lastTaken) // word from one lane takes back nothing of another's
	case in.returns && !t.recovery.singleStepping():
		t.recovery.single() // so that a flush is part of its step
		return true, nil
	case !in.returns && t.timersComeFirst(in), in.packed && t.indexAhead(in):
		return true, nil
	default:
		t.perform(in, nil)
		if !in.packed {
			slice.Quota--
		}
	}
	f.lastTaken, f.filled = f.head.Cause, false
	return true, nil
}

// passOnTime tells of what has become of the watermarks.
func (t *Task) passOnTime() {
	if t.clock.moved {
		t.clock.propagate(false)
		t.announcer.tick(t)
	}
}

func (t *Task) nextJob() Job {
	t.passOnTime()
	if t.pauses.any() && !t.pauses.next().pauser.op.lacksRoom() {
		return t.pauses.next()
	}
	return t.jobs.next()
}

// timersComeFirst moves time on to the input's next record, and reports whether
// that has made a timer due.
func (t *Task) timersComeFirst(in *input) bool {
	t.clock.reach(in)
	return t.clock.moved && t.nextJob() != nil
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
	t.step = step{input: in, job: job, inBody: true}
	t.work.stores.Meter.Start(0, t.allowance.small)
	if in != nil {
		t.emitHead(in)
	} else {
		t.step.effects, t.clock.moved = 1, true
		job.Run()
	}
	t.step.inBody = false
	t.pauses.gather(&t.step)
	t.operators.flushEager(&t.step)
	t.pauses.gather(&t.step)
	t.work.stores.Meter.Stop()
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
	if alone && in != nil && in.shelf != nil { // it has only now moved on
		t.step = step{}
		t.prepare()
	}
	if alone && t.step.failure == nil {
		t.save()
	}
}

func (t *Task) emitHead(in *input) {
	if !in.decoded { // it waited on a shelf, or others were read to place it
		in.op.Fail(in.decode(&t.clock))
	}
	t.step.time, t.step.origin = in.headTime, in.position.Watermark
	if in.packed {
		t.step.origin = in.origin
	} else if !in.timed {
		t.step.origin = record.NoTime
	}
	if formers := in.topic.Carried().Formers; formers != nil && t.step.failure == nil {
		t.step.origin = in.formerWatermark(formers, t.step.origin)
	}
	switch {
	case t.step.failure != nil:
	case in.erases:
		t.takeErasure(in)
	case t.eraser.sifts(in):
		in.op.Count(Ignored, "erased")
	default:
		misses := t.work.stores.Misses
		if in.op.Source.Emit(); t.work.stores.Misses > misses {
			t.noteMiss(in)
		}
	}
}

func (t *Task) finishStep() {
	t.work.steps++
	t.eraser.retrying = false
	if t.stepIsSuspect() {
		t.recovery.suspect = suspect{}
	}
	if in := t.step.input; in != nil {
		t.inputs.take(in)
		t.epoch.noteRecord(t.clock.now, t.step.time)
	}
}
