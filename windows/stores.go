package windows

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/processor"
)

// holding tells the manifest of a store that has the user's keys and values in a layout
// of this package's. One that is a task's own stays so, unless its keys were repartitioned.
func holding[K, V any](store string, split plan.Split, repartitioned bool, keys codec.Codec[K], values codec.Codec[V]) processor.Resource {
	return plan.About(store, func(s *plan.Store) {
		s.Kind, s.Keys.Encoding, s.Values.Encoding = plan.Windows, encoding.Of(keys), encoding.Of(values)
		s.Owners = &plan.Owners{At: split, Keys: plan.CodecOf(keys)}
		if s.Split != plan.ByTask || repartitioned {
			s.Split = split
		}
	})
}

// noting is holding for a store that has no work of its own.
func noting[K any](store string, split plan.Split, keys codec.Codec[K]) processor.Resource {
	return plan.About(store, func(s *plan.Store) {
		s.Kind, s.Keys.Encoding, s.Values.Encoding = plan.Upkeep, encoding.Of(keys), encoding.Compose("notes")
		if split != plan.ByTask {
			s.Owners = &plan.Owners{At: split, Keys: plan.CodecOf(keys)}
		}
		if s.Split != plan.ByTask {
			s.Split = split
		}
	})
}

// joinTiming is for timers whose keys are places in the step's first store.
func joinTiming(timers string) processor.Resource {
	return plan.Declare(func(g *plan.Graph, n *plan.Node) {
		if first := n.Stores[0]; first.Owners != nil {
			g.Use(n, plan.KeyedAt(timers, plan.ByJoinTimer, first.Owners.Keys))
		}
	})
}

// tabled makes a step the one that a table's changes reach, with a store for their IDs.
func tabled[V any](rows, ids string, values codec.Codec[V]) processor.Resource {
	var d *plan.Declaration
	d = plan.Declare(func(g *plan.Graph, n *plan.Node) {
		s := g.Store(rows)
		s.Kind, s.Values.Encoding, n.Table = plan.Rows, encoding.Of(values), true
		g.Use(n, plan.KeyedAt(rows, plan.ByKey, s.Keys))
		order := g.UseStore(n, ids, d)
		order.Kind, order.Split = plan.Upkeep, plan.ByTaggedKey
		order.Dealing = task.OrderDealing(s)
	})
	return d
}

// resources returns an aggregate's store and timers, with what the manifest and its dead
// letters need to know of them.
func (a *aggregation[K, V, A]) resources(store, timers processor.Resource, split plan.Split) []processor.Resource {
	uses := []processor.Resource{
		store, holding(a.name, split, a.shuffled, a.keys, a.values),
		timers, plan.About(a.name+"-timers", func(s *plan.Store) {
			timerSplit := plan.ByTimer
			s.Keys = plan.CodecOf(a.keys)
			if split == plan.ByPane { // its letters are keyed as results are
				timerSplit, s.Keys, s.Owners = plan.ByPaneTimer, plan.CodecOf(KeyCodec(a.keys)), new(plan.Owners)
			}
			if s.Split != plan.ByTask || a.shuffled {
				s.Split = timerSplit
			}
		}),
		plan.About(a.name, func(s *plan.Store) {
			s.Emits = "running results"
			if a.emit == Final {
				s.Emits = "final results"
			}
		}),
		a.manner(), plan.Folding, task.Results(KeyCodec(a.keys), a.values),
	}
	if a.shuffled {
		uses = append(uses, plan.Declare(func(_ *plan.Graph, n *plan.Node) {
			topic := n.Parents[0].Topic
			topic.Owners, topic.Hashed = &plan.Owners{At: plan.ByPane, Keys: plan.CodecOf(a.keys)}, keyAfterSpan
		}))
	}
	uses = append(uses, a.showing())
	if a.emit != Final {
		uses = append(uses, plan.Revising)
	}
	if a.accumulates {
		uses = append(uses, task.Weighing(a.name))
	}
	return uses
}

// manner says how far the aggregate's results depend on the order of its records.
func (a *aggregation[K, V, A]) manner() processor.Resource {
	switch {
	case a.inputs == nil:
		return plan.Asking(plan.KeyOrder|plan.Versions, plan.Relays)
	case a.emit == Final:
		return plan.Asking(plan.Versions, plan.Settles)
	}
	return plan.Asking(plan.Versions, plan.Merges)
}
