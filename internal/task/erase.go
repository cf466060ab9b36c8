package task

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task/retryable"
	"github.com/weirstream/weir/internal/task/sweep"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// To erase a key, a task empties its operators' buffers and then sweeps each store, parents
// first. A table deletes the row as a tombstone would, so what is made of it follows.
//
// A key may have more entries than one step can delete, and no operator must meet it half
// gone. So a long erasure is a job of its own, which takes as many steps as it needs while the
// task does nothing else. One that a record asks for is first tried within that record's step.
// If it proves long, the step is undone, the job is done, and the step is then tried again.
// Nothing of the job is stored: to sweep again is harmless, and its cause is still unread.

// An eraser is a task's part in erasures.
type eraser struct {
	// sweeps has those that operators do themselves, by store. Every rollback makes it anew.
	sweeps map[string]sweep.Func
	// job is under way, and put off is to be once its step has been undone.
	job, putOff *erasure
	// retrying is set from the end of such a job until another step has passed.
	retrying bool
	// Each task upstream passes an erasure on, and only the first copy counts.
	last      []byte
	lastCause wire.Cause

	rounds
}

// An erasure is that of some keys from one task. As a Job, it does the next portion.
type erasure struct {
	task *Task
	keys []wire.Erasure
	// from is where a record has asked for it. It is nil for a round, which covers the task.
	from  *plan.Node
	round int

	time, origin int64
	ticket       Ticket

	begun bool
	left  []storeSweep
}

type storeSweep struct {
	*sweep.Sweep
	do sweep.Func
}

// OnErase has the operator sweep one of its stores itself.
func (op *Op) OnErase(store string, do sweep.Func) { op.task.eraser.sweeps[store] = do }

// reopen comes before the operators are opened.
func (e *eraser) reopen() {
	e.sweeps, e.last = map[string]sweep.Func{}, nil
	if e.job != nil {
		e.job.begun = false
	}
}

var (
	errPutOff     = errors.New("the erasure takes steps of its own")
	errOldRelease = retryable.Error{Err: errors.New("an erasure waits until no instance of the first release runs")}
)

// Erase erases a key from all that the operator leads to.
func (op *Op) Erase(key wire.Erasure) {
	t, s := op.task, &op.task.step
	if t.env.Graph.Unpaused {
		op.Fail(errOldRelease)
		return
	}
	s.effects++
	e := &erasure{task: t, keys: []wire.Erasure{key}, from: op.node, time: s.time, origin: s.origin, ticket: t.merge.current}
	e.begin()
	limit := t.written() + t.portion
	full := func() bool { return !t.eraser.retrying && (t.written() > limit || len(t.pauses.fresh) > 0) }
	switch done := e.advance(full); {
	case s.failure != nil:
	case !done, !t.eraser.retrying && e.followsCalls():
		t.eraser.putOff = e
		s.fail(errPutOff)
	default:
		e.passOn()
	}
}

// takeErasure is the step of one that has crossed a repartition.
func (t *Task) takeErasure(in *input) {
	e, cause := &t.eraser, t.merge.current.Cause
	if cause == e.lastCause && bytes.Equal(in.head.Key, e.last) {
		return
	}
	key, err := wire.ParseErasure(in.head.Key)
	in.op.Fail(err)
	if err == nil {
		e.last, e.lastCause = bytes.Clone(in.head.Key), cause
		in.op.Erase(key)
	}
}

func (e *erasure) covers(op *Op) bool { return e.from == nil || e.from.Reaches(op.node) }

func (e *erasure) begin() {
	t := e.task
	e.begun, e.left = true, nil
	t.operators.open[0].Unmetered(func() {
		t.operators.flush(&t.step, func(op *Op) bool { return op.node != e.from && !op.node.Commits && e.covers(op) })
	})
	var seen []*plan.Store
	for _, op := range t.operators.open {
		if op.Background != nil && e.covers(op) {
			t.env.Lookups.Empty() // their keys may be of any type
		}
		for _, store := range op.node.Stores {
			if keys := e.keysIn(store.Name); keys != nil && e.covers(op) && !slices.Contains(seen, store) {
				seen, e.left = append(seen, store), append(e.left, e.sweepOf(op, store, keys))
			}
		}
	}
}

func (e *erasure) keysIn(store string) (keys [][]byte) {
	for _, key := range e.keys {
		if encoded, there := key[store]; there {
			keys = append(keys, encoded)
		}
	}
	return keys
}

