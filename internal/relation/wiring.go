package relation

import (
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/internal/wire/record"
)

// Operators on tables are nodes of the plan, and no processor.Stream lies between them. Go
// would compile all of that type's methods again for each type of change.

// An Outlet is one output of a node.
type Outlet struct {
	Node   *plan.Node
	Output string
}

// Step adds a node that takes what the outlets give, all of one type.
func Step[T any](g *plan.Graph, label string, open func(*task.Op) func(T), from ...Outlet) *plan.Node {
	node := g.AddNode(plan.Step, label)
	for _, outlet := range from {
		outlet.Node.Feed(outlet.Output, node)
	}
	node.Open = func(operator plan.Operator) error {
		op := operator.(*task.Op)
		handle := open(op)
		op.Handler = func(v T) {
			op.In++
			if !op.Failed() {
				handle(v)
			}
		}
		return nil
	}
	g.Use(node, plan.KeepsTime)
	return node
}

// Netting declares a step whose last results are the same in any order.
var Netting = plan.Asking(0, plan.Nets)

// Next returns the handlers on one of an operator's outputs, as one. Each may change what it
// is given, so all but the last get copies, and that one too if the operator has further use for it.
func Next[K, V any](op *task.Op, output string, reused bool) func(Change[K, V]) {
	var handlers []func(Change[K, V])
	edges := edgesOf(op, output)
	for i, edge := range edges {
		handle := op.Child(edge.To).Handler.(func(Change[K, V]))
		if reused || i < len(edges)-1 {
			handle = onCopies(handle)
		}
		handlers = append(handlers, handle)
	}
	if len(handlers) == 1 {
		return handlers[0]
	}
	return func(c Change[K, V]) {
		for _, handle := range handlers {
			handle(c)
		}
	}
}

func edgesOf(op *task.Op, output string) []plan.Edge {
	return slices.DeleteFunc(slices.Clone(op.Node().Edges), func(e plan.Edge) bool { return e.Output != output })
}

func onCopies[K, V any](handle func(Change[K, V])) func(Change[K, V]) {
	cloneKey, cloneRow := value.Cloner[K](), value.Cloner[V]()
	return func(c Change[K, V]) {
		if cloneKey != nil {
			c.Key = cloneKey(c.Key)
		}
		if cloneRow != nil {
			c.Old, c.New = cloneRow(c.Old), cloneRow(c.New)
		}
		c.Headers = record.CloneHeaders(c.Headers)
		handle(c)
	}
}

// Notes describes a store in a layout of an operator's own.
type Notes struct {
	Name     string
	Split    plan.Split
	Keys     plan.Codec
	Values   encoding.Name
	Settings string
	MadeFrom []string
}

// Declare gives the store to a node.
func (n Notes) Declare(g *plan.Graph, node *plan.Node) *plan.Store {
	s := g.UseStore(node, n.Name, plan.Declare(nil))
	s.Kind, s.Split, s.Settings, s.MadeFrom = plan.Upkeep, n.Split, n.Settings, n.MadeFrom
	s.Keys, s.Values = n.Keys, plan.CodecOf(encoding.Attach(n.Values, codec.Bytes))
	return s
}
