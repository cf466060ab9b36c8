package processor

import (
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/combine"
	"github.com/weirstream/weir/internal/task/spelling"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire/record"
)

// Repartition sends each record to the task that owns its key, through a topic
// with that name. It is short for Route(name, keys, values).ByKey().
func (s Stream[K, V]) Repartition(name string, keys codec.Codec[K], values codec.Codec[V]) Stream[K, V] {
	return s.Route(name, keys, values).ByKey()
}

// A Route is a repartition that still needs its grouping: the rule for which
// tasks get each record. Event time and headers cross it.
type Route[K, V any] struct {
	from       Stream[K, V]
	via        Topic[K, V]
	partitions int
	merge      func(V, V) V
	// writePartials, if set, adds the writer. The records are of another type, so from has no node.
	writePartials func(*plan.Topic, grouping[K, V]) *plan.Node
}

// Route begins a repartition through a topic with that name.
func (s Stream[K, V]) Route(name string, keys codec.Codec[K], values codec.Codec[V]) Route[K, V] {
	return Route[K, V]{from: s, via: NewTopic(name, keys, values)}
}

// Partitions sets how many tasks follow. By default there are as many as the
// widest input has partitions.
func (r Route[K, V]) Partitions(n int) Route[K, V] {
	r.partitions = n
	if n < 1 || n > 10_000 {
		r.from.topology.graph().Refuse("repartition %q asks for %d partitions: it can have from 1 to 10000", r.via.name, n)
	}
	return r
}

// Combine merges each key's values before they are sent, so that one record a
// commit crosses for each key, however hot it is. Merge must be associative, and
// may change and return either argument.
//
// The result has the latest of the times, and the last record's headers. Null keys and
// values are ignored. Whether a record is late must be decided before it is combined.
func (r Route[K, V]) Combine(merge func(V, V) V) Route[K, V] {
	r.merge = merge
	return r
}

// ByKey sends all records with one key to one task, the same that a Kafka producer
// would choose. It is Storm's fields grouping, on the key.
func (r Route[K, V]) ByKey() Stream[K, V] { return r.finish("", nil) }

// Fields sends records to one task if the function appends the same bytes for
// them. Keyed state may follow, so the bytes should come from the key.
func (r Route[K, V]) Fields(fields func(dst []byte, key K, value V) ([]byte, error)) Stream[K, V] {
	return r.finish("fields", func(op *task.Op, send func(int)) func(K, V) {
		buffer := []byte{}
		return func(key K, value V) {
			if selected, err := fields(buffer[:0], key, value); err != nil {
				op.Fail(err)
			} else {
				buffer = selected
				send(int(spelling.PartitionOf(op, buffer)))
			}
		}
	}).Local()
}

// Shuffle deals the records out evenly, whatever their keys.
func (r Route[K, V]) Shuffle() Stream[K, V] {
	s := r.finish("shuffle", func(op *task.Op, send func(int)) func(K, V) {
		return func(K, V) { send(int(op.Turn() % uint64(op.Node().Topic.Partitions))) }
	})
	s.placement = scattered
	return s
}

// All sends every record to every task.
func (r Route[K, V]) All() Stream[K, V] {
	return r.Custom(func(_ K, _ V, tasks int, send func(int)) {
		for task := range tasks {
			send(task)
		}
	})
}

// Global sends every record to one task.
func (r Route[K, V]) Global() Stream[K, V] {
	return r.Partitions(1).ByKey().Local()
}

// Direct sends each record to the task that the function names, from 0 to tasks-1.
func (r Route[K, V]) Direct(choose func(key K, value V, tasks int) int) Stream[K, V] {
	return r.Custom(func(key K, value V, tasks int, send func(int)) { send(choose(key, value, tasks)) })
}

// Custom sends each record to all the tasks for which the function calls send.
func (r Route[K, V]) Custom(choose func(key K, value V, tasks int, send func(task int))) Stream[K, V] {
	return r.finish("custom", func(op *task.Op, send func(int)) func(K, V) {
		tasks := int(op.Node().Topic.Partitions)
		return func(key K, value V) { choose(key, value, tasks, send) }
	}).Local()
}

// A grouping returns, for one task, the function that sends a record on its way.
// The nil grouping goes by the encoded key.
type grouping[K, V any] func(op *task.Op, send func(int)) func(K, V)

