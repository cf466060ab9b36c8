package kstore

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/sweep"
	"github.com/weirstream/weir/internal/value"
)

// A walk scans the keys of items.
type walk func(span state.Span, yield func(key []byte) bool)

func walkOf[V any](items *state.Store, values codec.Codec[V]) walk {
	cache := state.CacheOf(items, value.Audited(values))
	return func(span state.Span, yield func([]byte) bool) {
		cache.Scan(span, func(key []byte, _ V) bool { return yield(key) })
	}
}

// sweepIn has a node sweep, whether or not its processor opens the collections. Others ask
// for a sweep through the Expire of the items' store.
func sweepIn(n *plan.Node, name string, openWalk func(items *state.Store) walk) {
	openProcessor := n.Open
	n.Open = func(operator plan.Operator) error {
		op := operator.(*task.Op)
		d := openDirectory(state.Stores(op.Store), name)
		items := openWalk(d.items)
		timers := op.Timers(name+sweepsSuffix, true, func(key []byte, _ int64) { d.at(key).sweep(items, op.StepIsFull) })
		timers.Awaited = true
		d.items.Expire = func(key []byte) { timers.Set(key, op.Now()) }
		d.heads.Expire = func(key []byte) {
			c := d.at(key)
			c.save(c.stored().emptied())
		}
		op.OnErase(name, eraseHeads)
		return openProcessor(operator)
	}
}

// eraseHeads leaves nothing to a later sweep, as the items and the timers are erased too.
func eraseHeads(s *sweep.Sweep) {
	for key := range s.Keys() {
		s.Delete(key)
	}
}

// sweep deletes dead items until the step is full, and at last the head of an empty collection.
func (c collection) sweep(items walk, isFull func() bool) {
	h := c.stored()
	if h.dead != "" {
		dead := state.Span{From: append(c.prefix, h.dead...), To: appendNumber(c.prefix, h.generation)}
		h.dead = ""
		items(dead, func(key []byte) bool {
			c.items.Delete(key)
			if isFull() {
				h.dead = string(key[len(c.prefix):])
			}
			return h.dead == ""
		})
		c.note(h)
	}
	switch {
	case h.dead != "":
		c.items.Expire(c.key)
	case h.length == 0:
		c.cache.Delete(c.key)
	}
}
