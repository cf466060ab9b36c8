// Package avro has a codec for Avro's binary encoding. Fields of a struct are matched
// by their `avro:"name"` tags.
package avro

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/schemas/avrobind"
)

// Codec returns the codec of values with a schema, given as JSON.
func Codec[T any](schema string) (codec.Codec[T], error) { return Resolving[T](schema, schema) }

// Resolving is [Codec] for reading values that were written with another version of the
// schema, by Avro's rules of resolution. A value whose unit or scale has changed is
// converted exactly, or is an error. It writes with the reader's.
func Resolving[T any](reader, writer string) (codec.Codec[T], error) {
	own, err := avrobind.Parse(reader)
	written := own
	if err == nil && writer != reader {
		written, err = avrobind.ParseWriter(writer)
	}
	if err != nil {
		return nil, err
	}
	return avrobind.Codec[T](own, written)
}
