package tables

import (
	"bytes"
	"encoding/binary"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/exact"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Count counts each group's rows. Like [Sum] and [Average], it combines before its
// repartition, so a hot group costs one entry a commit.
func Count[G, K, V any](g Groups[G, K, V], store *kstore.Definition[G, int64]) processor.Table[G, int64] {
	return totalOf(g, store, "counts", nil, func(t total) (int64, error) { return t.rows, nil })
}

// Sum adds up a number of each row. Nothing is rounded on the way, so a sum of floats is the
// same in any order, and comes back to zero. A NaN or an infinity fails, and so does a
// result that does not fit its type.
func Sum[G, K, V any, N processor.Number](g Groups[G, K, V], store *kstore.Definition[G, N], value func(K, V) N) processor.Table[G, N] {
	return totalOf(g, store, "sums of "+kindOf[N](), adder(value), func(t total) (N, error) { return exact.Value[N](t.sum) })
}

// Average divides the exact sum of a number of each row by their count.
func Average[G, K, V any, N processor.Number](g Groups[G, K, V], store *kstore.Definition[G, float64], value func(K, V) N) processor.Table[G, float64] {
	return totalOf(g, store, "averages of "+kindOf[N](), adder(value), func(t total) (float64, error) { return t.sum.Float64() / float64(t.rows), nil })
}

func adder[K, V any, N processor.Number](value func(K, V) N) func(*exact.Sum, K, V, int64) error {
	return func(sum *exact.Sum, key K, row V, weight int64) error { return exact.Add(sum, value(key, row), weight) }
}

// totalOf takes nil for add if rows are only counted.
func totalOf[G, K, V, R any](
	g Groups[G, K, V], store *kstore.Definition[G, R], meaning string,
	add func(sum *exact.Sum, key K, row V, weight int64) error, result func(total) (R, error),
) processor.Table[G, R] {
	a := newAggregate(store, meaning, plan.ByKey)
	topic := relation.Exchange(g.rows, a.Name, a.Keys, a.Layout, func(op *task.Op, write func(relation.Entry)) func(relation.Change[K, V]) {
		combiner, locate := openCombiner(op, write), g.locator(a.Keys)
		var group []byte
		weigh := func(key K, row V, weight, time int64) {
			var err error
			group, err = locate(group[:0], key, row)
			op.Fail(err)
			part := combiner.partFor(group, time)
			part.rows += weight
			if add != nil {
				op.Fail(add(&part.sum, key, row, weight))
			}
		}
		return func(c relation.Change[K, V]) {
			if c.Has {
				weigh(c.Key, c.New, 1, c.Time)
			}
			if c.Had {
				weigh(c.Key, c.Old, -1, c.Time)
			}
			combiner.endChange()
		}
	})
	return aggregateOf(g, store, a, topic, func(groups *state.Store) relation.Reducer[R] {
		return totals[R]{state.CacheOf(groups, totalCodec), result}
	})
}

// A total is a group's, or what some changes add to that.
type total struct {
	rows, time int64
	sum        exact.Sum
}

func (t *total) isZero() bool { return t.rows == 0 && t.sum.IsZero() }

func (t *total) merge(other total) error {
	t.rows, t.time = t.rows+other.rows, max(t.time, other.time)
	return t.sum.Merge(other.sum)
}

func (t *total) append(dst []byte) []byte { return t.sum.Append(binary.AppendVarint(dst, t.rows)) }

func decodeTotal(src []byte, time int64) (t total, err error) {
	t.time = time
	if src, err = wire.CutVarints(src, &t.rows); err == nil {
		t.sum, err = exact.Decode(src)
	}
	return t, err
}

var totalCodec = codec.Func(func(dst []byte, t total) ([]byte, error) {
	return t.append(binary.AppendVarint(dst, t.time)), nil
}, func(src []byte) (total, error) {
	var time int64
	src, err := wire.CutVarints(src, &time)
	if err != nil {
		return total{}, err
	}
	return decodeTotal(src, time)
})

// A combiner adds up one task's changes by group. The halves of one meet first, so that they
// are one entry even where nothing may be held back.
type combiner struct {
	op    *task.Op
	write func(relation.Entry)
	held  *task.Buffer[total] // nil if totals go at once

	group, entry []byte
	part         total // what the change in hand adds to the group
}

func openCombiner(op *task.Op, write func(relation.Entry)) *combiner {
	c := &combiner{op: op, write: write}
	if !op.Node().Eager {
		c.held = new(task.NewBuffer(op, c.send))
	}
	return c
}

func (c *combiner) partFor(group []byte, time int64) *total {
	if !bytes.Equal(group, c.group) {
		c.endChange()
		c.group = append(c.group[:0], group...)
	}
	c.part.time = time
	return &c.part
}

func (c *combiner) endChange() {
	switch {
	case c.part.isZero(), c.op.Failed():
	case c.held == nil:
		c.send(c.group, &c.part)
	default:
		held, added := c.held.Find(c.group)
		if added > 0 {
			held.time = c.part.time
			c.op.Reserve(added)
		}
		c.op.Fail(held.merge(c.part))
	}
	c.part.rows = 0
	c.part.sum.Reset()
}

func (c *combiner) send(group []byte, t *total) {
	if !t.isZero() {
		c.entry = t.append(c.entry[:0])
		c.write(relation.Entry{Key: group, Value: c.entry, Time: t.time})
	}
}

type totals[R any] struct {
	groups  state.Cache[total]
	valueOf func(total) (R, error)
}

func (r totals[R]) Add(e relation.Entry) (int64, relation.Effect, error) {
	t, err := decodeTotal(e.Value, e.Time)
	if was, found := r.groups.Get(e.Key); found && err == nil {
		err = t.merge(was)
	}
	switch {
	case err != nil:
	case t.rows > 0:
		r.groups.Put(e.Key, t)
	case t.isZero():
		r.groups.Delete(e.Key)
	default:
		err = relation.ErrNeverAsserted
	}
	return t.time, relation.MayDiffer, err
}

func (r totals[R]) Result(group []byte) (result R, hasRows bool, err error) {
	t, hasRows := r.groups.Get(group)
	if hasRows {
		result, err = r.valueOf(t)
	}
	return result, hasRows, err
}

func (r totals[R]) Forget(group []byte) bool {
	r.groups.Delete(group)
	return true
}
