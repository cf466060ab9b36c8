// Package avro has a codec for Avro's binary encoding. Fields of a struct are matched
// by their `avro:"name"` tags.
package avro

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/weirstream/weir/internal/wire/encoding"

	"github.com/hamba/avro/v2"

	"github.com/weirstream/weir/codec"
)

// A few bytes can claim any length, so what they claim is bounded.
var api = avro.Config{MaxByteSliceSize: 64 << 20, MaxSliceAllocSize: 1 << 20}.Freeze()

// Codec returns the codec of values with a schema, given as JSON.
func Codec[T any](schema string) (codec.Codec[T], error) { return Resolving[T](schema, schema) }

// Resolving is [Codec] for reading values that were written with another version of the
// schema, by Avro's rules of resolution. It writes with the reader's.
func Resolving[T any](reader, writer string) (codec.Codec[T], error) {
	own, err := parse(reader)
	written, stored := own, own
	if err == nil && writer != reader {
		if written, err = parse(writer); err == nil {
			stored, err = avro.NewSchemaCompatibility().Resolve(own, written)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the Avro schema cannot be used: %w", err)
	}
	fingerprint, fit := own.Fingerprint(), fitOf(own, reflect.TypeFor[T]())
	name := encoding.Name{Format: fmt.Sprintf("avro-%x", fingerprint[:8]), Loss: fit.loss}
	return encoding.Attach(name, codec.Func(func(dst []byte, v T) ([]byte, error) {
		encoded, err := api.Marshal(own, v)
		if err == nil && fit.wideInGo {
			err = fit.checkValue(own, reflect.ValueOf(v))
		}
		return append(dst, encoded...), err
	}, func(src []byte) (T, error) {
		v, err := decode[T](stored, src)
		if err == nil && fit.narrowInGo {
			err = fit.checkBytes(written, reflect.TypeFor[T](), readerOf(src))
		}
		return v, err
	})), nil
}

func readerOf(src []byte) *avro.Reader {
	return avro.NewReader(nil, 0, avro.WithReaderConfig(api)).Reset(src)
}

// parse has a cache of its own, as two versions of a schema have the same names.
func parse(schema string) (avro.Schema, error) {
	return avro.ParseWithCache(schema, "", new(avro.SchemaCache))
}

// decode does not use Unmarshal, which takes a value that is cut short for a whole one.
func decode[T any](schema avro.Schema, src []byte) (v T, err error) {
	r := readerOf(src)
	r.ReadVal(schema, &v)
	if r.Error != nil {
		return v, fmt.Errorf("not a whole Avro value of this schema: %w", r.Error)
	}
	r.Peek()
	if r.Error == nil {
		return v, errors.New("there are bytes after the Avro value: was it written with another schema?")
	}
	return v, nil
}
