package registry

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/internal/protoexact"
	"github.com/weirstream/weir/codec/internal/protofile"
	"github.com/weirstream/weir/codec/protobuf"
	"github.com/weirstream/weir/internal/schemas/framing"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// Protobuf returns a codec for a generated message type. The schema is the text of its .proto
// file, and the references are the files that it imports, but for Google's and Confluent's own.
// If they cannot be used, each write says why.
//
// It reads what any version of the file wrote. A record of another message is an error, and so
// is a value that would be dropped or changed because its field is declared otherwise.
func Protobuf[M proto.Message](r *Registry, subject, schema string, references ...Reference) codec.Codec[M] {
	reader := protoReader[M]{generated: typeOf[M]()}
	writing := framing.Writing[M]{Subject: subject, Text: schema, References: references}
	writing.Err = reader.declare(&writing)
	return framing.NewCodec(framing.NewDecoder(r.client(), framing.Protobuf, subject, reader.bind), encoding.Compose("protobuf"), writing)
}

// ProtobufReader returns a codec that reads as [Protobuf] does, and cannot write.
//
// If M is [proto.Message] it reads any message: as its generated type if the program has that,
// and otherwise as a [dynamicpb.Message]. If M is *dynamicpb.Message, it always reads that.
func ProtobufReader[M proto.Message](r *Registry) codec.Codec[M] {
	reader := protoReader[M]{generated: typeOf[M]()}
	return framing.Reader[M]{Decoder: framing.NewDecoder(r.client(), framing.Protobuf, "", reader.bind), Body: encoding.Compose("protobuf")}
}

// typeOf returns nil if M can hold any message.
func typeOf[M proto.Message]() protoreflect.MessageType {
	var none M
	switch proto.Message(none).(type) {
	case nil, *dynamicpb.Message:
		return nil
	}
	return none.ProtoReflect().Type()
}

type protoReader[M proto.Message] struct {
	generated protoreflect.MessageType
	// declared is the name that our own schema gives the message, if it has another package.
	declared protoreflect.FullName
	// misplaced means that it has the message at another index than the generated code has.
	misplaced bool
}

// declare finds the message in our own schema, and fills in how it is written.
func (p *protoReader[M]) declare(w *framing.Writing[M]) error {
	if p.generated == nil {
		return errors.New("only a generated message type can be written: for several, use OneOf")
	}
	schema, err := framing.Gather(framing.Protobuf, w.Text, w.References)
	if err != nil {
		return err
	}
	file, err := protofile.Parse(schema)
	if err != nil {
		return err
	}
	ours := p.generated.Descriptor()
	message := protofile.Find(file, ours)
	if message == nil {
		return fmt.Errorf("the schema has no message %s: give the text of %s", ours.FullName(), ours.ParentFile().Path())
	}
	w.Record, w.Fingerprint = string(message.FullName()), string(ours.FullName())
	w.Index, w.ReleasedIndex, w.IndexIn = protofile.Index(message), protofile.Index(ours), p.indexIn
	p.declared, p.misplaced = message.FullName(), !bytes.Equal(w.Index, w.ReleasedIndex)

	plain, fit := protobuf.Codec[M](), protofile.Compare(ours, message)
	w.Append = func(dst []byte, m M) ([]byte, error) {
		out, err := plain.Append(dst, m)
		if err != nil {
			return dst, err
		}
		if err := fit.Check(out[len(dst):]); err != nil {
			return dst, fmt.Errorf("the generated type and the schema differ: %w", err)
		}
		return out, nil
	}
	return protofile.CheckImports(file, schema)
}

// find returns our message as a file has it, or nil.
func (p *protoReader[M]) find(file protoreflect.FileDescriptor) protoreflect.MessageDescriptor {
	ours := p.generated.Descriptor()
	m := protofile.Find(file, ours)
	if m == nil || m.FullName() != ours.FullName() && m.FullName() != p.declared && file.Package() != "" {
		return nil
	}
	return m
}

func (p *protoReader[M]) indexIn(other framing.Schema) ([]byte, error) {
	file, err := protofile.Parse(other)
	if err != nil {
		return nil, err
	}
	m := p.find(file)
	if m == nil {
		return nil, fmt.Errorf("that schema has no message %s", p.declared)
	}
	return protofile.Index(m), nil
}

