package cdc

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// Keys returns the reader of a table's keys. If K cannot be read into, the reader too gives
// the error.
func Keys[K any]() (Reader[K], error) {
	key, err := targets{}.of(reflect.TypeFor[K](), "")
	if err != nil {
		return failing[K](fmt.Errorf("the key: %w", err))
	}
	return func(payload []byte, schema *Schema) (none K, _ error) {
		var k K
		if err := readKey(key, reflect.ValueOf(&k).Elem(), payload, schema); err != nil {
			return none, fmt.Errorf("the key: %w", err)
		}
		return k, nil
	}, nil
}

func readKey(key *target, dst reflect.Value, payload []byte, schema *Schema) error {
	switch {
	case isNull(payload):
		return errors.New("it is null: give the table a primary key, or the connector message.key.columns")
	case key.form == formPointer:
		return readKey(key.elem, allocated(dst), payload, schema)
	case !isObject(payload): // a transform has taken it out of its struct
		return key.read(dst, payload, schema, 0)
	}
	columns := columnsOf(payload)
	if key.form == formRecord {
		return readCompositeKey(key.record, dst, columns, schema)
	}
	if len(columns) != 1 {
		return fmt.Errorf("it has the columns %.200q, and %v holds one: use a struct with a field for each", namesOf(columns), key.typ)
	}
	name, raw := string(columns[0].name), columns[0].raw
	if IsPlaceholder(raw) {
		return fmt.Errorf("column %q: %w", name, errUnavailable)
	}
	if err := key.read(dst, raw, schema.Field(name), 0); err != nil {
		return fmt.Errorf("column %q, into %v (a struct can hold it, if it needs a tag): %w", name, key.typ, err)
	}
	return nil
}

func readCompositeKey(key *record, dst reflect.Value, columns []column, schema *Schema) error {
	l, err := key.layoutOf(columns)
	if err != nil {
		return err
	}
	for i, name := range l.names {
		if !slices.Contains(l.columns, i) {
			return fmt.Errorf("%v has no field for the column %q, so two rows could become one: add it", key.typ, name)
		}
	}
	return key.read(dst, columns, schema, 0, nil)
}
