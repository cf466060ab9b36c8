package task

import (
	"errors"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/letter"
)

// One record may have more partners in a join than memory holds. Once its step is full, the
// operator leaves a remainder: bytes of its own that say what it has yet to do. The step
// then ends as any other, and can commit. Remainders are saved in a store, and are jobs that
// go before all else, so neither a crash nor a later record comes between the parts. Each is
// done as its step would have been: with that record's ID, time, cause and watermark.
//
// The rest of the step is on Go's stack, and cannot be stored. It runs on, and may bring more
// records to this operator or another that pauses. Those become remainders too, untouched,
// so a step leaves them in the order in which it would have done them. They go on top of
// those that were waiting. Where the rest of the step could overtake them in any other way,
// the operator does not pause; see plan.Node.Pauses.
//
// A remainder waits while an asynchronous step behind it is full. Then alone does other work
// go on: what does not lead to a remainder, and is no later.

// A Pauser lets one operator pause. A nil one never does.
type Pauser struct {
	op      *Op
	resume  func(rest []byte) error
	allowed bool
	// waiting counts its remainders. While there are any, its watermark stays where it was.
	waiting   int
	watermark int64

	store  *state.Store
	stored [][]byte // the chunks that it has
}

// A remainder is a Job.
type remainder struct {
	pauser       *Pauser
	of           *pausedStep
	time, origin int64
	change       *changeID
	rest         []byte
}

// A pausedStep is what the remainders of one step share.
type pausedStep struct {
	read                           letter.Letter
	ticket                         Ticket
	ofRecord, resent, reportedLate bool
	calls                          int
}

// pauses are a task's remainders. Every rollback reads them anew.
type pauses struct {
	pausers []*Pauser
	stack   []*remainder // the next is last
	fresh   []*remainder // those of the step in hand, in order
	unnoted bool         // the stores are behind
}

// Pauser opens the store that the node has declared with plan.Pausing. Resume is given what
// Leave was, and must do some of it before it asks whether to pause again.
func (op *Op) Pauser(store string, resume func(rest []byte) error) *Pauser {
	p := &Pauser{op: op, resume: resume, store: op.Store(store), allowed: op.node.Pauses && !op.task.env.Graph.Unpaused}
	op.time.pauser, op.task.pauses.pausers = p, append(op.task.pauses.pausers, p)
	return p
}

// Due reports whether the operator must leave the rest of its work.
func (p *Pauser) Due() bool {
	if p == nil || !p.op.task.hasPortion() || !p.allowed {
		return false
	}
	return !p.op.node.Reluctant || p.NearsLimit()
}

// Allowed reports whether the operator may pause though it need not, to let others have a turn.
func (p *Pauser) Allowed() bool { return p != nil && p.allowed }

// NearsLimit is Due for work that is small, and so worth a pause only if it might not fit.
func (p *Pauser) NearsLimit() bool { return p != nil && p.allowed && p.op.task.nearsLimit() }

// Behind reports whether a record that has just come must be left as it is.
func (p *Pauser) Behind() bool {
	if p == nil || !p.allowed {
		return false
	}
	all := &p.op.task.pauses
	switch {
	case len(all.fresh) > 0 && (!p.op.node.Reluctant || p.waiting > 0):
		return true
	case p.op.node.Reluctant && p.waiting == 0: // any that is further on will keep it back
		return false
	}
	return all.any() && p.lastAwaited() >= 0
}

// lastAwaited returns the place of the last remainder that must go before what a flush
// brings, or -1. A step's own records come before all that wait.
func (p *Pauser) lastAwaited() int {
	t := p.op.task
	if t.step.inBody {
		return -1
	}
	return slices.IndexFunc(t.pauses.stack, func(r *remainder) bool { return p.op.node.Reaches(r.pauser.op.node) })
}

