package aggregate

import (
	"cmp"
	"encoding/binary"
	"strings"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/sql/internal/types"
)

// A picker keeps the least or the greatest of the values, by stamp and then by value.
type picker struct {
	input     *types.Type
	direction int
}

func (c *Cell) picked() types.Value {
	return types.Value{N: int64(c.total[0]), Nanos: int32(c.total[1]), Null: c.total[2] != 0, S: c.text}
}

func (c *Cell) pick(v types.Value, stamp string) {
	c.total, c.text = int192{uint64(v.N), uint64(v.Nanos), uint64(types.BoolValue(v.Null).N)}, strings.Clone(v.S)
	if stamp != c.view().stamp {
		c.extended().stamp = strings.Clone(stamp)
	}
}

func (p picker) add(c *Cell, v types.Value, stamp string, _ int64) {
	if c.count == 0 || compare(p.input, item{stamp, v}, item{c.view().stamp, c.picked()}) == p.direction {
		c.pick(v, stamp)
	}
}

func (p picker) merge(into, from *Cell) {
	if from.count != 0 {
		p.add(into, from.picked(), from.view().stamp, 1)
	}
}

func (picker) result(c *Cell) (types.Value, error) {
	if c.count == 0 {
		return types.Null, nil
	}
	return c.picked(), nil
}

func (picker) write(dst []byte, c *Cell) []byte { return item{c.view().stamp, c.picked()}.write(dst) }

func (picker) read(in *wire.Cursor, into *Cell) {
	it := readItem(in)
	into.pick(it.value, it.stamp)
}

// An item is a value with its place among the rows.
type item struct {
	stamp string
	value types.Value
}

// compare tells even the two zeros of floats apart, so that no result depends on arrival.
func compare(t *types.Type, a, b item) int {
	if a.stamp != b.stamp {
		return strings.Compare(a.stamp, b.stamp)
	}
	if order := t.Compare(a.value, b.value); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.value.N, b.value.N), strings.Compare(a.value.S, b.value.S))
}

// An item begins with a byte that says which of its parts are not zero.
const (
	isNull = 1 << iota
	hasNumber
	hasNanos
	hasText
	hasStamp
)

func (it item) write(dst []byte) []byte {
	at, parts := len(dst), byte(types.BoolValue(it.value.Null).N)
	dst = append(dst, 0)
	if it.value.N != 0 {
		dst, parts = binary.AppendVarint(dst, it.value.N), parts|hasNumber
	}
	if it.value.Nanos != 0 {
		dst, parts = binary.AppendVarint(dst, int64(it.value.Nanos)), parts|hasNanos
	}
	if it.value.S != "" {
		dst, parts = wire.AppendSized(dst, it.value.S), parts|hasText
	}
	if it.stamp != "" {
		dst, parts = wire.AppendSized(dst, it.stamp), parts|hasStamp
	}
	dst[at] = parts
	return dst
}

// readItem borrows the cursor's memory.
func readItem(in *wire.Cursor) (it item) {
	parts := in.Byte()
	it.value.Null = parts&isNull != 0
	if parts&hasNumber != 0 {
		it.value.N = in.Varint()
	}
	if parts&hasNanos != 0 {
		it.value.Nanos = int32(in.Varint())
	}
	if parts&hasText != 0 {
		it.value.S = types.Borrow(in.Take(in.Uvarint()))
	}
	if parts&hasStamp != 0 {
		it.stamp = types.Borrow(in.Take(in.Uvarint()))
	}
	return it
}
