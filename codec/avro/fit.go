package avro

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"strings"

	"github.com/hamba/avro/v2"

	"github.com/weirstream/weir/internal/wire/encoding"
)

// A fit is how a Go type meets a schema. The library passes over a field that the schema
// lacks, and wraps an integer round to fit, both in silence.
type fit struct {
	loss encoding.Loss
	// wideInGo and narrowInGo say that some integer has more bits, or fewer, than in the schema.
	wideInGo, narrowInGo bool
	fields               map[reflect.Type]map[string]reflect.StructField // by their names in Avro
	seen                 map[meeting]bool
}

type meeting struct {
	schema avro.Schema
	goType reflect.Type
}

func fitOf(schema avro.Schema, t reflect.Type) *fit {
	f := &fit{fields: map[reflect.Type]map[string]reflect.StructField{}, seen: map[meeting]bool{}}
	f.survey(schema, t)
	return f
}

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// elementOf returns the type that holds the elements of an array or a map.
func elementOf(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		return t.Elem()
	}
	return reflect.TypeFor[any]()
}

// nullable returns the other branch of a union with null, or nil for any other union.
func nullable(union *avro.UnionSchema) avro.Schema {
	if !union.Nullable() {
		return nil
	}
	_, other := union.Indices()
	return union.Types()[other]
}

func (f *fit) survey(schema avro.Schema, t reflect.Type) {
	t = pointee(t)
	if f.seen[meeting{schema, t}] {
		return
	}
	f.seen[meeting{schema, t}] = true
	f.loss.Possible = f.loss.Possible || t.Kind() == reflect.Interface
	switch s := schema.(type) {
	case *avro.RefSchema:
		f.survey(s.Schema(), t)
	case *avro.UnionSchema:
		if other := nullable(s); other != nil {
			f.survey(other, t)
		}
	case *avro.ArraySchema:
		f.survey(s.Items(), elementOf(t))
	case *avro.MapSchema:
		f.survey(s.Values(), elementOf(t))
	case *avro.RecordSchema:
		f.surveyRecord(s, t)
	default:
		f.wideInGo = f.wideInGo || s.Type() == avro.Int && t.Kind() == reflect.Int
		f.narrowInGo = f.narrowInGo || s.Type() == avro.Int && overflows(t, math.MinInt32) || s.Type() == avro.Long && overflows(t, math.MinInt64)
	}
}

func (f *fit) surveyRecord(record *avro.RecordSchema, t reflect.Type) {
	if t.Kind() != reflect.Struct {
		f.loss.Possible = true // a map may have other keys
		return
	}
	written := map[string]avro.Schema{}
	for _, field := range record.Fields() {
		written[field.Name()] = field.Type()
	}
	named := map[string]reflect.StructField{}
	f.fields[t] = named
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("avro"), ",")
		name = cmp.Or(name, field.Name)
		_, taken := named[name]
		switch {
		case field.Anonymous && pointee(field.Type).Kind() == reflect.Struct:
		case field.IsExported() && written[name] != nil && !taken:
			named[name] = field
			f.survey(written[name], field.Type)
		case !encoding.NeedsNoKeeping(field) && !insideLock(t, field):
			f.loss.Certain = cmp.Or(f.loss.Certain, fmt.Sprintf("Avro loses %v.%s: export it and give it a field of its own in the record %s, %s",
				t, field.Name, record.Name(), encoding.OrTagIt))
		}
	}
}

// insideLock reports whether a field is promoted from an embedded one that needs no keeping.
func insideLock(t reflect.Type, field reflect.StructField) bool {
	return len(field.Index) > 1 && encoding.NeedsNoKeeping(t.Field(field.Index[0]))
}

func overflows(t reflect.Type, n int64) bool {
	switch zero := reflect.Zero(t); {
	case zero.CanInt():
		return t.OverflowInt(n)
	case zero.CanUint():
		return n < 0 || t.OverflowUint(uint64(n))
	}
	return false
}
