package windows

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Accumulate is [Aggregate] with an accumulator. It defines the store, which has the states
// of the open windows, and answers a query with their results.
//
// If the key has changed, values are added to partial states where they are read, and only
// those cross the repartition. Of a store's options it takes migrations, and a Layout to tell them by.
func Accumulate[K, V, A, R any](s processor.Stream[K, V], name string, keys codec.Codec[K], w Windows, with processor.Accumulator[V, A, R], migrations ...kstore.Option) (results processor.Stream[Key[K], R], late processor.Stream[K, V]) {
	if err := with.Check(); err != nil {
		checker{s.Topology(), name}.refuse("%v", err)
	}
	a := newAggregation[K, addend[V, A]](s.Topology(), kstore.Define(name, keys, with.Codec, migrations...), w)
	partials := ofAddends(with)
	a.merge, a.inputs, a.accumulates = with.Merge, partials.Codec, true
	a.add = func(c *copier[A]) func(A, bool, addend[V, A]) (A, error) { return addendAdder(with, c) }
	if _, presents := with.Codec.(plan.Presenter); !presents {
		a.show = func(state A) any { return with.Result(state) }
	}
	a.route = func(assigned processor.Stream[paneKey[K], addend[V, A]], combined bool) processor.Route[paneKey[K], addend[V, A]] {
		if combined {
			return processor.Partials(assigned, name, &paneKeyCodec[K]{keys}, partials)
		}
		return processor.MapValues(assigned, func(_ paneKey[K], x addend[V, A]) (addend[V, A], error) {
			return partials.Add(addend[V, A]{}, x)
		}).Route(name, &paneKeyCodec[K]{keys}, partials.Codec)
	}
	states, lateAddends := a.build(processor.MapValues(s, func(_ K, v V) (addend[V, A], error) { return addend[V, A]{value: v}, nil }))
	results = processor.MapValues(states, func(_ Key[K], state A) (R, error) { return with.Result(state), nil })
	return results, processor.MapValues(lateAddends, func(_ K, x addend[V, A]) (V, error) { return x.value, nil })
}

// An addend is what a window is given: a record's value or, once that has had to be
// encoded, a partial state. Values have no codec.
type addend[V, A any] struct {
	value     V
	partial   A
	isPartial bool
}

func (x addend[V, A]) state() A { return x.partial }

// ofAddends returns the accumulator that turns values into partials. Its codec does so too.
func ofAddends[V, A, R any](with processor.Accumulator[V, A, R]) processor.Accumulator[addend[V, A], addend[V, A], R] {
	add := func(sum, x addend[V, A]) (addend[V, A], error) {
		partial, err := with.Add(sum.partial, x.value)
		return addend[V, A]{partial: partial, isPartial: true}, err
	}
	addends := codec.Func(func(dst []byte, x addend[V, A]) (_ []byte, err error) {
		if !x.isPartial {
			if x, err = add(addend[V, A]{}, x); err != nil {
				return dst, err
			}
		}
		return with.Codec.Append(dst, x.partial)
	}, func(src []byte) (addend[V, A], error) {
		partial, err := with.Codec.Decode(src)
		return addend[V, A]{partial: partial, isPartial: true}, err
	})
	return processor.Accumulator[addend[V, A], addend[V, A], R]{Codec: encoding.Attach(encoding.Of(with.Codec), addends), Add: add}
}

// addendAdder returns a reducer's add. It copies each addend, which may go to many windows.
func addendAdder[V, A, R any](with processor.Accumulator[V, A, R], c *copier[A]) func(A, bool, addend[V, A]) (A, error) {
	clone, auditor := value.Cloner[V](), value.NewAuditor(with.Codec)
	return func(state A, filled bool, x addend[V, A]) (A, error) {
		if x.isPartial {
			partial, err := c.copy(x.partial)
			if filled && err == nil {
				return with.Merge(state, partial), nil
			}
			return partial, err
		}
		if clone != nil {
			x.value = clone(x.value)
		}
		state, err := with.Add(state, x.value)
		if err == nil && c.fixed { // states that are stored packed meet no other check
			err = auditor.Check(state)
		}
		return state, err
	}
}
