package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/weirstream/weir/internal/wire/encoding"

	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/avro"
	"github.com/weirstream/weir/codec/protobuf"
)

// Avro returns a codec that writes with a schema under a subject, such as "orders-value".
// It reads what any compatible version wrote. Schemas with references are not supported.
func Avro[T any](r *Registry, subject, schema string) (codec.Codec[T], error) {
	own, err := avro.Codec[T](schema)
	if err != nil {
		return nil, err
	}
	return &framed[T]{registry: r, subject: subject, schema: sr.Schema{Schema: schema, Type: sr.TypeAvro}, own: own, reading: func(id int) (codec.Codec[T], error) {
		writer, err := r.schemaOf(id)
		if err != nil {
			return nil, err
		}
		return avro.Resolving[T](schema, writer.Schema)
	}}, nil
}

// Protobuf returns a codec for a generated message type. The schema is the text of its
// .proto file. Reading needs no registry, as Protobuf resolves versions by itself.
func Protobuf[M proto.Message](r *Registry, subject, schema string) codec.Codec[M] {
	var (
		none M
		path []int
	)
	for d := protoreflect.Descriptor(none.ProtoReflect().Descriptor()); d.Parent() != nil; d = d.Parent() {
		path = slices.Insert(path, 0, d.Index())
	}
	own := protobuf.Codec[M]()
	return &framed[M]{
		registry: r, subject: subject, schema: sr.Schema{Schema: schema, Type: sr.TypeProtobuf}, path: path, own: own,
		reading: func(int) (codec.Codec[M], error) { return own, nil },
	}
}

const (
	// Records name their schemas, so the readers that are kept must have a bound.
	maxReaders = 1000
	maxPath    = 100
)

type framed[T any] struct {
	registry *Registry
	subject  string
	schema   sr.Schema
	path     []int // of a Protobuf message in its file
	own      codec.Codec[T]
	reading  func(id int) (codec.Codec[T], error)

	header  atomic.Pointer[[]byte]
	readers atomic.Pointer[map[int]codec.Codec[T]] // never changed in place
}

// Encoding leaves the schema out, as each value names its own.
func (f *framed[T]) Encoding() encoding.Name {
	name := encoding.Compose("registry", encoding.Compose(strings.ToLower(f.schema.Type.String())))
	name.Loss = encoding.Of(f.own).Loss
	return name
}

func (f *framed[T]) Append(dst []byte, v T) ([]byte, error) {
	if f.header.Load() == nil {
		id, err := f.registry.idOf(f.subject, f.schema)
		if err != nil {
			return nil, err
		}
		header, _ := new(sr.ConfluentHeader).AppendEncode(nil, id, f.path) // it cannot fail
		f.header.Store(&header)
	}
	return f.own.Append(append(dst, *f.header.Load()...), v)
}

func (f *framed[T]) Decode(src []byte) (v T, err error) {
	var header sr.ConfluentHeader
	id, src, err := header.DecodeID(src)
	if err == nil && f.path != nil {
		_, src, err = header.DecodeIndex(src, maxPath)
	}
	if err != nil {
		return v, fmt.Errorf("not in the schema registry's format: %w", err)
	}
	reader, err := f.readerOf(id)
	if err != nil {
		return v, err
	}
	return reader.Decode(src)
}

func (f *framed[T]) readerOf(id int) (codec.Codec[T], error) {
	known := f.readers.Load()
	if known != nil && (*known)[id] != nil {
		return (*known)[id], nil
	}
	reader, err := f.reading(id)
	if err != nil {
		return nil, err
	}
	next := map[int]codec.Codec[T]{id: reader}
	if known != nil && len(*known) < maxReaders {
		maps.Copy(next, *known)
	}
	f.readers.Store(&next)
	return reader, nil
}
