package processor

import (
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/kstore"
)

// A running result has the latest time of all its records. That takes a second store, so
// that the totals can be opened and queried as they were defined. It is kept only if
// something downstream can see a result's time.

// readsTime marks a writer of event times.
var readsTime Resource = plan.Declare(func(*plan.Graph, *plan.Node) {})

func seesTime(n *plan.Node) bool {
	return n.Has(readsTime) || n.Kind == plan.Step && !n.Has(dslStep) && !n.Has(plan.KeepsTime)
}

// showsTime reports whether anything can see the times of a node's records. The topology
// must be whole.
func showsTime(n *plan.Node) bool {
	return slices.ContainsFunc(plan.Reach(n.Next(), (*plan.Node).Next), seesTime)
}

// keepResultTimes returns nil if they are not needed. The topology must be whole.
func keepResultTimes[K, A any](results Stream[K, A], totals *kstore.Definition[K, A]) *kstore.Definition[K, int64] {
	g, node := results.topology.graph(), results.node
	if !showsTime(node) {
		return nil
	}
	name, main := totals.Name()+"-latest", g.Store(totals.Name())
	var times *kstore.Definition[K, int64]
	if shared := g.Store(name); shared != nil && shared.Kind == plan.Upkeep { // another aggregate has the same totals
		times, _ = shared.Definition.(*kstore.Definition[K, int64])
	}
	switch {
	case times != nil:
	case main.TTL == 0:
		times = kstore.Define(name, totals.Keys(), codec.Varint)
	case main.ExpiresOnEvents:
		times = kstore.Define(name, totals.Keys(), codec.Varint, kstore.EventTTL(main.TTL))
	default:
		times = kstore.Define(name, totals.Keys(), codec.Varint, kstore.TTL(main.TTL))
	}
	g.Use(node, times)
	main.Times = g.Store(name)
	g.Use(node, plan.About(name, func(s *plan.Store) {
		s.Kind, s.Split, s.Owners = plan.Upkeep, main.Split, &plan.Owners{At: plan.ByKey, Keys: s.Keys}
	}))
	return times
}

// resultTimes is one task's share of them.
type resultTimes[K any] struct{ store *kstore.Store[K, int64] }

func openTimes[K any](c *Context, times *kstore.Definition[K, int64]) resultTimes[K] {
	if times == nil {
		return resultTimes[K]{}
	}
	return resultTimes[K]{times.Open(c)}
}

// of returns a result's time, given that of its record and whether it had a total before.
func (t resultTimes[K]) of(key K, time int64, found bool) int64 {
	if t.store == nil {
		return time
	}
	if was, known := t.store.Get(key); known && found {
		time = max(time, was)
	}
	t.store.Put(key, time)
	return time
}
