package processor

import (
	"cmp"
	"errors"
	"math/bits"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/combine"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/kstore"
)

// An Accumulator says how values of type V are gathered in a state of type A, which gives a
// result of type R. The zero A has had no value. The result must not depend on the order of
// the values, or on how they were divided among states that were then merged.
//
// Its functions are called from many goroutines at once.
type Accumulator[V, A, R any] struct {
	// Codec is for the states, in the store and across the repartition.
	Codec codec.Codec[A]
	// Add may change and return the state. An error fails the record.
	Add func(A, V) (A, error)
	// Merge may change and return either argument.
	Merge func(A, A) A
	// Result is called once for each result that is passed on, with a copy of the state.
	Result func(A) R
	// Invalid, if set, refuses the topology. It is for a constructor's wrong arguments.
	Invalid error
}

// Check returns what is wrong with the accumulator, if anything is.
func (a Accumulator[V, A, R]) Check() error {
	if a.Codec == nil || a.Add == nil || a.Merge == nil || a.Result == nil {
		return cmp.Or(a.Invalid, errors.New("an accumulator needs a Codec, an Add, a Merge and a Result"))
	}
	return a.Invalid
}

// Accumulate is [Aggregate] with an accumulator. It defines the store, which has each key's
// state, and answers a query with the result.
//
// If the key has changed, values are added to partial states where they are read, and only
// those cross the repartition.
func Accumulate[K, V, A, R any](s Stream[K, V], name string, keys codec.Codec[K], with Accumulator[V, A, R], options ...kstore.Option) Stream[K, R] {
	g := s.topology.graph()
	if err := with.Check(); err != nil {
		g.Refuse("the aggregate %q: %v", name, err)
	}
	store, manner := kstore.Define(name, keys, with.Codec, options...), plan.Asking(plan.Versions, plan.Merges)
	var states Stream[K, A]
	if s.Partitioned() {
		states = accumulate(s, store, nil, manner, func(state A, _ bool, v V) (A, error) { return with.Add(state, v) })
	} else {
		states = accumulate(Partials(s, name, keys, with).ByKey(), store, with.Codec, manner, func(state A, found bool, partial A) (A, error) {
			if found {
				return with.Merge(state, partial), nil
			}
			return partial, nil
		})
	}
	g.Use(states.node.Parents[0], task.Weighing(name)) // the last node only keeps the latest
	g.Store(name).Values.Decode = func(src []byte) (any, error) {
		state, err := with.Codec.Decode(src)
		if err != nil {
			return nil, err
		}
		return with.Result(state), nil
	}
	return MapValues(states, func(_ K, state A) (R, error) { return with.Result(state), nil })
}

// Partials begins a repartition as [Route.Combine] does, but with an accumulator. Each key's
// values are added to one state, which crosses once a commit, or sooner if it grows large.
func Partials[K, V, A, R any](s Stream[K, V], name string, keys codec.Codec[K], with Accumulator[V, A, R]) Route[K, A] {
	r := Stream[K, A]{topology: s.topology}.Route(name, keys, with.Codec)
	states := r.via.serde
	r.writePartials = func(topic *plan.Topic, group grouping[K, A]) *plan.Node {
		return s.write(topic, func(op *task.Op) Emit[K, V] { return adding(newShuffler(op, states, group), with.Add) })
	}
	return r
}

// A growing is a partial state, and what is known of its size.
type growing[A any] struct {
	partial[A]
	values   uint
	reserved int
	// full is set if it must be sent before it takes another value.
	full bool
}

// A partial that keeps growing is sent early. One that outgrew a record would have the task send
// every value alone, and each would then cost as much as the whole state at its home.
const maxGrowth = 256 << 10

// growth is told of each value that is added, and returns how much more memory to reserve. It
// measures the state when its values have doubled, and leaves room for as many again.
func (g *growing[A]) growth() (bytes int) {
	g.values++
	if bits.OnesCount(g.values) == 1 {
		bytes = max(2*value.Footprint(&g.value)-g.reserved, 0)
		g.reserved += bytes
		g.full = g.values > 1 && bytes > maxGrowth
	}
	return bytes
}

// adding is shuffler.combining for values of another type than the partials.
func adding[K, V, A any](w *shuffler[K, A], add func(A, V) (A, error)) Emit[K, V] {
	op, clone := w.op, value.Cloner[V]()
	partials := task.NewBuffer(op, func(key []byte, g *growing[A]) { w.sendPartial(key, &g.partial) })
	w.headers = combine.NewHeaders[K]()
	return func(r Record[K, V]) {
		op.In++
		if op.Failed() || ignoreNulls(op, r.NullKey, r.NullValue) {
			return
		}
		if clone != nil { // add may keep it
			r.Value = clone(r.Value)
		}
		g, added := partials.Find(appendOrFail(op, &w.key, w.keys, r.Key))
		if added == 0 && g.full {
			w.sendPartial(w.key, &g.partial)
		}
		if added > 0 || g.full {
			*g = growing[A]{partial: partial[A]{time: r.Time}}
			op.Reserve(added)
		}
		var err error
		g.value, err = add(g.value, r.Value)
		op.Fail(err)
		op.ReserveAbout(g.growth())
		if w.headers.Matter(r.Headers) {
			op.Reserve(w.headers.Note(w.key, r.Headers, r.Time, g.time))
		}
		g.time = max(g.time, r.Time)
	}
}
