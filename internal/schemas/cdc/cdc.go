// Package cdc reads Debezium's keys and change events into Go types.
//
// It reads the JSON that Kafka Connect's own converter writes, with or without a schema
// beside it. Another format is first rewritten as that JSON, so all have one meaning.
//
// A column takes two steps. Its JSON and its schema give a datum: the value as exact text, and
// what kind of thing that is. The datum then goes into the field's type whole, or is an error.
// Where there is no schema, the field's tag stands in for one. With neither, a datum is marked
// as unsure, and goes only where it can mean but one thing.
package cdc

import (
	"errors"

	"github.com/weirstream/weir/codec"
)

// A Reader reads valid JSON that has no space around it. The schema may be nil.
type Reader[T any] func(payload []byte, schema *Schema) (T, error)

var errReadOnly = errors.New("only Debezium writes its records: give the output a codec of its own, such as codec.JSON")

// ReadOnly returns a codec that refuses to write.
func ReadOnly[T any](decode func([]byte) (T, error)) codec.Codec[T] {
	return codec.Func(func(dst []byte, _ T) ([]byte, error) { return dst, errReadOnly }, decode)
}

// failing is the reader of a type that was refused.
func failing[T any](err error) (Reader[T], error) {
	return func([]byte, *Schema) (none T, _ error) { return none, err }, err
}
