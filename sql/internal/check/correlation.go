package check

import (
	"slices"

	"github.com/weirstream/weir/internal/relation/join"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
)

// withCorrelated adds to a subquery's items the columns that tie it to the outer row, and
// returns those ties over the items.
func (b *block) withCorrelated(items []*scalar.Expr) (_, correlation []*scalar.Expr) {
	named := len(items)
	for _, condition := range b.correlation {
		correlation = append(correlation, condition.Substitute(func(column *scalar.Expr) *scalar.Expr {
			if uses(column, outerSpace) {
				return column
			}
			if !slices.ContainsFunc(items[named:], column.Equal) {
				items = append(items, column)
			}
			return scalar.Column(named+slices.IndexFunc(items[named:], column.Equal), column.Type)
		}))
	}
	return items, correlation
}

// decorrelate prepares correlated rows to be aggregated once for all outer rows. It returns the
// keys to group them by, and the conditions, over those keys, that give an outer row its group.
func (c *checker) decorrelate(n *logical.Node, correlation []*scalar.Expr, outer *block) (_ *logical.Node, keys, ties []*scalar.Expr) {
	for _, condition := range correlation {
		if condition.Op != "=" {
			return c.joinDomain(n, correlation, outer.node)
		}
		own, other := condition.Args[0], condition.Args[1]
		if uses(own, outerSpace) {
			own, other = other, own
		}
		if uses(own, outerSpace) || uses(other, fromSpace) {
			return c.joinDomain(n, correlation, outer.node)
		}
		keys, ties = append(keys, own), append(ties, c.Equality(scalar.Column(len(keys), own.Type), other, false))
	}
	return n, keys, ties
}

// joinDomain is for ties that are not all equalities. It pairs the rows with each value that
// the outer columns have, and those values are the keys.
func (c *checker) joinDomain(n *logical.Node, correlation []*scalar.Expr, outer *logical.Node) (_ *logical.Node, keys, ties []*scalar.Expr) {
	var domain, on []*scalar.Expr
	for _, condition := range correlation {
		on = append(on, condition.Substitute(func(column *scalar.Expr) *scalar.Expr {
			if !uses(column, outerSpace) {
				return column
			}
			own := logical.Shift(column, -outerSpace)
			if !slices.ContainsFunc(domain, own.Equal) {
				ties = append(ties, c.Equality(scalar.Column(len(domain), column.Type), column, true))
				domain = append(domain, own)
			}
			return scalar.Column(n.Width()+slices.IndexFunc(domain, own.Equal), column.Type)
		}))
	}
	joined := c.Join(join.Inner, n, c.Distinct(c.Project(outer, domain...)), on...)
	return joined, joined.Refs(n.Width(), joined.Width()), ties
}
