package types

import (
	"encoding/binary"
	"slices"
)

// An array is its length in four bytes, and then a row with that many fields of one type. A map
// is the size of the array of its keys, that array, and the array of its values. Its keys are
// in order, so equal maps have equal bytes.

const lengthBytes = 4

// A List reads the elements of an array, or one half of a map.
type List struct {
	shape
	length int
	packed Row
}

func listOf(element *Type, packed string) List {
	return List{shapeOf(element), int(Row(packed).int32At(0)), Row(packed[lengthBytes:])}
}

// Len returns the number of elements.
func (l List) Len() int { return l.length }

// At returns an element, counting from 0.
func (l List) At(i int) Value {
	slot := l.slot(i)
	return slot.Get(l.packed)
}

// Values returns all of the elements.
func (l List) Values() []Value {
	values := make([]Value, l.length)
	for i := range values {
		values[i] = l.At(i)
	}
	return values
}

func (l List) slot(i int) Slot {
	first, width := nullBytes(l.length), widths[l.shape]
	s := Slot{shape: l.shape, index: i, at: first + i*width, head: first + l.length*width}
	if i > 0 {
		s.previous = s.at - width
	}
	return s
}

func appendList(dst []byte, element *Type, values []Value) []byte {
	l := List{shape: shapeOf(element), length: len(values)}
	dst = binary.LittleEndian.AppendUint32(dst, uint32(l.length))
	base := len(dst)
	dst = begin(dst, l.slot(0).head, values)
	for i, v := range values {
		slot := l.slot(i)
		dst = slot.put(dst, base, v)
	}
	return dst
}

// ArrayValue returns a value of an array type.
func (t *Type) ArrayValue(elements []Value) Value {
	return Value{S: Borrow(appendList(nil, t.Element, elements))}
}

// Elements returns those of an array that is not NULL.
func (t *Type) Elements(v Value) List { return listOf(t.Element, v.S) }

// An Entry is one of a map's.
type Entry struct{ Key, Value Value }

// MapValue returns a value of a map or multiset type. Of entries with one key the last
// counts. It reorders them.
func (t *Type) MapValue(entries []Entry) Value {
	slices.SortStableFunc(entries, func(a, b Entry) int { return t.Key.Compare(a.Key, b.Key) })
	var keys, values []Value
	for i, e := range entries {
		if i+1 == len(entries) || t.Key.Compare(e.Key, entries[i+1].Key) != 0 {
			keys, values = append(keys, e.Key), append(values, e.Value)
		}
	}
	packed := appendList(make([]byte, lengthBytes), t.Key, keys)
	binary.LittleEndian.PutUint32(packed, uint32(len(packed)-lengthBytes))
	return Value{S: Borrow(appendList(packed, t.Element, values))}
}

// Entries returns the keys, in order, and the values of a map or a multiset that is not NULL.
func (t *Type) Entries(v Value) (keys, values List) {
	end := lengthBytes + int(Row(v.S).int32At(0))
	return listOf(t.Key, v.S[lengthBytes:end]), listOf(t.Element, v.S[end:])
}

// RowValue returns a value of a row type.
func (t *Type) RowValue(fields ...Value) Value { return Value{S: string(t.Layout.Pack(fields...))} }

// Field returns one of a row's. That of a NULL is NULL.
func (t *Type) Field(v Value, i int) Value {
	if v.Null {
		return Null
	}
	return t.Layout.Slots[i].Get(Row(v.S))
}
