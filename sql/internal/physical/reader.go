package physical

import (
	"slices"

	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

// A reader works out expressions over the rows of one task's step.
type reader struct {
	scalar.Input
	op *task.Op
	// rows has the types of the input's rows, whose fields are numbered on from one to the next.
	rows    []*types.Type
	columns []*scalar.Expr
}

func newReader(op *task.Op, rows ...*types.Type) *reader {
	return &reader{Input: scalar.Input{Step: taskStep{op}}, op: op, rows: rows}
}

func (f flow) reader(op *task.Op) *reader {
	r := newReader(op, f.row)
	r.columns = f.columns
	return r
}

func (r *reader) turnTo(row types.Row) { r.Rows[0] = row }

func (r *reader) compile(exprs ...*scalar.Expr) []scalar.Eval {
	evals := make([]scalar.Eval, len(exprs))
	for i, e := range exprs {
		evals[i] = e.Compile(func(field int) scalar.Eval {
			if first := r.rows[0].Layout.Slots; field >= len(first) {
				return scalar.Read(1, &r.rows[1].Layout.Slots[field-len(first)])
			}
			return scalar.Read(0, &r.rows[0].Layout.Slots[field])
		})
	}
	return evals
}

// passes tries conditions in turn.
func (r *reader) passes(conditions []scalar.Eval) (bool, error) {
	for _, condition := range conditions {
		v, err := condition(&r.Input)
		if err != nil || !v.IsTrue() {
			return false, err
		}
	}
	return true, nil
}

// A tuple is some expressions, with room for their values.
type tuple struct {
	*reader
	evals  []scalar.Eval
	types  []*types.Type
	values []types.Value
	// whole means that they are just the fields of the input's row.
	whole   bool
	scratch []byte
}

func (r *reader) tuple(exprs []*scalar.Expr) *tuple {
	t := &tuple{reader: r, evals: r.compile(exprs...), values: make([]types.Value, len(exprs)), whole: len(r.rows) == 1 && len(exprs) == len(r.rows[0].Fields)}
	for i, e := range exprs {
		t.types, t.whole = append(t.types, e.Type), t.whole && e.Op == scalar.ColumnOp && e.Index == i
	}
	return t
}

// pick returns the tuple of some of a flow's columns.
func (r *reader) pick(columns ...int) *tuple { return r.tuple(flow{columns: r.columns}.pick(columns)) }

func (t *tuple) evaluate() (err error) {
	for i, eval := range t.evals {
		t.values[i], err = eval(&t.Input)
		if err != nil {
			return err
		}
	}
	return nil
}

// read returns the values of a flow's columns, which cannot fail. They last until the next call.
func (t *tuple) read() []types.Value {
	if err := t.evaluate(); err != nil {
		t.op.Fail(err)
	}
	return t.values
}

func (t *tuple) appendRow(dst []byte, row *types.Type) []byte {
	if t.whole {
		return append(dst, t.Rows[0]...)
	}
	return row.Layout.Append(dst, t.read())
}

func (t *tuple) row(row *types.Type) types.Row {
	if t.whole {
		return t.Rows[0]
	}
	return row.Layout.Pack(t.read()...)
}

func (t *tuple) appendKey(dst []byte) []byte {
	for i, v := range t.read() {
		dst = t.types[i].AppendKey(dst, v)
	}
	return dst
}

func (t *tuple) key() types.Key {
	t.scratch = t.appendKey(record.Reusable(t.scratch)[:0])
	return types.Key(t.scratch)
}

// matchesNothing reports whether the key that was last read has a NULL that equals no other.
func (t *tuple) matchesNothing(keys []logical.KeyPair) bool {
	for i, key := range keys {
		if t.values[i].Null && !key.NullSafe {
			return true
		}
	}
	return false
}

// appendOrder writes bytes that sort as the rows do.
func (t *tuple) appendOrder(dst []byte, order []logical.Sort) []byte {
	const first, last = 0x00, 0xFF // no value's key, inverted or not, begins with either
	for i, v := range t.read() {
		switch start := len(dst); {
		case v.Null && order[i].NullsLast:
			dst = append(dst, last)
		case v.Null:
			dst = append(dst, first)
		default:
			dst = t.types[i].AppendKey(dst, v)
			if order[i].Descending {
				invert(dst[start:])
			}
		}
	}
	return dst
}

func invert(key []byte) {
	for i := range key {
		key[i] = ^key[i]
	}
}

func nullRow(row *types.Type) types.Row {
	return row.Layout.Pack(slices.Repeat([]types.Value{types.Null}, len(row.Fields))...)
}

// A taskStep is a scalar.Step.
type taskStep struct{ op *task.Op }

func (s taskStep) Now() int64  { return s.op.Now() }
func (s taskStep) Time() int64 { return s.op.Time() }

func (s taskStep) Watermark() (int64, bool) {
	watermark := s.op.RecordWatermark()
	return watermark, watermark > record.NoTime/2
}

func (s taskStep) Birth() (source, offset int64) {
	birth := s.op.Birth()
	return birth.Source, birth.Offset
}
