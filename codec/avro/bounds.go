package avro

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/hamba/avro/v2"
)

// checkValue finds an integer that is too large for the schema.
func (f *fit) checkValue(schema avro.Schema, v reflect.Value) (err error) {
	for v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	if !v.IsValid() {
		return nil
	}
	switch s := schema.(type) {
	case *avro.RefSchema:
		return f.checkValue(s.Schema(), v)
	case *avro.UnionSchema:
		if other := nullable(s); other != nil {
			return f.checkValue(other, v)
		}
	case *avro.ArraySchema:
		return f.checkElements(s.Items(), v)
	case *avro.MapSchema:
		return f.checkElements(s.Values(), v)
	case *avro.RecordSchema:
		for _, field := range s.Fields() {
			if own, ok := f.fields[v.Type()][field.Name()]; ok {
				part, _ := v.FieldByIndexErr(own.Index) // behind a nil pointer there is nothing to check
				err = cmp.Or(err, f.checkValue(field.Type(), part))
			}
		}
	default:
		if s.Type() == avro.Int && v.Kind() == reflect.Int && overflows(reflect.TypeFor[int32](), v.Int()) {
			return fmt.Errorf("%d does not fit Avro's int: make it a long in the schema", v.Int())
		}
	}
	return err
}

func (f *fit) checkElements(schema avro.Schema, v reflect.Value) (err error) {
	if v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		for _, element := range v.Seq2() {
			err = cmp.Or(err, f.checkValue(schema, element))
		}
	}
	return err
}

// checkBytes finds an integer that is too large for its Go type, in a whole value of the
// writer's schema.
func (f *fit) checkBytes(schema avro.Schema, t reflect.Type, r *avro.Reader) (err error) {
	t = pointee(t)
	switch s := schema.(type) {
	case *avro.RefSchema:
		return f.checkBytes(s.Schema(), t, r)
	case *avro.UnionSchema:
		if branch := r.ReadLong(); branch >= 0 && branch < int64(len(s.Types())) {
			return f.checkBytes(s.Types()[branch], t, r)
		}
	case *avro.ArraySchema:
		return eachInBlocks(r, func() error { return f.checkBytes(s.Items(), elementOf(t), r) })
	case *avro.MapSchema:
		return eachInBlocks(r, func() error {
			r.SkipString()
			return f.checkBytes(s.Values(), elementOf(t), r)
		})
	case *avro.RecordSchema:
		for _, field := range s.Fields() {
			own := cmp.Or(f.fields[t][field.Name()].Type, reflect.TypeFor[any]())
			err = cmp.Or(err, f.checkBytes(field.Type(), own, r))
		}
	default:
		if s.Type() != avro.Int && s.Type() != avro.Long {
			r.ReadNext(s)
		} else if n := r.ReadLong(); overflows(t, n) {
			return fmt.Errorf("%d does not fit the type %v: use a wider one", n, t)
		}
	}
	return err
}

func eachInBlocks(r *avro.Reader, read func() error) (err error) {
	for left, _ := r.ReadBlockHeader(); left > 0 && r.Error == nil; left, _ = r.ReadBlockHeader() {
		for ; left > 0 && r.Error == nil; left-- {
			err = cmp.Or(err, read())
		}
	}
	return err
}
