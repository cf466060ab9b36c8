package windows

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/encoding"

	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Within is the window of a join. A right record matches a left one with its key if
// it is from Before earlier until After later, both included.
//
// A record's window closes when the watermark is more than Grace past the last time
// that a match could have. A record is late if the window of every match that it could
// have has closed: if the watermark is more than Before, After and Grace past it.
type Within struct{ Before, After, Grace time.Duration }

// Join gives a result for each left and right record that match. It has the later
// of their times, and the headers of the one that came second. Null keys and values
// are ignored. Late records go to the late topic, and to the second stream.
// A pair that fails, here or in a later step, becomes a dead letter of its own.
//
// The streams may come from two topics, or be branches
// of one. One whose key has changed is repartitioned through a topic named after
// its store.
func Join[K, L, R, O any](
	left processor.Stream[K, L], right processor.Stream[K, R], lefts *kstore.Definition[K, L], rights *kstore.Definition[K, R],
	w Within, join func(K, L, R) (O, error),
) (results processor.Stream[K, O], late processor.Stream[K, processor.Either[L, R]]) {
	pairs, late := pairUp(left, right, lefts, rights, w, false, false, nil)
	return joinEach(pairs, func(key K, p pair[L, R]) (O, error) { return join(key, p.Left.Value, p.Right.Value) }), late
}

// LeftJoin is [Join] that also gives a result for a left record with no match, when
// its window closes. That result has the record's time and headers, and a match that
// comes after it gives a result as well. A record that comes after its own window has
// closed waits for as long as it would not be late. One with a null key can have no
// match, and so gives its result at once.
func LeftJoin[K, L, R, O any](
	left processor.Stream[K, L], right processor.Stream[K, R], lefts *kstore.Definition[K, L], rights *kstore.Definition[K, R],
	w Within, join func(K, L, processor.Optional[R]) (O, error),
) (results processor.Stream[K, O], late processor.Stream[K, processor.Either[L, R]]) {
	pairs, late := pairUp(left, right, lefts, rights, w, true, false, nil)
	return joinEach(pairs, func(key K, p pair[L, R]) (O, error) { return join(key, p.Left.Value, p.Right) }), late
}

// OuterJoin is [LeftJoin] for the records of both sides.
func OuterJoin[K, L, R, O any](
	left processor.Stream[K, L], right processor.Stream[K, R], lefts *kstore.Definition[K, L], rights *kstore.Definition[K, R],
	w Within, join func(K, processor.Optional[L], processor.Optional[R]) (O, error),
) (results processor.Stream[K, O], late processor.Stream[K, processor.Either[L, R]]) {
	pairs, late := pairUp(left, right, lefts, rights, w, true, true, nil)
	return joinEach(pairs, func(key K, p pair[L, R]) (O, error) { return join(key, p.Left, p.Right) }), late
}

// LeftJoinIf is [LeftJoin] for records that match only if a condition holds too. That must not
// change its arguments. If it fails, so does the record that came second.
func LeftJoinIf[K, L, R, O any](
	left processor.Stream[K, L], right processor.Stream[K, R], lefts *kstore.Definition[K, L], rights *kstore.Definition[K, R],
	w Within, match func(L, R) (bool, error), join func(K, L, processor.Optional[R]) (O, error),
) (results processor.Stream[K, O], late processor.Stream[K, processor.Either[L, R]]) {
	pairs, late := pairUp(left, right, lefts, rights, w, true, false, match)
	return joinEach(pairs, func(key K, p pair[L, R]) (O, error) { return join(key, p.Left.Value, p.Right) }), late
}

// OuterJoinIf is [LeftJoinIf] for the records of both sides.
func OuterJoinIf[K, L, R, O any](
	left processor.Stream[K, L], right processor.Stream[K, R], lefts *kstore.Definition[K, L], rights *kstore.Definition[K, R],
	w Within, match func(L, R) (bool, error), join func(K, processor.Optional[L], processor.Optional[R]) (O, error),
) (results processor.Stream[K, O], late processor.Stream[K, processor.Either[L, R]]) {
	pairs, late := pairUp(left, right, lefts, rights, w, true, true, match)
	return joinEach(pairs, func(key K, p pair[L, R]) (O, error) { return join(key, p.Left, p.Right) }), late
}

// A pair is a result before the user's function has seen it. That runs in a step
// of its own, so its failure on one pair costs no others. The fields
// are exported, so that `dlq` can show them.
type pair[L, R any] struct {
	Left  processor.Optional[L]
	Right processor.Optional[R]
}

// joinEach adds the step in which the user's function runs. Its label stays that of a
// MapValues, by which manifests know it.
func joinEach[K, L, R, O any](pairs processor.Stream[K, pair[L, R]], join func(K, pair[L, R]) (O, error)) processor.Stream[K, O] {
	results := processor.MapValues(pairs, join)
	nodes := plan.GraphOf(pairs.Topology()).Nodes
	step := nodes[len(nodes)-1]
	step.PartOf = step.Parents[0]
	return results
}

// pairCodec is for a dead letter. It writes each side as a cell.
type pairCodec[L, R any] struct {
	lefts  codec.Codec[L]
	rights codec.Codec[R]
}

