package task

import (
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
)

// expiry gives a store its time to live. Each key has a deadline and one timer,
// which is moved only when it fires, so that a put costs one more put.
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
		e.timers = op.Timers(store.Expiry.Name, !store.ExpiresOnEvents, e.fire)
		e.timers.Background, e.values.OnWrite = true, e.written
	}
}

func (e *expiry) deadlineKey(key []byte) []byte {
	e.key = append(append(e.key[:0], deadlineTag), key...)
	return e.key
}

func (e *expiry) written(key []byte, deleted bool) {
	deadline := e.task.clock.now + e.store.TTL.Milliseconds()
	if e.store.ExpiresOnEvents {
		deadline = e.task.step.time + e.store.TTL.Milliseconds()
	}
	deadlines, deadlineKey := e.timers.cache, e.deadlineKey(key)
	switch previous, ok := deadlines.Get(deadlineKey); {
	case deleted && ok:
		deadlines.Delete(deadlineKey)
	case deleted:
	case !ok:
		deadlines.Put(deadlineKey, deadline)
		e.timers.Set(key, deadline)
	case deadline > previous:
		deadlines.Put(deadlineKey, deadline)
	}
}

func (e *expiry) fire(key []byte, at int64) {
	switch deadline, ok := e.timers.cache.Get(e.deadlineKey(key)); {
	case !ok:
	case deadline > at:
		e.timers.Set(key, deadline)
	default:
		e.values.Delete(key)
	}
}
