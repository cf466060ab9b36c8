package physical

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

// An event that fails near its source is undone, and its record becomes a letter. A row behind a
// store cannot be undone, as the store has taken it. But expressions are pure: if one fails when a
// row comes, it fails again when that row goes. So the row is simply left out both times, as if a
// filter had dropped it, and a letter has it with the reason. Nothing goes stale, and when the row
// changes to one that does not fail, it is back.

// A computation filters packed rows and, if it has a row type, packs others.
type computation struct {
	label         string
	filter, exprs []*scalar.Expr
	row           *types.Type
	// refiltered reports whether a row that the filter drops may yet be in the output.
	refiltered func() bool
	// accept, if set, may fail a packed row.
	accept func(types.Row) error
}

func (b *builder) calc(n *logical.Node, calc *logical.Calc) flow {
	in, needed := b.flows[n.Input()], b.needed(n, 0, n.Width())
	c := computation{label: "filter", filter: in.resolve(calc.Filter...)}
	c.refiltered = func() bool {
		return slices.ContainsFunc(b.queries[n], isRefiltered) && !slices.Contains(b.queries[n], nil)
	}
	exprs := flow{columns: calc.Exprs}.pick(needed)
	if slices.ContainsFunc(exprs, func(e *scalar.Expr) bool { return !logical.IsTrivial(e) }) {
		c.label, c.exprs, c.row = "compute", in.resolve(exprs...), n.RowType(needed)
		out := b.compute(in, c)
		out.columns = make([]*scalar.Expr, n.Width())
		out.holding(0, needed)
		return out
	}
	out := in
	if len(c.filter) > 0 {
		out = b.compute(in, c)
	}
	out.columns, out.paths = make([]*scalar.Expr, n.Width()), nil
	for i, e := range in.resolve(exprs...) {
		out.columns[needed[i]] = e
	}
	return out
}

func (b *builder) compute(in flow, c computation) flow {
	node := step(in.rows, c.label, func(op *task.Op, emit func(change)) func(change) {
		r := in.reader(op)
		w := &computer{computation: c, reader: r, conditions: r.compile(c.filter...), results: r.tuple(c.exprs), emit: emit, setsAside: in.behind != ""}
		w.withdrawsAll = c.refiltered != nil && c.refiltered()
		if w.setsAside {
			op.OnResend(op.Node().RowEntry, func(l *letter.Letter) { w.resend(l, in) })
		}
		return w.take
	})
	if in.behind != "" {
		b.setAsideAt(node, in.behind, plan.CodecOf(format.RowCodec(in.row)))
	}
	return in.then(node, cmp.Or(c.row, in.row), 0)
}

func (b *builder) setAsideAt(node *plan.Node, behind string, rows plan.Codec) {
	b.asides[behind]++
	node.RowEntry, node.ResultValues = plan.Entry{Kind: plan.RowEntry, Name: behind, Output: strconv.Itoa(b.asides[behind])}, rows
}

// A computer is a computation in one task.
type computer struct {
	computation
	*reader
	conditions              []scalar.Eval
	results                 *tuple
	emit                    func(change)
	setsAside, withdrawsAll bool
}

func (w *computer) take(c change) {
	old, had := c.Old, c.Had
	if c.Had {
		c.Old, c.Had, _ = w.apply(c.Old, w.conditions) // it has had its letter
	}
	if c.Has {
		row := c.New
		var err error
		c.New, c.Has, err = w.apply(row, w.conditions)
		switch {
		case err == nil:
		case w.setsAside:
			w.op.RejectRow([]byte(row), err)
		default:
			w.op.Fail(err)
		}
	}
	if w.withdrawsAll && had && !c.Had && !c.Has {
		c.Old, c.Had, _ = w.apply(old, nil)
	}
	if c.Had || c.Has {
		w.emit(c)
	}
}

func (w *computer) apply(row types.Row, conditions []scalar.Eval) (_ types.Row, present bool, err error) {
	w.turnTo(row)
	present, err = w.passes(conditions)
	if !present || w.row == nil {
		return row, present, err
	}
	err = w.results.evaluate()
	for i := 0; i < len(w.row.Fields) && err == nil; i++ {
		if w.results.values[i].Null && w.row.Fields[i].NotNull {
			err = fmt.Errorf("the column %s is NULL, which its table does not allow: use COALESCE, or filter such rows out", w.row.Fields[i].Name)
		}
	}
	if err != nil {
		return "", false, err
	}
	row = w.row.Layout.Pack(w.results.values...)
	if w.accept != nil {
		err = w.accept(row)
	}
	return row, err == nil, err
}

var errRowHasMovedOn = errors.New("the row may have changed since, so it cannot be put back: " +
	"it returns with its next change, or with a replay; discard this letter")

func (w *computer) resend(l *letter.Letter, in flow) {
	row, err := in.rows.Values.Decode(l.Value)
	switch {
	case !in.rows.Appends():
		w.op.Fail(errRowHasMovedOn)
	case err != nil:
		w.op.Fail(err)
	default:
		w.take(change{New: row, Has: true, Time: l.Time})
	}
}
