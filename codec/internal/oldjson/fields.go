package oldjson

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// A field has the whole of its Index, through the structs that are embedded.
type field struct {
	reflect.StructField
	name    string // empty if the release wrote no member for it
	options []string
	tagged  bool // with its name
	inlined bool // encoding/json writes its fields in its place
}

var validName = regexp.MustCompile(`^[\pL\p{Nd}!#$%&()*+\-./:;<=>?@\[\]^_{|}~ ]+$`)

// fieldsOf lists the fields of a struct and of those that it embeds, even if their names clash.
func fieldsOf(t reflect.Type, within []reflect.Type) (fields []field) {
	if slices.Contains(within, t) {
		return nil
	}
	for declared := range t.Fields() {
		tag := declared.Tag.Get("json")
		if tag == "-" || !declared.IsExported() && !declared.Anonymous {
			continue
		}
		parts := strings.Split(tag, ",")
		f := field{StructField: declared, name: parts[0], options: parts[1:]}
		f.tagged = validName.MatchString(f.name)
		if !f.tagged {
			f.name, f.inlined = f.Name, f.Anonymous && pointee(f.Type).Kind() == reflect.Struct
		}
		if f.inlined && parts[0] == "" {
			f.name = ""
		}
		fields = append(fields, f)
		if !f.inlined {
			continue
		}
		for _, inner := range fieldsOf(pointee(f.Type), append(slices.Clip(within), t)) {
			inner.Index = slices.Concat(f.Index, inner.Index)
			fields = append(fields, inner)
		}
	}
	return fields
}

// find returns the outermost field with a name, or else with that name in another case.
func find(fields []field, name string) (found field, ok bool) {
	for _, f := range fields {
		if f.name == "" || !strings.EqualFold(f.name, name) {
			continue
		}
		if !ok || f.name == name && found.name != name || f.name == found.name && f.hides(found) {
			found, ok = f, true
		}
	}
	return found, ok
}

func (f field) hides(other field) bool {
	return len(f.Index) < len(other.Index) || len(f.Index) == len(other.Index) && f.tagged && !other.tagged
}

// in returns the field of a struct, and makes the embedded structs on the way. The result
// is not valid if the field cannot be set.
func (f field) in(v reflect.Value) reflect.Value {
	for _, i := range f.Index {
		if v.Kind() == reflect.Pointer && v.IsNil() && v.CanSet() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		if v = reflect.Indirect(v); !v.IsValid() {
			return v
		}
		v = v.Field(i)
	}
	if !v.CanSet() && v.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	return v
}

func (f field) isQuoted() bool {
	return slices.Contains(f.options, "string") && isScalar(pointee(f.Type))
}

// isQuotedOtherwise finds a field that the release quoted, and encoding/json does not.
func (f field) isQuotedOtherwise() bool {
	return f.isQuoted() && (isNamedPointer(f.Type) || writesItself(pointee(f.Type)))
}

func isScalar(t reflect.Type) bool {
	return reflect.Bool <= t.Kind() && t.Kind() <= reflect.Float64 || t.Kind() == reflect.String
}
