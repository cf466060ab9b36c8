package over

import (
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/sql/internal/aggregate"
	"github.com/weirstream/weir/sql/internal/types"
)

// An argument reads what a row gives a call. Either slot may be nil.
type argument struct {
	value, filter *types.Slot
	keepsNulls    bool
}

func (a argument) of(r types.Row) (v types.Value, counts bool) {
	if a.value != nil {
		v = a.value.Get(r)
	}
	return v, (a.keepsNulls || !v.Null) && (a.filter == nil || a.filter.Get(r).IsTrue())
}

// merging is for an aggregate to which neither the order nor repeats matter. It keeps a cell.
type merging struct {
	argument
	function *aggregate.Function
}

func (m merging) begin(p *part, r timedRow) error {
	v, counts := m.of(r.Second)
	if !counts {
		return nil
	}
	return m.function.Add(&p.cell, v, "", 1)
}

func (m merging) extend(older, newer *part)        { m.function.Merge(&older.cell, &newer.cell) }
func (m merging) write(dst []byte, p *part) []byte { return m.function.AppendCell(dst, &p.cell) }
func (m merging) read(in *wire.Cursor, into *part) { m.function.ReadCell(in, &into.cell) }

func (m merging) result(frame *part, _ types.Row) (types.Value, error) {
	return m.function.Result(&frame.cell)
}

// A sequence keeps the values in order, or as few of them as will do. A cell would need stamps,
// and a run does not know where in a frame it will be.
type sequence struct {
	argument
	list *types.Type
	// trim, unless it is nil, drops the values that no frame with all of the run can need.
	trim   func([]types.Value) []types.Value
	finish finisher
}

type finisher func(frame []types.Value, own types.Row) (types.Value, error)

func (s sequence) begin(p *part, r timedRow) error {
	if v, counts := s.of(r.Second); counts {
		p.values = []types.Value{v}
	}
	return nil
}

func (s sequence) extend(older, newer *part) {
	older.values = append(older.values, newer.values...)
	if s.trim != nil {
		older.values = s.trim(older.values)
	}
}

func (s sequence) result(frame *part, own types.Row) (types.Value, error) {
	return s.finish(frame.values, own)
}

func (s sequence) write(dst []byte, p *part) []byte {
	return wire.AppendSized(dst, s.list.ArrayValue(p.values).S)
}

func (s sequence) read(in *wire.Cursor, into *part) {
	packed := in.Take(in.Uvarint())
	if !in.Broken {
		into.values = s.list.Elements(types.Value{S: string(packed)}).Values()
	}
}

func first(values []types.Value) []types.Value { return values[:min(1, len(values))] }

func last(n int64) func([]types.Value) []types.Value {
	return func(values []types.Value) []types.Value { return values[max(0, int64(len(values))-n):] }
}

// distinct keeps each value where it first occurs.
func distinct(t *types.Type) func([]types.Value) []types.Value {
	return func(values []types.Value) []types.Value {
		seen := make(map[string]bool, len(values))
		return slices.DeleteFunc(values, func(v types.Value) bool {
			key := types.Borrow(t.AppendKey(nil, v))
			repeated := seen[key]
			seen[key] = true
			return repeated
		})
	}
}

func inOrder(f *aggregate.Function) finisher {
	return func(frame []types.Value, _ types.Row) (types.Value, error) {
		var cell aggregate.Cell
		var stamp [8]byte
		for i, v := range frame {
			binary.BigEndian.PutUint64(stamp[:], uint64(i))
			if err := f.Add(&cell, v, types.Borrow(stamp[:]), 1); err != nil {
				return types.Null, err
			}
		}
		return f.Result(&cell)
	}
}
