package encoding

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// Respells reports whether a value may come back as another that counts as equal, and that a
// function could yet tell from it.
func (n Name) Respells() bool {
	return n.respells || n.wrapped != nil && n.wrapped.Respells() || slices.ContainsFunc(n.Parts, Name.Respells)
}

// respelledInJSON finds a raw document, which is compacted; and where a nil, a null and an
// empty list would merge.
func respelledInJSON(t reflect.Type, within []reflect.Type) bool {
	if slices.Contains(within, t) {
		return false
	}
	within = append(slices.Clip(within), t)
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[json.RawMessage](), kind == reflect.Pointer && CanBeNil(t.Elem()):
		return true
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		return respelledInJSON(t.Elem(), within)
	case kind == reflect.Struct && !writesOwnJSON(t):
		for f := range t.Fields() {
			isList := f.Type.Kind() == reflect.Slice || f.Type.Kind() == reflect.Map
			if isList && strings.Contains(f.Tag.Get("json"), ",omitempty") || respelledInJSON(f.Type, within) {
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
