package registry

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/schemas/framing"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// An Event is one of the types that [OneOf] reads and writes as a T.
type Event[T any] struct {
	record   string
	recordIn func([]byte) (string, error)
	name     encoding.Name
	kind     reflect.Type
	decode   func([]byte) (T, error)
	append   func([]byte, T) ([]byte, error)
	err      error
}

// As makes an Event of a codec from [Avro], [Protobuf] or package jsonschema. T is an interface
// that V implements.
func As[T, V any](c codec.Codec[V]) Event[T] {
	kind := reflect.TypeFor[V]()
	framed, ok := c.(*framing.Codec[V])
	switch {
	case !ok || framed.Record() == "":
		return Event[T]{err: fmt.Errorf("the codec of %v must be a registry's, with a schema that names its record", kind)}
	case reflect.TypeFor[T]().Kind() != reflect.Interface || kind.Kind() == reflect.Interface || !kind.Implements(reflect.TypeFor[T]()):
		return Event[T]{err: fmt.Errorf("%v is not a concrete type that implements %v", kind, reflect.TypeFor[T]())}
	}
	return Event[T]{
		record: framed.Record(), recordIn: framed.RecordIn, name: framed.Encoding(), kind: kind,
		decode: func(src []byte) (T, error) {
			v, err := c.Decode(src)
			return any(v).(T), err
		},
		append: func(dst []byte, v T) ([]byte, error) { return c.Append(dst, any(v).(V)) },
	}
}

// OneOf returns a codec for a topic with several types of event. It writes a value by its Go
// type, and reads one by the name of its record. Where the writer's schema has no name, as a
// union has not, exactly one of the events must be able to read it.
func OneOf[T any](events ...Event[T]) (codec.Codec[T], error) {
	for i, e := range events {
		if e.err != nil {
			return nil, e.err
		}
		if slices.ContainsFunc(events[:i], func(other Event[T]) bool { return other.record == e.record || other.kind == e.kind }) {
			return nil, fmt.Errorf("two events have the record %s or the type %v", e.record, e.kind)
		}
	}
	if len(events) == 0 {
		return nil, errors.New("OneOf needs an event")
	}
	return oneOf[T](slices.SortedFunc(slices.Values(events), func(a, b Event[T]) int { return cmp.Compare(a.record, b.record) })), nil
}

// oneOf is sorted, as the manifest knows a key's dialects by their order.
type oneOf[T any] []Event[T]

// Encoding has the events as the fields of an object, so that a value's codec may gain one.
func (events oneOf[T]) Encoding() encoding.Name {
	object := encoding.Compose("object")
	for _, e := range events {
		e.name.Field = e.record
		object.Parts = append(object.Parts, e.name)
	}
	return encoding.Compose("registry", encoding.Compose("one-of", object))
}

func (events oneOf[T]) Append(dst []byte, v T) ([]byte, error) {
	kind := reflect.TypeOf(v)
	for _, e := range events {
		if e.kind == kind {
			return e.append(dst, v)
		}
	}
	return dst, fmt.Errorf("a %v is none of the events that OneOf was given", kind)
}

func (events oneOf[T]) Decode(src []byte) (none T, _ error) {
	var record string
	for _, e := range events {
		name, err := e.recordIn(src)
		switch {
		case framing.MayPass(err):
			return none, err
		case name == e.record:
			return e.decode(src)
		case name != "":
			record = name
		}
	}
	if record != "" {
		return none, fmt.Errorf("the record is a %s, which is none of the events that OneOf was given", record)
	}
	return events.decodeUnnamed(src)
}

func (events oneOf[T]) decodeUnnamed(src []byte) (none T, _ error) {
	var (
		found    T
		reader   string
		failures []error
	)
	for _, e := range events {
		v, err := e.decode(src)
		switch {
		case framing.MayPass(err):
			return none, err
		case err != nil:
			failures = append(failures, fmt.Errorf("as %s: %w", e.record, err))
		case reader != "":
			return none, fmt.Errorf("the record's schema has no name, and it reads as both %s and %s", reader, e.record)
		default:
			found, reader = v, e.record
		}
	}
	if reader == "" {
		return none, errors.Join(failures...)
	}
	return found, nil
}
