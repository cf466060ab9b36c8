package logical

import (
	"slices"
	"strings"

	"github.com/weirstream/weir/sql/internal/scalar"
)

// A Calc keeps the rows that pass each filter in turn, and works out their columns.
type Calc struct{ Filter, Exprs []*scalar.Expr }

func (c *Calc) identity() string { return identities(c.Filter) + identities(c.Exprs) }

func (c *Calc) derive(n *Node) {
	in := n.Input()
	var present []int
	for _, condition := range c.Filter {
		present = append(present, nonNullIn(condition)...)
	}
	for _, e := range c.Exprs {
		column := Column{Name: nameOf(e, in), NotNull: e.Op == scalar.ConstantOp && !e.Value.Null}
		if from := ColumnOf(e); from >= 0 {
			column = in.Columns[from]
			column.NotNull = column.NotNull || slices.Contains(present, from)
		}
		if e.Op == "PROCTIME" && !n.Changes {
			column.Role = ProcessingTime
		}
		column.Type = e.Type
		n.Columns = append(n.Columns, column)
	}
	n.Key = slices.Clone(in.Key)
	for i, column := range in.Key {
		n.Key[i] = slices.IndexFunc(c.Exprs, func(e *scalar.Expr) bool { return ColumnOf(e) == column })
	}
	if slices.Contains(n.Key, -1) {
		n.Key = nil
	}
}

func nameOf(e *scalar.Expr, in *Node) string {
	switch {
	case e.Op == scalar.FieldOp:
		return e.Detail
	case e.Op == scalar.ColumnOp:
		return in.Columns[e.Index].Name
	case len(e.Args) > 0:
		return nameOf(slices.MaxFunc(e.Args, func(a, b *scalar.Expr) int { return a.Size() - b.Size() }), in)
	}
	return strings.ToLower(e.Op)
}

// maxInlined is the size of the largest expression that is worked out twice to save a step.
const maxInlined = 64

// Project works out columns.
func (p *Planner) Project(in *Node, exprs ...*scalar.Expr) *Node { return p.calc(in, nil, exprs) }

// Extend adds columns to those that there are.
func (p *Planner) Extend(in *Node, exprs ...*scalar.Expr) *Node {
	return p.Project(in, append(in.All(), exprs...)...)
}

// Columns makes each expression a column, if it is not one, and returns which those are.
func (p *Planner) Columns(in *Node, exprs []*scalar.Expr) (_ *Node, columns []int) {
	var added []*scalar.Expr
	for _, e := range exprs {
		column := ColumnOf(e)
		if column < 0 {
			known := -1
			if p.Spend(len(added)) == nil {
				known = slices.IndexFunc(added, e.Equal)
			}
			if known < 0 {
				known, added = len(added), append(added, e)
			}
			column = in.Width() + known
		}
		columns = append(columns, column)
	}
	return p.Extend(in, added...), columns
}

func (p *Planner) calc(in *Node, filter, exprs []*scalar.Expr) *Node {
	isIdentity := len(filter) == 0 && len(exprs) == in.Width() && slices.EqualFunc(exprs, in.All(), (*scalar.Expr).Equal)
	below, isCalc := in.Op.(*Calc)
	above := slices.Concat(filter, exprs)
	mayMerge := p.afford(above...)
	switch {
	case isIdentity:
		return in
	case isCalc && mayMerge && below.canMerge(above):
		return p.calc(in.Input(), slices.Concat(below.Filter, inline(filter, below.Exprs)), inline(exprs, below.Exprs))
	}
	return p.add(&Calc{filter, exprs}, in)
}

// canMerge reports whether no column would be worked out twice.
func (c *Calc) canMerge(above []*scalar.Expr) bool {
	used := make([]bool, len(c.Exprs))
	for _, e := range above {
		for column := range e.Columns() {
			if used[column] && !IsTrivial(c.Exprs[column]) {
				return false
			}
			used[column] = true
		}
	}
	return true
}

// Filter keeps the rows for which all the conditions are true. Each goes as near to the sources
// as it can. One that may fail stays behind whatever could have spared it a row.
func (p *Planner) Filter(in *Node, conditions ...*scalar.Expr) *Node {
	conditions = Conjuncts(conditions...)
	if len(conditions) == 0 || !p.afford(conditions...) {
		return in
	}
	switch op := in.Op.(type) {
	case *Calc:
		if op.canInline(conditions) {
			return p.Project(p.Filter(in.Input(), slices.Concat(op.Filter, inline(conditions, op.Exprs))...), op.Exprs...)
		}
	case *Union:
		branches := make([]*Node, len(in.Inputs))
		for i, branch := range in.Inputs {
			branches[i] = p.Filter(branch, conditions...)
		}
		return p.add(op, branches...)
	case *Join:
		return p.filterJoin(in, op, conditions)
	case *Unnest, *Windowing: // as in Flink, a row that is dropped holds no session open
		in, conditions = p.filterFirstInput(in, conditions)
	case *Over:
		in, conditions = p.rankIfBounded(in, op, conditions)
	}
	return p.calc(in, conditions, in.All())
}

// canInline bounds the copies too, or a condition could double with each step that it passes.
func (c *Calc) canInline(conditions []*scalar.Expr) bool {
	for _, condition := range conditions {
		copies := 0
		for column := range condition.Columns() {
			e := c.Exprs[column]
			if !IsTrivial(e) {
				copies++
			}
			if e.Has(scalar.Volatile) || e.Size() > maxInlined || copies > maxInlined {
				return false
			}
		}
	}
	return true
}

// filterFirstInput is for an operator whose rows each begin with one of that input's.
func (p *Planner) filterFirstInput(n *Node, conditions []*scalar.Expr) (_ *Node, rest []*scalar.Expr) {
	sunk, rest := Split(conditions, func(e *scalar.Expr) bool { return isMovable(e) && Within(e, 0, n.Input().Width()) })
	return p.add(n.Op, slices.Concat([]*Node{p.Filter(n.Input(), sunk...)}, n.Inputs[1:])...), rest
}
