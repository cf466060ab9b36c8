package task

import (
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
)

// expiry gives a store its time to live. Each key has a deadline and one timer,
// which is moved only when it fires, so that a put costs one more put.
//
// Stored times are reckoned by the store's first TTL. The timers' shift makes up the
// difference, so every key lives by today's.
type expiry struct {
	task   *Task
	store  *plan.Store
	values *state.Store
	timers *Timers
	key    []byte
}

// openExpiry starts expiring the stores that this is the first operator to use.
func (op *Op) openExpiry() {
	for _, store := range op.node.Stores {
		if store.Expiry == nil || op.task.operators.firstToUse(store) != op {
			continue
		}
		e := &expiry{task: op.task, store: store, values: op.Store(store.Name)}
		e.timers = op.shiftedTimers(store.Expiry.Name, !store.ExpiresOnEvents, store.TTL.Milliseconds()-store.FirstTTL.Milliseconds(), e.fire)
		e.timers.Background, e.timers.expires, e.values.OnWrite = true, true, e.written
		if store.ExpiresOnEvents && store.Queryable() {
			e.values.Hides = e.hasPassed
		}
	}
}

func (e *expiry) tagged(tag byte, key []byte) []byte {
	e.key = append(append(e.key[:0], tag), key...)
	return e.key
}

func (e *expiry) get(tag byte, key []byte) (at int64, ok bool) {
	at, ok = e.timers.cache.Get(e.tagged(tag, key))
	return at + e.timers.shift, ok
}

func (e *expiry) put(tag byte, key []byte, at int64) {
	e.timers.cache.Put(e.tagged(tag, key), at-e.timers.shift)
}

// hasPassed reports whether a key has expired for the step's record. Behind a repartition or
// a merge, that may have come from a partition that is ahead of the operator's watermark.
func (e *expiry) hasPassed(key []byte) bool {
	s := &e.task.step
	if s.input == nil && s.job == nil || s.origin < e.timers.next || s.origin <= e.timers.op.time.incoming {
		return false
	}
	deadline, ok := e.get(deadlineTag, key)
	return ok && deadline <= s.origin
}

func (e *expiry) written(key []byte, deleted bool) {
	deadline := e.task.clock.now + e.store.TTL.Milliseconds()
	if e.store.ExpiresOnEvents {
		deadline = e.task.step.time + e.store.TTL.Milliseconds()
	}
	switch previous, ok := e.get(deadlineTag, key); {
	case deleted && ok:
		e.timers.cache.Delete(e.tagged(deadlineTag, key))
		e.disarm(key, previous)
	case deleted:
	case !ok:
		e.put(deadlineTag, key, deadline)
		e.timers.Set(key, deadline)
	case deadline > previous:
		if _, noted := e.get(armedTag, key); !noted {
			e.put(armedTag, key, previous)
		}
		e.put(deadlineTag, key, deadline)
	}
}

// disarm removes a key's timer, if it has yet to fire.
func (e *expiry) disarm(key []byte, deadline int64) {
	at, noted := e.get(armedTag, key)
	if noted {
		e.timers.cache.Delete(e.tagged(armedTag, key))
	} else {
		at = deadline
	}
	e.timers.Cancel(key, at)
}

func (e *expiry) fire(key []byte, at int64) {
	switch deadline, ok := e.get(deadlineTag, key); {
	case !ok:
	case deadline > at:
		e.disarm(key, at)
		e.timers.Set(key, deadline)
	case e.values.Expire != nil:
		e.values.Expire(key)
	default:
		e.values.Delete(key)
	}
}
