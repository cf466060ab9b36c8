package windows

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// AsOf has the settings of an as-of join. A left record waits until the watermark is more
// than Grace past its time. A record of either side that comes after that is late.
type AsOf struct{ Grace time.Duration }

// JoinAsOf joins each left record to the row that its key had at the record's own time,
// however the two streams are read. The right stream has the rows' versions: each holds
// from its time until the next, and a tombstone ends the row. The result has the left
// record's time and headers. A record with no row or a null key is ignored, and so is a
// left tombstone unless a table follows.
//
// Late records go to the late topic, and to the second stream. A late version still holds
// for the records that its watermark had not let go, unless the row has a newer one.
//
// The right side is a table, as if made by [processor.Stream.ToTable]: by default a change
// that fails stops the app, and its topic is read from the earliest whatever the start.
// The streams are partitioned as for [Join].
func JoinAsOf[K, L, R, O any](
	left processor.Stream[K, L], right processor.Stream[K, R], lefts *kstore.Definition[K, L], rights *kstore.Definition[K, R],
	a AsOf, join func(K, L, R) (O, error),
) (results processor.Stream[K, O], late processor.Stream[K, processor.Either[L, R]]) {
	pairs, late := pairAsOf(left, right, lefts, rights, a, false)
	return joinEach(pairs, func(key K, p pair[L, R]) (O, error) { return join(key, p.Left.Value, p.Right.Value) }), late
}

// LeftJoinAsOf is [JoinAsOf] that also gives a result for a record with no row. One with
// a null key gives it at once.
func LeftJoinAsOf[K, L, R, O any](
	left processor.Stream[K, L], right processor.Stream[K, R], lefts *kstore.Definition[K, L], rights *kstore.Definition[K, R],
	a AsOf, join func(K, L, processor.Optional[R]) (O, error),
) (results processor.Stream[K, O], late processor.Stream[K, processor.Either[L, R]]) {
	pairs, late := pairAsOf(left, right, lefts, rights, a, true)
	return joinEach(pairs, func(key K, p pair[L, R]) (O, error) { return join(key, p.Left.Value, p.Right) }), late
}

func pairAsOf[K, L, R any](
	left processor.Stream[K, L], right processor.Stream[K, R], lefts *kstore.Definition[K, L], rights *kstore.Definition[K, R],
	a AsOf, keeps bool,
) (processor.Stream[K, pair[L, R]], processor.Stream[K, processor.Either[L, R]]) {
	name, keys, grace := lefts.Name(), lefts.Keys(), a.Grace.Milliseconds()
	check := checker{left.Topology(), name}
	check.codecs(keys != nil && lefts.Values() != nil && rights.Keys() != nil && rights.Values() != nil)
	check.duration("grace", a.Grace, 0)
	check.apart(rights.Name())
	layout := kstore.Layout(fmt.Sprintf("what waits in an as-of join, grace %v", a.Grace))
	waiting := kstore.Define(name, placeCodec{}, cellCodec(lefts.Values()), layout)
	versions := kstore.Define(rights.Name()+"-versions", placeCodec{}, cellCodec(rights.Values()), layout)
	rows := kstore.Define(rights.Name(), rights.Keys(), versionCodec(rights.Values()), kstore.Layout("the rows of an as-of join"))
	timers := processor.NewTimerSet(name+"-timers", joinTimerCodec{}, processor.EventTime)
	late := processor.NewOutput[K, processor.Either[L, R]]("late")

	both := processor.Connect(byKey(left, lefts), asTable(byKey(right, rights), rights, rows))
	pairs := processor.Process(both, "join "+name, func(c *processor.Context, emit processor.Emit[K, pair[L, R]]) (processor.Handler[K, processor.Either[L, R]], error) {
		j := &asOfJoiner[K, L, R]{keyEncoder: keyEncoder[K]{keys: keys}, c: c, out: emit, reject: openLate(c, late), grace: grace, keeps: keeps, rows: rows.Open(c)}
		t := timers.Open(c, j.fire)
		j.lefts = queue[L]{waiting.Open(c), newCopier(lefts.Values()), t, answerLeft}
		j.versions = queue[R]{versions.Open(c), newCopier(rights.Values()), t, applyVersion}
		task.OpOf(c).Mend(name+"-timers", task.Mending{Park: refuseToPark})
		c.Hold(func(watermark int64) int64 { return watermark - grace })
		return j.handle, nil
	}, waiting, holding(name, plan.ByJoinSide, false, keys, lefts.Values()),
		versions, holding(versions.Name(), plan.ByJoinSide, false, keys, rights.Values()),
		rows, timers, joinTiming(name+"-timers"), task.Results(keys, pairCodec[L, R]{lefts.Values(), rights.Values()}), late,
		showingJoin(keys, pairCodec[L, R]{lefts.Values(), rights.Values()}, name, versions.Name()), showingVersions(rights.Name(), rights.Values()),
		plan.Following(plan.Versions, plan.Relays), plan.PassingRevisions, processor.KeepsKey)
	return pairs, processor.OutputOf(pairs, late)
}

// asTable passes on a table's changes, but for those that were resent and have been replaced.
// It is a step of its own, so that what holds for a table's input does not for the left side.
func asTable[K, V any](changes processor.Stream[K, V], source *kstore.Definition[K, V], rows processor.Resource) processor.Stream[K, V] {
	ids := source.Name() + "-change-ids"
	return processor.Process(changes, "table "+source.Name(), func(c *processor.Context, emit processor.Emit[K, V]) (processor.Handler[K, V], error) {
		order, keys := task.OpOf(c).Order(ids), keyEncoder[K]{keys: source.Keys()}
		return func(r processor.Record[K, V]) error {
			if !order.Matters() || r.NullKey {
				emit(r)
				return nil
			}
			key, err := keys.encode(r.Key)
			if err == nil {
				order.Apply([]byte(key), r.Time, func() { emit(r) })
			}
			return err
		}, nil
	}, rows, tabled(source.Name(), ids, source.Values()), plan.Asking(plan.KeyOrder|plan.Versions, plan.Relays), processor.KeepsKey)
}

// A version is a row, and the time from which it holds. The fields are exported, so that
// a query can show them.
type version[V any] struct {
	Value V     `json:"value"`
	Time  int64 `json:"time"`
}

// versionCodec writes a version as a cell.
func versionCodec[V any](values codec.Codec[V]) codec.Codec[version[V]] {
	return codec.Func(func(dst []byte, v version[V]) ([]byte, error) {
		return values.Append(appendVarints(dst, v.Time), v.Value)
	}, func(src []byte) (v version[V], err error) {
		if src, err = readVarints(src, &v.Time); err == nil {
			v.Value, err = values.Decode(src)
		}
		return v, err
	})
}
