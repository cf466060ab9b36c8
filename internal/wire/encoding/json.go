package encoding

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// JSON returns the name of a type's JSON. It has the shape of the text and no names of
// Go's, so a type may be renamed or moved.
func JSON(t reflect.Type) Name {
	return Name{Format: "json", Parts: []Name{shapeOf(t, nil)}, Loss: lossInJSON(t), respells: respelledInJSON(t, nil)}
}

func shapeOf(t reflect.Type, within []reflect.Type) Name {
	switch {
	case slices.Contains(within, t):
		return Compose("recursion")
	case t == reflect.TypeFor[time.Time]():
		return Compose("time")
	case t == reflect.TypeFor[time.Duration]():
		return Compose("duration")
	case writesOwnJSON(t):
		return Compose("marshaler")
	}
	within = append(slices.Clip(within), t)
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return shapeOf(t.Elem(), within)
	case kind == reflect.Struct:
		return Compose(object, fieldsOf(t, within)...)
	case kind == reflect.Map:
		return Compose("map", shapeOf(t.Key(), within), shapeOf(t.Elem(), within))
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return Compose("base64")
	case kind == reflect.Slice:
		return Compose("array", shapeOf(t.Elem(), within))
	case kind == reflect.Array: // it would cut a longer one short
		return Compose("array-of-"+strconv.Itoa(t.Len()), shapeOf(t.Elem(), within))
	case reflect.Int <= kind && kind <= reflect.Uintptr:
		return Compose("integer")
	default:
		return Compose(kind.String())
	}
}

func fieldsOf(t reflect.Type, within []reflect.Type) (fields []Name) {
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		if tag == "-" || !field.IsExported() && !field.Anonymous {
			continue
		}
		shape := shapeOf(field.Type, within)
		if field.Anonymous && name == "" && shape.Format == object {
			fields = append(fields, shape.Parts...)
			continue
		}
		if slices.Contains(strings.Split(options, ","), "string") {
			shape = Compose("quoted", shape)
		}
		shape.Field, shape.Spelling = cmp.Or(name, field.Name), options
		shape.Nilable = CanBeNil(field.Type)
		fields = append(fields, shape)
	}
	return fields
}
