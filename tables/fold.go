package tables

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Aggregate adds each group's rows to a result that starts as the zero value, and subtracts
// those that are withdrawn. Subtract must undo add, and the order of the rows must not matter.
// Both may change and return the result. Subtract may be nil for [GroupStream].
func Aggregate[G, K, V, A any](g Groups[G, K, V], store *kstore.Definition[G, A], add, subtract func(A, V) (A, error)) processor.Table[G, A] {
	if subtract == nil && !g.rows.Appends() {
		g.rows.Graph().Refuse("the aggregate %q is of a table, whose rows may be withdrawn: give it a function to subtract them", store.Name())
	}
	a := newAggregate(store, "aggregates", plan.ByKey, encoding.Of(g.rows.Values), encoding.Of(store.Values()))
	topic := g.swaps(a, func() relation.Router[K, V] {
		rows := value.Audited(g.rows.Values)
		return relation.Router[K, V]{Member: func(dst []byte, r *relation.Row[K, V]) ([]byte, error) { return rows.Append(dst, r.Value) }}
	})
	return aggregateOf(g, store, a, topic, func(groups *state.Store) relation.Reducer[A] {
		return folds[V, A]{state.CacheOf(groups, foldCodec(value.Audited(store.Values()))), g.rows.Values, add, subtract}
	})
}

type fold[A any] struct {
	rows, time int64
	result     A
}

func foldCodec[A any](results codec.Codec[A]) codec.Codec[fold[A]] {
	return codec.Func(func(dst []byte, f fold[A]) ([]byte, error) {
		return results.Append(wire.AppendVarints(dst, f.time, f.rows), f.result)
	}, func(src []byte) (f fold[A], err error) {
		if src, err = wire.CutVarints(src, &f.time, &f.rows); err == nil {
			f.result, err = results.Decode(src)
		}
		return f, err
	})
}

type folds[V, A any] struct {
	groups      state.Cache[fold[A]]
	rows        codec.Codec[V]
	plus, minus func(A, V) (A, error)
}

func (r folds[V, A]) Add(e relation.Entry) (int64, relation.Effect, error) {
	f, found := r.groups.Get(e.Key)
	if !found || f.time < e.Time {
		f.time = e.Time
	}
	swap, err := relation.SwapOf(e.Value)
	if err == nil && swap.Out != nil {
		err = r.apply(&f, r.minus, swap.Out, -1)
	}
	if err == nil && swap.In != nil {
		err = r.apply(&f, r.plus, swap.In, 1)
	}
	switch {
	case err != nil:
	case f.rows == 0:
		r.groups.Delete(e.Key)
	default:
		r.groups.Put(e.Key, f)
	}
	return f.time, relation.MayDiffer, err
}

func (r folds[V, A]) apply(to *fold[A], f func(A, V) (A, error), encoded []byte, weight int64) error {
	to.rows += weight
	switch {
	case to.rows < 0:
		return relation.ErrNeverAsserted
	case to.rows == 0:
		to.result = *new(A)
		return nil
	}
	row, err := r.rows.Decode(encoded)
	if err == nil {
		to.result, err = f(to.result, row)
	}
	return err
}

func (r folds[V, A]) Result(group []byte) (A, bool, error) {
	f, hasRows := r.groups.Get(group)
	return f.result, hasRows, nil
}

func (r folds[V, A]) Forget(group []byte) bool {
	r.groups.Delete(group)
	return true
}
