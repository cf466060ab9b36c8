package physical

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

// An edit may keep a query's state only if that would have been the same under the new text, from
// here on. So each store, and each output, is known to the manifest by a digest of what it means:
// from which fields of which tables, by which expressions and operators. Aliases, the order of
// columns, views and the layout of the text are no part of that. Nor is a filter of events, which
// only decides what comes from now on. A filter of changing rows is, as a new one would drop the
// withdrawal of a row that the old one had let in.
//
// The digests are stored, so what goes into them cannot change between releases.

// A meaning has those digests for one node.
type meaning struct {
	// rows says which rows there are. Filters has the filters of events too.
	rows, filters string
	columns       []string
}

func (m meaning) of(columns ...int) string {
	var each []string
	for _, column := range columns {
		if column >= 0 {
			each = append(each, m.columns[column])
		}
	}
	return scalar.Digest(each...)
}

func (m meaning) column(i int) string { return m.columns[i] }

func hasState(n *logical.Node) bool {
	switch n.Op.(type) {
	case *logical.Scan:
		return n.Changes
	case *logical.Calc, *logical.Union, *logical.Unnest, *logical.Windowing:
		return false
	}
	return true
}

func (p *Plan) meaningOf(n *logical.Node) (m meaning) {
	var rows, filters []string
	for _, in := range n.Inputs {
		rows, filters = append(rows, p.facts[in].rows), append(filters, p.facts[in].filters)
	}
	var does string
	does, m.columns = p.describeOp(n)
	m.rows, m.filters = scalar.Digest(append(rows, does)...), scalar.Digest(append(filters, does)...)
	switch _, isCalc := n.Op.(*logical.Calc); {
	case isCalc && does == "":
		m.rows, m.filters = rows[0], filters[0]
	case isCalc && !n.Changes:
		m.rows = rows[0]
	case hasState(n):
		m.rows = scalar.Digest(m.rows, fmt.Sprint(p.TTL.Milliseconds()))
	}
	return m
}

// describeOp returns what a node does to its inputs' rows, and the meanings of its columns.
func (p *Plan) describeOp(n *logical.Node) (does string, columns []string) {
	if scan, isScan := n.Op.(*logical.Scan); isScan {
		return p.describeScan(n, scan)
	}
	in := p.facts[n.Input()].meaning
	columns = slices.Clone(in.columns)
	switch op := n.Op.(type) {
	case *logical.Calc:
		return union(p.exprMeanings(n.Input(), op.Filter)...), p.exprMeanings(n.Input(), op.Exprs)
	case *logical.Union:
		does = "union"
		for _, other := range n.Inputs[1:] {
			for i := range columns {
				columns[i] = scalar.Digest(columns[i], p.facts[other].columns[i])
			}
		}
	case *logical.Unnest:
		does = fmt.Sprint("unnest ", in.of(op.Column), op.Outer)
	case *logical.Windowing:
		does = p.windowMeaning(op.Window, in.of(op.Time))
	case *logical.Aggregate:
		does, columns = describeAggregate(op, in)
	case *logical.WindowAggregate:
		does, columns = describeAggregate(&op.Aggregate, in)
		does += p.windowMeaning(op.Window, in.of(op.Time))
	case *logical.Join:
		does, columns = p.describeJoin(n, op)
	case *logical.Rank:
		does = fmt.Sprint("rank ", op.Limit, in.of(op.Partition...), orderMeaning(op.Order, in), op.Closes, op.First)
	case *logical.Over:
		does = fmt.Sprint("over ", in.of(op.Partition...), orderMeaning(op.Order, in), op.Range, op.Preceding)
		for _, call := range op.Calls {
			columns = append(columns, scalar.Digest(does, logical.OverMeaning(call, in.column)))
		}
		does += fmt.Sprint(slices.Sorted(slices.Values(columns[len(in.columns):])))
	case *logical.Settle:
		does = "settle " + in.of(op.Keys...)
	}
	for added := 0; len(columns) < n.Width(); added++ {
		columns = append(columns, scalar.Digest(does, fmt.Sprint(added)))
	}
	return does, columns
}

