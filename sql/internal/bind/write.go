package bind

import (
	"cmp"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/weirstream/weir/sql/internal/types"
)

// A writer makes values of a SQL type from those of the Go type that it was worked out from.
type writer struct {
	*types.Type
	write func(reflect.Value) (types.Value, error)
}

var (
	instantType = types.Sized(types.TimestampLTZ, types.MaxTimeDigits)
	decimalType = types.DecimalOf(types.MaxDecimalDigits, types.SmallDigits)
	integers    = map[int]*types.Type{8: types.TinyIntType, 16: types.SmallIntType, 32: types.IntType, 64: types.BigIntType}
	floats      = map[int]*types.Type{32: types.FloatType, 64: types.DoubleType}
)

// writerOf is given the types that this one lies within.
func writerOf(from reflect.Type, within ...reflect.Type) (writer, error) {
	if slices.Contains(within, from) {
		return writer{}, fmt.Errorf("%v contains itself, which no type of SQL's does", from)
	}
	within = append(within, from)
	total := func(t *types.Type, write func(reflect.Value) types.Value) (writer, error) {
		return writer{t, func(v reflect.Value) (types.Value, error) { return write(v), nil }}, nil
	}
	switch kind := from.Kind(); {
	case from == timeType:
		return writer{instantType, writeTime}, nil
	case from == durationType:
		return writer{types.DayTimeType, writeDuration}, nil
	case from == ratType:
		return writer{decimalType, writeRat}, nil
	case wrapped(from) != nil:
		return wrapperWriter(from, within)
	case kind == reflect.Bool:
		return total(types.BooleanType, func(v reflect.Value) types.Value { return types.BoolValue(v.Bool()) })
	case kind >= reflect.Int && kind <= reflect.Int64:
		return total(integers[from.Bits()], func(v reflect.Value) types.Value { return types.Value{N: v.Int()} })
	case kind == reflect.Float32, kind == reflect.Float64:
		return total(floats[from.Bits()], func(v reflect.Value) types.Value { return types.FloatValue(v.Float()) })
	case kind == reflect.String:
		return writer{types.StringType, writeText}, nil
	case isBytes(from):
		return total(types.BytesType, func(v reflect.Value) types.Value { return types.Value{S: string(v.Bytes())} })
	case kind == reflect.Slice:
		return sliceWriter(from, within)
	case kind == reflect.Map:
		return mapWriter(from, within)
	case IsRecord(from) && len(fieldsOf(from)) > 0:
		return structWriter(from, within)
	}
	return writer{}, fmt.Errorf("SQL has no type for %v: use a bool, a signed integer, a float, a string, a []byte, a time.Time, a time.Duration, "+
		"a *big.Rat, or slices, maps and structs of those", from)
}

func writeTime(v reflect.Value) (types.Value, error) {
	t, _ := reflect.TypeAssert[time.Time](v)
	if year := t.UTC().Year(); year < 0 || year > 9999 {
		return types.Null, fmt.Errorf("a timestamp cannot be in the year %d", year)
	}
	return types.InstantValue(t), nil
}

func writeDuration(v reflect.Value) (types.Value, error) {
	d := time.Duration(v.Int())
	if d%time.Millisecond != 0 {
		return types.Null, fmt.Errorf("an interval has whole milliseconds, so round %v", d)
	}
	return types.Value{N: d.Milliseconds()}, nil
}

func writeRat(v reflect.Value) (types.Value, error) {
	r, _ := reflect.TypeAssert[big.Rat](v)
	digits := new(big.Rat).Mul(&r, big.NewRat(types.PowerOfTen(decimalType.Scale), 1))
	if !digits.IsInt() {
		return types.Null, fmt.Errorf("%v has too few digits for %.80s, so round that", decimalType, r.String())
	}
	return decimalType.DecimalValue(digits.Num(), decimalType.Scale)
}

func writeText(v reflect.Value) (types.Value, error) {
	if !utf8.ValidString(v.String()) {
		return types.Null, fmt.Errorf("%.80q is not UTF-8, so return a []byte", v.String())
	}
	return types.Value{S: v.String()}, nil
}

func wrapperWriter(from reflect.Type, within []reflect.Type) (writer, error) {
	held, err := writerOf(wrapped(from), within...)
	optional := isOptional(from)
	return writer{held.Type, func(v reflect.Value) (types.Value, error) {
		switch {
		case optional && v.Field(optionalPresent).Bool():
			return held.write(v.Field(optionalValue))
		case optional || v.IsNil():
			return types.Null, nil
		}
		return held.write(v.Elem())
	}}, err
}

func sliceWriter(from reflect.Type, within []reflect.Type) (writer, error) {
	element, err := writerOf(from.Elem(), within...)
	array := types.ArrayOf(element.Type)
	return writer{array, func(v reflect.Value) (_ types.Value, err error) {
		values := make([]types.Value, v.Len())
		for i := range values {
			values[i], err = element.write(v.Index(i))
			if err != nil {
				return types.Null, err
			}
		}
		return array.ArrayValue(values), nil
	}}, err
}

func mapWriter(from reflect.Type, within []reflect.Type) (writer, error) {
	keys, keysErr := writerOf(from.Key(), within...)
	values, valuesErr := writerOf(from.Elem(), within...)
	t := types.MapOf(keys.Type, values.Type)
	return writer{t, func(v reflect.Value) (types.Value, error) {
		entries := make([]types.Entry, 0, v.Len())
		for k, element := range v.Seq2() {
			key, keyErr := keys.write(k)
			value, valueErr := values.write(element)
			if err := cmp.Or(keyErr, valueErr); err != nil {
				return types.Null, err
			}
			entries = append(entries, types.Entry{Key: key, Value: value})
		}
		packed := t.MapValue(entries)
		if distinct, _ := t.Entries(packed); distinct.Len() < len(entries) {
			return types.Null, fmt.Errorf("a %v has keys that are equal in SQL", from)
		}
		return packed, nil
	}}, cmp.Or(keysErr, valuesErr)
}

func structWriter(from reflect.Type, within []reflect.Type) (writer, error) {
	fields := fieldsOf(from)
	var writers []writer
	var columns []types.Field
	for _, f := range fields {
		w, err := writerOf(f.Type, within...)
		if err != nil {
			return writer{}, fmt.Errorf("%s.%s: %w", nameOf(from), f.Name, err)
		}
		if slices.ContainsFunc(columns, func(other types.Field) bool { return other.Name == f.column }) {
			return writer{}, fmt.Errorf("%v has two fields named %s: give one another with the tag `sql:\"name\"`", from, f.column)
		}
		writers, columns = append(writers, w), append(columns, types.Field{Name: f.column, Type: w.Type})
	}
	row := types.RowOf(columns...)
	return writer{row, func(v reflect.Value) (_ types.Value, err error) {
		values := make([]types.Value, len(fields))
		for i, f := range fields {
			values[i], err = writers[i].write(v.FieldByIndex(f.Index))
			if err != nil {
				return types.Null, fmt.Errorf("%s: %w", f.Name, err)
			}
		}
		return row.RowValue(values...), nil
	}}, nil
}
