package logical

import (
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/sql/internal/connector"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// A Script is a checked file.
type Script struct {
	// Tables has all that it creates, in order.
	Tables []*Table
	Sinks  []*Sink
	Zone   *time.Location
	// TTL, unless zero, is how long state is kept for events.
	TTL time.Duration
}

// A Sink is an INSERT INTO, or the bare SELECT.
type Sink struct {
	syntax.Pos
	Table *connector.Table
	// Rows has the columns of Table.Written.
	Rows *Node
	// Key has those of the table's primary key.
	Key  []int
	Bare bool
}

// Name is the table's.
func (s *Sink) Name() string { return s.Table.Name.Name }

// A Settle shows, of the rows that have one key, the last to have come. So a row's withdrawal in
// one task cannot erase its successor from another.
type Settle struct{ Keys []int }

func (s *Settle) identity() string { return fmt.Sprint(s.Keys) }

func (s *Settle) derive(n *Node) { n.Columns, n.Key = n.Input().Columns, s.Keys }

// KeyedBy returns rows whose changes can be written by a key. If that takes a Settle, the other
// columns are worked out after it, so that an edit of them keeps the state.
func (p *Planner) KeyedBy(rows *Node, key []int) *Node {
	if !rows.Changes || rows.Key != nil && isSubset(rows.Key, key) {
		return rows
	}
	in, exprs := rows, rows.All()
	if calc, isCalc := rows.Op.(*Calc); isCalc {
		in, exprs = p.calc(rows.Input(), calc.Filter, rows.Input().All()), slices.Clone(calc.Exprs)
	}
	keys := make([]*scalar.Expr, len(key))
	for i, column := range key {
		keys[i], exprs[column] = exprs[column], scalar.Column(in.Width()+i, exprs[column].Type)
	}
	return p.Project(p.add(&Settle{Span(in.Width(), in.Width()+len(key))}, p.Extend(in, keys...)), exprs...)
}

// RowType returns that of some of a node's columns.
func (n *Node) RowType(columns []int) *types.Type {
	fields := make([]types.Field, len(columns))
	for i, c := range n.pick(columns) {
		fields[i] = types.Field{Name: c.Name, Type: c.Type}
	}
	return types.RowOf(fields...)
}
