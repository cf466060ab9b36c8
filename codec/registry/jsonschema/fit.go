package jsonschema

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	naming "github.com/weirstream/weir/internal/wire/encoding"
)

// A fit finds what JSON's rules would read into a Go type inexactly, and with no error: a
// null or a missing property as zero, an array cut short, an integer rounded. A valid value
// can have any of these, since the schema knows nothing of the type.
type fit struct {
	filled bool // a default has been put in the document
}

// A fault is an error at a place in a value.
type fault struct{ path, why string }

func (f *fault) Error() string { return fmt.Sprintf("the value at '%.200s' %s", f.path, f.why) }

func faultf(format string, args ...any) error { return &fault{why: fmt.Sprintf(format, args...)} }

func under(name string, err error) error {
	if f, ok := errors.AsType[*fault](err); ok {
		f.path = "/" + name + f.path
	}
	return err
}

func (f *fit) check(at *place, t reflect.Type) error {
	if at.document == nil && !naming.CanBeNil(t) && !keepsNull(t) {
		return faultf("is null, which a %v cannot hold: use a pointer", t)
	}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if readsItself(t) {
		return nil
	}
	switch document := at.document.(type) {
	case json.Number:
		return checkInteger(string(document), t)
	case []any:
		return f.checkArray(document, at, t)
	case map[string]any:
		if t.Kind() == reflect.Struct {
			return f.checkStruct(document, at, t)
		}
		if t.Kind() == reflect.Map || t.Kind() == reflect.Interface {
			return f.checkMap(document, at, t)
		}
	}
	return nil
}

// keepsNull is false for a type that takes a null for no change, as a time or a big.Int does,
// and would then write a value in its place.
func keepsNull(t reflect.Type) bool {
	v := reflect.New(t)
	reader, ok := reflect.TypeAssert[json.Unmarshaler](v)
	if !ok || reader.UnmarshalJSON([]byte("null")) != nil {
		return false
	}
	switch reader.(type) {
	case json.Marshaler, encoding.TextMarshaler:
		written, _ := json.Marshal(reader) // if it fails, the null is lost
		return string(written) == "null" || !v.Elem().IsZero()
	}
	return true
}

func readsItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

// checkInteger passes the shortest digits of a float, which is how a large one is written.
func checkInteger(number string, t reflect.Type) error {
	if t.Kind() != reflect.Float32 && t.Kind() != reflect.Float64 || strings.ContainsAny(number, ".eE") {
		return nil
	}
	float, _ := strconv.ParseFloat(number, t.Bits())
	if strconv.FormatFloat(float, 'f', -1, t.Bits()) != number && strconv.FormatFloat(float, 'f', 0, 64) != number {
		return faultf("is %.40s, which a %v would round: use an integer type or json.Number", number, t)
	}
	return nil
}

func (f *fit) checkArray(items []any, at *place, t reflect.Type) error {
	if t.Kind() != reflect.Slice && t.Kind() != reflect.Array && t.Kind() != reflect.Interface {
		return nil
	}
	if t.Kind() == reflect.Array && t.Len() != len(items) {
		return faultf("has %d items, and is read as a %v: use a slice", len(items), t)
	}
	for i, item := range items {
		if err := f.check(at.item(i, item), elementOf(t)); err != nil {
			return under(strconv.Itoa(i), err)
		}
	}
	return nil
}

func (f *fit) checkMap(object map[string]any, at *place, t reflect.Type) error {
	for name, property := range object {
		if err := f.check(at.property(name, property), elementOf(t)); err != nil {
			return under(name, err)
		}
	}
	return f.fill(object, at, func(string) bool { return false })
}

func elementOf(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Interface {
		return t
	}
	return t.Elem()
}

func (f *fit) checkStruct(object map[string]any, at *place, t reflect.Type) error {
	fields := fieldsOf(t)
	given := make([]string, len(fields))
	for name := range object {
		i := takerOf(name, fields)
		if i < 0 {
			continue
		}
		if given[i] != "" {
			return faultf("has both %s and %s, which one field would take: give %v a field for each", min(name, given[i]), max(name, given[i]), t)
		}
		given[i] = name
	}
	for i, field := range fields {
		if name := given[i]; name != "" {
			if err := f.check(at.property(name, object[name]), field.kind); err != nil {
				return under(name, err)
			}
		} else if !at.own.declares(field.name) && !field.optional {
			return under(field.name, faultf("is missing, and the schema has no such property: correct the field's name, or make it a pointer or tag it omitzero"))
		}
	}
	return f.fill(object, at, func(name string) bool {
		i := takerOf(name, fields)
		return i >= 0 && given[i] != ""
	})
}

// takerOf returns the index of the field that a property is read into, or -1.
func takerOf(name string, fields []field) int {
	if i := slices.IndexFunc(fields, func(f field) bool { return f.name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f field) bool { return strings.EqualFold(f.name, name) })
}

type field struct {
	name     string
	kind     reflect.Type
	optional bool
}

var fieldCache sync.Map // of fieldsOf

// fieldsOf returns a struct's properties, with those of the structs that it embeds.
func fieldsOf(t reflect.Type) []field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field)
	}
	var fields []field
	// Breadth first, so that a field hides the deeper ones of its name.
	structs := []field{{kind: t}}
	for i := 0; i < len(structs); i++ {
		for f := range structs[i].kind.Fields() {
			tag := f.Tag.Get("json")
			name, options, _ := strings.Cut(tag, ",")
			found := field{cmp.Or(name, f.Name), f.Type, structs[i].optional || naming.CanBeNil(f.Type) || strings.Contains(options, "omit")}
			inner := f.Type
			if inner.Kind() == reflect.Pointer {
				inner = inner.Elem()
			}
			embedded := f.Anonymous && inner.Kind() == reflect.Struct
			switch {
			case tag == "-", !f.IsExported() && !embedded:
			case embedded && name == "":
				if !slices.ContainsFunc(structs, func(s field) bool { return s.kind == inner }) {
					structs = append(structs, field{kind: inner, optional: found.optional})
				}
			case !slices.ContainsFunc(fields, func(f field) bool { return f.name == found.name }):
				fields = append(fields, found)
			}
		}
	}
	fieldCache.Store(t, fields)
	return fields
}
