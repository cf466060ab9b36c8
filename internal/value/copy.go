package value

import (
	"reflect"
	"slices"

	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/internal/wire/record"
)

// No two holders share a value that one may change. Whatever keeps a value takes a copy,
// and whatever passes on a value that it keeps, or passes one on twice, gives copies. For
// a flat type assigning is copying, and there is no Copier at all.
//
// Copies are made by reflection, which needs no codec and is several times as fast as
// one. It cannot tell what a function, a channel or a pointer to something with a lock
// stands for, and shares those. So a type that may have them goes through its codec, if
// its holder has one.

// Guarded is a stored type whose operator makes the copies that it needs, so that its
// store need make none.
type Guarded interface{ GuardedByOperator() }

// A Copier makes deep copies in one goroutine. The nil Copier is that of a flat type.
type Copier[T any] struct {
	shape  *shape
	codec  encoding.Codec[T] // nil if reflection does
	buffer []byte
	// Reflection takes pointers, and those to arguments would cost two allocations a call.
	old, replacement T
}

// NewCopier returns a type's copier. The codec may be nil, and then no copy fails.
func NewCopier[T any](c encoding.Codec[T]) *Copier[T] {
	s := shapeOf(reflect.TypeFor[T]())
	switch {
	case s == nil:
		return nil
	case s.opaque && c != nil:
		return &Copier[T]{shape: s, codec: Audited(c)}
	}
	return &Copier[T]{shape: s}
}

// Cloner returns a function that copies by reflection, or nil for a flat type.
func Cloner[T any]() func(T) T {
	s := shapeOf(reflect.TypeFor[T]())
	if s == nil {
		return nil
	}
	return func(v T) T { return clone(s, v) }
}

func clone[T any](s *shape, v T) T {
	var copied copies
	copied.detach(s, reflect.ValueOf(&v).Elem())
	return v
}

// Copy returns a value that shares nothing with v.
func (c *Copier[T]) Copy(v T) (T, error) {
	if c == nil {
		return v, nil
	}
	return c.copy(v)
}

func (c *Copier[T]) copy(v T) (_ T, err error) {
	if c.codec == nil {
		return clone(c.shape, v), nil
	}
	if c.buffer, err = c.codec.Append(c.buffer[:0], v); err != nil {
		return v, err
	}
	encoded := c.buffer
	c.buffer = record.Reusable(encoded)
	return c.codec.Decode(encoded)
}

// Nests reports whether a reference may be put inside one of the value's maps, slices or
// pointers, where Replacement does not look.
func (c *Copier[T]) Nests() bool { return c != nil && c.shape.nests() }

func (s *shape) nests() bool {
	return s.opaque || s.elem != nil || slices.ContainsFunc(s.fields, func(f field) bool { return f.nests() })
}

// Replacement is Copy for a value that takes the place of another. It keeps what the two
// share, so that changing a large value in place and putting it back copies nothing.
func (c *Copier[T]) Replacement(old, v T) (T, error) {
	whole := false
	c.old, c.replacement = old, v
	eachNewPart(c.shape, reflect.ValueOf(&c.old).Elem(), reflect.ValueOf(&c.replacement).Elem(), func(s *shape, part reflect.Value) {
		if whole = c.codec != nil; !whole {
			new(copies).detach(s, part)
		}
	})
	var zero T
	v, c.old, c.replacement = c.replacement, zero, zero
	if whole {
		return c.copy(v)
	}
	return v, nil
}

func eachNewPart(s *shape, old, v reflect.Value, visit func(*shape, reflect.Value)) {
	switch v.Kind() {
	case reflect.Struct:
		for _, f := range s.fields {
			eachNewPart(f.shape, fieldOf(old, f.index), fieldOf(v, f.index), visit)
		}
	case reflect.Array:
		for i := range v.Len() {
			eachNewPart(s.elem, old.Index(i), v.Index(i), visit)
		}
	default:
		if !v.IsZero() && !within(old, v) {
			visit(s, v)
		}
	}
}

