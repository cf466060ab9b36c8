package physical

import (
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/relation/join"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
)

// Describe returns each query's operators, from its sink down, and the types of its columns.
func (p *Plan) Describe() string {
	var out strings.Builder
	shown := map[*logical.Node]bool{}
	var describe func(n *logical.Node, depth int)
	describe = func(n *logical.Node, depth int) {
		text := p.label(n)
		if name := p.facts[n].name; name != "" {
			text += " [" + name + "]"
		}
		if shown[n] && len(n.Inputs) > 0 {
			fmt.Fprintf(&out, "%*s%s, as above\n", 2*depth, "", text)
			return
		}
		if shown[n] = true; text != "" {
			fmt.Fprintf(&out, "%*s%s\n", 2*depth, "", text)
			depth++
		}
		for _, in := range n.Inputs {
			describe(in, depth)
		}
	}
	for _, sink := range p.Sinks {
		fmt.Fprintf(&out, "Query for %s, whose rows %s\n", sink.Name(), map[bool]string{false: "only append", true: "change"}[sink.Rows.Changes])
		describe(sink.Rows, 1)
		fmt.Fprintf(&out, "\nColumns of %s\n", sink.Name())
		for _, field := range sink.Table.Written().Fields {
			fmt.Fprintf(&out, "  %s %v\n", field.Name, field.Type)
		}
		out.WriteString("\n")
	}
	return out.String()
}

func columnName(n *logical.Node) func(int) string {
	return func(column int) string { return n.Columns[column].Name }
}

func columnNames(n *logical.Node, columns []int) string {
	return "(" + strings.Join(n.RowType(columns).FieldNames(), ", ") + ")"
}

func formatAll(exprs []*scalar.Expr, separator string, name func(int) string) string {
	var each []string
	for _, e := range exprs {
		each = append(each, e.Format(name))
	}
	return strings.Join(each, separator)
}

// label is empty for a node that only picks columns.
func (p *Plan) label(n *logical.Node) string {
	switch op := n.Op.(type) {
	case *logical.Scan:
		var fields []string
		for _, path := range p.pathsOf(op.Table) {
			fields = append(fields, fieldAt(op.Table, path).Name)
		}
		return fmt.Sprintf("read %s (%s)", op.Table.Name.Name, strings.Join(fields, ", "))
	case *logical.Calc:
		return p.calcLabel(n, op)
	case *logical.Unnest:
		return "unnest " + n.Columns[op.Column].Name
	case *logical.Windowing:
		return fmt.Sprintf("assign %s to %v", n.Columns[op.Time].Name, op.Window)
	case *logical.Aggregate:
		return "group by " + columnNames(n.Input(), op.Keys) + callsLabel(n, op) + map[bool]string{true: ", as each window closes"}[op.Closes]
	case *logical.WindowAggregate:
		return fmt.Sprintf("group by %s in %v%s", columnNames(n.Input(), op.Keys), op.Window, callsLabel(n, &op.Aggregate))
	case *logical.Join:
		return joinLabel(n, op)
	case *logical.Rank:
		return fmt.Sprintf("first %d of each %s%s", op.Limit, columnNames(n, op.Partition), orderLabel(n, op.Order))
	case *logical.Over:
		return fmt.Sprintf("%s over each %s%s", columnNames(n, logical.Span(n.Input().Width(), n.Width())), columnNames(n, op.Partition), orderLabel(n, op.Order))
	case *logical.Settle:
		return "latest row of each " + columnNames(n, op.Keys)
	}
	return "union"
}

func (p *Plan) calcLabel(n *logical.Node, calc *logical.Calc) string {
	var parts []string
	if _, computed := logical.Split(flow{columns: calc.Exprs}.pick(p.needed(n, 0, n.Width())), logical.IsTrivial); computed != nil {
		parts = append(parts, "compute "+formatAll(computed, ", ", columnName(n.Input())))
	}
	if calc.Filter != nil {
		parts = append(parts, "where "+formatAll(calc.Filter, " AND ", columnName(n.Input())))
	}
	return strings.Join(parts, " ")
}

func callsLabel(n *logical.Node, a *logical.Aggregate) string {
	if len(a.Calls) == 0 {
		return ""
	}
	return " for " + columnNames(n, logical.Span(len(a.Keys), len(a.Keys)+len(a.Calls)))
}

func orderLabel(n *logical.Node, order []logical.Sort) (text string) {
	for i, term := range order {
		text += map[bool]string{true: " by ", false: ", "}[i == 0] + n.Columns[term.Column].Name + map[bool]string{true: " DESC"}[term.Descending]
	}
	return text
}

func joinLabel(n *logical.Node, j *logical.Join) string {
	left, right := n.Inputs[join.Left], n.Inputs[join.Right]
	text := fmt.Sprintf("%v join on %s = %s", j.Kind, columnNames(left, j.Side(join.Left)), columnNames(right, j.Side(join.Right)))
	if j.Rest != nil {
		text += " AND " + formatAll(j.Rest, " AND ", func(column int) string {
			if column < left.Width() {
				return left.Columns[column].Name
			}
			return right.Columns[column-left.Width()].Name
		})
	}
	switch {
	case j.AsOf != nil:
		text += ", as of " + left.Columns[j.AsOf.Time].Name
	case j.Interval != nil && j.Interval.InWindows:
		text += ", within each window"
	case j.Interval != nil:
		text += fmt.Sprintf(", from %v before to %v after", milliseconds(j.Interval.Before), milliseconds(j.Interval.After))
	}
	return text
}

const byWindows = "bounded by the open windows"

// boundOf says what keeps a node's stores from growing.
func (p *Plan) boundOf(n *logical.Node) string {
	grows := "keys"
	switch op := n.Op.(type) {
	case *logical.Scan:
		return "bounded by the rows of " + op.Table.Name.Name
	case *logical.WindowAggregate:
		return byWindows
	case *logical.Aggregate:
		if op.Closes {
			return byWindows
		}
		grows = "groups, and their distinct values"
	case *logical.Rank:
		if op.Closes {
			return byWindows
		}
	case *logical.Over:
		if op.Range && op.Preceding >= 0 {
			return "bounded by the rows in the frame"
		}
	case *logical.Join:
		switch {
		case op.Interval != nil:
			return "bounded by the watermark"
		case op.AsOf != nil:
			return "bounded by the watermark, and the table's keys"
		}
		grows = "events"
	}
	switch hasEvents := !n.Inputs[0].Changes || !n.Inputs[len(n.Inputs)-1].Changes; {
	case !hasEvents:
		return "bounded by the rows of its input"
	case p.TTL > 0:
		return fmt.Sprintf("bounded by the time to live, %v", p.TTL)
	}
	return "unbounded: it grows with the " + grows + ", unless 'table.exec.state.ttl' is set"
}
