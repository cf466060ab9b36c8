package windows

import (
	"encoding/binary"
	"iter"
	"reflect"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire/record"
)

// A cell is a stored aggregate. The zero cell has had no record.
type cell[A any] struct {
	part[A]
	headers packedHeaders // its latest record's
}

// A part is a cell without its headers.
type part[A any] struct {
	value  A
	time   int64 // the latest of its records'
	filled bool
}

// Windows copy the values in their stores themselves, and only where they must.
func (cell[A]) GuardedByOperator()     {}
func (entry[K, V]) GuardedByOperator() {}
func (runBook) GuardedByOperator()     {}
func (*cursor) GuardedByOperator()     {}

// extended begins a value that has more than the first release knew of, such as a cell with
// headers. It overflows a varint, so no number is taken for it, and that release refuses the value.
const extended = "\x80\x80\x80\x80\x80\x80\x80\x80\x80\x02"

func cutExtended(src []byte) (rest []byte, found bool) {
	if len(src) > len(extended) && string(src[:len(extended)]) == extended {
		return src[len(extended):], true
	}
	return src, false
}

func cellCodec[A any](values codec.Codec[A]) codec.Codec[cell[A]] {
	return codec.Func(func(dst []byte, c cell[A]) ([]byte, error) {
		if c.headers != "" {
			dst = appendSized(append(dst, extended...), string(c.headers))
		}
		if !c.filled {
			return dst, nil
		}
		return values.Append(binary.AppendVarint(dst, c.time), c.value)
	}, func(src []byte) (c cell[A], err error) {
		if rest, hasHeaders := cutExtended(src); hasHeaders {
			var headers []byte
			if headers, src, err = readSized(rest); err != nil {
				return c, err
			}
			c.headers = packedHeaders(headers)
		}
		if c.filled = len(src) > 0; !c.filled {
			return c, nil
		}
		var width int
		if c.time, width = binary.Varint(src); width <= 0 {
			return c, errMalformed
		}
		c.value, err = values.Decode(src[width:])
		return c, err
	})
}

// A reducer is how values become an aggregate, in one task.
type reducer[V, A any] struct {
	// add may change the total. It takes no share in the value that it could change later.
	add func(total A, filled bool, value V) (A, error)
	// merge, which a fold may lack, may change both of its arguments.
	merge func(A, A) A
	*copier[A]
}

func (r *reducer[V, A]) addTo(c *cell[A], value V, time int64, headers packedHeaders) error {
	if c.yieldsTo(c.headers, headers, time) {
		c.headers = headers
	}
	return r.addToPart(&c.part, value, time)
}

func (r *reducer[V, A]) addToPart(c *part[A], value V, time int64) (err error) {
	if !c.filled || time > c.time {
		c.time = time
	}
	c.value, err = r.add(c.value, c.filled, value)
	c.filled = true
	return err
}

func (r *reducer[V, A]) mergeInto(c *cell[A], other cell[A]) {
	if c.yieldsTo(c.headers, other.headers, other.time) {
		c.headers = other.headers
	}
	r.mergeParts(&c.part, other.part)
}

// mergeCopies merges cells that stay in their store.
func (r *reducer[V, A]) mergeCopies(cells iter.Seq[cell[A]]) (total cell[A], err error) {
	for c := range cells {
		if c.value, err = r.copy(c.value); err != nil {
			return total, err
		}
		r.mergeInto(&total, c)
	}
	return total, nil
}

// mergeParked merges the cells in a dead letter, each of which is after its length.
func (r *reducer[V, A]) mergeParked(parked []byte) (total cell[A], _ error) {
	cells := cellCodec(r.values)
	for len(parked) > 0 {
		encoded, rest, err := readSized(parked)
		if err != nil {
			return total, err
		}
		c, err := cells.Decode(encoded)
		if err != nil {
			return total, err
		}
		r.mergeInto(&total, c)
		parked = rest
	}
	return total, nil
}

func (r *reducer[V, A]) mergeParts(c *part[A], other part[A]) {
	if c.filled {
		c.value, c.time = r.merge(c.value, other.value), max(c.time, other.time)
	} else {
		*c = other
	}
}

// A copier is for a value that would otherwise have two owners. A window's store hands out
// the very values that it keeps, and a merge may change one argument and keep parts of the other.
type copier[A any] struct {
	deep   *value.Copier[A]
	values codec.Codec[A]
	fixed  bool // all values have one size
	buffer []byte
}

func newCopier[A any](values codec.Codec[A]) *copier[A] {
	return &copier[A]{deep: value.NewCopier(values), values: values, fixed: isFixed(reflect.TypeFor[A]())}
}

func isFixed(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isFixed(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !isFixed(field.Type) {
				return false
			}
		}
		return true
	default:
		return t.Kind() <= reflect.Complex128
	}
}

func (c *copier[A]) copy(v A) (A, error) { return c.deep.Copy(v) }

// weigh copies a value, and returns its encoded size unless that is fixed.
func (c *copier[A]) weigh(v A) (_ A, size int, err error) {
	if c.fixed {
		return v, 0, nil
	}
	if c.buffer, err = c.values.Append(c.buffer[:0], v); err == nil {
		v, err = c.copy(v)
	}
	size, c.buffer = len(c.buffer), record.Reusable(c.buffer)
	return v, size, err
}
