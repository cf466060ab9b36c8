package check

import (
	"strconv"

	"github.com/weirstream/weir/internal/relation/join"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/over"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// rows are a checked query. The node may have more columns than there are names.
type rows struct {
	node   *logical.Node
	names  []string
	places []syntax.Node
	order  []logical.Sort
	// correlation must hold between a row and one of the query around it.
	correlation []*scalar.Expr
	// single is set for an aggregate with no GROUP BY, which has at most one row for each outer row.
	single bool
	// ifEmpty, if set, is the only column's value wherever such an aggregate has no row.
	ifEmpty *scalar.Expr
	// constants stands in place of all else for a view, or a query of a WITH, that is no stream.
	constants *constants
}

func (r rows) placeOf(column int, otherwise syntax.Node) syntax.Node {
	if column < len(r.places) {
		return r.places[column]
	}
	return otherwise
}

// within is what a query can see around it.
type within struct {
	catalog *catalog
	outer   *block
	// correlates lets its WHERE use the outer block's columns.
	correlates bool
	// unordered is set for a subquery or a view, whose ORDER BY means nothing without a LIMIT.
	unordered bool
}

func (w within) apart() within { return within{catalog: w.catalog, outer: w.outer} }

func (w within) nested() within { return within{catalog: w.catalog, outer: w.outer, unordered: true} }

func unusedName(name string, used map[string]bool) string {
	candidate := name
	for n := 0; used[candidate]; n++ {
		candidate = name + strconv.Itoa(n)
	}
	return candidate
}

func (c *checker) query(q *syntax.Query, in within) (r rows, err error) {
	in.catalog = &catalog{named: map[string]rows{}, outer: in.catalog}
	for _, named := range q.With {
		if _, exists := in.catalog.named[named.Name.Name]; exists {
			return r, syntax.Errorf(named.Name, "the WITH already has a query named %q", named.Name.Name)
		}
		r, err = c.namedQuery(named.Name, named.Columns, named.Query, in.apart())
		if err != nil {
			return r, err
		}
		in.catalog.named[named.Name.Name] = r
	}
	if q.OrderBy == nil && q.Limit == nil && q.Offset == nil {
		return c.body(q.Body, nil, in)
	}
	r, err = c.body(q.Body, q.OrderBy, in.apart())
	if err != nil {
		return r, err
	}
	node, err := c.limit(q, r, in)
	if err != nil {
		return r, err
	}
	limited := rows{node: c.Project(node, node.Refs(0, len(r.names))...), names: r.names, places: r.places}
	if q.Offset == nil {
		limited.ifEmpty = r.ifEmpty
	}
	return limited, nil
}

func (c *checker) body(body syntax.Body, order []syntax.Ordering, in within) (r rows, err error) {
	switch body := body.(type) {
	case *syntax.Select:
		r, err = c.newBlock(in).check(body, order)
		order = nil
	case *syntax.Query:
		r, err = c.query(body, in)
	case *syntax.SetOperation:
		r, err = c.setOperation(body, in.apart())
	default:
		err = syntax.Errorf(body, noStream)
	}
	if err == nil && c.Err() != nil {
		err = at(body, c.Err())
	}
	if err != nil || order == nil {
		return r, err
	}
	b := c.newBlock(in)
	b.from(c.aliased(r, ""))
	return b.project(&syntax.Select{Pos: body.At(), Items: []syntax.Item{{Expr: &syntax.Star{Pos: body.At()}}}}, order)
}

// limit applies ORDER BY, LIMIT and OFFSET.
func (c *checker) limit(q *syntax.Query, r rows, in within) (*logical.Node, error) {
	if q.Limit == nil {
		byTime := len(r.order) == 1 && !r.order[0].Descending && r.node.Columns[r.order[0].Column].Role == logical.EventTime
		switch {
		case q.Offset == nil && !byTime && in.unordered:
			return r.node, nil
		case q.Offset != nil || !byTime:
			return nil, syntax.Errorf(q, "a stream has no end, so it can be ordered only by its event time, ascending: add a LIMIT, or leave the ORDER BY out")
		}
		return c.Over(r.node, logical.Over{Pos: q.Pos, Order: r.order, Preceding: -1, Calls: []over.Call{rowNumber}}), nil
	}
	limit, err := c.count(q.Limit, "LIMIT", 1)
	if err != nil {
		return nil, err
	}
	var offset int64
	if q.Offset != nil {
		offset, err = c.count(q.Offset, "OFFSET", 0)
	}
	ranked := c.Rank(r.node, logical.Rank{Pos: q.Limit.At(), Order: r.order, Limit: limit + offset})
	if offset > 0 {
		ranked = c.Filter(ranked, c.Apply(">", ranked.Ref(r.node.Width()), scalar.Constant(types.Value{N: offset}, types.BigIntType)))
	}
	return ranked, err
}

// count checks a constant number of rows.
func (c *checker) count(e syntax.Expr, what string, least int64) (int64, error) {
	const most = 1 << 31
	n, err := c.newBlock(within{}).expr(e, place{name: what})
	if err != nil {
		return 0, err
	}
	if n.Op != scalar.ConstantOp || !n.Type.IsInteger() || n.Value.Null || n.Value.N < least || n.Value.N > most {
		return 0, syntax.Errorf(e, "%s must be a whole number from %d to %d", what, least, most)
	}
	return n.Value.N, nil
}

func (c *checker) setOperation(s *syntax.SetOperation, in within) (r rows, err error) {
	var sides [2]rows
	for i, body := range []syntax.Body{s.Left, s.Right} {
		sides[i], err = c.body(body, nil, in)
		if err != nil {
			return r, err
		}
	}
	left, right, err := c.alike(s, sides)
	if err != nil {
		return r, err
	}
	r.names, r.places = sides[0].names, sides[0].places
	switch {
	case s.Operator == "UNION":
		r.node = c.Union(left, right)
	case s.All:
		r.node = c.Copies(left, right, s.Operator == "EXCEPT")
	default:
		var on []*scalar.Expr
		for i := range r.names {
			on = append(on, c.Equality(left.Ref(i), logical.Shift(right.Ref(i), left.Width()), true))
		}
		r.node = c.Join(map[string]join.Kind{"INTERSECT": join.Semi, "EXCEPT": join.Anti}[s.Operator], left, right, on...)
	}
	if !s.All {
		r.node = c.Distinct(r.node)
	}
	return r, nil
}

// alike gives the sides of a set operation the same types.
func (c *checker) alike(s *syntax.SetOperation, sides [2]rows) (left, right *logical.Node, _ error) {
	if len(sides[0].names) != len(sides[1].names) {
		return nil, nil, syntax.Errorf(s, "the left side of this %s has %d columns, and the right has %d", s.Operator, len(sides[0].names), len(sides[1].names))
	}
	var exprs [2][]*scalar.Expr
	for i, name := range sides[0].names {
		pair, err := c.unite([]*scalar.Expr{sides[0].node.Ref(i), sides[1].node.Ref(i)})
		if err != nil {
			return nil, nil, syntax.Errorf(sides[1].placeOf(i, s), "in the column %s of this %s, %v", name, s.Operator, err)
		}
		exprs[0], exprs[1] = append(exprs[0], pair[0]), append(exprs[1], pair[1])
	}
	return c.Project(sides[0].node, exprs[0]...), c.Project(sides[1].node, exprs[1]...), nil
}
