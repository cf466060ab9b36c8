package tables

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/capture"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Capture mirrors a table of a database, from the topic to which a connector writes its
// changes. The format comes from codec/debezium, or from codec/registry for Avro.
//
// The name is that of the topic and of the store, which keeps keys and rows as [codec.JSON].
// A truncate deletes every row that is older than it, in whichever partitions they lie.
func Capture[K, V any](t *processor.Topology, name string, format capture.Format[K, V]) processor.Table[K, V] {
	graph := plan.GraphOf(t)
	if format.Err != nil {
		graph.Refuse("the table %q cannot be captured: %v", name, format.Err)
	}
	requireCodecs(graph, "tables.Capture", format.Err != nil || format.Keys != nil && format.Events != nil)
	store := kstore.Define(name, codec.JSON[K](), codec.JSON[V]())
	// Keys are hashed as they are stored, so the connector may change its format.
	keys := encoding.Attach(encoding.Of(store.Keys()), codec.Func(store.Keys().Append, func(src []byte) (K, error) { return format.Keys.Decode(src) }))
	events := processor.NewTopic(name, keys, format.Events).WithCheck(checkEvent[K, V]).Read(t)

	var node *plan.Node
	rows, places := relation.Keep(store), definePlaces(name)
	processor.Process(events, "table "+name, func(c *processor.Context, emit processor.Emit[K, V]) (processor.Handler[K, capture.Event[V]], error) {
		op := task.OpOf(c)
		m := &mirror[K, V]{op: op, keys: store.Keys(), store: op.Store(name), rows: rows.Open(op), places: openPlaces(places.Open(c)), emit: emit}
		m.copyField, m.values = format.Copy, store.Values()
		m.pauser = op.Pauser(relation.PausedStore(name), m.resume)
		m.rows.OnExpiry(m.erase)
		m.inOrder = relation.Ordered[K, capture.Event[V]](op, name, m.keys, m.take)
		return m.handle, nil
	},
		store, plan.About(name, func(s *plan.Store) { s.Kind, s.Mirrors = plan.Rows, true }), plan.KeyedAt(name, plan.ByKey, plan.CodecOf(store.Keys())),
		places, plan.About(places.Name(), func(s *plan.Store) { s.Kind, s.Split = plan.Upkeep, plan.ByTaggedKey }),
		plan.Dealt(places.Name(), plan.Dealing{Keys: plan.CodecOf(store.Keys()), Owner: ownerOfPlace, Merge: laterPlace}),
		relation.InOrder(name), plan.Pausing(relation.PausedStore(name), false),
		plan.Asking(plan.KeyOrder|plan.Versions, plan.Relays), plan.KeepsTime, plan.Revising, processor.KeepsKey,
		plan.Declare(func(_ *plan.Graph, n *plan.Node) { node = n }))
	topic := node.Parents[0].Topic
	topic.KeylessAreForAll = true
	return public(rows.At(t, node, []*plan.Topic{topic}))
}

func checkEvent[K, V any](r processor.Record[K, capture.Event[V]]) error {
	switch truncates := r.Value.Op == capture.Truncate; {
	case r.NullValue, r.NullKey == truncates:
		return nil
	case truncates:
		return errors.New("a truncate has a key, and so would reach only some of the rows: have the connector's transforms leave its key null")
	}
	return errors.New("the change has no key: give the table a primary key, or name its columns in the connector's message.key.columns")
}

// A truncate lies in one partition, and the changes before and after it in all of them. So it
// is sent to every task, and meets those changes in any order. The database's own order
// settles it: each row keeps the position of its last change, a truncate deletes the rows that
// are no later than it, and a change from before the last truncate is passed over.
//
// A connector that has crashed repeats its last changes, in order. Those are simply applied
// again, which ends where it did before.

// A mirror is one task's part of a captured table.
type mirror[K, V any] struct {
	op     *task.Op
	keys   codec.Codec[K]
	store  *state.Store
	rows   *relation.Keeper[K, V]
	places *places
	pauser *task.Pauser
	emit   processor.Emit[K, V]
	key    []byte

	values    codec.Codec[V]
	copyField func(field string, to, from *V) bool
	// inOrder calls take, which sets taken, unless the key has had a newer change.
	inOrder func(processor.Record[K, capture.Event[V]]) error
	taken   bool
}

func (m *mirror[K, V]) handle(r processor.Record[K, capture.Event[V]]) error {
	m.taken = false
	err := m.inOrder(r)
	if err != nil || m.taken || m.op.Failed() || !m.places.omits || r.NullValue || r.Value.Op != capture.Put {
		return err
	}
	return m.op.Unordered(func() error { return m.takeLongValues(r) })
}

