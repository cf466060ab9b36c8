package registry

import (
	"errors"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/schemas/avrobind"
	"github.com/weirstream/weir/internal/schemas/framing"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// Avro returns a codec that writes with a schema under a subject, such as "orders-value".
// It reads what any compatible version wrote.
func Avro[T any](r *Registry, subject, schema string, references ...Reference) (codec.Codec[T], error) {
	gathered, err := framing.Gather(framing.Avro, schema, references)
	if err != nil {
		return nil, err
	}
	own, err := avrobind.Parse(schema, importsOf(gathered)...)
	if err != nil {
		return nil, err
	}
	plain, err := avrobind.Codec[T](own, own)
	if err != nil {
		return nil, err
	}
	writing := framing.Writing[T]{
		Subject: subject, Text: schema, References: references, Record: own.Name(), Fingerprint: own.Fingerprint(), Append: plain.Append,
		IndexIn: func(other framing.Schema) ([]byte, error) {
			parsed, err := avrobind.ParseWriter(other.Text, importsOf(other)...)
			if err == nil && parsed.Fingerprint() != own.Fingerprint() {
				err = errors.New("that schema gives other bytes than the codec's")
			}
			return nil, err
		},
	}
	if err := writing.Check(); err != nil {
		return nil, err
	}
	decoder := newAvroDecoder(r, subject, func(writer *avrobind.Schema) (func([]byte) (T, error), error) {
		resolving, err := avrobind.Codec[T](own, writer)
		if err != nil {
			return nil, err
		}
		return resolving.Decode, nil
	})
	return framing.NewCodec(decoder, encoding.Name{Format: "avro", Loss: encoding.Of(plain).Loss}, writing), nil
}

// AvroReader returns a codec that reads each value by its writer's schema, and cannot write.
func AvroReader[T any](r *Registry) codec.Codec[T] {
	return framing.Reader[T]{Decoder: newAvroDecoder(r, "", avrobind.Reader[T]), Body: encoding.Compose("avro")}
}

func newAvroDecoder[T any](r *Registry, subject string, bind func(writer *avrobind.Schema) (func([]byte) (T, error), error)) *framing.Decoder[T] {
	return framing.NewDecoder(r.client(), framing.Avro, subject, func(schema framing.Schema) (framing.Reading[T], error) {
		writer, err := avrobind.ParseWriter(schema.Text, importsOf(schema)...)
		if err != nil {
			return framing.Reading[T]{}, err
		}
		name := writer.Name()
		decode, err := bind(writer)
		return framing.Reading[T]{Decode: decode, Record: func([]byte) string { return name }}, err
	})
}

func importsOf(schema framing.Schema) []string {
	texts := make([]string, len(schema.Imports))
	for i, imported := range schema.Imports {
		texts[i] = imported.Text
	}
	return texts
}
