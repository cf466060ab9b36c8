package cdc

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"

	naming "github.com/weirstream/weir/internal/wire/encoding"
)

// A form is a class of Go types that take columns in one way.
type form uint8

const (
	formNone form = iota
	formPointer
	formValid // a value and a flag, as in sql.Null
	formTime
	formDuration
	formRat
	formBigInt
	formNumber
	formRawJSON
	formUnmarshaler
	formBool
	formInt
	formUint
	formFloat
	formString
	formBytes
	formList
	formMap
	formRecord
	formAny
)

var specialForms = map[reflect.Type]form{
	reflect.TypeFor[time.Time]():       formTime,
	reflect.TypeFor[time.Duration]():   formDuration,
	reflect.TypeFor[big.Rat]():         formRat,
	reflect.TypeFor[big.Int]():         formBigInt,
	reflect.TypeFor[json.Number]():     formNumber,
	reflect.TypeFor[json.RawMessage](): formRawJSON,
}

func formOf(t reflect.Type) form {
	switch kind := t.Kind(); {
	case specialForms[t] != formNone:
		return specialForms[t]
	case kind == reflect.Pointer && pointee(t).Kind() != reflect.Pointer:
		return formPointer
	case hasValidFlag(t):
		return formValid
	case implements[encoding.TextUnmarshaler](t), implements[json.Unmarshaler](t):
		return formUnmarshaler
	case kind == reflect.Bool:
		return formBool
	case reflect.Int <= kind && kind <= reflect.Int64:
		return formInt
	case reflect.Uint <= kind && kind <= reflect.Uint64:
		return formUint
	case kind == reflect.Float32, kind == reflect.Float64:
		return formFloat
	case kind == reflect.String:
		return formString
	case holdsBytes(t):
		return formBytes
	case kind == reflect.Slice, kind == reflect.Array:
		return formList
	case kind == reflect.Map:
		return formMap
	case kind == reflect.Struct:
		return formRecord
	case kind == reflect.Interface && t.NumMethod() == 0:
		return formAny
	}
	return formNone
}

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func hasValidFlag(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 2 && implements[interface{ Scan(any) error }](t) &&
		t.Field(0).IsExported() && t.Field(1).Name == "Valid" && t.Field(1).Type.Kind() == reflect.Bool
}

