package processor

import (
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/kstore"
)

// A GlobalStore is state that every instance holds in full, and every task can
// read. An instance loads what its topic holds before it processes anything, and
// then follows the topic.
type GlobalStore[K, V any] struct {
	*declaration
	store *kstore.Definition[K, V]
}

// NewGlobalStore builds a global store by applying each record of a topic. Records
// come in order within a partition, and in any order between partitions.
//
// A store cannot skip a record, so by default one that the topic's codecs refuse stops
// the app. If apply fails it is undone, and tried again if the error is a [Retry]. Any
// other stops the app, unless the error policy is to skip.
func NewGlobalStore[TK, TV, K, V any](t *Topology, from Topic[TK, TV], store *kstore.Definition[K, V], apply func(*kstore.Store[K, V], Record[TK, TV]) error) *GlobalStore[K, V] {
	// The group reads the topic too, so that a bad record is reported once, and
	// so that the usual tools show its lag.
	topic := from.Read(t).node.Topic
	global := t.graph().AddGlobal(store.Name(), store, topic, func(scope state.Scope) func(*record.Raw) error {
		opened := store.Open(scope)
		return func(raw *record.Raw) error {
			var r Record[TK, TV]
			if err := from.decode(raw, &r); err != nil {
				return plan.Undecodable{Err: err}
			}
			return apply(opened, r)
		}
	})
	return &GlobalStore[K, V]{store: store, declaration: plan.Declare(func(_ *plan.Graph, n *plan.Node) {
		n.Globals = append(n.Globals, global)
	})}
}

// NewGlobalTable builds a global store that has the last value of each key in a
// topic. A tombstone deletes its key.
func NewGlobalTable[K, V any](t *Topology, from Topic[K, V]) *GlobalStore[K, V] {
	return NewGlobalStore(t, from, kstore.Define(from.name, from.keys, from.values), func(s *kstore.Store[K, V], r Record[K, V]) error {
		switch {
		case r.NullKey:
		case r.NullValue:
			s.Delete(r.Key)
		default:
			s.Put(r.Key, r.Value)
		}
		return nil
	})
}

// Open returns the store, for reading only. The processor must have listed it
// among the resources that it uses.
func (g *GlobalStore[K, V]) Open(c *Context) *kstore.Store[K, V] { return g.store.Open(c) }