func (r Route[K, V]) finish(name string, group grouping[K, V]) Stream[K, V] {
	topology := r.from.topology
	r.via.check(topology, "repartition", r.via.name)
	topic := topology.graph().UseTopic(plan.Repartition, r.via.name)
	topic.Width, topic.Keys, topic.Values = int32(r.partitions), plan.CodecOf(r.via.keys), plan.CodecOf(r.via.values)
	topic.Grouping = name
	writer := r.write(topic, group)
	if r.merge != nil || r.writePartials != nil {
		writer.Temper, writer.Aggregates, writer.Revisions = plan.Combines, true, plan.GivesEvents
	}
	return r.via.read(topology, topic)
}

func (r Route[K, V]) write(topic *plan.Topic, group grouping[K, V]) *plan.Node {
	if r.writePartials != nil {
		return r.writePartials(topic, group)
	}
	return r.from.write(topic, func(op *task.Op) Emit[K, V] {
		w := newShuffler(op, r.via.serde, group)
		if r.merge != nil {
			return w.combining(r.merge)
		}
		return func(r Record[K, V]) {
			op.In++
			if raw := w.encode(&r); raw != nil {
				w.raw = *raw // the encoder does not keep a large one
				w.dispatch(r.Key, r.Value)
				w.raw = record.Raw{}
			}
		}
	})
}

// A shuffler writes one task's records to a repartition.
type shuffler[K, V any] struct {
	encoder[K, V]
	lastSize int              // of a partial
	headers  *combine.Headers // of the partials, if it combines
	// byBytes means that dispatch needs no decoded key.
	byBytes bool
	// dispatch sends the record that was last encoded.
	dispatch func(K, V)
}

func newShuffler[K, V any](op *task.Op, s serde[K, V], group grouping[K, V]) *shuffler[K, V] {
	w := &shuffler[K, V]{encoder: encoder[K, V]{serde: s.audited(), op: op}}
	if group == nil {
		homeOf := spelling.HomeFinder(op, s.keys)
		w.byBytes, w.dispatch = spelling.IsOwn(op.Node().Topic), func(key K, _ V) { op.Write(homeOf(key, w.raw.Key), &w.raw) }
		return w
	}
	tasks := int(op.Node().Topic.Partitions)
	w.dispatch = group(op, func(task int) {
		if task < 0 || task >= tasks {
			op.Fail(fmt.Errorf("the grouping chose task %d, but they are numbered from 0 to %d", task, tasks-1))
		} else {
			op.Write(int32(task), &w.raw)
		}
	})
	return w
}

type partial[V any] struct {
	value V
	time  int64
}

func (w *shuffler[K, V]) combining(merge func(V, V) V) Emit[K, V] {
	op, partials, clone := w.op, task.NewBuffer(w.op, w.sendPartial), cloner(w.op, w.values)
	vet := value.Vetter(merge)
	w.headers = combine.NewHeaders[K]()
	return func(r Record[K, V]) {
		op.In++
		if op.Failed() || ignoreNulls(op, r.NullKey, r.NullValue) {
			return
		}
		if clone != nil {
			r.Value = clone(r.Value)
		}
		p, added := partials.Find(appendOrFail(op, &w.key, w.keys, r.Key))
		if added > 0 {
			*p = (partial[V]{r.Value, r.Time})
			if vet != nil {
				vet(r.Value)
			}
			op.Reserve(added)
			op.ReserveAbout(w.lastSize) // the last value sent is the best guess at this one's size
		} else {
			p.value = merge(p.value, r.Value)
		}
		if w.headers.Matter(r.Headers) {
			op.Reserve(w.headers.Note(w.key, r.Headers, r.Time, p.time))
		}
		p.time = max(p.time, r.Time)
	}
}

func (w *shuffler[K, V]) sendPartial(encodedKey []byte, p *partial[V]) {
	if encodedKey == nil {
		encodedKey = []byte{}
	}
	w.raw = record.Raw{Key: encodedKey, Value: appendOrFail(w.op, &w.value, w.values, p.value), Time: p.time, Headers: w.headers.Take(encodedKey)}
	var key K
	if !w.byBytes {
		var err error
		key, err = w.keys.Decode(encodedKey)
		w.op.Fail(err)
	}
	if !w.op.Failed() {
		w.dispatch(key, p.value)
	}
	w.lastSize, w.value, w.raw = len(w.value), record.Reusable(w.value), record.Raw{}
}

func ignoreNulls(op *task.Op, nullKey, nullValue bool) bool {
	if nullKey || nullValue {
		countNull(op, nullKey)
	}
	return nullKey || nullValue
}

func countNull(op *task.Op, key bool) {
	if key {
		op.Count(task.Ignored, reasonNullKey)
	} else {
		dropTombstone(op)
	}
}
