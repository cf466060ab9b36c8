package windows

import (
	"encoding/binary"
	"reflect"

	"github.com/weirstream/weir/codec"
)

// A cell is a stored aggregate. The zero cell has had no record.
type cell[A any] struct {
	value  A
	time   int64 // the latest of its records'
	filled bool
}

func cellCodec[A any](values codec.Codec[A]) codec.Codec[cell[A]] {
	return codec.Func(func(dst []byte, c cell[A]) ([]byte, error) {
		if !c.filled {
			return dst, nil
		}
		return values.Append(binary.AppendVarint(dst, c.time), c.value)
	}, func(src []byte) (c cell[A], err error) {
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

func (r *reducer[V, A]) addTo(c *cell[A], value V, time int64) (err error) {
	if !c.filled || time > c.time {
		c.time = time
	}
	c.value, err = r.add(c.value, c.filled, value)
	c.filled = true
	return err
}

func (r *reducer[V, A]) mergeInto(c *cell[A], other cell[A]) {
	if c.filled {
		c.value, c.time = r.merge(c.value, other.value), max(c.time, other.time)
	} else {
		*c = other
	}
}

// A copier makes deep copies through a codec. A store hands out the very values
// that it keeps, and a merge may change one argument and keep parts of the other,
// so a value is copied wherever it would otherwise have two owners.
type copier[A any] struct {
	values    codec.Codec[A]
	immutable bool // assigning is as good as copying
	fixed     bool // and all values have one size
	buffer    []byte
}

func newCopier[A any](values codec.Codec[A]) *copier[A] {
	t := reflect.TypeFor[A]()
	return &copier[A]{values: values, immutable: isFlat(t, true), fixed: isFlat(t, false)}
}

func isFlat(t reflect.Type, allowStrings bool) bool {
	switch t.Kind() {
	case reflect.String:
		return allowStrings
	case reflect.Array:
		return isFlat(t.Elem(), allowStrings)
	case reflect.Struct:
		for field := range t.Fields() {
			if !isFlat(field.Type, allowStrings) {
				return false
			}
		}
		return true
	default:
		return t.Kind() <= reflect.Complex128
	}
}

func (c *copier[A]) copy(value A) (A, error) {
	if c.immutable {
		return value, nil
	}
	value, _, err := c.weigh(value)
	return value, err
}

// weigh copies a value, and returns its encoded size unless that is fixed.
func (c *copier[A]) weigh(value A) (_ A, size int, err error) {
	if c.fixed {
		return value, 0, nil
	}
	if c.buffer, err = c.values.Append(c.buffer[:0], value); err == nil && !c.immutable {
		value, err = c.values.Decode(c.buffer)
	}
	return value, len(c.buffer), err
}
