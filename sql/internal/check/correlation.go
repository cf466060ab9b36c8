package check

import (
	"slices"

	"github.com/weirstream/weir/internal/relation/join"
	"github.com/weirstream/weir/sql/internal/aggregate"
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
			return c.joinDomain(n, correlation, outer)
		}
		own, other := condition.Args[0], condition.Args[1]
		if uses(own, outerSpace) {
			own, other = other, own
		}
		if uses(own, outerSpace) || uses(other, fromSpace) {
			return c.joinDomain(n, correlation, outer)
		}
		keys, ties = append(keys, own), append(ties, c.Equality(scalar.Column(len(keys), own.Type), other, false))
	}
	return n, keys, ties
}

// joinDomain is for ties that are not all equalities. It pairs the rows with each value that
// the outer columns have, and those values are the keys.
func (c *checker) joinDomain(n *logical.Node, correlation []*scalar.Expr, outer *block) (_ *logical.Node, keys, ties []*scalar.Expr) {
	domain, on, ties := outer.domain(correlation, n.Width())
	joined := c.Join(join.Inner, n, domain, on...)
	return joined, joined.Refs(n.Width(), joined.Width()), ties
}

// domain returns the values that a subquery's conditions may read of the block's columns. It also
// returns those conditions for a join in which the values follow so many columns, and the ties that
// give each of the block's rows its value.
func (b *block) domain(correlation []*scalar.Expr, width int) (_ *logical.Node, on, ties []*scalar.Expr) {
	var columns []*scalar.Expr
	for _, condition := range correlation {
		on = append(on, condition.Substitute(func(column *scalar.Expr) *scalar.Expr {
			if !uses(column, outerSpace) {
				return column
			}
			own := logical.Shift(column, -outerSpace)
			if !slices.ContainsFunc(columns, own.Equal) {
				ties = append(ties, b.Equality(scalar.Column(len(columns), column.Type), column, true))
				columns = append(columns, own)
			}
			return scalar.Column(width+slices.IndexFunc(columns, own.Equal), column.Type)
		}))
	}
	branches := []*logical.Node{b.Project(b.node, columns...)}
	for _, set := range b.sets { // each has NULL for the keys that it lacks
		shown := slices.Clone(columns)
		for i, column := range columns {
			if key := slices.IndexFunc(b.keys, column.Equal); key >= 0 && !slices.Contains(set, key) {
				shown[i] = logical.NullOf(column.Type)
			}
		}
		if branch := b.Project(b.node, shown...); !slices.Contains(branches, branch) {
			branches = append(branches, branch)
		}
	}
	return b.Distinct(b.Union(branches...)), on, ties
}

// In a stream, an aggregate with no GROUP BY has no row until there is one to aggregate. But as a
// subquery it has one for every outer row, with a COUNT of 0 if need be. Mostly it is enough to
// know its one value for no rows. With HAVING, several columns or subqueries of its own, it is
// given the rows that it lacks, and all else follows as in any other query.

// overNoRows returns the value of the block's only item if there are no rows to aggregate, or nil if
// that is not enough.
func (b *block) overNoRows(items, having []*scalar.Expr) *scalar.Expr {
	if len(items) > 1 || len(having) > 0 || !logical.Within(items[0], aggregateSpace, aggregateSpace+spaceSize) {
		return nil
	}
	return items[0].Substitute(func(column *scalar.Expr) *scalar.Expr { return emptyResult(b.calls[column.Index-aggregateSpace]) })
}

func emptyResult(call logical.Use) *scalar.Expr {
	empty, _ := call.Result(new(aggregate.Cell)) // it has nothing to overflow
	return scalar.Constant(empty, call.Type)
}

// addEmptyGroups gives the grouped node a row for each value of the outer columns.
func (b *block) addEmptyGroups() {
	groups := b.Extend(b.node, logical.True)
	domain, on, ties := b.outer.domain(b.correlation, groups.Width())
	joined := b.RightJoin(groups, domain, on...)
	var exprs []*scalar.Expr
	for i, call := range b.calls {
		exprs = append(exprs, b.Apply("CASE", joined.Ref(groups.Width()-1), joined.Ref(i), emptyResult(call)))
	}
	b.node, b.correlation = b.Project(joined, append(exprs, joined.Refs(groups.Width(), joined.Width())...)...), nil
	for _, tie := range ties {
		b.correlation = append(b.correlation, moved(tie, map[int]int{fromSpace: len(b.calls)}))
	}
}
