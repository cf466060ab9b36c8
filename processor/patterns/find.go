package patterns

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/timeorder"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Find matches a pattern against each key's records, which it sorts as windows.Sort does.
// It returns the matches, the partial matches that ran out of time, and the late records,
// which also go to the late topic. A result has its last record's headers, and the time of
// the record or the deadline that let it go. Null keys and values are ignored.
//
// If a condition fails, its record is left out of all partial matches, under the error
// policy. A result that fails in a later step becomes a dead letter of its own.
//
// The store gives its name and codecs. If the key has changed, the stream is repartitioned
// through a topic with that name. While there are partial matches, an upgrade may change
// only the pattern's functions and its limit.
func Find[K, V any](s processor.Stream[K, V], store *kstore.Definition[K, V], p Pattern[V]) (matches, timedOut processor.Stream[K, Match[V]], late processor.Stream[K, V]) {
	err := p.check(store.Keys() != nil && store.Values() != nil)
	if err != nil {
		s.Topology().Refuse(fmt.Errorf("the pattern of %q: %w", store.Name(), err))
	}
	results, late := timeorder.Operator[K, V, Match[V]]{
		Verb: "match", Layout: p.layout(), Store: store, Grace: p.grace,
		Results: matchCodec(store.Values()), Uses: []processor.Resource{plan.Folding},
		Open: func(state *timeorder.State, values codec.Codec[V], emit processor.Emit[K, Match[V]]) timeorder.Handler[K, V] {
			return &keyedFinder[K, V]{newFinder(p, state, values), emit}
		},
	}.Apply(s)
	branches := results.Branch(func(_ K, m Match[V]) bool { return m.TimedOut })
	return branches[1], branches[0], late
}

func (p Pattern[V]) check(hasCodecs bool) error {
	switch {
	case !hasCodecs:
		return errors.New("the store needs a codec for its keys and one for its values")
	case p.grace < 0 || p.grace%time.Millisecond != 0:
		return fmt.Errorf("the grace is %v: give Grace a whole number of milliseconds, at least 0", p.grace)
	case p.limit < 1 && len(p.steps) > 0:
		return fmt.Errorf("it allows %d partial matches: give MaxPartials at least 1", p.limit)
	}
	return p.shape.check()
}

// A keyedFinder gives a finder's results their key.
type keyedFinder[K, V any] struct {
	*finder[V]
	out processor.Emit[K, Match[V]]
}

func (f *keyedFinder[K, V]) Take(r processor.Record[K, V]) error {
	f.value, f.headers = r.Value, r.Headers
	return f.take(r.Time, f.emitter(r.Key))
}

func (f *keyedFinder[K, V]) Wake(key K, alarm int64) error {
	f.wake(alarm, f.emitter(key))
	return nil
}

func (f *keyedFinder[K, V]) emitter(key K) emitFunc {
	return func(tip, now int64, timedOut bool) {
		r := processor.Record[K, Match[V]]{Key: key, Time: now, Value: Match[V]{TimedOut: timedOut}}
		for _, l := range f.trails.path(tip) {
			e := Event[V]{Step: f.steps[l.step].name}
			e.Time, r.Headers, e.Value = f.read(l.record)
			r.Value.Events = append(r.Value.Events, e)
		}
		f.out(r)
	}
}

// A finder is the part of a matcher that knows the type of the values.
type finder[V any] struct {
	*matcher
	conditions []conditions[V]
	values     codec.Codec[V]
	// These are of the record being handled.
	value   V
	headers []processor.Header
}

func newFinder[V any](p Pattern[V], state *timeorder.State, values codec.Codec[V]) *finder[V] {
	f := &finder[V]{conditions: p.conditions, values: values}
	f.matcher = newMatcher(p.shape, p.limit, state, f)
	return f
}

func (f *finder[V]) fits(step int) bool {
	fits := f.conditions[step].fits
	return fits == nil || fits(f.value)
}

func (f *finder[V]) ends(step int) bool {
	return slices.ContainsFunc(f.conditions[step].until, func(ends func(V) bool) bool { return ends(f.value) })
}

func (f *finder[V]) follows(step int, tip int64) bool {
	for _, holds := range f.conditions[step].given {
		if f.state.Failed() { // what it would read may be missing
			return false
		}
		ok, err := holds(f.value, Partial[V]{f, tip})
		if err != nil {
			f.state.Fail(fmt.Errorf("the condition of step %q: %w", f.steps[step].name, err))
		}
		if !ok {
			return false
		}
	}
	return true
}

func (f *finder[V]) encode(time int64) []byte {
	entry, err := f.values.Append(wire.AppendHeaders(wire.AppendVarints(nil, time), f.headers), f.value)
	f.state.Fail(err)
	return entry
}

func (f *finder[V]) read(record int64) (time int64, headers []processor.Header, v V) {
	in := wire.Cursor{Rest: f.trails.record(record)}
	time, headers = in.Varint(), timeorder.ReadHeaders(&in)
	v, err := f.values.Decode(in.Rest)
	f.state.Fail(err)
	return time, headers, v
}

func (f *finder[V]) valueOf(record int64) V {
	_, _, v := f.read(record)
	return v
}
