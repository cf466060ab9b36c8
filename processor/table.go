package processor

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/kstore"
)

// A Table has the last value to arrive for each key of a stream.
type Table[K, V any] struct {
	changes Stream[K, V]
	store   *kstore.Definition[K, V]
	// times has each row's event time. It is a store apart, kept only once a join
	// asks for it, so that the rows can be opened and queried as they were defined.
	times *kstore.Definition[K, int64]
}

// A rowChange is the value of a table's change as joins get it. That of a
// tombstone says whether there was a row to delete.
type rowChange[V any] struct {
	value   V
	deleted bool
}

const rowChanges = "rows"

// ToTable keeps the stream's last value for each key in a store, which other
// processors may list and read. A tombstone deletes its row; null keys are ignored.
//
// If the key has changed, the stream is repartitioned through a topic named after
// the store.
//
// A table cannot skip a change, so by default a record that fails on its way here stops
// the app. Where it becomes a dead letter, a resend never overwrites a newer change.
func (s Stream[K, V]) ToTable(store *kstore.Definition[K, V]) Table[K, V] {
	if !s.Partitioned() {
		s = s.Repartition(store.Name(), store.Keys(), store.Values())
	}
	t := Table[K, V]{store: store, times: kstore.Define(store.Name()+"-times", store.Keys(), codec.Varint)}
	t.changes = Process(s, "table "+store.Name(), t.open, store, keyedByRecord(store.Name(), plan.Rows), inOrder(store.Name()),
		plan.Asking(plan.KeyOrder|plan.LastVersion, plan.Relays), keepsTime, KeepsKey)
	return t
}

// Changes returns the records that the table has taken in, tombstones included.
func (t Table[K, V]) Changes() Stream[K, V] { return t.changes }

func (t Table[K, V]) open(c *Context, emit Emit[K, V]) (Handler[K, V], error) {
	rows, toJoins := t.openRows(c), downstream[K, rowChange[V]](c.op, rowChanges)
	return ordered(c, t.store.Name(), t.store.Keys(), func(r Record[K, V]) error {
		if ignoreNulls(c.op, r.NullKey, false) {
			return nil
		}
		change := WithValue(r, rowChange[V]{value: r.Value})
		change.NullValue = r.NullValue
		if r.NullValue {
			change.Value.deleted = rows.delete(r.Key)
		} else {
			rows.put(r.Key, r.Value, r.Time)
		}
		toJoins(change)
		emit(r)
		return nil
	}), nil
}

// follow returns the changes for a join whose result must keep up with them.
func follow[K, V any](t Table[K, V]) Stream[K, rowChange[V]] {
	s := t.changes
	if s.topology.graph().Store(t.store.Name()).Expiry != nil {
		s.topology.graph().Refuse("table %q has a TTL, and a row that expires leaves no tombstone, so a join with another table would keep it for ever: "+
			"remove the TTL", t.store.Name())
	}
	return Stream[K, rowChange[V]]{topology: s.topology, node: s.node, output: rowChanges, placement: s.placement}
}

// keepTimes makes the table keep its rows' times, and returns their store.
func (t Table[K, V]) keepTimes() Resource {
	t.changes.topology.graph().Use(t.changes.node, t.times)
	t.changes.topology.graph().Use(t.changes.node, keyedByRecord(t.times.Name(), plan.Upkeep))
	return t.times
}

// feeds reports whether the table's changes reach a node within one step.
func (t Table[K, V]) feeds(node *plan.Node) bool { return t.changes.node.Reaches(node) }

// rows is one task's partition of a table.
type rows[K, V any] struct {
	values *kstore.Store[K, V]
	times  *kstore.Store[K, int64] // nil unless the processor uses it
}

func (t Table[K, V]) openRows(c *Context) rows[K, V] {
	r := rows[K, V]{values: t.store.Open(c)}
	if c.op.Node().Has(t.times) {
		r.times = t.times.Open(c)
	}
	return r
}

func (r rows[K, V]) put(key K, value V, time int64) {
	r.values.Put(key, value)
	if r.times != nil {
		r.times.Put(key, time)
	}
}

func (r rows[K, V]) delete(key K) (existed bool) {
	if _, existed = r.values.Get(key); existed {
		r.values.Delete(key)
		if r.times != nil {
			r.times.Delete(key)
		}
	}
	return existed
}

// get returns a key's row, and the later of its time and the one given.
func (r rows[K, V]) get(key K, time int64) (row Optional[V], latest int64) {
	if row.Value, row.Present = r.values.Get(key); row.Present {
		if at, ok := r.times.Get(key); ok {
			time = max(time, at)
		}
	}
	return row, time
}