// Leave has the rest of the operator's work done by a later step. It keeps the bytes.
func (p *Pauser) Leave(rest []byte) {
	t := p.op.task
	s, all := &t.step, &t.pauses
	if s.paused == nil {
		s.paused = &pausedStep{read: p.op.AsRead(), ticket: t.merge.current, ofRecord: s.input != nil, resent: s.resent != nil}
	}
	r := &remainder{pauser: p, of: s.paused, time: s.time, origin: s.origin, change: s.carriedChange(), rest: rest}
	if at := p.lastAwaited(); at >= 0 {
		all.stack = slices.Insert(all.stack, at, r)
	} else {
		all.fresh = append(all.fresh, r)
	}
	reserve := p.op.Reserve
	if p.waiting == 0 { // to pause must not take a step over its limit
		reserve = p.op.ReserveAbout
	}
	p.waiting, p.watermark, all.unnoted = p.waiting+1, p.op.time.incoming, true
	s.effects++
	reserve(len(rest) + state.RecordOverhead)
}

// gather puts what a step has left on top.
func (all *pauses) gather(s *step) {
	if s.paused == nil {
		return
	}
	s.paused.calls, s.paused.reportedLate = s.calls, s.reportedLate
	slices.Reverse(all.fresh)
	all.stack, all.fresh = append(all.stack, all.fresh...), nil
}

func (all *pauses) any() bool { return len(all.stack) > 0 }

func (all *pauses) next() *remainder { return all.stack[len(all.stack)-1] }

func (all *pauses) pop() {
	all.next().pauser.waiting--
	all.stack, all.unnoted = slices.Delete(all.stack, len(all.stack)-1, len(all.stack)), true
}

// makesRoom reports whether an operator is behind that of the next remainder.
func (all *pauses) makesRoom(op *Op) bool {
	next := all.next().pauser.op
	return op != next && next.node.Reaches(op.node)
}

// holds reports whether an operator's records and jobs would overtake a remainder.
func (all *pauses) holds(op *Op) bool {
	return !all.makesRoom(op) && slices.ContainsFunc(all.pausers, func(p *Pauser) bool { return p.waiting > 0 && op.node.Reaches(p.op.node) })
}

// restrain keeps a feed's head from going, or from being waited for, if it follows a remainder.
func (all *pauses) restrain(f *feed) {
	f.held = all.holds(f.op)
	f.filled = f.filled && !f.held
	f.ready = f.ready && (all.makesRoom(f.op) || !all.next().of.ticket.Cause.Before(f.head.Cause))
}

// bound lowers a sink's progress to the oldest remainder that leads there.
func (all *pauses) bound(sink *Op, progress wire.Cause) wire.Cause {
	for _, r := range all.stack {
		if cause := r.of.ticket.Cause; cause.Before(progress) && r.pauser.op.node.Reaches(sink.node) {
			progress = cause
		}
	}
	return progress
}

// Run goes on with the step.
func (r *remainder) Run() {
	t := r.pauser.op.task
	t.pauses.pop()
	s := &t.step
	s.paused, s.time, s.origin, s.change, s.calls, s.reportedLate = r.of, r.time, r.origin, r.change, r.of.calls, r.of.reportedLate
	if r.of.resent {
		s.resent = &r.of.read
	}
	t.merge.current, t.work.stores.Lent = r.of.ticket, 0
	r.pauser.op.Fail(r.pauser.resume(r.rest))
}

// AsRead returns the record that led to the step.
func (r *remainder) AsRead() letter.Letter { return r.of.read }

// Letter is only to describe a failure; see errHalfDone.
func (r *remainder) Letter() letter.Letter {
	l := r.of.read
	l.Step = plan.Entry{Kind: plan.ResultEntry, Name: r.pauser.store.Copy.Store}.String()
	return l
}

// errHalfDone is for a remainder that fails, where no one result is to blame.
var errHalfDone = errors.New("some of its results may have been committed, so no dead letter can stand for it: " +
	"mend the cause, or run with --on-error skip to do without the rest")

// Discard removes the remainder, which the rollback has left on top.
func (r *remainder) Discard() {
	t := r.pauser.op.task
	t.step.fail(t.pauses.load())
	if t.pauses.any() {
		t.pauses.pop()
		t.pauses.note(&step{})
	}
}
