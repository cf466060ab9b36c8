package physical

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/relation/join"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

func (b *builder) aggregate(n *logical.Node, a *logical.Aggregate) flow {
	if a.Closes {
		return b.windowAggregate(n, &logical.WindowAggregate{Aggregate: *a, Time: -1})
	}
	in, name, t := b.flows[n.Input()], b.facts[n].name, b.totalsOf(n, a)
	columns := t.columns(len(a.Keys))
	g := &grouping{totals: t, key: n.Input().RowType(a.Keys), row: n.RowType(columns), appends: !n.Input().Changes}
	g.mayOverflow = slices.ContainsFunc(a.Calls, func(c logical.Call) bool { return c.Name != "COUNT" && c.Extreme == 0 })
	if g.mayOverflow {
		g.row = types.RowOf(append(g.row.Fields, types.Field{Name: "error", Type: types.StringType})...)
	}
	shape := relation.Aggregate[types.Key]{
		Name: name, Keys: format.KeyCodec(g.key), Meaning: "totals", Layout: encoding.Compose("sql-totals"), Split: plan.ByKey, Pauses: b.TTL > 0 && len(t.sets) > 0,
	}
	inlet := b.gather(n, a.Keys, shape, func(op *task.Op, write func(relation.Entry)) func(change) {
		r := in.reader(op)
		return openCombiner(t, r.pick(a.Keys...), r.pick(t.reads...), write).take
	})
	showEntries(b.graph.Topic(plan.Repartition, name), t.showPartial(n.RowType(columns[len(a.Keys):])))
	setStore := func(i int) string { return fmt.Sprint(name, "-values", i+1) }
	store := kstore.Define(name, shape.Keys, format.RowCodec(g.row), b.expiry(n.Input())...)
	results := relation.Reduce(in.rows, store, shape, inlet, func(op *task.Op, groups *state.Store) relation.Reducer[types.Row] {
		return g.open(groups, func(i int) *state.Store { return op.Store(setStore(i)) })
	})
	for i := range t.sets {
		relation.Notes{Name: setStore(i), Split: plan.ByGroup, Keys: plan.CodecOf(shape.Keys), Values: shape.Layout, Settings: "values"}.Declare(b.graph, results.Node)
	}
	results.Node.Keyed(inlet.Origins)

	out := flow{rows: results, row: g.row, behind: name}
	switch {
	case g.mayOverflow:
		failure := scalar.Column(len(columns), types.StringType)
		out = b.compute(out, computation{label: "check " + name, filter: []*scalar.Expr{scalar.New("", "", types.BooleanType, scalar.MayFail, unlessFailed, failure)}})
	case !n.Changes:
		out = insertions(out)
	}
	out.columns = make([]*scalar.Expr, n.Width())
	out.holding(0, columns)
	return out
}

// unlessFailed is true of a NULL, and makes an error of any text.
func unlessFailed(args []scalar.Eval) scalar.Eval {
	return func(in *scalar.Input) (types.Value, error) {
		failure, err := args[0](in)
		if err == nil && !failure.Null {
			err = errors.New(failure.S)
		}
		return types.BoolValue(true), err
	}
}

// insertions makes events of a table whose rows never change, and go only when they expire.
func insertions(in flow) flow {
	out := in.then(step(in.rows, "new rows", func(_ *task.Op, emit func(change)) func(change) {
		return func(c change) {
			if c.Has {
				emit(change{New: c.New, Has: true, Time: c.Time})
			}
		}
	}), in.row, 0)
	out.rows.Source = ""
	return out
}

// gather brings a node's entries to the homes of their keys, unless its input is there already.
func (b *builder) gather(
	n *logical.Node, keys []int, shape relation.Aggregate[types.Key], open func(*task.Op, func(relation.Entry)) func(change),
) (inlet relation.Inlet) {
	rows := b.flows[n.Input()].rows
	if homes := b.homesOf(n.Input(), keys); homes != nil && b.TTL == 0 { // only a step that begins with its entry may pause
		inlet = relation.InPlace(rows, shape.Name, homes, open)
	} else {
		inlet = relation.InletOf(relation.Exchange(rows, shape.Name, shape.Keys, shape.Layout, open))
	}
	b.homes[n] = inlet.Origins
	return inlet
}

// homesOf returns the topics that have placed a node's rows by just these columns, or nil.
func (b *builder) homesOf(n *logical.Node, keys []int) []*plan.Topic {
	var placed bool
	switch op := n.Op.(type) {
	case *logical.Calc:
		var below []int
		for _, e := range (flow{columns: op.Exprs}).pick(keys) {
			if e.Op != scalar.ColumnOp {
				return nil
			}
			below = append(below, e.Index)
		}
		return b.homesOf(n.Input(), below)
	case *logical.Aggregate:
		placed = slices.Equal(keys, logical.Span(0, len(op.Keys)))
	case *logical.Rank:
		placed = slices.Equal(keys, op.Partition)
	case *logical.Join:
		left, right := op.Side(join.Left), op.Side(join.Right)
		for i := range right {
			right[i] += n.Input().Width()
		}
		sameTypes := func() bool {
			return slices.EqualFunc(n.RowType(left).FieldTypes(), n.RowType(keys).FieldTypes(), (*types.Type).Equal)
		}
		placed = !op.Kind.KeepsUnmatched(join.Left) && (slices.Equal(keys, left) || op.Kind.HasPairs() && slices.Equal(keys, right) && sameTypes())
	}
	if !placed {
		return nil
	}
	return b.homes[n]
}
