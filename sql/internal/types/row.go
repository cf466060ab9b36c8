package types

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// A Row is values in one string: a bit for each that is set if it is NULL, a slot of a fixed
// width for each, and a tail. The slot of text, bytes or a composite has where that ends in
// the tail. Equal rows have equal bytes, and those same bytes are sent and stored.
type Row string

// A Layout says where the rows of one type have their fields.
type Layout struct {
	Slots []Slot
	head  int // the bytes before the tail
}

// A Slot reads one field.
type Slot struct {
	shape
	index, at int
	// previous is the last slot before this one that has a place in the tail, or 0 if none has.
	previous, head int
}

// A shape is how a slot holds its value.
type shape uint8

const (
	oneByte shape = iota
	fourBytes
	eightBytes
	withNanos
	sixteenBytes
	inTail
)

var widths = [...]int{1, 4, 8, 12, 16, 4}

func shapeOf(t *Type) shape {
	switch {
	case t.Kind <= TinyInt:
		return oneByte
	case t.Kind <= Int, t.Kind == Date, t.Kind == Time:
		return fourBytes
	case t.IsText(), t.IsBytes(), t.IsComposite():
		return inTail
	case t.IsTimestamp() && t.Precision > 3:
		return withNanos
	case t.Kind == Decimal && t.Precision > SmallDigits:
		return sixteenBytes
	}
	return eightBytes
}

func nullBytes(fields int) int { return (fields + 7) / 8 }

func newLayout(fields []*Type) *Layout {
	l, previous := &Layout{Slots: make([]Slot, len(fields)), head: nullBytes(len(fields))}, 0
	for i, t := range fields {
		l.Slots[i] = Slot{shape: shapeOf(t), index: i, at: l.head, previous: previous}
		if l.Slots[i].shape == inTail {
			previous = l.head
		}
		l.head += widths[l.Slots[i].shape]
	}
	for i := range l.Slots {
		l.Slots[i].head = l.head
	}
	return l
}

func (r Row) int32At(at int) int32 { return int32(binary.LittleEndian.Uint32([]byte(r[at : at+4]))) }
func (r Row) int64At(at int) int64 { return int64(binary.LittleEndian.Uint64([]byte(r[at : at+8]))) }

// Get returns the field's value, which may share the row's memory.
func (s *Slot) Get(r Row) Value {
	if r[s.index>>3]&(1<<(s.index&7)) != 0 {
		return Value{Null: true}
	}
	switch s.shape {
	case oneByte:
		return Value{N: int64(int8(r[s.at]))}
	case fourBytes:
		return Value{N: int64(r.int32At(s.at))}
	case eightBytes:
		return Value{N: r.int64At(s.at)}
	case withNanos:
		return Value{N: r.int64At(s.at), Nanos: r.int32At(s.at + 8)}
	case sixteenBytes:
		return wideDecimal(r.int64At(s.at+8), r.int64At(s.at))
	default:
		start := s.head
		if s.previous > 0 {
			start += int(r.int32At(s.previous))
		}
		return Value{S: string(r[start : s.head+int(r.int32At(s.at))])}
	}
}

// put sets a field of the row that ends packed, and begins at base. Fields are put in order.
func (s *Slot) put(packed []byte, base int, v Value) []byte {
	slot := packed[base+s.at:]
	if v.Null {
		packed[base+s.index>>3] |= 1 << (s.index & 7)
	}
	switch s.shape {
	case oneByte:
		slot[0] = byte(v.N)
	case fourBytes:
		binary.LittleEndian.PutUint32(slot, uint32(v.N))
	case eightBytes:
		binary.LittleEndian.PutUint64(slot, uint64(v.N))
	case withNanos:
		binary.LittleEndian.PutUint64(slot, uint64(v.N))
		binary.LittleEndian.PutUint32(slot[8:], uint32(v.Nanos))
	case sixteenBytes:
		high, low := v.halves()
		binary.LittleEndian.PutUint64(slot, uint64(low))
		binary.LittleEndian.PutUint64(slot[8:], uint64(high))
	default:
		binary.LittleEndian.PutUint32(slot, uint32(len(packed)-base-s.head+len(v.S)))
		packed = append(packed, v.S...)
	}
	return packed
}

// rowBytes returns the size of a row that has these values.
func rowBytes(head int, values []Value) int {
	for i := range values {
		head += len(values[i].S)
	}
	return head
}

// begin adds a head of zeros, with room after it for the values' tail.
func begin(dst []byte, head int, values []Value) []byte {
	dst = slices.Grow(dst, rowBytes(head, values))[:len(dst)+head]
	clear(dst[len(dst)-head:])
	return dst
}

// Append writes a row. There is a value for each field.
func (l *Layout) Append(dst []byte, values []Value) []byte {
	return l.fill(begin(dst, l.head, values), len(dst), values)
}

// fill takes a head of zeros that begins at base. The commonest slots are done here, without a call.
func (l *Layout) fill(packed []byte, base int, values []Value) []byte {
	for i := range l.Slots {
		switch s, v := &l.Slots[i], &values[i]; {
		case s.shape == eightBytes && !v.Null:
			binary.LittleEndian.PutUint64(packed[base+s.at:], uint64(v.N))
		default:
			packed = s.put(packed, base, *v)
		}
	}
	return packed
}

// Pack returns a row in memory of its own.
func (l *Layout) Pack(values ...Value) Row {
	return Row(Borrow(l.fill(make([]byte, l.head, rowBytes(l.head, values)), 0, values)))
}

// Unpack appends a row's values.
func (l *Layout) Unpack(dst []Value, r Row) []Value {
	for i := range l.Slots {
		dst = append(dst, l.Slots[i].Get(r))
	}
	return dst
}

// Fits reports whether bytes have the length that the layout, and their own slots, say.
func (l *Layout) Fits(r Row) bool {
	if len(r) < l.head {
		return false
	}
	tail := int32(0)
	for i := range l.Slots {
		if s := &l.Slots[i]; s.shape == inTail {
			if r.int32At(s.at) < tail {
				return false
			}
			tail = r.int32At(s.at)
		}
	}
	return len(r) == l.head+int(tail)
}

// Borrow returns bytes as a string, with no copy. They must not change while it is in use.
func Borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