func holdsBytes(t reflect.Type) bool {
	return (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem() == reflect.TypeFor[byte]()
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// allocated follows a value that is a pointer, and first gives a nil one something to point to.
func allocated(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		v.Set(reflect.New(v.Type().Elem()))
	}
	return reflect.Indirect(v)
}

// A target is a Go type, with what its field's tag says of the column.
type target struct {
	typ    reflect.Type
	form   form
	tag    *Schema
	elem   *target // of a pointer, a flagged value, a list or a map
	record *record
}

func (t *target) nullable() bool {
	return t.form == formValid || naming.CanBeNil(t.typ)
}

// targets has those that are being made, since a type may refer to itself.
type targets map[taggedType]*target

type taggedType struct {
	typ reflect.Type
	tag string
}

func (known targets) of(typ reflect.Type, tag string) (_ *target, err error) {
	if t := known[taggedType{typ, tag}]; t != nil {
		return t, nil
	}
	t := &target{typ: typ, form: formOf(typ)}
	known[taggedType{typ, tag}] = t
	if t.tag, err = parseTag(tag, t.form); err != nil {
		return nil, err
	}
	switch t.form {
	case formNone:
		err = fmt.Errorf("no column can be read into %v", typ)
	case formValid:
		t.elem, err = known.of(typ.Field(0).Type, tag)
	case formPointer, formList, formMap:
		t.elem, err = known.of(typ.Elem(), tag)
	case formRecord:
		t.record, err = known.recordOf(typ)
	default:
	}
	return t, err
}

var (
	tags = map[string]*Schema{
		"days":   {Type: Integer, Name: Date},
		"millis": {Type: Integer, Name: Timestamp},
		"micros": {Type: Integer, Name: MicroTimestamp},
		"nanos":  {Type: Integer, Name: NanoTimestamp},
		"bits":   {Type: Bytes, Name: BitString},
		"text":   {Type: String, Name: plainText},
		"json":   {Type: String, Name: jsonDocument},
		"hex":    {Type: String, Name: hexText},
		"base64": {Type: String, Name: base64Text},
	}
	durationTags = map[string]*Schema{
		"millis": {Type: Integer, Name: Time},
		"micros": {Type: Integer, Name: MicroTime},
		"nanos":  {Type: Integer, Name: nanoTime},
	}
)

func parseTag(tag string, f form) (*Schema, error) {
	holder := f == formPointer || f == formValid || f == formList || f == formMap
	digits, scaled := strings.CutPrefix(tag, "scale=")
	scale, err := strconv.Atoi(digits)
	switch {
	case tag == "":
		return nil, nil
	case scaled && err == nil && -maxScale <= scale && scale <= maxScale:
		return &Schema{Type: Bytes, Name: Decimal, Scale: scale}, nil
	case tags[tag] == nil:
		return nil, fmt.Errorf("its tag `debezium:%q` is none of scale=N, days, millis, micros, nanos, bits, text, json, hex and base64", tag)
	case durationTags[tag] != nil && f == formDuration:
		return durationTags[tag], nil
	case durationTags[tag] != nil && f != formTime && !holder:
		return nil, fmt.Errorf("its tag `debezium:%q` is for a time.Time or a time.Duration: use one of those", tag)
	}
	return tags[tag], nil
}

// maxDepth bounds the work on a type that refers to itself. No column nests nearly so deep.
const maxDepth = 32

var (
	errNull    = errors.New("it is NULL: make the field a pointer")
	errTooDeep = fmt.Errorf("it nests more than %d deep", maxDepth)
)

// read fills a zero value.
func (t *target) read(dst reflect.Value, raw []byte, schema *Schema, depth int) error {
	switch {
	case depth > maxDepth:
		return errTooDeep
	case isNull(raw) && t.nullable():
		return nil
	case isNull(raw):
		return errNull
	case t.form == formPointer:
		return t.elem.read(allocated(dst), raw, schema, depth+1)
	case t.form == formValid:
		dst.Field(1).SetBool(true)
		return t.elem.read(dst.Field(0), raw, schema, depth+1)
	case t.form == formList && raw[0] == '[':
		return t.readList(dst, raw, schema.Element(), depth+1)
	case t.form == formMap && isObject(raw):
		return t.readMap(dst, raw, schema, depth+1)
	case t.form == formRecord && isObject(raw):
		return t.record.read(dst, columnsOf(raw), schema, depth+1, nil)
	}
	d, err := datumOf(raw, schema.or(t.tag))
	if err != nil {
		return err
	}
	return t.set(dst, d)
}

func (t *target) readList(dst reflect.Value, raw []byte, schema *Schema, depth int) error {
	n := 0
	for range elements(raw) {
		n++
	}
	if err := resize(dst, n); err != nil {
		return err
	}
	i := 0
	for element := range elements(raw) {
		if err := t.elem.read(dst.Index(i), element, schema, depth); err != nil {
			return fmt.Errorf("element %d: %w", i+1, err)
		}
		i++
	}
	return nil
}

// resize makes a slice, or checks an array.
func resize(list reflect.Value, n int) error {
	if list.Kind() == reflect.Slice {
		list.Set(reflect.MakeSlice(list.Type(), n, n))
	}
	if list.Len() != n {
		return fmt.Errorf("its length is %d: use a slice", n)
	}
	return nil
}

func (t *target) readMap(dst reflect.Value, raw []byte, schema *Schema, depth int) error {
	if t.typ.Key().Kind() != reflect.String {
		return errors.New("its keys are text: use a map of strings")
	}
	dst.Set(reflect.MakeMap(t.typ))
	for name, member := range members(raw) {
		value, described := reflect.New(t.elem.typ).Elem(), schema.Element()
		if described == nil {
			described = schema.Field(string(name))
		}
		if err := t.elem.read(value, member, described, depth); err != nil {
			return fmt.Errorf("entry %.40q: %w", name, err)
		}
		dst.SetMapIndex(reflect.ValueOf(string(name)).Convert(t.typ.Key()), value)
	}
	return nil
}
