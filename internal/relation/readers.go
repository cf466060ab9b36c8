package relation

import (
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

// A join by key keeps nothing: it hears of one table's change, and reads the other's row. It
// knows whether there was a result only if it has heard of every change that it can read.

// ForReaders returns where such a step is to hear of a stored table's changes. That is before
// any table that is made from it has changed, except through another such step.
func (t Table[K, V]) ForReaders() Outlet {
	if t.Rows.IsView {
		return t.Outlet
	}
	return Outlet{t.Node, readersOutput}
}

// HearInTurn is given two stored tables, and the nodes that hear of them for one join. If one
// is made from the other through an earlier join, this one comes to hear of that other first.
// A view's changes cannot be put first, so one that changes with the other side is refused.
func HearInTurn[K, L, R any](left Table[K, L], right Table[K, R], leftNode, rightNode *plan.Node) {
	keeper, made, name, listener := left.Rows.keeper, right.Rows.keeper, left.Rows.Name, leftNode
	if made.ID < keeper.ID {
		keeper, made, name, listener = made, keeper, right.Rows.Name, rightNode
	}
	leadsThere := func(e plan.Edge) bool { return e.Output == readersOutput && e.To.Reaches(made) }
	switch {
	case !keeper.Reaches(made):
	case left.Rows.IsView || right.Rows.IsView:
		left.Graph().Refuse("both sides of a join by key change with the table %q, and one has no store of its own: "+
			"give it one with tables.Store, or use tables.Join", name)
	case slices.ContainsFunc(keeper.Edges, leadsThere):
		others := slices.DeleteFunc(keeper.Edges, func(e plan.Edge) bool { return e.To == listener })
		keeper.Edges = slices.Insert(others, 0, plan.Edge{Output: readersOutput, To: listener})
	}
}

// IsSame reports whether two stored tables are one.
func IsSame[K, L, R any](left Table[K, L], right Table[K, R]) bool {
	return left.Node == right.Node && !left.Rows.IsView
}
