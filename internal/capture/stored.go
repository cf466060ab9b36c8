package capture

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// ChangesInJSON reports whether a value of a type may come back from its JSON as another
// that means the same: a raw document is compacted, and a nil, a null and an empty list merge.
func ChangesInJSON(t reflect.Type) bool { return changesInJSON(t, nil) }

func changesInJSON(t reflect.Type, within []reflect.Type) bool {
	if slices.Contains(within, t) {
		return false
	}
	within = append(slices.Clip(within), t)
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[json.RawMessage](), kind == reflect.Pointer && CanBeNil(t.Elem()):
		return true
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		return changesInJSON(t.Elem(), within)
	case kind == reflect.Struct:
		for f := range t.Fields() {
			if strings.Contains(f.Tag.Get("json"), ",omit") || changesInJSON(f.Type, within) {
				return true
			}
		}
	}
	return false
}

// CanBeNil reports whether a type has a nil, which JSON writes as null.
func CanBeNil(t reflect.Type) bool {
	return slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface}, t.Kind())
}