// A protoFile reads the records of one schema.
type protoFile[M proto.Message] struct {
	messages map[string]*protoMessage[M] // by index
	ours     *protoMessage[M]            // nil if the file lacks it, or any will do
	// released is the index under which release 1687e09 would have written ours.
	released  []byte
	misplaced bool
}

type protoMessage[M proto.Message] struct {
	written protoreflect.MessageDescriptor
	record  protoreflect.FullName
	decoder func() func([]byte) (M, error)
}

func (p *protoReader[M]) bind(writer framing.Schema) (framing.Reading[M], error) {
	file, err := protofile.Parse(writer)
	if err != nil {
		return framing.Reading[M]{}, err
	}
	f := &protoFile[M]{messages: map[string]*protoMessage[M]{}, misplaced: p.misplaced}
	var ours protoreflect.MessageDescriptor
	if p.generated != nil {
		ours, f.released = p.find(file), protofile.Index(p.generated.Descriptor())
	}
	for written := range protofile.Messages(file) {
		m := &protoMessage[M]{written, written.FullName(), sync.OnceValue(func() func([]byte) (M, error) { return p.decoderOf(written, written == ours) })}
		f.messages[string(protofile.Index(written))] = m
		if written == ours {
			f.ours, m.record = m, cmp.Or(p.declared, m.record)
		}
	}
	return framing.Reading[M]{Decode: f.decode, Record: f.record}, nil
}

func (f *protoFile[M]) record(src []byte) string {
	m, _, err := f.open(src)
	if err != nil {
		return ""
	}
	return string(m.record)
}

func (f *protoFile[M]) decode(src []byte) (none M, _ error) {
	m, body, err := f.open(src)
	if err != nil {
		return none, err
	}
	return m.decoder()(body)
}

// open finds the message that a record's index names.
//
// Release 1687e09 wrote the index of the generated type, which is wrong for a schema that has
// its messages in another order. Stores still hold such values. They are told by their index,
// and by bytes that cannot be those of whatever the schema has there.
func (f *protoFile[M]) open(src []byte) (*protoMessage[M], []byte, error) {
	index, body, err := protofile.CutIndex(src)
	if err != nil {
		return nil, nil, err
	}
	m := f.messages[string(index)]
	if m != f.ours && f.ours != nil && bytes.Equal(index, f.released) && protofile.Describes(f.ours.written, body) &&
		(m == nil || f.misplaced && !protofile.Describes(m.written, body)) {
		m = f.ours
	}
	if m == nil {
		return nil, nil, errors.New("the record's index names no message of its schema")
	}
	return m, body, nil
}

func (p *protoReader[M]) decoderOf(written protoreflect.MessageDescriptor, isOurs bool) func([]byte) (M, error) {
	kind, err := p.typeFor(written, isOurs)
	if err != nil {
		return func([]byte) (none M, _ error) { return none, err }
	}
	fit := protofile.Compare(written, kind.Descriptor())
	return func(body []byte) (none M, _ error) {
		if err := fit.Check(body); err != nil {
			return none, err
		}
		return protoexact.Decode[M](kind, body)
	}
}

func (p *protoReader[M]) typeFor(written protoreflect.MessageDescriptor, isOurs bool) (protoreflect.MessageType, error) {
	switch {
	case isOurs:
		return p.generated, nil
	case p.generated != nil:
		return nil, fmt.Errorf("the record is a %s, and the codec reads %s", written.FullName(), p.generated.Descriptor().FullName())
	}
	if linked, err := protoregistry.GlobalTypes.FindMessageByName(written.FullName()); err == nil {
		if _, fits := linked.Zero().Interface().(M); fits {
			return linked, nil
		}
	}
	dynamic := dynamicpb.NewMessageType(written)
	if _, fits := dynamic.Zero().Interface().(M); !fits {
		return nil, fmt.Errorf("the record is a %s, which the codec's type cannot hold", written.FullName())
	}
	if field := protofile.Unresolved(written); field != nil {
		return nil, fmt.Errorf("the type of the field %s is in no file that the schema refers to: import its generated package", field.FullName())
	}
	return dynamic, nil
}
