package physical

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

// A flow is a node as it has been built.
type flow struct {
	rows Rows
	// row is the type of the packed rows. Columns has each of the node's own that is needed, as an
	// expression over those that cannot fail.
	row     *types.Type
	columns []*scalar.Expr
	// paths, for a table, has where each of the row's fields is from.
	paths []format.Path
	// behind names the last store on the way, if a row that fails can no longer be undone with its record.
	behind string
}

// resolve returns expressions over the node's columns as expressions over the packed rows.
func (f flow) resolve(exprs ...*scalar.Expr) []*scalar.Expr {
	resolved := make([]*scalar.Expr, len(exprs))
	for i, e := range exprs {
		resolved[i] = e.Rewrite(func(part *scalar.Expr) *scalar.Expr {
			if field := slices.IndexFunc(f.paths, func(p format.Path) bool { return slices.Equal(p, pathOf(part)) }); field >= 0 {
				return scalar.Column(field, part.Type)
			}
			if part.Op == scalar.ColumnOp {
				return f.columns[part.Index]
			}
			return nil
		})
	}
	return resolved
}

func (f flow) pick(columns []int) []*scalar.Expr {
	picked := make([]*scalar.Expr, len(columns))
	for i, column := range columns {
		picked[i] = f.columns[column]
	}
	return picked
}

// holding says that the row's fields, from one on, are some of the columns.
func (f *flow) holding(first int, columns []int) {
	for i, column := range columns {
		f.columns[column] = scalar.Column(first+i, f.row.Fields[first+i].Type)
	}
}

// then returns the flow of a step behind this one. Its columns are yet to be set.
func (f flow) then(node *plan.Node, row *types.Type, width int) flow {
	rows := Rows{Topology: f.rows.Topology, Outlet: relation.Outlet{Node: node}, Keys: format.Identities, Values: format.RowCodec(row), Source: f.rows.Source}
	return flow{rows: rows, row: row, columns: make([]*scalar.Expr, width), behind: f.behind}
}

// step adds a step with no state.
func step[V any](from relation.Table[types.Key, V], label string, open func(op *task.Op, emit func(change)) func(relation.Change[types.Key, V])) *plan.Node {
	return relation.Step(from.Graph(), label, func(op *task.Op) func(relation.Change[types.Key, V]) { return open(op, emitter(op, "")) }, from.Outlet)
}

func emitter(op *task.Op, output string) func(change) {
	next := relation.Next[types.Key, types.Row](op, output, false)
	return func(c change) {
		op.Out++
		next(c)
	}
}

// events returns the flow of the rows that a function makes of a stream's records.
func events[K, V any](s processor.Stream[K, V], label string, row *types.Type, width int, open func(op *task.Op, emit func(change)) processor.Handler[K, V]) flow {
	const output = "rows"
	var node *plan.Node
	processor.Process(s, label, func(c *processor.Context, _ processor.Emit[K, V]) (processor.Handler[K, V], error) {
		return open(task.OpOf(c), emitter(task.OpOf(c), output)), nil
	}, plan.Declare(func(_ *plan.Graph, n *plan.Node) { node = n }), plan.KeepsTime)
	f := flow{rows: Rows{Topology: s.Topology()}}.then(node, row, width)
	f.rows.Output = output
	return f
}

// eventsOf is events for records that are rows already.
func eventsOf(s stream, label string, row *types.Type, width int) flow {
	return events(s, label, row, width, func(_ *task.Op, emit func(change)) processor.Handler[types.Key, types.Row] {
		return func(r processor.Record[types.Key, types.Row]) error {
			emit(change{New: r.Value, Has: true, Time: r.Time})
			return nil
		}
	})
}

// streamOf adds a step that makes a record of each event, unless its function returns false.
func streamOf[V any](f flow, label string, open func(*reader) func(*relation.Change[types.Key, V]) bool) processor.Stream[types.Key, V] {
	node := relation.Step(f.rows.Graph(), label, func(op *task.Op) func(change) {
		r, next := f.reader(op), relation.Next[types.Key, V](op, "", false)
		fill := open(r)
		var out relation.Change[types.Key, V]
		return func(c change) {
			r.turnTo(c.New)
			out = relation.Change[types.Key, V]{Has: true, Time: c.Time}
			if fill(&out) && !op.Failed() {
				op.Out++
				next(out)
			}
		}
	}, f.rows.Outlet)
	node.Rekeys = true
	return asStream[V](f.rows.Topology, node)
}

func asStream[V any](t plan.Topology, node *plan.Node) processor.Stream[types.Key, V] {
	var public processor.Table[types.Key, V]
	*relation.Of(&public) = relation.Table[types.Key, V]{Topology: t, Outlet: relation.Outlet{Node: node}}
	return public.Changes()
}

// identities makes keys for events that go where each row must have one. Nothing is ever looked up
// by them, so they need not be the same when work is done again.
type identities struct{ prefix, next uint64 }

func newIdentities() *identities { return &identities{prefix: rand.Uint64()} }

func (ids *identities) append(dst []byte) []byte {
	ids.next++
	return types.BigIntType.AppendKey(binary.BigEndian.AppendUint64(dst, ids.prefix), types.Value{N: int64(ids.next)})
}
