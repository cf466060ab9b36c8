package processor

import (
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
)

// Tally is a built-in operator that counts each key's records in a store, and tells the task nothing of it.
func Tally[K, V any](s Stream[K, V], store *kstore.Definition[K, int64]) Stream[K, V] {
	tallied := transform(s, "tally", s.placement, func(op *task.Op, next Emit[K, V]) Emit[K, V] {
		counts := store.Open(stores(op.Store))
		return func(r Record[K, V]) {
			n, _ := counts.Get(r.Key)
			counts.Put(r.Key, n+1)
			next(r)
		}
	})
	s.topology.graph().Use(tallied.node, store)
	return tallied
}
