package task

import (
	"fmt"
	"math"
	"time"

	"github.com/weirstream/weir/internal/wire/record"
)

// Event time is kept in one place, and worked out everywhere else. Each input has a
// watermark in its position, so it is saved, rolled back and committed with the offset.
// An outside topic's rises to a record's time, less the lag, before that record is
// handled, so the timers that the record makes due fire first. A repartition's is the
// lowest that its writers have announced. An idle or draining input takes what Follow gives.
//
// An operator's incoming watermark is the lowest of its parents' outgoing ones. Its
// outgoing one promises that it will emit nothing older, so three things keep it back: a
// timer that is due and has not fired, the operator's Hold, and records in its memory,
// for which it moves only just after a flush. Operators' watermarks are never stored,
// as they would have to be kept in step with the inputs' through every rollback and
// upgrade. Nor are they pushed down with each record: raising an input's only sets
// moved, and propagate runs before the next job is chosen.
//
// How far an operator's watermark has come depends on how tasks interleave. So a record
// carries its origin, the watermark that it met in its first partition, across every
// repartition, and lateness is judged by that.

const never = math.MaxInt64

// A clock is a task's view of time.
type clock struct {
	now       int64 // the wall clock, as last told
	maxFuture time.Duration
	timed     []*Op // parents first
	// moved means that the operators' watermarks are out of date.
	moved bool
}

// An opTime is event time at one operator.
type opTime struct {
	incoming, outgoing int64

	op      *Op
	input   *input    // nil unless this is a source with a partition in this task
	parents []*opTime // those whose watermark it waits for
	timers  []*Timers
	pauser  *Pauser
}

// watch replaces the operators whose watermarks the clock keeps.
func (c *clock) watch(ops []*Op) {
	c.timed, c.moved = nil, false
	for _, op := range ops {
		if op.node.Timed {
			c.timed = append(c.timed, op)
		}
	}
}

func (c *clock) raise(in *input, watermark int64) {
	if in.tracked && watermark > in.position.Watermark {
		in.position.Watermark, c.moved = watermark, c.moved || in.timed
	}
}

// reach moves time on to an input's next record.
func (c *clock) reach(in *input) {
	if in.tracked && !in.packed && !in.op.Source.SetsWatermark && !in.headIsUndated() && !in.reached {
		in.reached = true
		c.moveOn(in, max(in.orderTime(), -timeLimit))
	}
}

// propagate brings the operators' watermarks up to date. Flushed says that none
// has records in memory which the watermark would overtake.
func (c *clock) propagate(flushed bool) {
	c.moved = false
	for _, op := range c.timed {
		op.time.receive()
		if flushed || len(op.onFlush) == 0 || op.node.Eager || op.FlushesToStore {
			op.time.outgoing = max(op.time.outgoing, op.held(op.time.firedThrough()))
		}
	}
}

// Times beyond this, in either direction, could overflow a window's arithmetic.
const timeLimit = 1 << 56

func (c *clock) check(at int64) error {
	if at < -timeLimit || at > timeLimit {
		return fmt.Errorf("the event time %d is not a time in milliseconds", at)
	}
	if limit := c.maxFuture; limit > 0 && at-c.now > limit.Milliseconds() {
		return fmt.Errorf("the event time %s is more than %v in the future (--max-future)", time.UnixMilli(at).UTC().Format(time.RFC3339), limit)
	}
	return nil
}

func (o *opTime) receive() {
	if o.input != nil {
		o.incoming = o.input.position.Watermark
	} else if len(o.parents) > 0 {
		o.incoming = never
		for _, parent := range o.parents {
			o.incoming = min(o.incoming, parent.outgoing)
		}
	}
	if p := o.pauser; p != nil && p.waiting > 0 {
		o.incoming = min(o.incoming, p.watermark)
	}
}

func (o *opTime) firedThrough() int64 {
	through := o.incoming
	for _, timers := range o.timers {
		if !timers.wall {
			through = min(through, timers.next-1)
		}
	}
	return through
}

func (op *Op) held(watermark int64) int64 {
	if op.Hold == nil || watermark <= record.NoTime {
		return watermark
	}
	return min(watermark, op.Hold(watermark))
}

// Watermark returns the operator's incoming watermark.
func (op *Op) Watermark() int64 { return op.time.incoming }

// RecordWatermark returns the watermark that the step's record is judged by.
// The operator's own is the higher only where time was moved on without input.
func (op *Op) RecordWatermark() int64 {
	return max(op.task.step.origin, op.time.incoming, op.keyWatermark)
}

// Time returns the event time of the step's record, or that of its timer.
func (op *Op) Time() int64 { return op.task.step.time }

// Resume gives a job the event time and the watermark of the record it is for.
func (op *Op) Resume(time, origin int64) { op.task.step.time, op.task.step.origin = time, origin }

// Advance moves the watermark of a source that sets its own.
func (op *Op) Advance(watermark int64) {
	if err := op.task.clock.check(watermark); err != nil {
		op.Fail(err)
	} else if !op.Failed() {
		op.task.step.effects++
		op.task.clock.moveOn(op.time.input, watermark)
	}
}

// BeginEmit holds back the step's watermark for the operator's children, and
// returns what EndEmit must put back.
func (op *Op) BeginEmit() (origin int64) {
	origin = op.task.step.origin
	op.task.step.origin = op.held(origin)
	return origin
}

// EndEmit undoes BeginEmit.
func (op *Op) EndEmit(origin int64) { op.task.step.origin = origin }
