package processor

import (
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// A Handler takes a processor's records, one at a time. If it returns an error
// or panics, all that the record did is undone and the error policy applies. So it
// does if one record leads to more output and state than an eighth of the memory budget.
type Handler[K, V any] func(Record[K, V]) error

// A Resource is something that a processor uses: a kstore.Definition, a
// [GlobalStore], an [Output], a [TimerSet], a [Ticker], [KeepsKey], [AnyOrder] or [ReportsLate].
type Resource interface{ plan.Resource }

type declaration = plan.Declaration

// KeepsKey is a resource by which a processor promises that each record it
// emits has the key of the record or timer being handled. Keyed state may then
// follow with no repartition.
var KeepsKey Resource = plan.Declare(func(*plan.Graph, *plan.Node) {})

// AnyOrder is a resource by which a processor with state promises that its results are the
// same however the records of different tasks upstream interleave. They then do not wait
// for each other, and running results upstream may leave versions out.
var AnyOrder Resource = plan.Asking(0, plan.Relays)

// ReportsLate is a resource that lets a processor call [Context.Late]
// though nothing in the topology has windows or timers on event time.
var ReportsLate Resource = plan.Declare(func(_ *plan.Graph, n *plan.Node) { n.ReportsLate = true })

// keyedByRecord says that each of a store's keys is that of the record that wrote it.
func keyedByRecord(store string, kind plan.StoreKind) Resource {
	return plan.About(store, func(s *plan.Store) {
		s.Kind = kind
		if s.Split != plan.ByTask {
			s.Split = plan.ByKey
		}
	})
}

// Process adds a processor. The name is for logs and metrics.
//
// Open is called for each task. It opens the resources, sets hooks on the context
// and returns the handler; what it keeps in variables belongs to that task. When
// work is undone the processor is closed and opened again, so such variables never
// get ahead of the stores. An error from open stops the app, unless it is a [Retry].
func Process[K, V, K2, V2 any](s Stream[K, V], name string, open func(c *Context, emit Emit[K2, V2]) (Handler[K, V], error), uses ...Resource) Stream[K2, V2] {
	var results *task.ResultCodecs[K2, V2]
	node := s.then(plan.Step, name, func(op *task.Op) (Emit[K, V], error) {
		return task.Process[K, V](op, func(hooks task.Hooks) (func(Record[K, V]) error, error) {
			c := &Context{stores: op.Store, handle: op.Handle(), op: op, hooks: hooks}
			handler, err := open(c, emitter(op, "", results))
			return watched(c, firingEarly(c, handler)), err
		})
	})
	node.Rekeys, node.Expands, node.Revisions = !slices.Contains(uses, KeepsKey), true, plan.GivesEvents
	graph, known := s.topology.graph(), len(s.topology.graph().Stores)
	for _, resource := range uses {
		graph.Use(node, resource)
		if codecs, ok := resource.(*task.ResultCodecs[K2, V2]); ok {
			results = codecs
		}
		for ; known < len(graph.Stores); known++ {
			if store := graph.Stores[known]; len(s.origins) == 0 || store.Kind == plan.Ticks {
				store.Split = plan.ByTask
			}
		}
	}
	switch {
	case len(node.Stores) == 0:
	case s.scattered:
		graph.Refuse("%s keeps state after the key may have changed, so one key's records could be in several tasks: "+
			"add a Repartition before it, or Local if each task's own share is meant", name)
	default:
		node.Keyed(s.origins)
	}
	out := Stream[K2, V2]{topology: s.topology, node: node, placement: s.placement}
	if node.Rekeys {
		out.placement = scattered
	}
	return out
}