func (p *Plan) describeScan(n *logical.Node, scan *logical.Scan) (does string, columns []string) {
	t := scan.Table
	for i := range t.Columns {
		columns = append(columns, p.exprMeanings(n, n.Refs(i, i+1))...)
	}
	does = fmt.Sprint("scan ", t.Name.Name, t.Changes(), scan.Versions, meaning{columns: columns}.of(t.PrimaryKey...))
	if t.Time != nil {
		columns = append(columns, p.exprMeanings(n, []*scalar.Expr{t.Time})...)
		does += fmt.Sprint(columns[len(t.Columns)], t.Lag.Milliseconds())
	}
	return does, append(columns, "present")[:n.Width()]
}

// exprMeanings knows a table's field by its path, so that its row may gain others.
func (p *Plan) exprMeanings(in *logical.Node, exprs []*scalar.Expr) (meanings []string) {
	scan, isScan := in.Op.(*logical.Scan)
	for _, e := range exprs {
		var paths []string
		e = e.Rewrite(func(part *scalar.Expr) *scalar.Expr {
			path := pathOf(part)
			if !isScan || path == nil || path[0] >= len(scan.Table.Columns) {
				return nil
			}
			paths = append(paths, pathMeaning(scan.Table, path))
			return scalar.Column(-len(paths), part.Type)
		})
		meanings = append(meanings, e.Meaning(func(column int) string {
			if column < 0 {
				return paths[-column-1]
			}
			return p.facts[in].columns[column]
		}))
	}
	return meanings
}

func pathMeaning(t *logical.Table, path format.Path) string {
	field := fieldAt(t, path)
	return scalar.Digest(t.Name.Name, t.Columns[path[0]].Metadata, field.Name, field.Type.String())
}

// fieldAt returns the end of a path, with the names of all of it.
func fieldAt(t *logical.Table, path format.Path) types.Field {
	field := types.Field{Name: t.Columns[path[0]].Name, Type: t.Columns[path[0]].Type}
	for _, i := range path[1:] {
		field = types.Field{Name: field.Name + "." + field.Type.Fields[i].Name, Type: field.Type.Fields[i].Type}
	}
	return field
}

func (p *Plan) windowMeaning(w logical.Window, time string) string {
	if w.Zoned {
		time += p.Zone.String()
	}
	return fmt.Sprint(w.Kind, w.Size, w.Slide, w.Offset, w.OnClock, time)
}

func orderMeaning(order []logical.Sort, in meaning) (text string) {
	for _, term := range order {
		text += fmt.Sprint(in.of(term.Column), term.Descending, term.NullsLast)
	}
	return text
}

func describeAggregate(a *logical.Aggregate, in meaning) (does string, columns []string) {
	for _, key := range a.Keys {
		columns = append(columns, in.columns[key])
	}
	for _, call := range a.Calls {
		columns = append(columns, call.Meaning(in.column))
	}
	return fmt.Sprint("group ", in.of(a.Keys...), slices.Sorted(slices.Values(columns[len(a.Keys):])), a.Closes), columns
}

func (p *Plan) describeJoin(n *logical.Node, j *logical.Join) (does string, columns []string) {
	does = j.Kind.String() + " join"
	for side, in := range n.Inputs {
		does += p.facts[in].of(j.Side(side)...) + p.facts[in].of(timeOf(n, side))
		for _, column := range p.facts[in].columns {
			columns = append(columns, scalar.Digest(fmt.Sprint(side), column))
		}
	}
	for _, key := range j.Keys {
		does += fmt.Sprint(key.NullSafe)
	}
	for _, condition := range j.Rest {
		does += condition.Meaning(meaning{columns: columns}.column)
	}
	if j.Interval != nil {
		does += fmt.Sprint(" within ", j.Interval.Before, j.Interval.After)
	}
	if !j.Kind.HasPairs() {
		columns = columns[:n.Input().Width()]
	}
	return does + fmt.Sprint(j.AsOf != nil), columns
}

// pathsOf returns the fields that are read of a table, by name.
func (p *Plan) pathsOf(t *logical.Table) []format.Path {
	return slices.SortedFunc(slices.Values(p.paths[t]), func(a, b format.Path) int {
		return cmp.Or(cmp.Compare(fieldAt(t, a).Name, fieldAt(t, b).Name), slices.Compare(a, b))
	})
}

func byName(a, b *logical.Sink) int { return cmp.Compare(a.Name(), b.Name()) }
