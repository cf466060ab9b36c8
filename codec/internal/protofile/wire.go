package protofile

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

func wireOf(kind protoreflect.Kind) protowire.Type {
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

func consumeNumber(wire protowire.Type, src []byte) (bits uint64, size int) {
	switch wire {
	case protowire.Fixed32Type:
		narrow, size := protowire.ConsumeFixed32(src)
		return uint64(narrow), size
	case protowire.Fixed64Type:
		return protowire.ConsumeFixed64(src)
	default:
		return protowire.ConsumeVarint(src)
	}
}

// A number is a value of any numeric kind. Equal integers are equal numbers.
type number struct {
	bits            uint64
	negative, float bool
}

// meaning returns what a field of a kind makes of the bits on the wire.
func meaning(kind protoreflect.Kind, bits uint64) number {
	signed := func(n int64) number { return number{bits: uint64(n), negative: n < 0} }
	switch kind {
	case protoreflect.BoolKind:
		return number{bits: min(bits, 1)}
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind, protoreflect.EnumKind:
		return signed(int64(int32(bits)))
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		return signed(int64(bits))
	case protoreflect.Sint32Kind:
		return signed(protowire.DecodeZigZag(uint64(uint32(bits))))
	case protoreflect.Sint64Kind:
		return signed(protowire.DecodeZigZag(bits))
	case protoreflect.Uint32Kind:
		return number{bits: uint64(uint32(bits))}
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return number{bits: bits, float: bits != 0}
	default:
		return number{bits: bits}
	}
}

// Describes reports whether bytes could be a message's as its own writer would give them: with
// no field that it lacks, and each of the size that it declares.
func Describes(m protoreflect.MessageDescriptor, message []byte) bool {
	for len(message) > 0 {
		number, wire, size := protowire.ConsumeField(message)
		if size < 0 {
			return false
		}
		field := m.Fields().ByNumber(number)
		if field == nil || wire != wireOf(field.Kind()) && !isUnresolved(field) && (wire != protowire.BytesType || !isRepeated(field)) {
			return false
		}
		message = message[size:]
	}
	return true
}

// Unresolved returns a field, in a message or below it, of whose type only the name is known; or nil.
func Unresolved(m protoreflect.MessageDescriptor) protoreflect.FieldDescriptor {
	queue, seen := []protoreflect.MessageDescriptor{m}, map[protoreflect.MessageDescriptor]bool{m: true}
	for ; len(queue) > 0; queue = queue[1:] {
		for i := range queue[0].Fields().Len() {
			field := queue[0].Fields().Get(i)
			if isUnresolved(field) {
				return field
			}
			if inner := field.Message(); inner != nil && !seen[inner] {
				queue, seen[inner] = append(queue, inner), true
			}
		}
	}
	return nil
}