func (c pairCodec[L, R]) Encoding() encoding.Name {
	return encoding.Compose("sides", encoding.Of(c.lefts), encoding.Of(c.rights))
}

func (c pairCodec[L, R]) Append(dst []byte, p pair[L, R]) ([]byte, error) {
	left, leftErr := cellCodec(c.lefts).Append(nil, cell[L]{part: part[L]{value: p.Left.Value, filled: p.Left.Present}})
	dst, rightErr := cellCodec(c.rights).Append(appendSized(dst, left), cell[R]{part: part[R]{value: p.Right.Value, filled: p.Right.Present}})
	return dst, errors.Join(leftErr, rightErr)
}

func (c pairCodec[L, R]) Decode(src []byte) (p pair[L, R], err error) {
	encoded, rest, err := readSized(src)
	left, leftErr := cellCodec(c.lefts).Decode(encoded)
	right, rightErr := cellCodec(c.rights).Decode(rest)
	p.Left.Value, p.Left.Present, p.Right.Value, p.Right.Present = left.value, left.filled, right.value, right.filled
	return p, errors.Join(err, leftErr, rightErr)
}

func pairUp[K, L, R any](
	left processor.Stream[K, L], right processor.Stream[K, R], lefts *kstore.Definition[K, L], rights *kstore.Definition[K, R],
	w Within, keepLeft, keepRight bool, match func(L, R) (bool, error),
) (processor.Stream[K, pair[L, R]], processor.Stream[K, processor.Either[L, R]]) {
	name := lefts.Name()
	check := checker{left.Topology(), name}
	check.codecs(lefts.Keys() != nil && lefts.Values() != nil && rights.Values() != nil)
	check.duration("time before", w.Before, 0)
	check.duration("time after", w.After, 0)
	check.duration("grace", w.Grace, 0)
	check.apart(rights.Name())
	before, after, grace := w.Before.Milliseconds(), w.After.Milliseconds(), w.Grace.Milliseconds()
	layout := func(keeps bool) kstore.Option {
		return kstore.Layout(fmt.Sprintf("a side of a join, before %v, after %v, grace %v, emitting the unmatched: %t", w.Before, w.After, w.Grace, keeps))
	}
	leftStore := kstore.Define(name, placeCodec{}, cellCodec(lefts.Values()), layout(keepLeft))
	rightStore := kstore.Define(rights.Name(), placeCodec{}, cellCodec(rights.Values()), layout(keepRight))
	timers := processor.NewTimerSet(name+"-timers", joinTimerCodec{}, processor.EventTime)
	late := processor.NewOutput[K, processor.Either[L, R]]("late")

	both := processor.Connect(byKey(left, lefts), byKey(right, rights))
	pairs := processor.Process(both, "join "+name, func(c *processor.Context, emit processor.Emit[K, pair[L, R]]) (processor.Handler[K, processor.Either[L, R]], error) {
		j := &joiner[K, L, R]{keyEncoder: keyEncoder[K]{keys: lefts.Keys()}, c: c, out: emit, reject: openLate(c, late), condition: match}
		t, op := timers.Open(c, j.fire), task.OpOf(c)
		j.left = side[L]{leftStore.Open(c), newCopier(lefts.Values()), t, reach{before, after, grace}, expireLeft, overdueLeft, keepLeft, op.Store(name).MaxBytes, swept{}}
		j.right = side[R]{rightStore.Open(c), newCopier(rights.Values()), t, reach{after, before, grace}, expireRight, overdueRight, keepRight, op.Store(rights.Name()).MaxBytes, swept{}}
		j.pauser = openPauser(c, name, lefts.Keys(), eitherCodec(lefts.Values(), rights.Values()), j.match)
		j.inherited = processor.NoTime
		if watermark := plan.GraphOf(left.Topology()).Store(name).Inherited; watermark != nil {
			j.inherited = *watermark
		}
		c.Hold(j.hold)
		return j.handle, nil
	}, leftStore, holding(name, plan.ByJoinSide, false, lefts.Keys(), lefts.Values()),
		rightStore, holding(rights.Name(), plan.ByJoinSide, false, lefts.Keys(), rights.Values()),
		timers, joinTiming(name+"-timers"), task.SeparateResults(lefts.Keys(), pairCodec[L, R]{lefts.Values(), rights.Values()}), late,
		showingJoin(lefts.Keys(), pairCodec[L, R]{lefts.Values(), rights.Values()}, name, rights.Name()),
		plan.Pausing(pausedStore(name), false), plan.Asking(plan.Versions, plan.Relays), plan.Folding, plan.PassingRevisions, processor.KeepsKey)
	return pairs, processor.OutputOf(pairs, late)
}

// byKey brings a stream to a store that an operator keeps in a layout of its own.
func byKey[K, V any](s processor.Stream[K, V], store *kstore.Definition[K, V]) processor.Stream[K, V] {
	plan.GraphOf(s.Topology()).Wrap(store, nil)
	if s.Partitioned() {
		return s
	}
	return s.Repartition(store.Name(), store.Keys(), store.Values())
}
