package cdc

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/weirstream/weir/internal/wire/encoding"
)

// A record is a struct whose fields take columns.
type record struct {
	typ    reflect.Type
	fields []field
	last   atomic.Pointer[layout] // a table's rows nearly all have one
}

type field struct {
	*target
	name   string // in its json tag, or else in Go
	tagged bool
	goName string
	index  []int
}

func (known targets) recordOf(t reflect.Type) (*record, error) {
	r := &record{typ: t}
	return r, known.addFields(r, t, nil, nil)
}

// addFields adds those of a struct and of the structs that it embeds, as encoding/json sees them.
func (known targets) addFields(r *record, t reflect.Type, index []int, within []reflect.Type) error {
	within = append(slices.Clip(within), t)
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		inner, path := pointee(f.Type), slices.Concat(index, f.Index)
		flattened := f.Anonymous && name == "" && formOf(inner) == formRecord
		settable := f.IsExported() || flattened && f.Type == inner
		switch {
		case !settable, f.Tag.Get("json") == "-", encoding.NeedsNoKeeping(f), flattened && slices.Contains(within, inner):
		case flattened:
			if err := known.addFields(r, inner, path, within); err != nil {
				return err
			}
		default:
			goName := strings.TrimPrefix(t.Name()+"."+f.Name, ".")
			target, err := known.of(f.Type, f.Tag.Get("debezium"))
			if err != nil {
				return fmt.Errorf("the field %s: %w", goName, err)
			}
			r.fields = append(r.fields, field{target, cmp.Or(name, f.Name), name != "", goName, path})
		}
	}
	return nil
}

// in finds the field in a struct, and makes any embedded struct on the way.
func (f *field) in(v reflect.Value) reflect.Value {
	for _, i := range f.index {
		v = allocated(v).Field(i)
	}
	return v
}

// copy reports whether there was a value.
func (f *field) copy(to, from reflect.Value) bool {
	for _, i := range f.index {
		for from.Kind() == reflect.Pointer {
			from = from.Elem()
		}
		if !from.IsValid() {
			return false
		}
		from = from.Field(i)
	}
	f.in(to).Set(from)
	return f.form == formUnmarshaler || !encoding.CanBeNil(f.typ) || !from.IsNil()
}

// resembles lets a tag differ from a column in case, and a Go name in underscores too.
func (f *field) resembles(column string) bool {
	if f.tagged {
		return strings.EqualFold(f.name, column)
	}
	return strings.EqualFold(strings.ReplaceAll(f.name, "_", ""), strings.ReplaceAll(column, "_", ""))
}

type column struct{ name, raw []byte }

func columnsOf(object []byte) []column {
	columns := make([]column, 0, 8)
	for name, raw := range members(object) {
		columns = append(columns, column{name, raw})
	}
	return columns
}

func namesOf(columns []column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = string(c.name)
	}
	return names
}

// A layout says where a record's fields are among some columns.
type layout struct {
	names   []string
	columns []int // for each field; -1 if it has none
}

func (r *record) layoutOf(columns []column) (*layout, error) {
	l := r.last.Load()
	if l != nil && slices.EqualFunc(l.names, columns, func(name string, c column) bool { return name == string(c.name) }) {
		return l, nil
	}
	l = &layout{names: namesOf(columns)}
	for _, f := range r.fields {
		i, err := f.find(l.names)
		if err != nil {
			return nil, err
		}
		l.columns = append(l.columns, i)
	}
	r.last.Store(l)
	return l, nil
}

func (f *field) find(names []string) (int, error) {
	matches := func(name string) bool { return name == f.name }
	if !slices.ContainsFunc(names, matches) {
		matches = f.resembles
	}
	i := slices.IndexFunc(names, matches)
	if i < 0 && !f.nullable() {
		return i, fmt.Errorf("there is no column for the field %s: name one in its json tag, or make it a pointer if rows may lack it", f.goName)
	}
	if other := slices.IndexFunc(names[i+1:], matches); other >= 0 {
		return i, fmt.Errorf("the columns %q and %q both fit the field %s: name one in its json tag", names[i], names[i+1+other], f.goName)
	}
	return i, nil
}

// read fills a zero struct. If omit is nil, a column that the database left out is an error.
func (r *record) read(dst reflect.Value, columns []column, schema *Schema, depth int, omit func(column string, f *field)) error {
	l, err := r.layoutOf(columns)
	if err != nil {
		return err
	}
	for i, at := range l.columns {
		if at < 0 {
			continue
		}
		f, name, raw := &r.fields[i], l.names[at], columns[at].raw
		switch {
		case !IsPlaceholder(raw):
			err = f.read(f.in(dst), raw, schema.Field(name), depth)
		case omit != nil:
			omit(name, f)
		default:
			err = errUnavailable
		}
		if err != nil {
			return fmt.Errorf("column %q, into %s (%v): %w", name, f.goName, f.typ, err)
		}
	}
	return nil
}
