package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/sql/internal/aggregate"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// An expression is checked before the operators that it needs exist: `SUM(a) > (SELECT …)` is
// what tells that there is a group and a join. So each aggregate, subquery and OVER is at first a
// column in a space of its own, far above those of the FROM. When its operator has been added,
// block.place moves it to the column that it has become.
const (
	fromSpace = iota << 24
	aggregateSpace
	groupingSpace
	subquerySpace
	overSpace
	outerSpace // the FROM of the block around this one
	innerSpace // a subquery's rows, in the conditions that join them
	spaceSize  = aggregateSpace
)

func spaceOf(column *scalar.Expr) (space, index int) {
	return column.Index &^ (spaceSize - 1), column.Index & (spaceSize - 1)
}

func uses(e *scalar.Expr, space int) bool {
	for column := range e.Columns() {
		if column&^(spaceSize-1) == space {
			return true
		}
	}
	return false
}

// moved returns an expression with the columns of each space that is a key in another, or at an offset.
func moved(e *scalar.Expr, to map[int]int) *scalar.Expr {
	return e.Substitute(func(column *scalar.Expr) *scalar.Expr {
		space, index := spaceOf(column)
		if base, moves := to[space]; moves {
			return scalar.Column(base+index, column.Type)
		}
		return column
	})
}

// A block is one SELECT while it is being checked.
type block struct {
	*checker
	within
	// node gains an operator for each clause, and its first columns stay until it is grouped.
	node  *logical.Node
	names []name
	// written has where each column was named.
	written map[*scalar.Expr]*syntax.Name

	correlation []*scalar.Expr
	grouping
	subqueries []subqueryColumn
	overs      []*overUse
	windows    []syntax.NamedWindow
}

func (c *checker) newBlock(in within) *block {
	return &block{checker: c, within: in, written: map[*scalar.Expr]*syntax.Name{}}
}

// A place is a clause, and what its expressions may have.
type place struct {
	name                                  string
	aggregates, overs, subqueries, outers bool
}

func (b *block) expr(e syntax.Expr, in place) (*scalar.Expr, error) {
	scope := b.scope
	scope.Resolve = func(e syntax.Expr) (*scalar.Expr, error) { return b.resolve(e, in) }
	checked, err := scope.Check(e)
	if err != nil {
		return nil, err
	}
	return checked, b.Spend(checked.Size())
}

func (b *block) exprs(list []syntax.Expr, in place) (checked []*scalar.Expr, _ error) {
	for _, e := range list {
		one, err := b.expr(e, in)
		if err != nil {
			return nil, err
		}
		checked = append(checked, one)
	}
	return checked, nil
}

func (b *block) condition(e syntax.Expr, in place) (*scalar.Expr, error) {
	checked, err := b.expr(e, in)
	switch {
	case err != nil:
		return nil, err
	case checked.Type.Kind == types.NullKind:
		return logical.NullOf(types.BooleanType), nil
	case checked.Type.Kind != types.Boolean:
		return nil, syntax.Errorf(e, "%s needs a BOOLEAN, and this is %v", in.name, checked.Type)
	}
	return checked, nil
}

// resolve checks what is not a scalar's affair, and returns nil for the rest.
func (b *block) resolve(e syntax.Expr, in place) (*scalar.Expr, error) {
	switch e := e.(type) {
	case *syntax.Name:
		return b.column(e, in)
	case *syntax.Star:
		return nil, syntax.Errorf(e, "* stands only in a SELECT's list, and in COUNT(*)")
	case *syntax.Subquery:
		if !in.subqueries {
			return nil, syntax.Errorf(e, "a subquery is not supported in %s", in.name)
		}
		return b.subquery(e, in)
	case *syntax.Call:
		return b.resolveCall(e, in)
	}
	return nil, nil //nolint:nilnil // as scalar.Scope asks
}

func (b *block) resolveCall(call *syntax.Call, in place) (*scalar.Expr, error) {
	_, isUsers := b.scope.Functions[call.Name]
	isGrouping := call.Name == "GROUPING" || call.Name == "GROUPING_ID"
	kind, _, isBound := strings.Cut(call.Name, "_")
	switch {
	case call.Over != nil && !in.overs:
		return nil, syntax.Errorf(call, "OVER cannot stand in %s: work it out in a subquery, and use its column", in.name)
	case call.Over != nil:
		return b.over(call, in)
	case isUsers:
	case slices.Contains(rankingFunctions, call.Name):
		return nil, syntax.Errorf(call, "%s needs OVER (PARTITION BY … ORDER BY …)", call.Name)
	case (aggregate.Is(call.Name) || isGrouping) && !in.aggregates:
		return nil, syntax.Errorf(call, "the aggregate %s cannot stand in %s: use HAVING, or work it out in a subquery", call.Name, in.name)
	case aggregate.Is(call.Name):
		return b.aggregate(call)
	case isGrouping:
		return b.groupingFlags(call)
	case isGroupWindow(kind) && isBound:
		return b.windowBound(call)
	case isGroupWindow(call.Name):
		return nil, syntax.Errorf(call, "%[1]s stands in GROUP BY, or in FROM %[1]s(TABLE t, DESCRIPTOR(time), …)", call.Name)
	}
	return nil, nil //nolint:nilnil // as above
}

// place returns expressions over the node, to which it adds the joins of their subqueries.
func (b *block) place(exprs ...*scalar.Expr) (placed []*scalar.Expr, err error) {
	for _, e := range exprs {
		e, err = b.regroup(e)
		if err != nil {
			return nil, err
		}
		placed = append(placed, e.Substitute(func(column *scalar.Expr) *scalar.Expr {
			switch space, index := spaceOf(column); {
			case err != nil:
			case space == subquerySpace:
				err = b.attach(b.subqueries[index].of)
				return scalar.Column(b.subqueries[index].of.first+b.subqueries[index].column, column.Type)
			case space == overSpace:
				return scalar.Column(b.overs[index].column, column.Type)
			}
			return column
		}))
		if err != nil {
			return nil, err
		}
	}
	return placed, nil
}

// unite casts expressions to the type that they have in common.
func (c *checker) unite(exprs []*scalar.Expr) (united []*scalar.Expr, _ error) {
	common := exprs[0].Type
	for _, e := range exprs {
		both := scalar.Common(common, e.Type)
		if both == nil {
			return nil, fmt.Errorf("%v and %v have no type in common: CAST one", common, e.Type)
		}
		common = both
	}
	for _, e := range exprs {
		cast, err := c.scope.Assign(e, common)
		if err != nil {
			return nil, err
		}
		united = append(united, cast)
	}
	return united, nil
}
