package windows

import (
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// JoinInWindows gives a result for each left and right record that have one key and are in
// one window, when that closes. A pair that shares several windows has a result in each.
// The windows are [Tumbling], [Hopping], [Cumulating] or [Calendar], on event time and [Final].
//
// A result has the time and the headers of its later record, or of the left on a tie. A
// record is late if all of its windows have closed. The rest is as for [Join].
func JoinInWindows[K, L, R, O any](
	left processor.Stream[K, L], right processor.Stream[K, R], lefts *kstore.Definition[K, L], rights *kstore.Definition[K, R],
	w Windows, join func(Key[K], L, R) (O, error),
) (results processor.Stream[Key[K], O], late processor.Stream[K, processor.Either[L, R]]) {
	pairs, late := pairOnGrid(left, right, lefts, rights, w.shape(), false, false)
	return joinEach(pairs, func(key Key[K], p pair[L, R]) (O, error) { return join(key, p.Left.Value, p.Right.Value) }), late
}

// LeftJoinInWindows is [JoinInWindows] that also gives a result for a left record in each
// window where it has no match. One with a null key gives those at once, with null keys.
func LeftJoinInWindows[K, L, R, O any](
	left processor.Stream[K, L], right processor.Stream[K, R], lefts *kstore.Definition[K, L], rights *kstore.Definition[K, R],
	w Windows, join func(Key[K], L, processor.Optional[R]) (O, error),
) (results processor.Stream[Key[K], O], late processor.Stream[K, processor.Either[L, R]]) {
	pairs, late := pairOnGrid(left, right, lefts, rights, w.shape(), true, false)
	return joinEach(pairs, func(key Key[K], p pair[L, R]) (O, error) { return join(key, p.Left.Value, p.Right) }), late
}

// OuterJoinInWindows is [LeftJoinInWindows] for the records of both sides.
func OuterJoinInWindows[K, L, R, O any](
	left processor.Stream[K, L], right processor.Stream[K, R], lefts *kstore.Definition[K, L], rights *kstore.Definition[K, R],
	w Windows, join func(Key[K], processor.Optional[L], processor.Optional[R]) (O, error),
) (results processor.Stream[Key[K], O], late processor.Stream[K, processor.Either[L, R]]) {
	pairs, late := pairOnGrid(left, right, lefts, rights, w.shape(), true, true)
	return joinEach(pairs, func(key Key[K], p pair[L, R]) (O, error) { return join(key, p.Left, p.Right) }), late
}

func (s shape) checkForJoin(c checker) {
	s.check(c)
	switch {
	case !s.onGrid():
		c.refuse("%s windows follow one stream's records, so two cannot share them: use Join and Within", s.kind)
	case s.clock != processor.EventTime:
		c.refuse("a join's windows must be on event time")
	case s.emit != Final:
		c.refuse("a join gives its results as each window closes: leave Emit out")
	}
}

func pairOnGrid[K, L, R any](
	left processor.Stream[K, L], right processor.Stream[K, R], lefts *kstore.Definition[K, L], rights *kstore.Definition[K, R],
	w shape, keepLeft, keepRight bool,
) (processor.Stream[Key[K], pair[L, R]], processor.Stream[K, processor.Either[L, R]]) {
	name, keys := lefts.Name(), lefts.Keys()
	check := checker{left.Topology(), name}
	check.codecs(keys != nil && lefts.Values() != nil && rights.Values() != nil)
	check.apart(rights.Name())
	w.checkForJoin(check)
	layout := kstore.Layout(fmt.Sprint("a join in ", w.layout()))
	leftStore := kstore.Define(name, seatCodec{}, cellCodec(lefts.Values()), layout)
	rightStore := kstore.Define(rights.Name(), seatCodec{}, cellCodec(rights.Values()), layout)
	unfinished := kstore.Define(name+"-closing", codec.String, joinProgressCodec{}, layout)
	timers := processor.NewTimerSet(name+"-timers", codec.String, processor.EventTime)
	late := processor.NewOutput[K, processor.Either[L, R]]("late")
	owners := plan.CodecOf(keys)

	both := processor.Connect(byKey(left, lefts), byKey(right, rights))
	pairs := processor.Process(both, "join "+name, func(c *processor.Context, emit processor.Emit[Key[K], pair[L, R]]) (processor.Handler[K, processor.Either[L, R]], error) {
		j := &gridJoiner[K, L, R]{keyEncoder: keyEncoder[K]{keys: keys}, grid: w.newGrid(), c: c, out: stamping(c, w, emit), reject: openLate(c, late)}
		j.judge, j.unfinished, j.timers = judgeOnGrid[K](c, j.grid), unfinished.Open(c), timers.Open(c, j.close)
		j.left = seats[L]{leftStore.Open(c), newCopier(lefts.Values()), keepLeft}
		j.right = seats[R]{rightStore.Open(c), newCopier(rights.Values()), keepRight}
		task.OpOf(c).Mend(name+"-timers", task.Mending{Park: refuseUnclosed})
		c.Hold(j.hold(w.stampEnd))
		return j.handle, nil
	}, leftStore, holding(name, plan.ByGroup, false, keys, lefts.Values()),
		rightStore, holding(rights.Name(), plan.ByGroup, false, keys, rights.Values()),
		unfinished, noting(unfinished.Name(), plan.ByKey, keys),
		timers, keyedTimers(name+"-timers", owners), plan.KeyedAt(name+"-timers", plan.ByTimer, owners),
		task.Results(KeyCodec(keys), pairCodec[L, R]{lefts.Values(), rights.Values()}), late, w.asOrigin(),
		plan.Asking(plan.Versions, plan.Relays), plan.Folding, plan.PassingRevisions)
	return pairs, processor.OutputOf(pairs, late)
}

// keyedTimers describes timers whose keys are the user's, already encoded.
func keyedTimers(timers string, keys plan.Codec) processor.Resource {
	return plan.About(timers, func(s *plan.Store) { s.Keys = keys })
}
