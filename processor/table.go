package processor

import (
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
)

type tableHandle[K, V any] = relation.Handle[K, V] //nolint:unused // its promoted method is how relation reaches the table

// A Table has at most one row for each key, which may be replaced or deleted. The
// package tables filters, groups and joins them.
type Table[K, V any] struct{ tableHandle[K, V] } //nolint:unused // as above

// ToTable keeps the stream's last value for each key in a store, which other
// processors may list and read. A tombstone deletes its row, and so does the store's
// time to live. Null keys are ignored.
//
// If the key has changed, the stream is repartitioned through a topic named after
// the store.
//
// A table cannot skip a change, so by default a record that fails on its way here stops
// the app. Where it becomes a dead letter, a resend never overwrites a newer change.
func (s Stream[K, V]) ToTable(store *kstore.Definition[K, V]) (t Table[K, V]) {
	if !s.Partitioned() {
		s = s.Repartition(store.Name(), store.Keys(), store.Values())
	}
	rows := relation.Keep(store)
	taken := Process(s, "table "+store.Name(), func(c *Context, emit Emit[K, V]) (Handler[K, V], error) {
		// No letter could stand for an expiry, so its tombstone is not a result that fails alone.
		keeper, next := rows.Open(c.op), downstream[K, V](c.op, "")
		keeper.OnExpiry(func(key K, time int64) {
			keeper.Take(relation.Change[K, V]{Key: key, Time: time})
			next(Record[K, V]{Key: key, Time: time, NullValue: true})
		})
		return relation.Ordered[K, V](c.op, store.Name(), store.Keys(), func(r Record[K, V]) error {
			if !ignoreNulls(c.op, r.NullKey, false) {
				keeper.Take(relation.Change[K, V]{Key: r.Key, New: r.Value, Has: !r.NullValue, Time: r.Time, Headers: r.Headers})
				emit(r)
			}
			return nil
		}), nil
	}, store, keyedByRecord(store.Name(), plan.Rows), plan.KeyedAt(store.Name(), plan.ByKey, plan.CodecOf(store.Keys())), relation.InOrder(store.Name()),
		plan.Asking(plan.KeyOrder|plan.LastVersion, plan.Relays), plan.KeepsTime, plan.Revising, KeepsKey)
	*relation.Of(&t) = rows.At(s.topology, taken.node, s.origins)
	return t
}

// Changes returns each new row, and a tombstone for each that is deleted.
//
// A table that [Stream.ToTable] has made passes on every record that it takes in. Any
// other tells only of rows that have changed, and of deletions only if there was a row.
func (t Table[K, V]) Changes() Stream[K, V] {
	if table := *relation.Of(&t); table.Appends() || table.InOrder {
		return asTheyCome(table)
	}
	table := t.stored()
	changes := streamOf[K, V](table, table.Node)
	if table.Node.Table {
		return changes
	}
	changes.node = relation.Step(table.Graph(), "changes", func(op *task.Op) func(relation.Change[K, V]) {
		next, same := downstream[K, V](op, ""), relation.Comparer[K](table.Values)
		return func(c relation.Change[K, V]) {
			if !table.Rows.IsView || !same(c) {
				op.Out++
				next(Record[K, V]{Key: c.Key, Value: c.New, NullValue: !c.Has, Time: c.Time, Headers: c.Headers})
			}
		}
	}, table.Outlet)
	changes.node.Revisions = plan.GivesRevisions
	if table.TimesMayFall {
		changes.node.Complete = func() {
			if showsTime(changes.node) {
				table.KeepTimes()
			}
		}
	}
	return changes
}

// asTheyCome is for a table whose changes need no store to settle them.
func asTheyCome[K, V any](t relation.Table[K, V]) Stream[K, V] {
	node := relation.Step(t.Graph(), "changes", func(op *task.Op) func(relation.Change[K, V]) {
		next := downstream[K, V](op, "")
		return func(c relation.Change[K, V]) {
			op.Out++
			next(Record[K, V]{Key: c.Key, Value: c.New, NullKey: c.NullKey, NullValue: !c.Has, Time: c.Time, Headers: c.Headers})
		}
	}, t.Outlet)
	node.Revisions = plan.GivesEvents
	if !t.Appends() {
		node.Revisions = plan.GivesRevisions
	}
	return Stream[K, V]{topology: t.Topology.(*Topology), node: node, placement: scattered}
}

// stored returns the table with each row at its key's home.
func (t Table[K, V]) stored() relation.Table[K, V] { return relation.Of(&t).Stored() }

func streamOf[K, V, Row any](t relation.Table[K, Row], node *plan.Node) Stream[K, V] {
	return Stream[K, V]{topology: t.Topology.(*Topology), node: node, placement: placement{origins: t.Origins}}
}

// A rowChange is the value of a table's change as a join by key gets it. That of a
// tombstone says whether there was a row to delete.
type rowChange[V any] struct {
	value   V
	deleted bool
}

// follow returns the changes for a join that reads the table's own rows, and must keep up with them.
func follow[K, V any](t relation.Table[K, V]) Stream[K, rowChange[V]] {
	return streamOf[K, rowChange[V]](t, relation.Step(t.Graph(), "follow "+t.Rows.Name, func(op *task.Op) func(relation.Change[K, V]) {
		next := downstream[K, rowChange[V]](op, "")
		return func(c relation.Change[K, V]) {
			op.Out++
			next(Record[K, rowChange[V]]{Key: c.Key, Value: rowChange[V]{c.New, c.Had && !c.Has}, NullValue: !c.Has, Time: c.Time, Headers: c.Headers})
		}
	}, t.ForReaders()))
}

// rowAt returns a key's row, and the later of its time and the one given.
func rowAt[K, V any](rows relation.Reader[K, V], key K, time int64) (row Optional[V], latest int64) {
	if row.Value, row.Present = rows.Get(key); row.Present {
		if at, ok := rows.Times.Get(key); ok {
			time = max(time, at)
		}
	}
	return row, time
}
