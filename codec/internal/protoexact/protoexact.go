// Package protoexact reads Protobuf messages, and refuses the values that their own bytes show
// to be of another type, which Protobuf would set aside or cut short with no error.
package protoexact

import (
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weirstream/weir/codec"
)

// Decode reads one message of a type.
func Decode[M proto.Message](kind protoreflect.MessageType, src []byte) (none M, _ error) {
	m := kind.New().Interface().(M)
	if err := (proto.UnmarshalOptions{RecursionLimit: codec.MaxJSONDepth}).Unmarshal(src, m); err != nil {
		return none, err
	}
	if err := check(kind.Descriptor(), src); err != nil {
		return none, err
	}
	return m, nil
}

// WireType returns how one value of a kind is written.
func WireType(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	default:
		return protowire.VarintType
	}
}

// check takes bytes that have been unmarshalled, and so are of bounded depth.
func check(m protoreflect.MessageDescriptor, src []byte) error {
	fields := m.Fields()
	for len(src) > 0 {
		number, wire, size := protowire.ConsumeField(src)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if field := fields.ByNumber(number); field != nil {
			_, _, tag := protowire.ConsumeTag(src)
			if err := checkField(field, wire, src[tag:size]); err != nil {
				return err
			}
		}
		src = src[size:]
	}
	return nil
}

func checkField(field protoreflect.FieldDescriptor, wire protowire.Type, value []byte) error {
	want := WireType(field.Kind())
	switch {
	case wire == protowire.BytesType && (want == wire || field.IsList() && want != protowire.StartGroupType):
		value, _ = protowire.ConsumeBytes(value)
	case wire != want:
		return misfit(field)
	case wire == protowire.StartGroupType:
		value, _ = protowire.ConsumeGroup(field.Number(), value)
	}
	if inner := field.Message(); inner != nil {
		return check(inner, value)
	}
	for want == protowire.VarintType && len(value) > 0 {
		bits, size := protowire.ConsumeVarint(value)
		if size < 0 || !holds(field.Kind(), bits) {
			return misfit(field)
		}
		value = value[size:]
	}
	return nil
}

func holds(kind protoreflect.Kind, bits uint64) bool {
	switch kind {
	case protoreflect.BoolKind:
		return bits <= 1
	case protoreflect.Int32Kind, protoreflect.EnumKind:
		return int64(bits) == int64(int32(bits))
	case protoreflect.Uint32Kind, protoreflect.Sint32Kind:
		return bits <= math.MaxUint32
	default:
		return true
	}
}

func misfit(field protoreflect.FieldDescriptor) error {
	return fmt.Errorf("the field %s has a value that its type, %v, cannot hold: declare it as the writer does", field.FullName(), field.Kind())
}
