package windows

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/shown"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Aggregate merges each key's values in each window. A result has the time and the
// headers of its latest record. Late records go to the late topic, and to the second
// stream. Null keys and values are ignored.
//
// Merge must be associative and commutative; it may change and return either
// argument. Values that hold slices, maps or pointers are copied, so those without
// are faster.
//
// If the key has changed, the stream is repartitioned through a topic named after
// the store. Values are combined first, unless every update is to be emitted.
func Aggregate[K, V any](s processor.Stream[K, V], store *kstore.Definition[K, V], w Windows, merge func(V, V) V) (results processor.Stream[Key[K], V], late processor.Stream[K, V]) {
	a := newAggregation[K, V](s.Topology(), store, w)
	a.merge, a.inputs = merge, store.Values()
	vet := value.Vetter(merge)
	a.add = func(c *copier[V]) func(V, bool, V) (V, error) {
		return func(total V, filled bool, value V) (V, error) {
			value, err := c.copy(value)
			if filled && err == nil {
				return merge(total, value), nil
			}
			if vet != nil {
				vet(value)
			}
			return value, err
		}
	}
	return a.build(s)
}

// Count counts each key's records in each window, as [Aggregate] would sum ones.
// So its late stream has the value 1 for each record.
func Count[K, V any](s processor.Stream[K, V], store *kstore.Definition[K, int64], w Windows) (results processor.Stream[Key[K], int64], late processor.Stream[K, int64]) {
	return Aggregate(processor.MapValues(s, func(K, V) (int64, error) { return 1, nil }), store, w, processor.Sum)
}

// Fold is [Aggregate] for results that depend on order. It adds each key's values,
// as they arrive, to a result that starts as the zero value. The stream must be
// partitioned. Overlapping windows share nothing, so a record costs one call of add
// for each window that holds it.
func Fold[K, V, A any](s processor.Stream[K, V], store *kstore.Definition[K, A], w Windows, add func(A, V) (A, error)) (results processor.Stream[Key[K], A], late processor.Stream[K, V]) {
	a := folding(s.Topology(), store, w, add)
	if a.kind == session {
		checker{s.Topology(), a.name}.refuse("a record can join two sessions, and Fold cannot merge their results: use FoldSessions")
	}
	return a.build(s)
}

// FoldSessions is [Fold] for sessions. When a record joins two of them, merge is
// given the earlier one's result and the later one's, and then the record is added.
func FoldSessions[K, V, A any](s processor.Stream[K, V], store *kstore.Definition[K, A], w Session, add func(A, V) (A, error), merge func(A, A) A) (results processor.Stream[Key[K], A], late processor.Stream[K, V]) {
	a := folding(s.Topology(), store, w, add)
	a.merge = merge
	return a.build(s)
}

func folding[K, V, A any](t *processor.Topology, store *kstore.Definition[K, A], w Windows, add func(A, V) (A, error)) *aggregation[K, V, A] {
	a := newAggregation[K, V](t, store, w)
	a.add = func(*copier[A]) func(A, bool, V) (A, error) {
		values, _ := any(a.values).(codec.Codec[V]) // if they are of the result's type
		inputs := value.NewCopier(values)
		return func(total A, _ bool, v V) (A, error) {
			v, err := inputs.Copy(v) // add may keep it, and is given it once for each window
			if err != nil {
				return total, err
			}
			return add(total, v)
		}
	}
	return a
}

// An aggregation is a windowed aggregate while it is being built.
type aggregation[K, V, A any] struct {
	shape
	name   string
	keys   codec.Codec[K]
	values codec.Codec[A]
	late   *processor.Output[K, V]
	add    func(*copier[A]) func(A, bool, V) (A, error)
	merge  func(A, A) A
	// shuffled is set by assign, if it repartitions.
	shuffled bool
	inputs   codec.Codec[V] // nil for a fold, which therefore cannot repartition
	// show returns what a query is told of a total.
	show func(A) any
	// accumulates means that the totals are an accumulator's states. Its inputs change as they
	// are encoded, so route begins the repartition.
	accumulates bool
	route       func(assigned processor.Stream[paneKey[K], V], combined bool) processor.Route[paneKey[K], V]
}

func newAggregation[K, V, A any](t *processor.Topology, store *kstore.Definition[K, A], w Windows) *aggregation[K, V, A] {
	a := &aggregation[K, V, A]{
		shape: w.shape(), name: store.Name(), keys: store.Keys(), values: store.Values(),
		late: processor.NewOutput[K, V]("late"), show: func(total A) any { return shown.Value(store.Values(), total) },
	}
	c := checker{t, a.name}
	c.codecs(a.keys != nil && a.values != nil)
	a.check(c)
	plan.GraphOf(t).Wrap(store, recoderOf(a.shape))
	return a
}

func (a *aggregation[K, V, A]) build(s processor.Stream[K, V]) (results processor.Stream[Key[K], A], late processor.Stream[K, V]) {
	switch a.kind {
	case session:
		return a.sessions(s)
	case sliding:
		results, late = a.slide(s)
	default:
		results, late = a.hop(s)
	}
	if a.emit == Latest {
		results = results.Latest(KeyCodec(a.keys))
	}
	return results, late
}

func (a *aggregation[K, V, A]) label() string { return "window " + a.name }

func (a *aggregation[K, V, A]) newReducer() reducer[V, A] {
	c := newCopier(a.values)
	return reducer[V, A]{add: a.add(c), merge: a.merge, copier: c}
}

// openLate returns the function that turns a late record away.
func openLate[K, V any](c *processor.Context, output *processor.Output[K, V]) processor.Emit[K, V] {
	emit := output.Open(c)
	return func(r processor.Record[K, V]) {
		c.Late()
		emit(r)
	}
}

// emitCopy emits a result that stays in its store, where it may yet be changed.
func emitCopy[K, A any](emit processor.Emit[Key[K], A], c *copier[A], key Key[K], result cell[A]) (err error) {
	if result.value, err = c.copy(result.value); err != nil {
		return err
	}
	return emitCell(emit, key, result)
}

func emitCell[K, A any](emit processor.Emit[K, A], key K, result cell[A]) error {
	headers, err := result.headers.unpack()
	if err == nil {
		emit(processor.Record[K, A]{Key: key, Value: result.value, Time: result.time, Headers: headers})
	}
	return err
}
