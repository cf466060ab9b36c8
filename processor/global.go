package processor

import (
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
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
// come in order within a partition, and those that are waiting in several come oldest
// first, by event time. One that is written later is applied later, whatever its time.
//
// A store cannot skip a record, so by default one that the topic's codecs refuse stops
// the app. If apply fails it is undone, and tried again if the error is a [Retry]. Any
// other stops the app, unless the error policy is to skip.
func NewGlobalStore[TK, TV, K, V any](t *Topology, from Topic[TK, TV], store *kstore.Definition[K, V], apply func(*kstore.Store[K, V], Record[TK, TV]) error) *GlobalStore[K, V] {
	return newGlobal(t, from, store, false, func(opened *kstore.Store[K, V], _ *state.Store) applier[TK, TV] {
		return func(r Record[TK, TV], _ wire.Stamp) error { return apply(opened, r) }
	})
}

// NewGlobalTable builds a global store that has the last value of each key in a
// topic. A tombstone deletes its key. If a key is in several partitions, the newest of
// their last records counts: by event time or, against a tombstone, by Kafka timestamp.
func NewGlobalTable[K, V any](t *Topology, from Topic[K, V]) *GlobalStore[K, V] {
	return newGlobal(t, from, kstore.Define(from.name, from.keys, from.values), true, func(rows *kstore.Store[K, V], notes *state.Store) applier[K, V] {
		if notes != nil {
			return (&rivals[K, V]{serde: from.serde, rows: rows, notes: state.CacheOf(notes, rivalsCodec)}).apply
		}
		return func(r Record[K, V], _ wire.Stamp) error {
			switch {
			case r.NullKey:
			case r.NullValue:
				rows.Delete(r.Key)
			default:
				rows.Put(r.Key, r.Value)
			}
			return nil
		}
	})
}

type applier[K, V any] func(Record[K, V], wire.Stamp) error

func newGlobal[TK, TV, K, V any](t *Topology, from Topic[TK, TV], store *kstore.Definition[K, V], anyOrder bool, open func(*kstore.Store[K, V], *state.Store) applier[TK, TV]) *GlobalStore[K, V] {
	// The group reads the topic too, so that a bad record is reported once, and
	// so that the usual tools show its lag.
	topic := from.Read(t).node.Topic
	global := t.graph().AddGlobal(store.Name(), store, topic, func(scope state.Scope, notes *state.Store) plan.Loader {
		return &loader[TK, TV]{from: from, apply: open(store.Open(scope), notes)}
	})
	global.AnyOrder, global.ByEventTime = anyOrder, from.eventTime != nil
	return &GlobalStore[K, V]{store: store, declaration: plan.Declare(func(_ *plan.Graph, n *plan.Node) {
		n.Globals = append(n.Globals, global)
	})}
}

// A loader is a plan.Loader.
type loader[K, V any] struct {
	from  Topic[K, V]
	apply applier[K, V]
	heads []stampedRecord[K, V] // by partition
}

type stampedRecord[K, V any] struct {
	record Record[K, V]
	stamp  wire.Stamp
}

func (l *loader[K, V]) Decode(partition int32, raw *record.Raw) (wire.Stamp, error) {
	for int(partition) >= len(l.heads) {
		l.heads = append(l.heads, stampedRecord[K, V]{})
	}
	head := &l.heads[partition]
	r := &head.record
	if err := l.from.decode(raw, r); err != nil {
		return wire.Stamp{}, plan.Undecodable{Err: err}
	}
	if l.from.eventTime != nil && !r.NullValue {
		r.Time = l.from.eventTime(r.Key, r.Value)
	}
	head.stamp = wire.Stamp{Partition: partition, Time: r.Time, Written: raw.Time, Tombstone: r.NullValue}
	return head.stamp, nil
}

func (l *loader[K, V]) Apply(partition int32) error {
	head := l.heads[partition]
	l.heads[partition] = stampedRecord[K, V]{}
	return l.apply(head.record, head.stamp)
}

// Open returns the store, for reading only. The processor must have listed it
// among the resources that it uses.
func (g *GlobalStore[K, V]) Open(c *Context) *kstore.Store[K, V] { return g.store.Open(c) }
