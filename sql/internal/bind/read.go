package bind

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/weirstream/weir/sql/internal/types"
)

// A RowReader makes a Go value that shares no memory with its row. Many tasks may use it at once.
type RowReader[T any] func(types.Row) (T, error)

// RowReaderOf returns what fills a struct or, for any other type, takes the first of some columns.
func RowReaderOf[T any](row *types.Type, columns []int) (RowReader[T], error) {
	if to := reflect.TypeFor[T](); IsRecord(to) {
		read, err := readerOf[T](nameOf(to), row)
		return func(r types.Row) (T, error) { return read(types.Value{S: string(r)}) }, err
	}
	column, slot := row.Fields[columns[0]], &row.Layout.Slots[columns[0]]
	read, err := readerOf[T]("the column "+column.Name, column.Type)
	return func(r types.Row) (T, error) { return read(slot.Get(r)) }, err
}

// Check returns why a row cannot be read, if that is so.
func (read RowReader[T]) Check(row types.Row) error {
	_, err := read(row)
	return err
}

// readerOf takes the name that errors are to give the Go value.
func readerOf[T any](name string, from *types.Type) (func(types.Value) (T, error), error) {
	set, err := setterOf(name, reflect.TypeFor[T](), from)
	return func(v types.Value) (result T, err error) {
		err = set(reflect.ValueOf(&result).Elem(), v)
		return result, err
	}, err
}

// A setter fills a Go value that is zero.
type setter func(into reflect.Value, v types.Value) error

func setterOf(name string, to reflect.Type, from *types.Type) (setter, error) {
	plan := plainSetter
	if wrapped(to) != nil {
		plan = wrapperSetter
	}
	set, err := plan(name, to, from)
	takesNull := wrapped(to) != nil || to.Kind() == reflect.Slice || to.Kind() == reflect.Map
	return func(into reflect.Value, v types.Value) error {
		switch {
		case !v.Null:
			return set(into, v)
		case takesNull:
			return nil
		}
		return fmt.Errorf("%s is NULL, which %v cannot hold: make it a pointer or a processor.Optional, or use COALESCE", name, to)
	}, err
}

func wrapperSetter(name string, to reflect.Type, from *types.Type) (setter, error) {
	held := wrapped(to)
	set, err := plainSetter(name, held, from)
	if isOptional(to) {
		return func(into reflect.Value, v types.Value) error {
			into.Field(optionalPresent).SetBool(true)
			return set(into.Field(optionalValue), v)
		}, err
	}
	return func(into reflect.Value, v types.Value) error {
		into.Set(reflect.New(held))
		return set(into.Elem(), v)
	}, err
}

// plainSetter is for values that are not NULL.
func plainSetter(name string, to reflect.Type, from *types.Type) (setter, error) {
	switch {
	case from.Kind == types.NullKind:
		return func(reflect.Value, types.Value) error { return nil }, nil
	case from.Kind == types.RowKind && IsRecord(to):
		return structSetter(name, to, from)
	case from.Kind == types.Array && to.Kind() == reflect.Slice:
		return sliceSetter(name, to, from)
	case from.Key != nil && to.Kind() == reflect.Map:
		return mapSetter(name, to, from)
	case to == durationType && (from.Kind == types.DayTime || from.Kind == types.Time):
		return durationSetter(name), nil
	case to != timeType && parsesText(to) && (from.IsText() || from.Kind == types.Decimal):
		return textSetter(name, from), nil
	}
	set := exactSetter(to, from)
	if set == nil {
		return nil, fmt.Errorf("%s is %v, which %v cannot hold: use %s, or CAST it", name, from, to, adviceFor(from))
	}
	return func(into reflect.Value, v types.Value) error {
		set(into, v)
		return nil
	}, nil
}

// exactSetter returns nil unless the Go type holds every value.
func exactSetter(to reflect.Type, from *types.Type) func(reflect.Value, types.Value) {
	switch kind := to.Kind(); {
	case to == durationType: // an integer has no unit
	case to == timeType && from.IsTimestamp():
		return func(into reflect.Value, v types.Value) { into.Set(reflect.ValueOf(v.Time())) }
	case to == timeType && from.Kind == types.Date:
		return func(into reflect.Value, v types.Value) {
			into.Set(reflect.ValueOf(time.UnixMilli(v.N * types.Day).UTC()))
		}
	case kind == reflect.Bool && from.Kind == types.Boolean:
		return func(into reflect.Value, v types.Value) { into.SetBool(v.IsTrue()) }
	case kind >= reflect.Int && kind <= reflect.Int64 && bitsOf(from) <= to.Bits():
		return func(into reflect.Value, v types.Value) { into.SetInt(v.N) }
	case kind == reflect.Float64 && from.IsFloat(), kind == reflect.Float32 && from.Kind == types.Float:
		return func(into reflect.Value, v types.Value) { into.SetFloat(v.Float()) }
	case kind == reflect.Float64 && from.IsInteger() && from.Kind != types.BigInt:
		return func(into reflect.Value, v types.Value) { into.SetFloat(float64(v.N)) }
	case kind == reflect.String && from.IsText():
		return func(into reflect.Value, v types.Value) { into.SetString(strings.Clone(v.S)) }
	case kind == reflect.String && from.Kind == types.Decimal:
		return func(into reflect.Value, v types.Value) { into.SetString(string(from.AppendDecimal(nil, v))) }
	case isBytes(to) && from.IsBytes():
		return func(into reflect.Value, v types.Value) { into.SetBytes([]byte(v.S)) }
	}
	return nil
}