// within reports whether a reference leads into the memory that another does.
func within(old, v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice:
		return v.Pointer()-old.Pointer() < uintptr(old.Cap())*v.Type().Elem().Size()
	case reflect.Interface:
		return !old.IsNil() && old.Elem().Type() == v.Elem().Type() && within(old.Elem(), v.Elem())
	case reflect.Map, reflect.Pointer, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return v.Pointer() == old.Pointer()
	default:
		return false
	}
}

// copies has the copy of each place that has been met, so that a cycle ends, and two
// ways to one struct still lead to one.
type copies map[place]reflect.Value

func (c *copies) note(original, copied reflect.Value) {
	if *c == nil {
		*c = copies{}
	}
	(*c)[placeOf(original)] = copied
}

// detach replaces the references in an addressable value with copies.
func (c *copies) detach(s *shape, v reflect.Value) {
	switch kind := v.Kind(); {
	case s == nil:
	case kind == reflect.Struct:
		for _, f := range s.fields {
			if !isNil(v.Field(f.index)) { // fieldOf is slow for one that is unexported
				c.detach(f.shape, fieldOf(v, f.index))
			}
		}
	case kind == reflect.Array:
		c.detachElements(s, v)
	case v.IsNil():
	case kind == reflect.Slice:
		// Some room to grow is kept, or a list would be copied again at each append.
		copied := reflect.MakeSlice(v.Type(), v.Len(), min(v.Cap(), 2*v.Len()))
		reflect.Copy(copied, v)
		c.detachElements(s, copied)
		v.Set(copied)
	case kind == reflect.Interface:
		if dynamic := shapeOf(v.Elem().Type()); dynamic != nil {
			held := addressable(v.Elem())
			c.detach(dynamic, held)
			v.Set(held)
		}
	case kind == reflect.Map:
		v.Set(c.copyMap(s, v))
	case kind == reflect.Pointer && (s.elem != nil || !s.opaque):
		v.Set(c.copyPointer(s, v))
	}
}

func isNil(v reflect.Value) bool {
	return v.Kind() != reflect.Struct && v.Kind() != reflect.Array && v.IsZero()
}

func (c *copies) detachElements(s *shape, v reflect.Value) {
	for i := 0; s.elem != nil && i < v.Len(); i++ {
		c.detach(s.elem, v.Index(i))
	}
}

func (c *copies) copyMap(s *shape, v reflect.Value) reflect.Value {
	if copied, ok := (*c)[placeOf(v)]; ok {
		return copied
	}
	t := v.Type()
	copied, key, elem := reflect.MakeMapWithSize(t, v.Len()), reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
	if s.elem != nil {
		c.note(v, copied)
	}
	for entries := v.MapRange(); entries.Next(); {
		key.SetIterKey(entries)
		elem.SetIterValue(entries)
		c.detach(s.elem, elem)
		copied.SetMapIndex(key, elem)
	}
	return copied
}

func (c *copies) copyPointer(s *shape, v reflect.Value) reflect.Value {
	if copied, ok := (*c)[placeOf(v)]; ok {
		return copied
	}
	copied := addressable(v.Elem())
	if copied.Kind() == reflect.Struct || s.elem != nil {
		c.noteWithin(s.elem, v.Elem(), copied)
	}
	c.detach(s.elem, copied)
	return copied.Addr()
}

// noteWithin notes a struct and those inside it, at which its parts may point, as the
// elements of a container/list do.
func (c *copies) noteWithin(s *shape, original, copied reflect.Value) {
	c.note(original.Addr(), copied.Addr())
	if s == nil {
		return
	}
	for _, f := range s.fields {
		if inner := fieldOf(original, f.index); inner.Kind() == reflect.Struct {
			c.noteWithin(f.shape, inner, fieldOf(copied, f.index))
		}
	}
}
