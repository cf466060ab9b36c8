package task

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Job is a step that no input record causes.
type Job interface {
	Run()
	// Letter returns what the job was given, and AsRead the record that led to it.
	Letter() letter.Letter
	AsRead() letter.Letter
	// Discard removes the job from the stores. It is called after a rollback,
	// when the job's operator is already closed.
	Discard()
}

// Background is work that an operator has going on in other goroutines.
type Background interface {
	// As a Job it passes on one result.
	Job
	// Ready starts what is due, and reports whether there is a result that may go out of
	// its place. It must go on saying so until the job has run.
	Ready() bool
	// Oldest returns the first record of an operator that keeps order, and whether it is done.
	Oldest() (_ Ticket, found, done bool)
	// Full pauses the inputs and the jobs whose records would come here.
	Full() bool
	Progress() Progress
	// Saved says that no rollback will undo the jobs that have run.
	Saved()
	// Close is called when the task is closed, and not for a rollback.
	Close()
}

// Progress says what background work is waiting for.
type Progress struct {
	Pending bool  // some is unfinished
	Calling bool  // a goroutine will wake the task
	WakeAt  int64 // when Next is due though none does; math.MaxInt64 for never
	// Retrying is the failure of some that is being tried again.
	Retrying error
}

// jobs decides which timer or background work runs next. Both lists have children first.
type jobs struct {
	timers     []*Timers
	background []*Op
}

// jobsOf takes operators that are all open.
func jobsOf(ops []*Op) (j jobs) {
	for _, op := range slices.Backward(ops) {
		for _, below := range j.background {
			if op.node.Reaches(below.node) {
				op.downstream = append(op.downstream, below.Background)
			}
		}
		j.timers = append(j.timers, op.time.timers...)
		if op.Background != nil {
			j.background = append(j.background, op)
		}
	}
	return j
}

// blocked reports whether the operator's records and jobs must wait, for room downstream
// or for a remainder.
func (op *Op) blocked() bool {
	return op.lacksRoom() || op.task.pauses.any() && op.task.pauses.holds(op)
}

func (op *Op) lacksRoom() bool { return slices.ContainsFunc(op.downstream, Background.Full) }

// next returns a job that is ready, or nil.
func (j *jobs) next() Job {
	var first *Timers
	for _, timers := range j.timers {
		if timers.due() && (first == nil || timers.precede(first)) && !timers.op.blocked() {
			first = timers
		}
	}
	if first != nil {
		return first
	}
	for _, op := range j.background {
		if op.Background.Ready() && !op.blocked() {
			return op.Background
		}
	}
	return nil
}

// full reports whether any background work has no room.
func (j *jobs) full() bool {
	return slices.ContainsFunc(j.background, func(op *Op) bool { return op.Background.Full() })
}

func (j *jobs) save() {
	for _, op := range j.background {
		op.Background.Saved()
	}
}

func (j *jobs) progress() Progress {
	all := Progress{WakeAt: never}
	for _, op := range j.background {
		p := op.Background.Progress()
		all = Progress{Pending: all.Pending || p.Pending, Calling: all.Calling || p.Calling, WakeAt: min(all.WakeAt, p.WakeAt), Retrying: cmp.Or(all.Retrying, p.Retrying)}
	}
	for _, timers := range j.timers {
		if timers.wall && !timers.op.blocked() {
			all.WakeAt = min(all.WakeAt, timers.next)
		}
		all.Pending = all.Pending || (!timers.wall || timers.Awaited) && timers.due()
	}
	return all
}

// short returns how far event time is from the last timer that a drain must fire.
func (j *jobs) short() (short int64) {
	for _, timers := range j.timers {
		last, ok := timers.lastToDrain()
		switch watermark := timers.op.time.incoming; {
		case !ok:
		case watermark == record.NoTime:
			short = max(short, 1)
		default:
			short = max(short, last-watermark)
		}
	}
	return short
}
