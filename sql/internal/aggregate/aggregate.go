// Package aggregate has SQL's aggregate functions, as states that can be merged in any order.
package aggregate

import (
	"encoding/binary"
	"fmt"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/sql/internal/types"
)

// A Function never changes, and is used by many goroutines at once.
type Function struct {
	// Name, Detail and Input are all that its state's meaning depends on.
	Name, Detail string
	// Input is the type of a bare NULL for COUNT(*).
	Input, Type *types.Type
	// Extreme is -1 for MIN, +1 for MAX, and else 0.
	Extreme int
	// Retracts says that Add takes negative weights, in any order.
	Retracts bool
	// Ordered says that the result depends on the stamps.
	Ordered bool
	// KeepsNulls says that NULL inputs count. If not, Add skips them.
	KeepsNulls bool

	method method
}

// KeepsValues reports whether its cell has each of the values, and so grows with them.
func (f *Function) KeepsValues() bool {
	_, lists := f.method.(lister)
	return lists
}

// A method is a way to use a cell. The count is kept for it.
type method interface {
	// add and merge are called before the count has changed, and with a cell that may be zero.
	add(c *Cell, v types.Value, stamp string, weight int64)
	merge(into, from *Cell)
	result(c *Cell) (types.Value, error)
	write(dst []byte, c *Cell) []byte
	read(in *wire.Cursor, into *Cell)
}

// A Cell is one function's state for one group. The zero Cell has had no value. It is plain
// data, which can be copied by reflection.
type Cell struct {
	// count is the sum of the weights or, for a function that picks one value, 1 if it has one.
	count int64
	// total is that of integers or decimals. A picked value has its numbers here, and the rest in text.
	total int192
	text  string
	// Few functions need these, and so they are kept apart.
	*extras
}

type extras struct {
	stamp string
	list  list
	// floats is the sum of those that are finite, and the others are counted.
	floats, squares dyadic
	nonFinite       [3]int64
}

func (c *Cell) extended() *extras {
	if c.extras == nil {
		c.extras = new(extras)
	}
	return c.extras
}

// noExtras never changes.
var noExtras extras

// view returns the extras for reading.
func (c *Cell) view() *extras {
	if c.extras == nil {
		return &noExtras
	}
	return c.extras
}

// Bytes returns about what the cell holds beyond itself.
func (c *Cell) Bytes() int {
	const extrasBytes = 160
	if c.extras == nil {
		return len(c.text)
	}
	return len(c.text) + extrasBytes + len(c.stamp) + c.list.bytes + (c.floats.digits.BitLen()+c.squares.digits.BitLen())/8
}

// Add counts a value so many times, and copies what it keeps. Stamps sort as the rows are
// ordered, and the value breaks their ties. A value is withdrawn with the stamp that it came with.
func (f *Function) Add(c *Cell, v types.Value, stamp string, weight int64) error {
	switch {
	case weight == 0, v.Null && !f.KeepsNulls:
		return nil
	case weight < 0 && !f.Retracts:
		return fmt.Errorf("%s cannot withdraw a value", f.Name)
	case !f.Ordered:
		stamp = ""
	}
	f.method.add(c, v, stamp, weight)
	f.count(c, weight)
	return nil
}

func (f *Function) count(c *Cell, weight int64) {
	c.count += weight
	if !f.Retracts {
		c.count = min(c.count, 1)
	}
}

// Merge adds one cell to another, which then shares nothing with it that can change.
func (f *Function) Merge(into, from *Cell) {
	f.method.merge(into, from)
	f.count(into, from.count)
}

// Result returns the function's value, and leaves the cell as it is. With no values it is 0
// for COUNT, empty for COLLECT and the JSON functions, and else NULL.
func (f *Function) Result(c *Cell) (types.Value, error) {
	v, err := f.method.result(c)
	if err != nil {
		return types.Null, fmt.Errorf("%s: %w", f.Name, err)
	}
	return v, nil
}

// AppendCell writes a cell. Those with equal contents have equal bytes.
func (f *Function) AppendCell(dst []byte, c *Cell) []byte {
	return f.method.write(binary.AppendVarint(dst, c.count), c)
}

// ReadCell reads what AppendCell wrote, into memory of its own.
func (f *Function) ReadCell(in *wire.Cursor, into *Cell) {
	*into = Cell{count: in.Varint()}
	f.method.read(in, into)
}
