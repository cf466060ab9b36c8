// Package jsonschema has codecs for JSON under a JSON Schema, in the schema registry's wire
// format. Values go through [codec.JSON].
package jsonschema

import (
	"encoding/json"
	"fmt"
	"reflect"

	validator "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/registry"
	"github.com/weirstream/weir/internal/schemas/framing"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// Codec returns a codec that writes with a schema under a subject, such as "orders-value". A
// schema that names no draft is of draft 7, and a $ref can reach only the references.
//
// What it writes must satisfy the schema. So must what it reads, though another version may have
// added properties. A property that the writer's schema lacks takes its default.
func Codec[T any](r *registry.Registry, subject, schema string, references ...registry.Reference) (codec.Codec[T], error) {
	gathered, err := framing.Gather(framing.JSON, schema, references)
	if err != nil {
		return nil, err
	}
	own, err := compile(gathered, nil)
	if err != nil {
		return nil, err
	}
	plain := codec.JSON[T]()
	writing := framing.Writing[T]{
		Subject: subject, Text: schema, References: references, Record: own.Title,
		IndexIn: func(framing.Schema) ([]byte, error) { return nil, nil },
		Append: func(dst []byte, v T) ([]byte, error) {
			out, err := plain.Append(dst, v)
			if err != nil {
				return dst, err
			}
			document, err := parse(out[len(dst):])
			if err != nil {
				return dst, err
			}
			return out, validate(own, document, nil)
		},
	}
	if err := writing.Check(); err != nil {
		return nil, err
	}
	return framing.NewCodec(newDecoder(r, subject, plain, own), bodyOf(plain), writing), nil
}

// Reader returns a codec that checks each value against its writer's schema, and cannot write.
// A field of T that the schema and the value both lack is an error, unless it can be nil or is
// tagged omitempty or omitzero.
func Reader[T any](r *registry.Registry) codec.Codec[T] {
	plain := codec.JSON[T]()
	return framing.Reader[T]{Decoder: newDecoder(r, "", plain, nil), Body: bodyOf(plain)}
}

// bodyOf leaves out JSON's dialects, since no release wrote this format in another.
func bodyOf[T any](plain codec.Codec[T]) encoding.Name {
	name := encoding.Of(plain)
	name.Dialects = nil
	return name
}

// newDecoder takes nil for no schema of one's own.
func newDecoder[T any](r *registry.Registry, subject string, plain codec.Codec[T], own *validator.Schema) *framing.Decoder[T] {
	return framing.NewDecoder((*framing.Client)(r), framing.JSON, subject, func(schema framing.Schema) (framing.Reading[T], error) {
		writer, err := compile(schema, lenientRegexp)
		if err != nil {
			return framing.Reading[T]{}, err
		}
		reading := reading[T]{plain: plain, own: own, writer: writer}
		if own == nil {
			reading.own = writer
		}
		return framing.Reading[T]{Decode: reading.decode, Record: func([]byte) string { return recordOf(writer) }}, nil
	})
}

// recordOf is empty for a schema that only chooses among others.
func recordOf(schema *validator.Schema) string {
	if len(schema.Properties) == 0 && len(schema.OneOf)+len(schema.AnyOf) > 0 {
		return ""
	}
	return schema.Title
}

type reading[T any] struct {
	plain       codec.Codec[T]
	own, writer *validator.Schema
}

func (r reading[T]) decode(body []byte) (none T, _ error) {
	v, err := r.plain.Decode(body) // first, as it bounds the depth
	if err != nil {
		return none, err
	}
	document, err := parse(body)
	if err != nil {
		return none, err
	}
	var f fit
	if err := f.check(rootOf(document, r.own, r.writer), reflect.TypeFor[T]()); err != nil {
		return none, err
	}
	if err := validate(r.own, document, isAddition); err != nil {
		return none, err
	}
	if !f.filled {
		return v, nil
	}
	body, err = json.Marshal(document)
	if err != nil {
		return none, fmt.Errorf("filling in defaults: %w", err)
	}
	return r.plain.Decode(body)
}