// bitsOf returns the size of an integer that holds all of a type's values.
func bitsOf(t *types.Type) int {
	switch {
	case t.IsInteger():
		return 8 << (t.Kind - types.TinyInt)
	case t.Kind == types.YearMonth, t.Kind == types.Decimal && t.Scale == 0 && t.Precision <= types.SmallDigits:
		return 64
	}
	return math.MaxInt
}

func adviceFor(t *types.Type) string {
	switch {
	case t.Kind == types.Decimal:
		return "a string, a *big.Rat or a decimal type with UnmarshalText"
	case bitsOf(t) <= 64:
		return fmt.Sprint("an int", bitsOf(t))
	case t.IsFloat():
		return "a float64"
	case t.IsText():
		return "a string"
	case t.IsBytes():
		return "a []byte"
	case t.IsTimestamp(), t.Kind == types.Date:
		return "a time.Time"
	case t.Kind == types.Time, t.Kind == types.DayTime:
		return "a time.Duration"
	}
	return map[types.Kind]string{types.Boolean: "a bool", types.Array: "a slice", types.Map: "a map", types.Multiset: "a map", types.RowKind: "a struct"}[t.Kind]
}

func durationSetter(name string) setter {
	const longest = math.MaxInt64 / int64(time.Millisecond)
	return func(into reflect.Value, v types.Value) error {
		if v.N > longest || v.N < -longest {
			return fmt.Errorf("%s is %d days, which a time.Duration cannot hold: select it as a number", name, v.N/types.Day)
		}
		into.SetInt(v.N * int64(time.Millisecond))
		return nil
	}
}

func textSetter(name string, from *types.Type) setter {
	return func(into reflect.Value, v types.Value) error {
		text := []byte(v.S)
		if from.Kind == types.Decimal {
			text = from.AppendDecimal(nil, v)
		}
		parser, _ := reflect.TypeAssert[encoding.TextUnmarshaler](into.Addr())
		if err := parser.UnmarshalText(text); err != nil {
			return fmt.Errorf("%s is %.100q: %w", name, text, err)
		}
		return nil
	}
}

func structSetter(name string, to reflect.Type, from *types.Type) (setter, error) {
	fields := fieldsOf(to)
	if len(fields) == 0 && to.NumField() > 0 {
		return nil, fmt.Errorf("%s has no field that can be set: export those that take columns", name)
	}
	columns, setters := make([]int, len(fields)), make([]setter, len(fields))
	for i, f := range fields {
		var err error
		columns[i], err = columnOf(name, f, from.FieldNames())
		if err != nil {
			return nil, err
		}
		setters[i], err = setterOf(name+"."+f.Name, f.Type, from.Fields[columns[i]].Type)
		if err != nil {
			return nil, err
		}
	}
	return func(into reflect.Value, v types.Value) error {
		for i, set := range setters {
			if err := set(into.FieldByIndex(fields[i].Index), from.Field(v, columns[i])); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func sliceSetter(name string, to reflect.Type, from *types.Type) (setter, error) {
	set, err := setterOf("an element of "+name, to.Elem(), from.Element)
	return func(into reflect.Value, v types.Value) error {
		elements := from.Elements(v)
		into.Set(reflect.MakeSlice(to, elements.Len(), elements.Len()))
		for i := range elements.Len() {
			if err := set(into.Index(i), elements.At(i)); err != nil {
				return err
			}
		}
		return nil
	}, err
}

func mapSetter(name string, to reflect.Type, from *types.Type) (setter, error) {
	setKey, err := setterOf("a key of "+name, to.Key(), from.Key)
	if err != nil {
		return nil, err
	}
	setValue, err := setterOf("a value of "+name, to.Elem(), from.Element)
	return func(into reflect.Value, v types.Value) error {
		keys, values := from.Entries(v)
		into.Set(reflect.MakeMapWithSize(to, keys.Len()))
		for i := range keys.Len() {
			key, value := reflect.New(to.Key()).Elem(), reflect.New(to.Elem()).Elem()
			if err := setKey(key, keys.At(i)); err != nil {
				return err
			}
			if err := setValue(value, values.At(i)); err != nil {
				return err
			}
			into.SetMapIndex(key, value)
		}
		if into.Len() < keys.Len() {
			return fmt.Errorf("%s has keys that %v cannot tell apart: use a type that has all of each", name, to.Key())
		}
		return nil
	}, err
}
