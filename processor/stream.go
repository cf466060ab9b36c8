package processor

import (
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// A Stream is a sequence of records in a topology. It may feed any number of
// operators, and none of them sees what another does to a record.
type Stream[K, V any] struct {
	topology *Topology
	node     *plan.Node
	output   string
	placement
}

// placement says where a stream's keys are.
type placement struct {
	// scattered means that records with one key may be in several tasks.
	scattered bool
	// origins are the topics whose partitioning by key still holds. There are none
	// if the keys are together for another reason, such as a custom grouping.
	origins []*plan.Topic
}

var scattered = placement{scattered: true}

// Topology returns the topology that the stream is part of.
func (s Stream[K, V]) Topology() *Topology { return s.topology }

// Partitioned reports whether all records with one key are in one task, as keyed
// state needs. It is false from a change of key until the next repartition.
func (s Stream[K, V]) Partitioned() bool { return !s.scattered }

// Local lets keyed state follow with no repartition: each task keeps state for
// whichever records it has. It is Storm's none and local-or-shuffle groupings.
func (s Stream[K, V]) Local() Stream[K, V] {
	s.placement = placement{}
	return s
}

// then adds a node that takes the stream. Open returns its handler for one task.
func (s Stream[K, V]) then(kind plan.Kind, label string, open func(*task.Op) (Emit[K, V], error)) *plan.Node {
	node := s.topology.graph().AddNode(kind, label)
	s.node.Feed(s.output, node)
	node.Open = func(operator plan.Operator) (err error) {
		op := operator.(*task.Op)
		op.Handler, err = open(op)
		return err
	}
	return node
}

// transform adds a step that needs nothing but the way downstream.
func transform[K, V, K2, V2 any](s Stream[K, V], label string, keys placement, bind func(*task.Op, Emit[K2, V2]) Emit[K, V]) Stream[K2, V2] {
	node := s.then(plan.Step, label, func(op *task.Op) (Emit[K, V], error) {
		return bind(op, downstream[K2, V2](op, "")), nil
	})
	s.topology.graph().Use(node, dslStep)
	return Stream[K2, V2]{topology: s.topology, node: node, placement: keys}
}

// downstream returns the handlers on one of an operator's outputs, as one. The
// stream's types were checked when it was wired, so the assertion holds.
func downstream[K, V any](op *task.Op, output string) Emit[K, V] {
	var handlers []Emit[K, V]
	edges := slices.DeleteFunc(slices.Clone(op.Node().Edges), func(e plan.Edge) bool { return e.Output != output })
	for i, edge := range edges {
		handle := op.Child(edge.To).Handler.(Emit[K, V])
		if i < len(edges)-1 || mayReuse(op.Node()) {
			handle = onCopies(edge.To, handle)
		}
		handlers = append(handlers, handle)
	}
	if len(handlers) == 1 {
		return handlers[0]
	}
	return func(r Record[K, V]) {
		for _, handle := range handlers {
			handle(r)
		}
	}
}

// Merge returns the records of all the streams. Their topics are then read by the
// same tasks, oldest record first.
func (s Stream[K, V]) Merge(others ...Stream[K, V]) Stream[K, V] {
	merged := transform(s, "merge", s.placement, func(op *task.Op, next Emit[K, V]) Emit[K, V] {
		return func(r Record[K, V]) {
			op.In++
			op.Out++
			next(r)
		}
	})
	for _, other := range others {
		other.node.Feed(other.output, merged.node)
		merged.scattered = merged.scattered || other.scattered
		for _, origin := range other.origins {
			if !slices.Contains(merged.origins, origin) {
				merged.origins = append(slices.Clip(merged.origins), origin)
			}
		}
	}
	return merged
}

// Either is a value from one of two connected streams.
type Either[L, R any] struct {
	Left    L
	Right   R
	IsRight bool
}

// Connect merges two streams with different values, so that one processor can
// take both.
func Connect[K, L, R any](left Stream[K, L], right Stream[K, R]) Stream[K, Either[L, R]] {
	return side(left, func(v L) Either[L, R] { return Either[L, R]{Left: v} }).
		Merge(side(right, func(v R) Either[L, R] { return Either[L, R]{Right: v, IsRight: true} }))
}

func side[K, V, E any](s Stream[K, V], wrap func(V) E) Stream[K, E] {
	return transform(s, "side", s.placement, func(op *task.Op, next Emit[K, E]) Emit[K, V] {
		return func(r Record[K, V]) {
			op.In++
			op.Out++
			wrapped := WithValue(r, wrap(r.Value))
			wrapped.NullValue = r.NullValue
			next(wrapped)
		}
	})
}
