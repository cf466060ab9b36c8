package relation

import (
	"sync"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// View returns a table with what a function makes of each row, if anything. It has no state:
// the function is called on both halves of a change, and on each row that is looked up.
func View[K, V, V2 any](t Table[K, V], label string, values codec.Codec[V2], f func(K, V) (V2, bool, error)) Table[K, V2] {
	apply := func(op *task.Op, key K, row V, present bool) (result V2, _ bool) {
		if !present {
			return result, false
		}
		result, present, err := f(key, row)
		op.Fail(err)
		if !present || err != nil {
			return *new(V2), false
		}
		return result, true
	}
	node := Step(t.Graph(), label, func(op *task.Op) func(Change[K, V]) {
		// The function may return a thing of its own, such as an entry of a map.
		next := Next[K, V2](op, "", true)
		return func(c Change[K, V]) {
			viewed := Change[K, V2]{Key: c.Key, Expired: c.Expired, Version: c.Version, Time: c.Time, Headers: c.Headers}
			viewed.Old, viewed.Had = apply(op, c.Key, c.Old, c.Had)
			viewed.New, viewed.Has = apply(op, c.Key, c.New, c.Has)
			if viewed.Had || viewed.Has {
				op.Out++
				next(viewed)
			}
		}
	}, t.Outlet)
	t.Graph().Use(node, plan.Shaping(label))
	view := Table[K, V2]{
		Topology: t.Topology, Outlet: Outlet{Node: node}, Keys: t.Keys, Values: values, Source: t.Source,
		Origins: t.Origins, TimesMayFall: t.TimesMayFall,
	}
	if t.IsScattered() {
		view.settled = sync.OnceValue(func() Table[K, V2] { return View(t.settled(), label, values, f) })
		return view
	}
	view.Rows = &Rows[K, V2]{Name: t.Rows.Name, Store: t.Rows.Store, IsView: true, keeper: t.Rows.keeper, times: t.Rows.times}
	view.Rows.Open = func(op *task.Op) Reader[K, V2] {
		below := t.Rows.Open(op)
		return Reader[K, V2]{Times: below.Times, Get: func(key K) (V2, bool) {
			row, present := below.Get(key)
			return apply(op, key, row, present)
		}}
	}
	return view
}
