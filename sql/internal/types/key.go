package types

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"

	"github.com/weirstream/weir/internal/wire"
)

// A Key is values as bytes that sort as they do. Equal values have equal keys, and no value's
// key begins another's. It may also be no more than a row's identity.
type Key string

// The bytes that begin a value. An integer's also says how many follow, so small ones are
// short, and the same whatever their type.
const (
	endMark   = 0x00 // of a list
	nullMark  = 0x01
	valueMark = 0x02
	zeroMark  = 0x20
)

// AppendKey writes a value's key.
func (t *Type) AppendKey(dst []byte, v Value) []byte {
	if v.Null {
		return append(dst, nullMark)
	}
	switch t.Kind {
	case Float, Double:
		return binary.BigEndian.AppendUint64(append(dst, valueMark), orderedFloat(v))
	case Char, VarChar, Binary, VarBinary:
		return appendText(append(dst, valueMark), v.S)
	case Decimal:
		return appendDecimalKey(dst, v)
	case Timestamp, TimestampLTZ:
		return appendInteger(appendInteger(dst, v.N), int64(v.Nanos))
	case RowKind:
		dst = append(dst, valueMark)
		for i, f := range t.Fields {
			dst = f.Type.AppendKey(dst, t.Field(v, i))
		}
		return dst
	case Array:
		dst = append(dst, valueMark)
		for elements, i := t.Elements(v), 0; i < elements.Len(); i++ {
			dst = t.Element.AppendKey(dst, elements.At(i))
		}
		return append(dst, endMark)
	case Map, Multiset:
		dst = append(dst, valueMark)
		keys, values := t.Entries(v)
		for i := range keys.Len() {
			dst = t.Element.AppendKey(t.Key.AppendKey(dst, keys.At(i)), values.At(i))
		}
		return append(dst, endMark)
	default:
		return appendInteger(dst, v.N)
	}
}

func appendInteger(dst []byte, n int64) []byte {
	size := (bits.Len64(uint64(n^n>>63)) + 7) / 8
	if n < 0 {
		dst = append(dst, byte(zeroMark-1-size))
	} else {
		dst = append(dst, byte(zeroMark+size))
	}
	for i := size - 1; i >= 0; i-- {
		dst = append(dst, byte(n>>(8*i)))
	}
	return dst
}

const signBit = 1 << 63

func orderedFloat(v Value) uint64 {
	if v.Float() < 0 {
		return ^uint64(v.N)
	}
	return uint64(v.N) | signBit // and minus zero is zero
}

// appendText follows each zero with 0xFF, and ends with 0 and 1.
func appendText(dst []byte, text string) []byte {
	for {
		before, after, found := strings.Cut(text, "\x00")
		if !found {
			return append(append(dst, text...), 0, 1)
		}
		dst, text = append(append(dst, before...), 0, 0xFF), after
	}
}

// UnpackKey appends the values of a key that has each of a row type's fields in turn.
func (t *Type) UnpackKey(dst []Value, key []byte) ([]Value, error) {
	c := wire.Cursor{Rest: key}
	for _, f := range t.Fields {
		dst = append(dst, f.Type.ReadKey(&c))
	}
	c.Broken = c.Broken || len(c.Rest) > 0
	return dst, c.Err()
}

// ReadKey reads what AppendKey wrote, into memory of its own.
func (t *Type) ReadKey(c *wire.Cursor) Value {
	mark := c.Byte()
	if mark == nullMark || c.Broken {
		return Null
	}
	switch t.Kind {
	case Float, Double:
		ordered := uint64(readInteger(c, zeroMark+8))
		if ordered&signBit == 0 {
			return Value{N: int64(^ordered)}
		}
		return Value{N: int64(ordered &^ signBit)}
	case Char, VarChar, Binary, VarBinary:
		return Value{S: readText(c)}
	case Decimal:
		return readDecimal(c, mark)
	case Timestamp, TimestampLTZ:
		return Value{N: readInteger(c, mark), Nanos: int32(readInteger(c, c.Byte()))}
	case RowKind:
		fields := make([]Value, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = f.Type.ReadKey(c)
		}
		return t.RowValue(fields...)
	case Array:
		var elements []Value
		for !endsList(c) {
			elements = append(elements, t.Element.ReadKey(c))
		}
		return t.ArrayValue(elements)
	case Map, Multiset:
		var entries []Entry
		for !endsList(c) {
			entries = append(entries, Entry{t.Key.ReadKey(c), t.Element.ReadKey(c)})
		}
		return t.MapValue(entries)
	default:
		return Value{N: readInteger(c, mark)}
	}
}

func endsList(c *wire.Cursor) bool {
	if len(c.Rest) > 0 && c.Rest[0] != endMark {
		return false
	}
	c.Byte()
	return true
}

func readInteger(c *wire.Cursor, mark byte) (n int64) {
	size := int(mark) - zeroMark
	if size < 0 {
		n, size = -1, -1-size
	}
	c.Broken = c.Broken || size > 8
	for _, b := range c.Take(uint64(size)) {
		n = n<<8 | int64(b)
	}
	return n
}

func readText(c *wire.Cursor) string {
	var text []byte
	for !c.Broken {
		b := c.Byte()
		if b == 0 && c.Byte() != 0xFF {
			break
		}
		text = append(text, b)
	}
	return string(text)
}

// A decimal that fits an integer has that one's key. A wider one begins beyond those.
const (
	wideNegative = zeroMark - 10
	widePositive = zeroMark + 9
)

func appendDecimalKey(dst []byte, v Value) []byte {
	switch {
	case v.S == "":
		return appendInteger(dst, v.N)
	case v.S[0] > math.MaxInt8:
		return append(append(dst, wideNegative), v.S...)
	}
	return append(append(dst, widePositive), v.S...)
}

func readDecimal(c *wire.Cursor, mark byte) Value {
	if mark == wideNegative || mark == widePositive {
		return Value{S: string(c.Take(16))}
	}
	return Value{N: readInteger(c, mark)}
}
