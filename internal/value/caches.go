package value

import (
	"reflect"
	"slices"
)

// HasCaches reports whether a type has a field that is tagged as one that its codec may lose.
func HasCaches[T any]() bool { return hasCaches(reflect.TypeFor[T](), map[reflect.Type]bool{}) }

func hasCaches(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return hasCaches(t.Elem(), seen)
	case reflect.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return f.Tag.Get("weir") == "cache" || hasCaches(f.Type, seen) })
	}
	return false
}
