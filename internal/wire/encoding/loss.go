package encoding

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A Loss is what an encoding's type shows that it cannot give back.
type Loss struct {
	// Certain names a field that is never kept, and the fix.
	Certain string
	// Possible means that some values come back and others do not, so each must be checked.
	Possible bool
}

// OrTagIt ends the fix for a field that is lost.
const OrTagIt = "or tag the field `weir:\"cache\"` if it can be done without"

// Loses returns the first field that the encoding never keeps, and the fix; or nothing.
func (n Name) Loses() string {
	loses := n.Loss.Certain
	for _, part := range n.Parts {
		loses = cmp.Or(loses, part.Loses())
	}
	return loses
}

// MayLose reports whether the type gives reason to doubt any value.
func (n Name) MayLose() bool { return n.Loss != Loss{} || slices.ContainsFunc(n.Parts, Name.MayLose) }

var exactFormats = []string{"none", "bytes", "int32", "int64", "uint64", "float64", "ordered-int64", "varint", "pair", "delimited-pair"}

// IsExact reports whether the codec is one of Weir's that give back every value.
func (n Name) IsExact() bool {
	return !n.Given && slices.Contains(exactFormats, n.Format) && !slices.ContainsFunc(n.Parts, func(part Name) bool { return !part.IsExact() })
}

// NeedsNoKeeping reports whether a field has no data, or data that its type can do without.
func NeedsNoKeeping(f reflect.StructField) bool {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return f.Name == "_" || f.Type.Size() == 0 || f.Tag.Get("weir") == "cache" || t.PkgPath() == "sync" && t.Name() != "Map"
}

// HasMarshaler reports whether a type has a way of its own to be written.
func HasMarshaler(t reflect.Type) bool {
	return (writesOwnJSON(t) || reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.BinaryMarshaler]())) && !embedsMarshaler(t)
}

func writesOwnJSON(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[json.Marshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

func readsOwnJSON(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

// A jsonSurvey looks through a type for what JSON loses.
type jsonSurvey struct {
	Loss
	seen map[reflect.Type]bool
}

func lossInJSON(t reflect.Type) Loss {
	s := jsonSurvey{seen: map[reflect.Type]bool{}}
	s.visit(t)
	return s.Loss
}

func (s *jsonSurvey) lose(owner reflect.Type, f reflect.StructField, why, fix string) {
	s.Certain = cmp.Or(s.Certain, fmt.Sprintf("JSON loses %v.%s, %s: %s, %s", owner, f.Name, why, fix, OrTagIt))
}

func (s *jsonSurvey) visit(t reflect.Type) {
	if s.seen[t] {
		return
	}
	s.seen[t] = true
	switch kind := t.Kind(); {
	case kind == reflect.Interface && t.NumMethod() > 0:
		s.Certain = cmp.Or(s.Certain, fmt.Sprintf("JSON cannot tell which type a %v had: use a concrete type, or give what holds it an UnmarshalJSON", t))
	case kind == reflect.Interface: // what JSON itself has read comes back, but an int does not
		s.Possible = true
	case writesOwnJSON(t), readsOwnJSON(t):
		s.Possible = s.Possible || embedsMarshaler(t)
	case kind == reflect.Struct:
		s.visitFields(t, map[string]bool{}, nil)
	case kind == reflect.Map && hasOnlyPointerMarshaler(t.Elem()):
		s.Certain = cmp.Or(s.Certain, fmt.Sprintf("JSON does not call the marshaler of a %v in a map, as it takes a pointer: keep pointers in the map", t.Elem()))
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		s.visit(t.Elem())
	}
}

// hasOnlyPointerMarshaler also looks in the fields that lie within the value.
func hasOnlyPointerMarshaler(t reflect.Type) bool {
	switch {
	case writesOwnJSON(t):
		return !t.Implements(reflect.TypeFor[json.Marshaler]()) && !t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
	case t.Kind() == reflect.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return !NeedsNoKeeping(f) && hasOnlyPointerMarshaler(f.Type) })
	}
	return t.Kind() == reflect.Array && hasOnlyPointerMarshaler(t.Elem())
}

// embedsMarshaler finds a struct whose marshaler may be that of one field, such as a
// time.Time, and so leave out all the others.
func embedsMarshaler(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t.NumField() < 2 {
		return false
	}
	return slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return f.Anonymous && writesOwnJSON(pointee(f.Type)) })
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// visitFields visits the fields of one object, with those of the structs that it embeds.
func (s *jsonSurvey) visitFields(t reflect.Type, names map[string]bool, within []reflect.Type) {
	if slices.Contains(within, t) {
		return
	}
	for f := range t.Fields() {
		tag := f.Tag.Get("json")
		name, _, _ := strings.Cut(tag, ",")
		embedded := f.Anonymous && pointee(f.Type).Kind() == reflect.Struct
		switch {
		case NeedsNoKeeping(f):
		case tag == "-":
			s.lose(t, f, `which is tagged "-"`, "give it a name")
		case !f.IsExported() && (!embedded || f.Type.Kind() == reflect.Pointer):
			s.lose(t, f, "which is unexported", "export it")
		case embedded && name == "":
			s.visitFields(pointee(f.Type), names, append(slices.Clip(within), t))
		case names[cmp.Or(name, f.Name)]:
			s.lose(t, f, "or another field of the same name", "give each a name of its own")
		default:
			names[cmp.Or(name, f.Name)] = true
			s.visit(f.Type)
		}
	}
}
