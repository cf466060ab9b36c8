package processor

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/kstore"
)

// Number is a type that [Sum] can add.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

const badSum task.BadRecord = "the sum does not fit its type, or a value is NaN or infinite"

// Sum adds two numbers. It is the merge function of a count or a total.
//
// If the sum does not fit its type, or is NaN or infinite, Sum panics in a way that fails
// the record being handled, and the error policy applies.
func Sum[N Number](a, b N) N {
	sum := a + b
	if b > 0 && sum < a || b < 0 && sum > a || sum*0 != 0 {
		panic(badSum)
	}
	return sum
}

// Aggregate merges each key's values into a store, and returns the running
// results: the latest for each key, once a commit, with its last record's headers.
// Null keys and values are ignored.
//
// If the key has changed, values are first combined and repartitioned, through a
// topic named after the store. So merge must be associative and commutative; it
// may change and return either argument. For anything else there is [Fold].
func Aggregate[K, V any](s Stream[K, V], store *kstore.Definition[K, V], merge func(V, V) V) Stream[K, V] {
	if !s.Partitioned() {
		s = s.Route(store.Name(), store.Keys(), store.Values()).Combine(merge).ByKey()
	}
	vet := value.Vetter(merge)
	return accumulate(s, store, store.Values(), plan.Asking(plan.Versions, plan.Merges), func(total V, found bool, value V) (V, error) {
		if found {
			return merge(total, value), nil
		}
		if vet != nil {
			vet(value)
		}
		return value, nil
	})
}

// Count counts each key's records, as [Aggregate] would sum ones.
func Count[K, V any](s Stream[K, V], store *kstore.Definition[K, int64]) Stream[K, int64] {
	return Aggregate(MapValues(s, func(K, V) (int64, error) { return 1, nil }), store, Sum)
}

// Fold adds each key's values, in order, to a result that starts as the zero value.
// It returns the running results as [Aggregate] does. The stream must be partitioned.
func Fold[K, V, A any](s Stream[K, V], store *kstore.Definition[K, A], add func(A, V) (A, error)) Stream[K, A] {
	values, _ := any(store.Values()).(codec.Codec[V]) // if they are of the result's type
	return accumulate(s, store, values, plan.Asking(plan.KeyOrder|plan.Versions, plan.Relays), func(total A, _ bool, value V) (A, error) { return add(total, value) })
}

// accumulate gives add values that it may keep. Their codec is nil if they have none.
func accumulate[K, V, A any](
	s Stream[K, V], store *kstore.Definition[K, A], values codec.Codec[V], manner Resource,
	add func(total A, found bool, value V) (A, error),
) Stream[K, A] {
	var times *kstore.Definition[K, int64]
	results := Process(s, "aggregate "+store.Name(), func(c *Context, emit Emit[K, A]) (Handler[K, V], error) {
		totals, clone, latest := store.Open(c), cloner(c.op, values), openTimes(c, times)
		return func(r Record[K, V]) error {
			if ignoreNulls(c.op, r.NullKey, r.NullValue) {
				return nil
			}
			if clone != nil {
				r.Value = clone(r.Value)
			}
			total, found := totals.Get(r.Key)
			total, err := add(total, found, r.Value)
			if err == nil {
				totals.Put(r.Key, total)
				emit(Record[K, A]{Key: r.Key, Value: total, Time: latest.of(r.Key, r.Time, found), Headers: r.Headers})
			}
			return err
		}, nil
	}, store, keyedByRecord(store.Name(), plan.Values), plan.Folding, plan.Aggregating, plan.Revising, manner, plan.KeepsTime, KeepsKey)
	results.node.Complete = func() { times = keepResultTimes(results, store) }
	return results.latest(store.Keys(), store.Values())
}

// EveryVersion lets running results, or a table's changes, be aggregated as if each were an
// event, or filtered on their way to a table. That is otherwise refused, as each replaces the
// last of its key. Every version then comes, and not only a commit's last.
func (s Stream[K, V]) EveryVersion() Stream[K, V] {
	versions := s.Merge()
	versions.node.Label, versions.node.Revisions = "every-version", plan.GivesEvents
	return versions
}

// Latest passes on only the last record of each key, once a commit. Records with
// a null key pass at once. The codec is how keys are told apart.
func (s Stream[K, V]) Latest(keys codec.Codec[K]) Stream[K, V] { return s.latest(keys, nil) }

// latest copies each value as it comes, unless it is given the codec of totals. Those stay
// in their store and grow, so they are copied only as they are passed on.
func (s Stream[K, V]) latest(keys codec.Codec[K], totals codec.Codec[V]) Stream[K, V] {
	out := transform(s, "latest", s.placement, func(op *task.Op, next Emit[K, V]) Emit[K, V] {
		var (
			key               []byte
			cloneIn, cloneOut func(V) V
		)
		if totals == nil {
			cloneIn = cloner(op, totals)
		} else {
			cloneOut = cloner(op, totals)
		}
		cloneKey := cloner(op, keys)
		latest := task.NewBuffer(op, func(_ []byte, r *Record[K, V]) {
			op.Out++
			if cloneOut != nil {
				r.Value = cloneOut(r.Value)
			}
			next(*r)
		})
		return func(r Record[K, V]) {
			op.In++
			if op.Failed() {
				return
			}
			if r.NullKey {
				op.Out++
				next(r)
				return
			}
			if cloneKey != nil {
				r.Key = cloneKey(r.Key)
			}
			if cloneIn != nil {
				r.Value = cloneIn(r.Value)
			}
			if totals == nil && len(r.Headers) > 0 { // an aggregate has no further use for its own
				r.Headers = record.CloneHeaders(r.Headers)
			}
			kept, added := latest.Find(appendOrFail(op, &key, keys, r.Key))
			*kept = r
			if op.Reserve(added); added > 0 && totals == nil {
				op.ReserveLikeInput()
			}
		}
	})
	out.node.Temper = plan.Conflates
	return out
}
