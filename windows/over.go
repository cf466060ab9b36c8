package windows

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/timeorder"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Over gives one result for each record: the merge of its key's values in the frame that
// ends at it. It sorts as [Sort] does, and a result has its record's time and headers.
// Null keys and values are ignored.
//
// Merge must be associative. It is given the older value first, and may change and return
// either. A record costs a number of merges that is logarithmic in the size of its frame, or
// one if that has no lower bound. One whose merge fails is left out of all frames, under the
// error policy.
func Over[K, V any](s processor.Stream[K, V], store *kstore.Definition[K, V], f Frame, merge func(V, V) V) (results, late processor.Stream[K, V]) {
	vet := value.Vetter(merge)
	return over(s, store, f, running[V, V, V]{
		states: store.Values(), results: store.Values(), merge: merge,
		begin: func(v V) (V, error) {
			if vet != nil {
				vet(v)
			}
			return v, nil
		},
		result: func(_, total V) V { return total },
	})
}

// AccumulateOver is [Over] with an accumulator. Finish makes each result, from the record's
// own value and the accumulator's result for its frame. If it fails, that result alone does,
// and the record stays in its frames.
//
// Each value is added to a zero state, and Merge is given the older state first. So here, unlike
// elsewhere, an accumulator may depend on the order of its values.
func AccumulateOver[K, V, A, R, O any](s processor.Stream[K, V], store *kstore.Definition[K, V], f Frame, with processor.Accumulator[V, A, R], finish func(key K, own V, frame R) (O, error)) (results processor.Stream[K, O], late processor.Stream[K, V]) {
	if err := with.Check(); err != nil {
		checker{s.Topology(), store.Name()}.refuse("%v", err)
	}
	clone := value.Cloner[V]()
	ledger, _ := with.Codec.(timeorder.Ledger[A])
	framed, late := over(s, store, f, running[V, A, codec.Pair[V, A]]{
		ledger: ledger, states: with.Codec, results: codec.PairOf(store.Values(), with.Codec), merge: with.Merge, needsOwn: true,
		begin: func(v V) (A, error) {
			if clone != nil {
				v = clone(v)
			}
			var zero A
			return with.Add(zero, v)
		},
		result: func(own V, total A) codec.Pair[V, A] { return codec.Pair[V, A]{First: own, Second: total} },
	})
	return processor.MapValues(framed, func(key K, p codec.Pair[V, A]) (O, error) { return finish(key, p.First, with.Result(p.Second)) }), late
}

// A running aggregate merges states of type A, each begun from a value, and gives results of type O.
type running[V, A, O any] struct {
	states  codec.Codec[A]
	results codec.Codec[O]
	begin   func(V) (A, error)
	merge   func(older, newer A) A
	result  func(own V, total A) O
	// needsOwn says that result looks at the value, which must then be kept while it waits.
	needsOwn bool
	ledger   timeorder.Ledger[A] // or nil
}

func over[K, V, A, O any](s processor.Stream[K, V], store *kstore.Definition[K, V], f Frame, r running[V, A, O]) (results processor.Stream[K, O], late processor.Stream[K, V]) {
	name := store.Name()
	frame := f.overFrame(checker{s.Topology(), name})
	checkSorting(s.Topology(), store, frame.grace)
	return timeorder.Operator[K, V, O]{
		Verb: "over", Layout: frame.layout, Store: store, Grace: frame.grace, Clock: frame.clock, TTL: frame.ttl, Results: r.results,
		Uses: []processor.Resource{plan.Aggregating, plan.Folding, plan.About(name, func(s *plan.Store) { s.Values.Encoding = encoding.Of(r.results) })},
		Open: func(state *timeorder.State, values codec.Codec[V], emit processor.Emit[K, O]) timeorder.Handler[K, V] {
			rows := overRows[A]{State: state, values: value.AuditedFor(name, r.states), merge: r.merge}
			runner := &overRunner[K, V, A, O]{overFrame: frame, running: r, rows: rows, values: values, out: emit}
			state.Owes = runner.owes
			return runner
		},
	}.Apply(s)
}
