// Package rows turns a record's key and value into the columns of a row, for any database.
package rows

import (
	"cmp"
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"
)

// A Kind says what a Change does.
type Kind uint8

// The kinds.
const (
	Nothing Kind = iota
	Insert
	Upsert
	Delete
)

// A Change is one record as a table sees it. It shares no memory with the record.
type Change struct {
	Kind Kind
	// Values has one for each column: nil, a string, which is also how a bool comes, a Number,
	// Millis, a []byte, a time.Time, a time.Duration or a List.
	Values []driver.Value
	// Fault is why no table could take it.
	Fault error
}

// A Layout says which part of a record goes to which column.
type Layout struct {
	Columns []string
	// Keys is how many of them, from the first, are the key's.
	Keys       int
	key, value []field
}

type field struct {
	name   string
	path   []int // nil for the whole of a key or a value
	column int
	millis bool // it is a bound of a window
}

// NewLayout takes names for the key's columns, and then for a value that is no struct.
func NewLayout(key, value reflect.Type, names []string) (*Layout, error) {
	keys, keyErr := fieldsOf(key)
	values, valueErr := fieldsOf(value)
	if err := cmp.Or(keyErr, valueErr); err != nil {
		return nil, err
	}
	if !hasColumns(value) {
		if len(names) == 0 {
			return nil, fmt.Errorf("a value of type %v needs the name of its column, after that of the key's", value)
		}
		values[0].name, names = names[len(names)-1], names[:len(names)-1]
	}
	switch {
	case len(names) == len(keys):
		for i, name := range names {
			keys[i].name = name
		}
	case len(names) > 0:
		return nil, fmt.Errorf("a key of type %v has %d columns, but is given the names %q", key, len(keys), names)
	case !hasColumns(key):
		keys = nil
	}
	l := &Layout{Keys: len(keys), key: keys, value: values}
	if err := cmp.Or(l.place(keys), l.place(values)); err != nil {
		return nil, err
	}
	if len(l.Columns) == 0 {
		return nil, fmt.Errorf("neither %v nor %v has a column: export a field, or name the key's column", key, value)
	}
	return l, nil
}

// place gives each field a column. A value may repeat one of its key's.
func (l *Layout) place(fields []field) error {
	for i := range fields {
		f := &fields[i]
		if slices.ContainsFunc(fields[:i], func(other field) bool { return other.name == f.name }) {
			return fmt.Errorf("two fields have the column %q: give one another `db` tag", f.name)
		}
		f.column = slices.Index(l.Columns, f.name)
		if f.column < 0 {
			f.column, l.Columns = len(l.Columns), append(l.Columns, f.name)
		}
	}
	return nil
}

var (
	errNoKey   = errors.New("a null key names no row")
	errNoValue = errors.New("a null value has no row to write: use Mirror to delete by it, or return an empty sqlsink.Row to pass over it")
)

// Change reads a key and a value, which must be addressable. One that is null is the zero Value.
func (l *Layout) Change(kind Kind, key, value reflect.Value) Change {
	c := Change{Kind: kind, Values: make([]driver.Value, len(l.Columns))}
	c.Fault = l.fill(&c, key, value)
	return c
}

func (l *Layout) fill(c *Change, key, value reflect.Value) (err error) {
	switch {
	case c.Kind != Insert && !key.IsValid():
		return errNoKey
	case c.Kind != Delete && len(l.value) > 0 && !l.value[0].holder(value).IsValid(), c.Kind == Insert && !value.IsValid():
		return errNoValue
	}
	for _, f := range l.key {
		c.Values[f.column], err = f.convert(f.in(key))
		if err == nil && c.Kind != Insert && c.Values[f.column] == nil {
			err = errNoKey
		}
		if err != nil {
			return InColumn(f.name, err)
		}
	}
	for _, f := range l.value {
		part, shared := f.in(value), f.column < l.Keys && key.IsValid()
		if !part.IsValid() || shared && part.IsZero() {
			continue
		}
		v, err := f.convert(part)
		if err == nil && shared && !same(v, c.Values[f.column]) {
			err = fmt.Errorf("the key has %.40v, and the value %.40v: give the value's field another `db` tag", c.Values[f.column], v)
		}
		if err != nil {
			return InColumn(f.name, err)
		}
		if !shared { // a tombstone has only the key's spelling
			c.Values[f.column] = v
		}
	}
	return nil
}

func (f field) convert(v reflect.Value) (driver.Value, error) {
	if f.millis && v.IsValid() {
		return Millis(v.Int()), nil
	}
	return convert(v, 0)
}

// same reports whether two fields may fill one column.
func same(a, b driver.Value) bool { return reflect.DeepEqual(plain(a), plain(b)) }

func plain(v driver.Value) driver.Value {
	switch v := v.(type) {
	case Number:
		return string(v)
	case time.Time:
		return v.UTC()
	case Millis:
		return strconv.FormatInt(int64(v), 10)
	}
	return v
}

// holder returns the struct that has the field, or the zero Value if there is none.
func (f field) holder(v reflect.Value) reflect.Value {
	for f.path != nil && v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	return v
}

// in returns the zero Value if a pointer on the way to the field is nil.
func (f field) in(v reflect.Value) reflect.Value {
	v = f.holder(v)
	if f.path != nil && v.IsValid() {
		v, _ = v.FieldByIndexErr(f.path)
	}
	return v
}

// InColumn says where a fault is.
func InColumn(name string, err error) error { return fmt.Errorf("column %q: %w", name, err) }
