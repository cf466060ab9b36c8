package tables

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Groups are rows that have been grouped. Any number of aggregates may be made of them.
//
// An aggregate is a table with a row for each group that has any. It is kept in the store that
// it is given, and its repartition and its other stores are named after that. A row goes out
// once a commit, if it has changed, with the latest time of its group's changes.
type Groups[G, K, V any] struct {
	rows  relation.Table[K, V]
	group func(K, V) G
}

// GroupBy groups a table's rows by any key. A row that is updated or deleted leaves the group
// that it was in.
func GroupBy[G, K, V any](t processor.Table[K, V], group func(K, V) G) Groups[G, K, V] {
	return Groups[G, K, V]{inner(t), group}
}

// GroupStream groups events: each record is a row that stays. Null values are ignored. The
// codecs are for the aggregates that send whole rows, [TopN] and [Aggregate].
//
// As nothing is withdrawn, aggregates keep only the rows that can still count. Their stores
// may have a time to live, which deletes a group that has had no event for so long.
func GroupStream[G, K, V any](s processor.Stream[K, V], keys codec.Codec[K], values codec.Codec[V], group func(K, V) G) Groups[G, K, V] {
	requireCodecs(plan.GraphOf(s.Topology()), "tables.GroupStream", keys != nil && values != nil)
	events := relation.Outlet{Output: "rows"}
	processor.Process(s, "group events", func(c *processor.Context, _ processor.Emit[K, V]) (processor.Handler[K, V], error) {
		op := task.OpOf(c)
		next := relation.Next[K, V](op, events.Output, false)
		return func(r processor.Record[K, V]) error {
			if r.NullValue {
				c.Ignore("null value")
				return nil
			}
			op.Out++
			next(relation.Change[K, V]{Key: r.Key, New: r.Value, Has: true, Time: r.Time})
			return nil
		}, nil
	}, plan.Declare(func(_ *plan.Graph, n *plan.Node) { events.Node = n }),
		plan.Asking(plan.Versions, plan.Relays), plan.Aggregating, plan.KeepsTime)
	return Groups[G, K, V]{relation.Table[K, V]{Topology: s.Topology(), Outlet: events, Keys: keys, Values: values}, group}
}

// locator returns, for one task, the function that appends the key of a row's group.
func (g Groups[G, K, V]) locator(keys codec.Codec[G]) func(dst []byte, key K, row V) ([]byte, error) {
	keys = value.Audited(keys)
	return func(dst []byte, key K, row V) ([]byte, error) { return keys.Append(dst, g.group(key, row)) }
}

// swaps repartitions rows by their groups.
func (g Groups[G, K, V]) swaps(a relation.Aggregate[G], router func() relation.Router[K, V]) *plan.Topic {
	return relation.Swaps(g.rows, a.Name, a.Keys, a.Layout, func() relation.Router[K, V] {
		r, locate := router(), g.locator(a.Keys)
		r.To = func(dst []byte, row *relation.Row[K, V]) ([]byte, error) { return locate(dst, row.Key, row.Value) }
		return r
	})
}

func newAggregate[G, R any](store *kstore.Definition[G, R], meaning string, split plan.Split, parts ...encoding.Name) relation.Aggregate[G] {
	return relation.Aggregate[G]{Name: store.Name(), Keys: store.Keys(), Meaning: meaning, Layout: encoding.Compose(meaning, parts...), Split: split}
}

// aggregateOf adds the step behind an aggregate's repartition.
func aggregateOf[G, K, V, R any](
	g Groups[G, K, V], store *kstore.Definition[G, R], a relation.Aggregate[G], topic *plan.Topic, open func(*state.Store) relation.Reducer[R],
) processor.Table[G, R] {
	return public(relation.Reduce(g.rows, store, a, relation.InletOf(topic), func(_ *task.Op, groups *state.Store) relation.Reducer[R] { return open(groups) }))
}
