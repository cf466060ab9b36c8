package processor

import (
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire/record"
)

// An operator may change the record that it is given. So it gets a copy if the record has
// another user: a sibling that has yet to see it, or a parent that may keep it or emit it
// again. Writing to a topic changes nothing, and needs none.

// dslStep marks an operator whose function never sees headers.
var dslStep Resource = plan.Declare(func(*plan.Graph, *plan.Node) {})

// mayReuse reports whether a node may use a record after it has emitted it. A running
// aggregate emits a total for each record, and so has it copied later, once a commit.
func mayReuse(n *plan.Node) bool {
	running := n.Folds && !slices.ContainsFunc(n.Stores, func(s *plan.Store) bool { return s.Kind == plan.Timers })
	return n.Expands && !running
}

// showsHeaders reports whether the records that a node is given may reach a [Handler].
func showsHeaders(n *plan.Node) bool {
	if n.Has(dslStep) {
		return slices.ContainsFunc(n.Edges, func(e plan.Edge) bool { return showsHeaders(e.To) })
	}
	return n.Kind == plan.Step
}

// onCopies returns a node's handler, to be given records that are still in use.
func onCopies[K, V any](n *plan.Node, handle Emit[K, V]) Emit[K, V] {
	cloneKey, cloneValue, headers := value.Cloner[K](), value.Cloner[V](), showsHeaders(n)
	if n.Kind == plan.Sink || cloneKey == nil && cloneValue == nil && !headers {
		return handle
	}
	return func(r Record[K, V]) {
		if cloneKey != nil {
			r.Key = cloneKey(r.Key)
		}
		if cloneValue != nil {
			r.Value = cloneValue(r.Value)
		}
		if headers && len(r.Headers) > 0 {
			r.Headers = record.CloneHeaders(r.Headers)
		}
		handle(r)
	}
}

// ownTombstone returns a tombstone that shares nothing with another.
func ownTombstone[K, V any](r Record[K, V], cloneKey func(K) K) Record[K, V] {
	if cloneKey != nil {
		r.Key = cloneKey(r.Key)
	}
	r.Headers = record.CloneHeaders(r.Headers)
	return r
}

// cloner returns a function that copies what an operator is to keep, or nil if assigning
// does as well. Even a record that is the operator's own may hold what a function returns
// for every record. The codec may be nil.
func cloner[V any](op *task.Op, values codec.Codec[V]) func(V) V {
	copier := value.NewCopier[V](values)
	if copier == nil {
		return nil
	}
	return func(v V) V {
		clone, err := copier.Copy(v)
		op.Fail(err)
		return clone
	}
}

// audited returns the codecs for one task's records that Weir itself will read back.
func (s serde[K, V]) audited() serde[K, V] {
	return serde[K, V]{value.Audited(s.keys), value.Audited(s.values)}
}
