package task

import (
	"math"
	"slices"

	"github.com/weirstream/weir/internal/wire/record"
)

const never = math.MaxInt64

// clock is a task's view of time.
//
// Each input has a watermark, kept in its position. An operator's is the lowest
// that its parents have passed on. It passes on no more than the time up to
// which its timers have fired, less whatever its Hold keeps back. So only the
// inputs' watermarks are stored, and all the others follow from them.
type clock struct {
	timed      []*Op     // parents first
	timers     []*Timers // children first, which is the order that they fire in
	background []*Op     // likewise; those with a Background
	// moved means that the operators' watermarks are out of date.
	moved          bool
	nextAnnounceAt int64
}

func (c *clock) reset() { *c = clock{nextAnnounceAt: c.nextAnnounceAt} }

func (c *clock) backgroundFull() bool {
	return slices.ContainsFunc(c.background, func(op *Op) bool { return op.Background.Full() })
}

// blocked reports whether the operator's jobs must wait for room downstream.
func (op *Op) blocked() bool { return slices.ContainsFunc(op.feeds, Background.Full) }

// collect notes the operators that matter to time, once all are open.
func (c *clock) collect(ops []*Op) {
	for _, op := range ops {
		if op.node.Timed {
			c.timed = append(c.timed, op)
		}
	}
	for _, op := range slices.Backward(ops) {
		for _, below := range c.background {
			if op.node.Reaches(below.node) {
				op.feeds = append(op.feeds, below.Background)
			}
		}
		c.timers = append(c.timers, op.timers...)
		if op.Background != nil {
			c.background = append(c.background, op)
		}
	}
}

func (t *Task) raise(in *input, watermark int64) {
	if in.timed && watermark > in.position.Watermark {
		in.position.Watermark, t.clock.moved = watermark, true
	}
}

// propagate brings the operators' watermarks up to date. Flushed says that none
// has records in memory which the watermark would overtake.
func (t *Task) propagate(flushed bool) {
	t.clock.moved = false
	for _, op := range t.clock.timed {
		if op.input != nil {
			op.watermark = op.input.position.Watermark
		} else if len(op.parents) > 0 {
			op.watermark = never
			for _, parent := range op.parents {
				op.watermark = min(op.watermark, parent.passed)
			}
		}
		if flushed || len(op.onFlush) == 0 {
			op.passed = max(op.passed, op.held(op.firedThrough()))
		}
	}
}

func (op *Op) firedThrough() int64 {
	through := op.watermark
	for _, timers := range op.timers {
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

// timersComeFirst moves time on to the input's next record, and reports whether
// that has made a timer due.
func (t *Task) timersComeFirst(in *input) bool {
	if source := &in.op.Source; in.timed && !in.packed && !source.SetsWatermark {
		t.raise(in, in.headTime-source.Lag)
	}
	return t.clock.moved && t.nextJob() != nil
}

func (t *Task) nextJob() Job {
	if t.clock.moved {
		t.propagate(false)
	}
	for _, timers := range t.clock.timers {
		if timers.due() && !timers.op.blocked() {
			return timers
		}
	}
	for _, op := range t.clock.background {
		if job := op.Background.Next(); job != nil && !op.blocked() {
			return job
		}
	}
	return nil
}

// Watermark returns the operator's incoming watermark.
func (op *Op) Watermark() int64 { return op.watermark }

// RecordWatermark returns the watermark that the step's record is judged by.
// The operator's own is the higher only where time was moved on without input.
func (op *Op) RecordWatermark() int64 { return max(op.task.step.origin, op.watermark) }

// Resume gives a job the event time and the watermark of the record it is for.
func (op *Op) Resume(time, origin int64) { op.task.step.time, op.task.step.origin = time, origin }

// Advance moves the watermark of a source that sets its own.
func (op *Op) Advance(watermark int64) {
	if err := op.task.checkTime(watermark); err != nil {
		op.Fail(err)
	} else if !op.Failed() {
		op.task.step.effects++
		op.task.raise(op.input, watermark)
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
