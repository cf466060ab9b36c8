// Package bind moves values between SQL's types and Go's, by plans that are made once. A pair of
// types is refused unless every value fits exactly, so little is left to fail for one row.
package bind

import (
	"cmp"
	"encoding"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"
)

var (
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
	ratType      = reflect.TypeFor[big.Rat]()
)

func parsesText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// The fields of a processor.Optional.
const optionalValue, optionalPresent = 0, 1

func isOptional(t reflect.Type) bool {
	return t.PkgPath() == "github.com/weirstream/weir/processor" && strings.HasPrefix(t.Name(), "Optional[")
}

// wrapped returns what a pointer or an Optional holds, and nil for any other type.
func wrapped(t reflect.Type) reflect.Type {
	switch {
	case t.Kind() == reflect.Pointer:
		return t.Elem()
	case isOptional(t):
		return t.Field(optionalValue).Type
	}
	return nil
}

// IsRecord reports whether a type stands for a row, and not for one value.
func IsRecord(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !isOptional(t) && (!parsesText(t) || embeds(t))
}

// embeds reports whether a struct has other fields beside an embedded one, whose methods it would have.
func embeds(t reflect.Type) bool {
	return t.NumField() > 1 && slices.ContainsFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return f.Anonymous })
}

// A field is one of a struct's, with the name that it has in SQL.
type field struct {
	reflect.StructField
	column string
}

// fieldsOf counts those of an embedded struct as the outer one's.
func fieldsOf(t reflect.Type) (fields []field) {
	for f := range t.Fields() {
		jsonName, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch tag := cmp.Or(f.Tag.Get("sql"), jsonName); {
		case tag == "-":
		case tag == "" && f.Anonymous && IsRecord(f.Type):
			for _, inner := range fieldsOf(f.Type) {
				inner.Index = slices.Concat(f.Index, inner.Index)
				fields = append(fields, inner)
			}
		case f.IsExported():
			fields = append(fields, field{f, cmp.Or(tag, f.Name)})
		}
	}
	return fields
}

// Column finds a name among some: as it is spelt, or else in any case and with any underscores.
func Column(name string, columns []string) (int, error) {
	if exact := slices.Index(columns, name); exact >= 0 {
		return exact, nil
	}
	isAlike := func(column string) bool {
		return strings.EqualFold(strings.ReplaceAll(column, "_", ""), strings.ReplaceAll(name, "_", ""))
	}
	first := slices.IndexFunc(columns, isAlike)
	switch {
	case first < 0:
		return 0, fmt.Errorf("there is no column %s among %s", name, strings.Join(columns, ", "))
	case slices.ContainsFunc(columns[first+1:], isAlike):
		return 0, fmt.Errorf("%s could be several of the columns %s", name, strings.Join(columns, ", "))
	}
	return first, nil
}

func columnOf(owner string, f field, columns []string) (int, error) {
	column, err := Column(f.column, columns)
	if err != nil {
		return 0, fmt.Errorf("%s.%s: %w: name its column with the tag `sql:\"name\"`, or leave it out with `sql:\"-\"`", owner, f.Name, err)
	}
	return column, nil
}

// Columns returns those that a struct's fields name.
func Columns(record reflect.Type, names []string) (columns []int, _ error) {
	for _, f := range fieldsOf(record) {
		column, err := columnOf(nameOf(record), f, names)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	return columns, nil
}

func nameOf(t reflect.Type) string { return cmp.Or(t.Name(), t.String()) }
