package logical

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/sql/internal/aggregate"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

// An Aggregate has a row for each group that has any: its keys, and then its calls.
type Aggregate struct {
	Keys  []int
	Calls []Call
	// Closes means that the keys have a window's bounds. Each result then comes once, when that closes.
	Closes bool
}

// A Call is of an aggregate function. Its columns are -1 if it has none.
type Call struct {
	*aggregate.Function
	Distinct bool
	// Stamp orders the rows, for a function that needs it.
	Value, Filter, Stamp int
}

// A Use is a Call with expressions for its columns, or nil.
type Use struct {
	*aggregate.Function
	Distinct      bool
	Value, Filter *scalar.Expr
}

// Meaning returns a digest of the call, given one for each column.
func (c Call) Meaning(column func(int) string) string {
	parts := []string{c.Name, c.Detail, fmt.Sprint(c.Distinct, c.Stamp >= 0)}
	for _, i := range []int{c.Value, c.Filter} {
		parts = append(parts, "")
		if i >= 0 {
			parts[len(parts)-1] = column(i)
		}
	}
	return scalar.Digest(parts...)
}

// Reads returns the input's columns that the keys and the calls use.
func (a *Aggregate) Reads() []int {
	columns := slices.Clone(a.Keys)
	for _, c := range a.Calls {
		columns = append(columns, c.Value, c.Filter, c.Stamp)
	}
	return slices.DeleteFunc(columns, func(c int) bool { return c < 0 })
}

func (a *Aggregate) identity() string {
	parts := []string{fmt.Sprint(a.Keys)}
	for _, c := range a.Calls {
		parts = append(parts, c.Meaning(func(i int) string { return fmt.Sprint(i) }))
	}
	return fmt.Sprint(parts)
}

func (a *Aggregate) columns(in *Node) []Column {
	columns := in.pick(a.Keys)
	for _, c := range a.Calls {
		name := strings.ToLower(c.Name)
		if c.Value >= 0 {
			name += "_" + in.Columns[c.Value].Name
		}
		columns = append(columns, Column{Name: name, Type: c.Type, NotNull: c.Name == "COUNT"})
	}
	return columns
}

func (a *Aggregate) derive(n *Node) {
	n.Columns = a.columns(n.Input())
	if a.Closes {
		keepWindowRoles(n.Columns)
		return
	}
	n.Columns, n.Changes = plain(n.Columns), n.Changes || len(a.Calls) > 0
	if n.Changes {
		n.Key = Span(0, len(a.Keys))
	}
}

// keepWindowRoles is for rows that have waited for their window to close.
func keepWindowRoles(columns []Column) {
	for i, c := range columns {
		if c.Window == (Window{}) {
			columns[i].Role = Plain
		}
	}
}

// Aggregate groups rows by any expressions.
func (p *Planner) Aggregate(in *Node, keys []*scalar.Expr, uses []Use) *Node {
	inputs, a := slices.Clone(keys), &Aggregate{Keys: Span(0, len(keys))}
	columnOf := func(e *scalar.Expr) int {
		if e == nil {
			return -1
		}
		if !slices.ContainsFunc(inputs, e.Equal) {
			inputs = append(inputs, e)
		}
		return slices.IndexFunc(inputs, e.Equal)
	}
	for _, use := range uses {
		call := Call{use.Function, use.Distinct && use.Extreme == 0, columnOf(use.Value), columnOf(use.Filter), -1}
		if use.Ordered && !use.Distinct && !in.Changes {
			call.Stamp = columnOf(stamp)
		}
		a.Calls = append(a.Calls, call)
	}
	in = p.Project(in, inputs...)
	if direct := p.aggregateInWindows(in, a); direct != nil {
		return direct
	}
	a.Closes = closesWith(in, a.Keys)
	return p.add(a, in)
}

// Distinct keeps one of each row.
func (p *Planner) Distinct(in *Node) *Node {
	if in.Key != nil {
		return in
	}
	return p.Aggregate(in, in.All(), nil)
}

// stamp sorts as records do: by their times, and then by where they were read.
var stamp = scalar.New("STAMP", "", types.BytesType, scalar.Volatile, func([]scalar.Eval) scalar.Eval {
	return func(in *scalar.Input) (types.Value, error) {
		source, offset := in.Step.Birth()
		key := make([]byte, 0, 24)
		for _, n := range [...]int64{in.Step.Time(), source, offset} {
			key = types.BigIntType.AppendKey(key, types.Value{N: n})
		}
		return types.Value{S: types.Borrow(key)}, nil
	}
})