// takeLongValues is for a change that comes after newer ones, as a resent letter does. Where
// those have left a long value out, they meant this one's.
func (m *mirror[K, V]) takeLongValues(r processor.Record[K, capture.Event[V]]) (err error) {
	m.key, err = m.keys.Append(m.key[:0], r.Key)
	if err != nil {
		return err
	}
	event, at := r.Value, m.places.of(m.key)
	at.loans = slices.Clone(at.loans)
	var fields []string
	for i, l := range at.loans {
		omitted := slices.ContainsFunc(event.Omitted, func(c capture.Column) bool { return c.Field == l.field })
		if !omitted && event.Position.Compare(l.from) > 0 {
			at.loans[i].from, fields = event.Position, append(fields, l.field)
		}
	}
	old, had := m.rows.Get(r.Key)
	if !had || len(fields) == 0 {
		return nil
	}
	row, err := m.reread(old) // the store's own is yet to be withdrawn
	if err != nil {
		return err
	}
	for _, field := range fields {
		m.copyField(field, &row, &event.Row)
	}
	m.places.put(m.key, at)
	m.apply(relation.Change[K, V]{Key: r.Key, New: row, Has: true, Time: r.Time, Headers: r.Headers})
	return nil
}

func (m *mirror[K, V]) take(r processor.Record[K, capture.Event[V]]) (err error) {
	m.taken = true
	event, change := r.Value, relation.Change[K, V]{Key: r.Key, Time: r.Time, Headers: r.Headers}
	switch {
	case r.NullKey && r.NullValue:
		m.op.Count(task.Ignored, "null key")
		return nil
	case r.NullKey:
		m.places.noteTruncate(event.Position)
		return m.truncate(event.Position, nil)
	case !r.NullValue && m.places.isTruncated(event.Position):
		m.op.Count(task.Ignored, "superseded")
		return nil
	}
	m.key, err = m.keys.Append(m.key[:0], r.Key)
	switch {
	case err != nil:
		return err
	case r.NullValue && !m.store.Has(m.key): // the tombstone that follows a delete
		return nil
	case r.NullValue, event.Op == capture.Delete:
		m.places.noteDeletion(m.key, event.Position)
		m.apply(change)
		return nil
	}
	change.New, change.Has = event.Row, true
	at := place{Position: event.Position}
	if len(event.Omitted) > 0 {
		old, had := m.rows.Get(r.Key)
		if !had {
			return m.lacksRow(event)
		}
		before := m.places.of(m.key)
		for _, column := range event.Omitted {
			copied := m.copyField(column.Field, &change.New, &old)
			switch {
			case copied:
				at.loans = append(at.loans, loan{column.Field, before.lender(column.Field)})
			case m.places.repeats(m.key, event.Position): // the value has been set to NULL since
				m.op.Count(task.Ignored, "superseded")
				return nil
			default:
				return fmt.Errorf("the database has left the long value of %s out of this change, and the table's row has none, as when its field is new: "+
					"replay; or %s", column.Name, sendWhole)
			}
		}
		m.places.noteOmission()
	}
	m.places.put(m.key, at)
	m.apply(change)
	return nil
}

func (m *mirror[K, V]) reread(row V) (V, error) {
	encoded, err := m.values.Append(nil, row)
	if err == nil {
		row, err = m.values.Decode(encoded)
	}
	if err != nil {
		return row, fmt.Errorf("storing the row as JSON: %w", err)
	}
	return row, nil
}

func (m *mirror[K, V]) apply(c relation.Change[K, V]) {
	m.rows.Take(c)
	m.emit(processor.Record[K, V]{Key: c.Key, Value: c.New, NullValue: !c.Has, Time: c.Time, Headers: c.Headers})
}

const sendWhole = "set REPLICA IDENTITY FULL on the table, update the row again, and pass this change with --on-error dlq"

// lacksRow is for a change that omits columns of a row that the table does not have.
func (m *mirror[K, V]) lacksRow(event capture.Event[V]) error {
	if m.places.repeatsDeleted(m.key, event.Position) {
		m.op.Count(task.Ignored, "superseded")
		return nil
	}
	names := make([]string, len(event.Omitted))
	for i, column := range event.Omitted {
		names[i] = column.Name
	}
	return fmt.Errorf("the database has left the long value of %s out of this change, and the table has no row of its key to take that from, "+
		"as after a change of the primary key or an erasure: %s", strings.Join(names, " and "), sendWhole)
}

// truncate deletes the rows from a key on, or as many as one step may.
func (m *mirror[K, V]) truncate(at capture.Position, from []byte) (err error) {
	deleted := false
	m.store.Keys(state.Span{From: from}, func(encoded []byte) bool {
		if deleted && m.pauser.Due() {
			m.pauser.Leave(append(appendPosition(nil, at), encoded...))
			return false
		}
		if row := m.places.of(encoded); row.Compare(at) > 0 || !row.SharesTable(at) {
			return true
		}
		var key K
		key, err = m.keys.Decode(encoded)
		if err == nil {
			m.places.forget(encoded)
			m.apply(relation.Change[K, V]{Key: key, Time: m.op.Time()})
			deleted = true
		}
		return err == nil && !m.op.Failed()
	})
	return err
}

func (m *mirror[K, V]) resume(rest []byte) error {
	at, from, err := cutPosition(rest)
	if err != nil {
		return err
	}
	return m.truncate(at, from)
}

func (m *mirror[K, V]) erase(key K, time int64) {
	encoded, err := m.keys.Append(nil, key)
	m.op.Fail(err)
	m.places.forget(encoded)
	m.apply(relation.Change[K, V]{Key: key, Time: time})
}
