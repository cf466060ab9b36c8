package logical

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

// A Union has the rows of all its inputs, whose columns have the same types.
type Union struct{}

// Union is UNION ALL.
func (p *Planner) Union(branches ...*Node) *Node {
	var inputs []*Node
	for _, branch := range branches {
		if _, isUnion := branch.Op.(*Union); isUnion {
			inputs = append(inputs, branch.Inputs...)
		} else {
			inputs = append(inputs, branch)
		}
	}
	if len(inputs) == 1 {
		return inputs[0]
	}
	return p.add(&Union{}, inputs...)
}

func (*Union) identity() string { return "" }

func (*Union) derive(n *Node) {
	n.Columns = slices.Clone(n.Input().Columns)
	for _, in := range n.Inputs {
		for i, other := range in.Columns {
			c := &n.Columns[i]
			c.NotNull = c.NotNull && other.NotNull
			switch {
			case c.Role != other.Role, c.Window != other.Window && c.Role >= WindowStart:
				c.Role, c.Window = Plain, Window{}
			case c.Window != other.Window: // a time still follows the watermark, whatever its window
				c.Window = Window{}
			}
		}
	}
}

// An Unnest gives a row for each element of a column, with more columns: an array's or a
// multiset's element or, if that is a row, its fields; or a map's key and value.
type Unnest struct {
	Column int
	// Outer gives a row of NULLs if there are no elements. Ordinality adds their number, from 1.
	Outer, Ordinality bool
}

// Unnest adds the elements of an array, a map or a multiset.
func (p *Planner) Unnest(in *Node, collection *scalar.Expr, outer, ordinality bool) *Node {
	extended, columns := p.Columns(in, []*scalar.Expr{collection})
	n := p.add(&Unnest{columns[0], outer, ordinality}, extended)
	return p.Project(n, slices.Concat(n.Refs(0, in.Width()), n.Refs(extended.Width(), n.Width()))...)
}

func (u *Unnest) identity() string { return fmt.Sprint(*u) }

func (u *Unnest) derive(n *Node) {
	n.Columns = slices.Clone(n.Input().Columns)
	for _, f := range ElementFields(n.Columns[u.Column].Type, u.Ordinality) {
		n.Columns = append(n.Columns, Column{Name: f.Name, Type: f.Type})
	}
}

// ElementOf returns the type of an array's or a multiset's elements.
func ElementOf(collection *types.Type) *types.Type {
	if collection.Kind == types.Multiset {
		return collection.Key
	}
	return collection.Element
}

// ElementFields returns the columns that an Unnest adds.
func ElementFields(collection *types.Type, ordinality bool) (fields []types.Field) {
	switch element := ElementOf(collection); {
	case collection.Kind == types.Map:
		fields = []types.Field{{Name: "KEY", Type: collection.Key}, {Name: "VALUE", Type: element}}
	case element.Kind == types.RowKind:
		fields = slices.Clone(element.Fields)
	default:
		fields = []types.Field{{Name: "EXPR$0", Type: element}}
	}
	if ordinality {
		fields = append(fields, types.Field{Name: "ORDINALITY", Type: types.IntType})
	}
	return fields
}
