package windows

import (
	"cmp"
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/tables"
)

// TopN gives the first n results of each window, once, when the window is complete. It takes
// the [Final] results of an aggregate or a join, on event time. Each order settles the ties
// of the one before, and the encoded keys and then values settle the last. N is from 1 to 1,000.
//
// A ranking has the time of its window's last millisecond, and no headers. A result that comes
// after its window's ranking, as a resent one may, goes to the late topic and to the second
// stream. Null keys and values are ignored.
//
// Each task sends on only its own first n, through a topic named after the store.
func TopN[K, V any](
	results processor.Stream[Key[K], V], store *kstore.Definition[K, V], n int, by ...tables.Order[K, V],
) (rankings processor.Stream[Key[struct{}], []tables.Row[K, V]], late processor.Stream[Key[K], V]) {
	return TopNBy(results, store, codec.None, func(K, V) struct{} { return struct{}{} }, n, by...)
}

// TopNBy is [TopN] with a ranking for each group in each window.
func TopNBy[G, K, V any](
	results processor.Stream[Key[K], V], store *kstore.Definition[K, V], groups codec.Codec[G], groupOf func(K, V) G, n int, by ...tables.Order[K, V],
) (rankings processor.Stream[Key[G], []tables.Row[K, V]], late processor.Stream[Key[K], V]) {
	t := &topN[G, K, V]{name: store.Name(), groups: groups, rows: rowsCodec[K, V]{store.Keys(), store.Values()}, n: n, by: by}
	check := checker{results.Topology(), t.name}
	check.codecs(store.Keys() != nil && store.Values() != nil)
	if groups == nil {
		check.refuse("the Top-N needs a codec for its groups")
	}
	if n < 1 || n > maxRanked {
		check.refuse("the Top-N asks for %d results: it can have from 1 to %d", n, maxRanked)
	}
	entered, late := t.enter(results, groupOf)
	nodes := plan.GraphOf(results.Topology()).Nodes
	t.completion = completionAbove(nodes[len(nodes)-1], check)
	thinned := entered.Route(t.name, contestCodec(groups), t.rows.rankings()).Combine(t.merge).
		Fields(func(dst []byte, c contest, _ ranking) ([]byte, error) { return append(dst, c.Group...), nil })
	return t.rank(thinned), late
}

// maxRanked bounds a ranking, which is one value.
const maxRanked = 1000

// A topN is a Top-N while it is being built.
type topN[G, K, V any] struct {
	completion
	name   string
	groups codec.Codec[G]
	rows   rowsCodec[K, V]
	n      int
	by     []tables.Order[K, V]
}

func (t *topN[G, K, V]) merge(a, b ranking) ranking { return a.with(b, t.n) }

// enter makes a ranking of each result alone, unless it is late.
func (t *topN[G, K, V]) enter(results processor.Stream[Key[K], V], groupOf func(K, V) G) (processor.Stream[contest, ranking], processor.Stream[Key[K], V]) {
	late := processor.NewOutput[Key[K], V]("late")
	entered := processor.Process(results, "enter "+t.name, func(c *processor.Context, emit processor.Emit[contest, ranking]) (processor.Handler[Key[K], V], error) {
		reject, groups := openLate(c, late), keyEncoder[G]{keys: value.Audited(t.groups)}
		rows := rowsCodec[K, V]{value.Audited(t.rows.keys), value.Audited(t.rows.values)}
		return func(r processor.Record[Key[K], V]) error {
			if ignoreNulls(c, r.NullKey, r.NullValue) {
				return nil
			}
			due := t.completeAt(r.Key.Start, r.Key.End)
			if c.RecordWatermark() >= due {
				reject(r)
				return nil
			}
			group, groupErr := groups.encode(groupOf(r.Key.Key, r.Value))
			entry, err := rows.contender(r.Key.Key, r.Value, t.by)
			err = cmp.Or(groupErr, err)
			if err == nil {
				emit(processor.Record[contest, ranking]{Key: contest{group, due, r.Key.Start, r.Key.End}, Value: ranking{entry}, Time: r.Time})
			}
			return err
		}, nil
	}, late, plan.Asking(plan.Versions, plan.Relays), plan.Folding, plan.Aggregating)
	return entered, processor.OutputOf(entered, late)
}

// rank merges the tasks' rankings, and gives each when its window is complete.
func (t *topN[G, K, V]) rank(thinned processor.Stream[contest, ranking]) processor.Stream[Key[G], []tables.Row[K, V]] {
	layout := fmt.Sprintf("the first %d results of each window, by %v", t.n, t.by)
	store := kstore.Define(t.name, contestCodec(t.groups), t.rows.rankings(), kstore.Layout(layout))
	timers, owners := processor.NewTimerSet(t.name+"-timers", codec.String, processor.EventTime), plan.CodecOf(t.groups)
	return processor.Process(thinned, "rank "+t.name, func(c *processor.Context, emit processor.Emit[Key[G], []tables.Row[K, V]]) (processor.Handler[contest, ranking], error) {
		r := &ranker[G, K, V]{topN: t, c: c, out: emit, open: store.Open(c)}
		r.timers = timers.Open(c, r.announce)
		c.Hold(t.hold)
		return r.handle, nil
	}, store, holding(t.name, plan.ByGroup, true, t.groups, t.rows.rankings()),
		timers, keyedTimers(t.name+"-timers", owners), plan.KeyedAt(t.name+"-timers", plan.ByTimer, owners),
		plan.Declare(func(_ *plan.Graph, n *plan.Node) { n.Parents[0].Topic.Hashed = groupOfContest }),
		task.Results(KeyCodec(t.groups), codec.Codec[[]tables.Row[K, V]](t.rows)), plan.Asking(plan.Versions, plan.Settles), plan.Folding)
}

// A ranker keeps the rankings of one task's groups.
type ranker[G, K, V any] struct {
	*topN[G, K, V]
	c      *processor.Context
	out    processor.Emit[Key[G], []tables.Row[K, V]]
	open   *kstore.Store[contest, ranking]
	timers *processor.Timers[string]
}

func (r *ranker[G, K, V]) handle(part processor.Record[contest, ranking]) error {
	if r.c.Watermark() >= part.Key.Due { // see hopper.handle
		r.c.Late()
		return nil
	}
	best, found := r.open.Get(part.Key)
	if !found {
		r.timers.Set(part.Key.Group, part.Key.Due)
	}
	r.open.Put(part.Key, r.merge(best, part.Value))
	return nil
}

// announce gives a group's rankings that are due. Many sessions may end at one time.
func (r *ranker[G, K, V]) announce(group string, due int64) error {
	given := false
	for at, best := range r.open.Range(firstContest(group, due), firstContest(group, due+1)) {
		if given && task.OpOf(r.c).StepIsFull() {
			r.timers.Set(group, due)
			break
		}
		key, keyErr := r.groups.Decode([]byte(group))
		rows, err := r.rows.of(best)
		if err = cmp.Or(keyErr, err); err != nil {
			return err
		}
		r.open.Delete(at)
		r.out(processor.Record[Key[G], []tables.Row[K, V]]{Key: Key[G]{key, at.Start, at.End}, Value: rows, Time: r.lastMillisecond(at.End)})
		given = true
	}
	return nil
}
