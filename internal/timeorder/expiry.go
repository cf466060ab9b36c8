package timeorder

import (
	"math"

	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/processor"
)

// A store's own TTL would let a key's entries go one by one, and they only make sense together.
// So a key has a lease: the time of its last record, and that of its one timer, which is moved
// only when it fires. A key may have more entries than one step can delete. Its lease is marked
// as over first and deleted last, so that a record which comes in between finishes the job.

// leaseAddress is after all the others.
var leaseAddress = Address{Kind: math.MaxInt64}

type lease struct{ renewed, timer int64 }

// An expiry deletes the entries of keys that have had no record for a time.
type expiry struct {
	state  *State
	timers *task.Timers
	ttl    int64
	// rest is where clear last stopped, so that it need not pass over its own deletions again.
	rest *slot
}

func (e *expiry) load() (_ lease, found bool) {
	in := wire.Cursor{Rest: e.state.Get(leaseAddress)}
	l := lease{in.Varint(), in.Varint()}
	return l, !in.Broken
}

func (e *expiry) save(l lease) {
	e.state.Put(leaseAddress, wire.AppendVarints(nil, l.renewed, l.timer))
}

func (e *expiry) setTimer(l *lease, at int64) {
	l.timer = at
	e.timers.Set([]byte(e.state.key), at)
}

func (e *expiry) isOver(l lease) bool {
	return l.renewed == processor.NoTime || l.renewed+e.ttl <= e.state.Now() && (e.state.Owes == nil || !e.state.Owes())
}

// renew comes before each record.
func (e *expiry) renew() {
	l, found := e.load()
	if found && e.isOver(l) {
		e.clear()
	}
	e.rest = nil // if its key was erased, that has had no clear
	l.renewed = e.state.Now()
	if l.timer <= l.renewed {
		e.setTimer(&l, l.renewed+e.ttl)
	}
	e.save(l)
}

func (e *expiry) fire(at int64) error {
	l, found := e.load()
	switch now := e.state.Now(); {
	case !found || l.timer != at:
		return nil
	case e.isOver(l):
		if e.clear() {
			e.state.Delete(leaseAddress)
			return nil
		}
		l.renewed = processor.NoTime
		e.setTimer(&l, at)
	case l.renewed+e.ttl > now:
		e.setTimer(&l, l.renewed+e.ttl)
	default: // it has results to come
		e.setTimer(&l, now+e.ttl)
	}
	e.save(l)
	return nil
}

// clear deletes all but the lease, or as much as a timer's step may.
func (e *expiry) clear() (done bool) {
	s := e.state
	from := s.slot(Address{Kind: math.MinInt64})
	if e.rest != nil && e.rest.key == s.key {
		from = *e.rest
	}
	e.rest = nil
	for at := range s.entries.Range(from, s.slot(leaseAddress)) {
		s.entries.Delete(at)
		if s.IsFull() {
			e.rest = new(at)
			return false
		}
	}
	return true
}
