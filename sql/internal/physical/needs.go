package physical

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/relation/join"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
)

// need notes that some of a node's columns are read. A negative one is none.
func (p *Plan) need(n *logical.Node, columns ...int) {
	for _, column := range columns {
		if column >= 0 {
			p.use(n, n.Ref(column))
		}
	}
}

// use notes what an expression reads: of a table, that may be only some fields of a column.
func (p *Plan) use(n *logical.Node, e *scalar.Expr) {
	for column := range e.Columns() {
		p.facts[n].needed[column] = true
	}
	if scan, isScan := n.Op.(*logical.Scan); isScan {
		p.read(scan.Table, e)
	}
}

func (p *Plan) read(t *logical.Table, e *scalar.Expr) {
	e.Rewrite(func(part *scalar.Expr) *scalar.Expr {
		path := pathOf(part)
		if path == nil {
			return nil
		}
		holds := func(outer format.Path) bool { return isWithin(path, outer) }
		if path[0] < len(t.Columns) && !slices.ContainsFunc(p.paths[t], holds) {
			p.paths[t] = append(slices.DeleteFunc(p.paths[t], func(inner format.Path) bool { return isWithin(inner, path) }), path)
		}
		return part
	})
}

// pathOf returns nil unless the expression is a column, or a field of one at any depth.
func pathOf(e *scalar.Expr) format.Path {
	if e.Op == scalar.ColumnOp {
		return format.Path{e.Index}
	}
	if e.Op != scalar.FieldOp {
		return nil
	}
	outer := pathOf(e.Args[0])
	if outer == nil {
		return nil
	}
	return append(outer, e.Index)
}

func isWithin(inner, outer format.Path) bool {
	return len(inner) >= len(outer) && slices.Equal(inner[:len(outer)], outer)
}

// passNeeds tells a node's inputs what it reads of them.
func (p *Plan) passNeeds(n *logical.Node) {
	switch op := n.Op.(type) {
	case *logical.Scan:
		p.paths[op.Table] = slices.Clip(p.paths[op.Table]) // it is read, even if no field is
		if op.Table.Time != nil {
			p.read(op.Table, op.Table.Time)
		}
	case *logical.Calc:
		for _, e := range op.Filter {
			p.use(n.Input(), e)
		}
		for _, column := range p.needed(n, 0, n.Width()) {
			p.use(n.Input(), op.Exprs[column])
		}
	case *logical.Aggregate:
		p.need(n.Input(), op.Reads()...)
	case *logical.WindowAggregate:
		p.need(n.Input(), op.Reads()...)
		if !op.Window.OnClock {
			p.need(n.Input(), op.Time)
		}
	default:
		for side, in := range n.Inputs {
			p.need(in, slices.Concat(p.passed(n, side), consulted(n, side))...)
		}
	}
}

// needed returns those of a node's columns that are read, from one up to another, counted from the first.
func (p *Plan) needed(n *logical.Node, from, to int) (columns []int) {
	for i, needed := range p.facts[n].needed[from:to] {
		if needed {
			columns = append(columns, i)
		}
	}
	return columns
}

// passed returns the columns of an input that an operator takes along with each row.
func (p *Plan) passed(n *logical.Node, side int) (columns []int) {
	width, first := n.Inputs[side].Width(), 0
	switch op := n.Op.(type) {
	case *logical.Join:
		first = side * n.Input().Width()
		for _, condition := range op.Rest {
			for column := range condition.Columns() {
				columns = append(columns, column-first)
			}
		}
		if side == join.Left || op.Kind.HasPairs() {
			columns = append(columns, p.needed(n, first, first+width)...)
		}
	case *logical.Over:
		for _, call := range op.Calls {
			columns = append(columns, call.Column, call.Filter, call.Default)
		}
		columns = append(columns, p.needed(n, 0, width)...)
	default:
		columns = p.needed(n, 0, width)
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(columns, func(c int) bool { return c < 0 || c >= width }))))
}

// kept is passed in order of meaning, so that stored rows do not depend on how a query lists them.
func (p *Plan) kept(n *logical.Node, side int) []int {
	meanings := p.facts[n.Inputs[side]].columns
	return slices.SortedStableFunc(slices.Values(p.passed(n, side)), func(a, b int) int { return cmp.Compare(meanings[a], meanings[b]) })
}

// consulted returns those that it reads as each row comes.
func consulted(n *logical.Node, side int) (columns []int) {
	switch op := n.Op.(type) {
	case *logical.Unnest:
		return []int{op.Column}
	case *logical.Windowing:
		return []int{op.Time}
	case *logical.Settle:
		return op.Keys
	case *logical.Rank:
		return append(sortColumns(n.Input(), op.Order), op.Partition...)
	case *logical.Over:
		return append(sortColumns(n.Input(), op.Order), op.Partition...)
	case *logical.Join:
		columns = append(op.Side(side), timeOf(n, side))
		if op.AsOf != nil && side == join.Right {
			columns = append(columns, op.AsOf.Present)
		}
	}
	return columns
}

// sortColumns leaves out a last term that is a processing time, for which arrival stands.
func sortColumns(in *logical.Node, order []logical.Sort) (columns []int) {
	for i, term := range order {
		if i < len(order)-1 || in.Columns[term.Column].Role != logical.ProcessingTime {
			columns = append(columns, term.Column)
		}
	}
	return columns
}

// timeOf returns the column that gives a join's records their times, or -1 if they keep their own.
func timeOf(n *logical.Node, side int) int {
	switch op := n.Op.(*logical.Join); {
	case op.Interval != nil && !op.Interval.InWindows:
		return op.Interval.Times[side]
	case op.AsOf != nil && n.Input().Columns[op.AsOf.Time].Role == logical.EventTime:
		return [...]int{op.AsOf.Time, op.AsOf.Version}[side]
	}
	return -1
}
