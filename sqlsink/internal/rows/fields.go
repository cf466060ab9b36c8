package rows

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

func pointee(t reflect.Type) reflect.Type {
	for i := 0; i < maxDepth && t.Kind() == reflect.Pointer; i++ {
		t = t.Elem()
	}
	return t
}

// hasColumns reports whether a type is a struct that is not a single value.
func hasColumns(t reflect.Type) bool {
	t = pointee(t)
	return t.Kind() == reflect.Struct && !isSingle(t)
}

// fieldsOf takes the fields of an embedded struct for the outer one's. A field hides a deeper
// one of its name only if it takes that one's column, or has none.
func fieldsOf(t reflect.Type) (fields []field, _ error) {
	if !hasColumns(t) {
		return []field{{}}, checkWritable(t)
	}
	all := flatten(pointee(t), nil, nil)
	for _, f := range all {
		name := columnOf(f)
		hides := func(outer reflect.StructField) bool {
			return outer.Name == f.Name && len(outer.Index) < len(f.Index) && (columnOf(outer) == name || columnOf(outer) == "-")
		}
		if name == "-" || slices.ContainsFunc(all, hides) {
			continue
		}
		if err := checkWritable(f.Type); err != nil {
			return nil, fmt.Errorf("the field %s: %w, or tag it `db:\"-\"`", f.Name, err)
		}
		fields = append(fields, field{name: name, path: f.Index, millis: isBound(pointee(t), f)})
	}
	if len(fields) == 0 {
		return nil, checkWritable(t)
	}
	return fields, nil
}

// flatten is not reflect.VisibleFields, which leaves out both of two fields that share a name.
func flatten(t reflect.Type, index []int, within []reflect.Type) (all []reflect.StructField) {
	if slices.Contains(within, t) {
		return nil
	}
	for i := range t.NumField() {
		f := t.Field(i)
		f.Index = slices.Concat(index, f.Index)
		switch {
		case f.Anonymous && tagOf(f) == "" && hasColumns(f.Type):
			all = append(all, flatten(pointee(f.Type), f.Index, append(within, t))...)
		case f.IsExported():
			all = append(all, f)
		}
	}
	return all
}

// isBound reports whether a field is the Start or the End of a windows.Key.
func isBound(t reflect.Type, f reflect.StructField) bool {
	if depth := len(f.Index) - 1; depth > 0 {
		t = pointee(t.FieldByIndex(f.Index[:depth]).Type)
	}
	return t.PkgPath() == path.Join(path.Dir(optionals), "windows") && strings.HasPrefix(t.Name(), "Key[") && f.Name != "Key"
}

func tagOf(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("db"), ",")
	return name
}

func columnOf(f reflect.StructField) string { return cmp.Or(tagOf(f), snakeCase(f.Name)) }

func checkWritable(t reflect.Type) error {
	t = pointee(t)
	opaque := t.Kind() == reflect.Struct && t.NumField() > 0 && !slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported)
	unwritable := []reflect.Kind{reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer}
	if (opaque || slices.Contains(unwritable, t.Kind())) && !isSingle(t) && !reflect.PointerTo(t).Implements(jsonMarshaler) {
		return fmt.Errorf("no column can hold a %v: make it a driver.Valuer", t)
	}
	return nil
}

// snakeCase gives order_id for OrderID, http_code for HTTPCode, and user_ids for UserIDs.
func snakeCase(name string) string {
	var snake []rune
	letters := []rune(name)
	lower := func(i int) bool { return i < len(letters) && unicode.IsLower(letters[i]) }
	for i, r := range letters {
		if i > 0 && unicode.IsUpper(r) && letters[i-1] != '_' {
			beginsWord := lower(i+1) && (letters[i+1] != 's' || lower(i+2))
			if beginsWord || !unicode.IsUpper(letters[i-1]) {
				snake = append(snake, '_')
			}
		}
		snake = append(snake, unicode.ToLower(r))
	}
	return string(snake)
}
