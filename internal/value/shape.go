// Package value keeps the user's values true while Weir holds them: it copies those that
// two holders would share, and finds what a codec loses.
package value

import (
	"reflect"
	"slices"
	"sync"
	"unsafe"
)

// A shape is where a type has references, through which one holder could change
// another's value. A type with none is flat, and its shape is nil.
type shape struct {
	elem   *shape // nil if the elements are flat
	fields []field
	// opaque means that a copy by reflection may share something with its original.
	opaque bool
}

type field struct {
	index int
	*shape
}

// The types of these packages never change, or have an identity that a copy would lose.
var leftAlone = []string{"time", "net/netip", "unique", "weak", "reflect", "regexp", "os", "sync", "sync/atomic", "context"}

var shapes sync.Map // by reflect.Type

func shapeOf(t reflect.Type) *shape {
	known, ok := shapes.Load(t)
	if !ok {
		known, _ = shapes.LoadOrStore(t, measure(t, map[reflect.Type]*shape{}))
	}
	s, _ := known.(*shape)
	return s
}

func measure(t reflect.Type, begun map[reflect.Type]*shape) *shape {
	if s, ok := begun[t]; ok {
		return s
	}
	if isFlat(t) {
		return nil
	}
	s := new(shape)
	begun[t] = s
	switch kind := t.Kind(); {
	case kind == reflect.Struct && !isLeftAlone(t):
		for i := range t.NumField() {
			if part := measure(t.Field(i).Type, begun); part != nil {
				s.fields, s.opaque = append(s.fields, field{i, part}), s.opaque || part.opaque
			}
		}
	case kind == reflect.Array, kind == reflect.Slice, kind == reflect.Map, kind == reflect.Pointer && !isLive(t.Elem()):
		s.elem = measure(t.Elem(), begun)
		s.opaque = s.opaque || s.elem != nil && s.elem.opaque
	default:
		s.opaque = true
	}
	return s
}

func isLeftAlone(t reflect.Type) bool { return slices.Contains(leftAlone, t.PkgPath()) }

func isFlat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		if isLeftAlone(t) && t.PkgPath() != "sync" && t.PkgPath() != "sync/atomic" {
			return true
		}
		for f := range t.Fields() {
			if !isFlat(f.Type) {
				return false
			}
		}
		return true
	case reflect.Array:
		return t.Len() == 0 || isFlat(t.Elem())
	case reflect.Interface:
		return t == reflect.TypeFor[error]()
	default:
		return t.Kind() <= reflect.Complex128 || t.Kind() == reflect.String
	}
}

// isLive reports whether what a pointer leads to is a service and not data: a client, say,
// or a cache with a lock. Other goroutines may be using it, so it cannot even be read.
func isLive(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return true
	case reflect.Struct:
		if t.PkgPath() == "time" {
			return t.Name() != "Time"
		}
		if isLeftAlone(t) {
			return t.PkgPath() != "net/netip" && t.PkgPath() != "unique"
		}
		for f := range t.Fields() {
			if isLive(f.Type) {
				return true
			}
		}
	default:
	}
	return false
}

// fieldOf returns a field of an addressable struct, to read or set even if it is unexported.
func fieldOf(v reflect.Value, i int) reflect.Value {
	f := v.Field(i)
	if f.CanSet() {
		return f
	}
	return reflect.NewAt(f.Type(), unsafe.Pointer(f.UnsafeAddr())).Elem()
}

// addressable returns a shallow copy of a map's element or an interface's.
func addressable(v reflect.Value) reflect.Value {
	held := reflect.New(v.Type()).Elem()
	held.Set(v)
	return held
}

// A place is the memory behind a pointer or a map.
type place struct {
	address unsafe.Pointer
	kind    reflect.Type
}

func placeOf(v reflect.Value) place { return place{v.UnsafePointer(), v.Type()} }
