package logical

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weirstream/weir/sql/internal/over"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// A Sort is one term of an order.
type Sort struct {
	Column                int
	Descending, NullsLast bool
}

// An Over adds a column for each call, of the rows in a frame that ends at each. Whether it
// can run is known only in the end, as a filter may yet make a Rank of it.
type Over struct {
	syntax.Pos
	Partition []int
	Order     []Sort
	Range     bool
	// Preceding is rows or milliseconds, or -1 for all.
	Preceding int64
	Calls     []over.Call
}

// Over adds the calls' columns.
func (p *Planner) Over(in *Node, o Over) *Node { return p.add(&o, in) }

func (o *Over) identity() string {
	parts := []string{fmt.Sprint(o.Partition, o.Order, o.Range, o.Preceding)}
	for _, c := range o.Calls {
		parts = append(parts, OverMeaning(c, func(i int) string { return fmt.Sprint(i) }))
	}
	return fmt.Sprint(parts)
}

// OverMeaning returns a digest of a call, given one for each column.
func OverMeaning(c over.Call, column func(int) string) string {
	parts := []string{c.Name, fmt.Sprint(c.Distinct, c.Offset), ""}
	if c.Function != nil {
		parts[2] = c.Function.Detail
	}
	for _, i := range []int{c.Column, c.Filter, c.Default} {
		parts = append(parts, "")
		if i >= 0 {
			parts[len(parts)-1] = column(i)
		}
	}
	return scalar.Digest(parts...)
}

func (o *Over) derive(n *Node) {
	n.Columns = unwindowed(n.Input().Columns)
	for i, c := range n.Columns {
		if c.Role == EventTime && (len(o.Order) == 0 || o.Order[0].Column != i && n.Columns[o.Order[0].Column].Role != ProcessingTime) {
			n.Columns[i].Role = Plain
		}
	}
	for _, c := range o.Calls {
		n.Columns = append(n.Columns, Column{Name: strings.ToLower(c.Name), Type: c.Type})
	}
}

// MaxRank bounds a Top-N, whose rows are one value of a store.
const MaxRank = 1000

// A Rank keeps the first rows of each partition, and adds their number.
type Rank struct {
	syntax.Pos
	Partition []int
	Order     []Sort
	Limit     int64
	// Closes is as for an Aggregate. First means that only a partition's earliest event is
	// kept, so that no row is ever withdrawn.
	Closes, First bool
}

// Rank is a Top-N.
func (p *Planner) Rank(in *Node, r Rank) *Node {
	r.Closes = closesWith(in, r.Partition)
	r.First = !r.Closes && r.Limit == 1 && r.Clock(in) != Plain && !r.Order[0].Descending
	return p.add(&r, in)
}

// Clock returns the role of the column that alone orders the rows, if that is a time.
func (r *Rank) Clock(in *Node) Role {
	if len(r.Order) != 1 || in.Columns[r.Order[0].Column].Role >= WindowStart {
		return Plain
	}
	return in.Columns[r.Order[0].Column].Role
}

func (r *Rank) identity() string { return fmt.Sprint(r.Partition, r.Order, r.Limit) }

func (r *Rank) derive(n *Node) {
	in := n.Input()
	n.Columns = append(slices.Clone(in.Columns), Column{Name: "row_number", Type: types.BigIntType, NotNull: true})
	switch {
	case r.Closes:
		keepWindowRoles(n.Columns)
	case r.First:
		n.Columns = unwindowed(n.Columns)
		for i, c := range n.Columns {
			if c.Role == EventTime && r.Clock(in) == EventTime && i != r.Order[0].Column {
				n.Columns[i].Role = Plain
			}
		}
	default:
		n.Columns, n.Changes, n.Key = plain(n.Columns), true, append([]int{}, r.Partition...)
		if r.Limit > 1 {
			n.Key = append(n.Key, in.Width())
		}
	}
}

// rankIfBounded makes a Rank of a ROW_NUMBER that some conditions bound.
func (p *Planner) rankIfBounded(n *Node, o *Over, conditions []*scalar.Expr) (_ *Node, rest []*scalar.Expr) {
	if len(o.Calls) != 1 || o.Calls[0].Name != "ROW_NUMBER" {
		return n, conditions
	}
	limit := int64(math.MaxInt64)
	for _, condition := range conditions {
		bound, isAll := upperBound(condition, n.Width()-1)
		limit = min(limit, bound)
		if !isAll {
			rest = append(rest, condition)
		}
	}
	if limit == math.MaxInt64 {
		return n, conditions
	}
	return p.Rank(n.Input(), Rank{Pos: o.Pos, Partition: o.Partition, Order: o.Order, Limit: max(limit, 1)}), rest
}

var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// upperBound returns the highest number that a condition lets a column have, and whether it
// passes all those from 1 up to that.
func upperBound(condition *scalar.Expr, column int) (bound int64, isAll bool) {
	op := condition.Op
	if mirrored[op] == "" && op != "IN" {
		return math.MaxInt64, false
	}
	subject, limits := condition.Args[0], condition.Args[1:]
	if op != "IN" && ColumnOf(limits[0]) == column {
		subject, limits, op = limits[0], condition.Args[:1], mirrored[op]
	}
	isNumber := func(e *scalar.Expr) bool { return e.Op == scalar.ConstantOp && e.Type.IsInteger() }
	if numbers, _ := Split(limits, isNumber); ColumnOf(subject) != column || op[0] == '>' || len(numbers) == 0 || len(numbers) < len(limits) {
		return math.MaxInt64, false
	}
	for _, limit := range limits {
		bound = max(bound, limit.Value.N)
	}
	if op == "<" {
		bound--
	}
	return bound, bound == 1 || bound > 1 && op[0] == '<'
}