func (e *erasure) sweepOf(op *Op, store *plan.Store, keys [][]byte) storeSweep {
	opened := op.Store(store.Name)
	owners, erasable := store.Erasable()
	timers := e.task.jobs.timers
	own := slices.IndexFunc(timers, func(ts *Timers) bool { return ts.store == store.Name })
	do := e.task.eraser.sweeps[store.Name]
	switch {
	case !erasable: // under the version that has asked, it was
		do = func(*sweep.Sweep) {}
	case do != nil:
	case own >= 0 && e.from != nil:
		do = timers[own].sweepByIndex
	case own >= 0:
		do = timers[own].sweepAll
	case opened.IsOpen():
		do = sweep.Of(owners.At)
	}
	if do == nil {
		panic(Mistake(fmt.Sprintf("a key cannot be erased from %q, which %s lists and has not opened: open it as the processor is opened", store.Name, op.node.Label)))
	}
	return storeSweep{sweep.New(opened, keys), do}
}

// advance reports whether all is swept. It does some of it, whatever full says.
func (e *erasure) advance(full func() bool) (done bool) {
	for len(e.left) > 0 && e.task.step.failure == nil && e.left[0].Run(e.left[0].do, full) {
		e.left = e.left[1:]
		if full() {
			break
		}
	}
	return len(e.left) == 0
}

// ways returns the repartitions by which the erasure goes on.
func (e *erasure) ways() []*Op {
	return slices.DeleteFunc(slices.Clone(e.task.operators.open), func(op *Op) bool {
		return op.node.Kind != plan.Sink || !op.node.MeetsErasures || !e.covers(op)
	})
}

// followsCalls reports whether it would overtake the results of older calls, which may yet be given its key.
func (e *erasure) followsCalls() bool {
	return e.from != nil && slices.ContainsFunc(e.ways(), func(sink *Op) bool {
		return slices.ContainsFunc(e.task.merge.feeds, func(f *feed) bool {
			if f.in != nil || !e.covers(f.op) || !f.op.node.Reaches(sink.node) {
				return false
			}
			_, pending, _ := f.op.Background.Oldest()
			return pending
		})
	})
}

func (e *erasure) passOn() {
	t := e.task
	entry := &record.Raw{Key: e.keys[0].Append([]byte{}), Time: e.time}
	for _, sink := range e.ways() {
		topic, cause := sink.node.Topic, t.merge.placeOfWatermark(sink)
		if topic.Shelf == nil {
			sink.Fail(errOldRelease)
			return
		}
		for partition := range topic.Partitions {
			p, before := t.work.out.packFor(topic, partition, entry.Size(), t.ID.Partition)
			p.bytes = p.packer.AppendErasure(p.bytes, entry, e.origin, cause)
			t.work.out.grow(len(p.bytes) - before)
		}
		t.announcer.setBack(topic, cause)
	}
}

func (e *erasure) swept() bool { return e.begun && len(e.left) == 0 }

// One step of a job looks at no more entries than this, so that the task can commit meanwhile.
const sweepLooks = 20_000

// Run sweeps a portion.
func (e *erasure) Run() {
	t, looks := e.task, 0
	t.step.time, t.step.origin, t.merge.current = e.time, e.origin, e.ticket
	if !e.begun {
		e.begin()
	}
	e.advance(func() bool {
		looks++
		return looks > sweepLooks || t.hasPortion()
	})
}

// AsRead says that no record has led to it.
func (e *erasure) AsRead() letter.Letter {
	return letter.Letter{Raw: record.Raw{Offset: letter.NoOffset}, Partition: e.task.ID.Partition}
}

// Letter is AsRead. No error policy can set an erasure aside, so it is never written.
func (e *erasure) Letter() letter.Letter { return e.AsRead() }

// Discard is never called, for the same reason.
func (*erasure) Discard() {}

// stepErasure does the next step of an erasure, and reports whether nothing else may be done.
// What has paused must go on first, and so must the calls that an erasure follows.
func (t *Task) stepErasure() (did, only bool) {
	e := &t.eraser
	if e.job == nil {
		e.job = e.next(t)
	}
	switch job := e.job; {
	case t.pauses.any():
		return false, false
	case job == nil:
		return false, e.halted()
	case !job.swept() && !t.recovery.singleStepping():
		t.recovery.single() // so that no other step's failure takes it back
		return true, true
	case !job.swept():
		if did = t.mayStep(); did {
			t.perform(nil, job)
		}
		return did, true
	case job.followsCalls():
		return false, false
	}
	e.erased = max(e.erased, e.job.round)
	e.job, e.retrying = nil, e.job.from != nil
	return true, true
}

func (e *eraser) holdsInput() bool { return e.job != nil || e.halted() }
