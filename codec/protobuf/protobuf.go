// Package protobuf has a codec for Protocol Buffers messages.
package protobuf

import (
	"google.golang.org/protobuf/proto"

	"github.com/weirstream/weir/internal/wire/encoding"

	"github.com/weirstream/weir/codec"
)

// Codec returns the codec of a generated message type, such as *orderpb.Order.
//
// Maps are written in order, so one build gives equal messages equal bytes. Protobuf
// promises no more than that, so a message makes a poor key.
func Codec[M proto.Message]() codec.Codec[M] {
	var none M
	kind := none.ProtoReflect().Type()
	name := encoding.Compose("protobuf", encoding.Compose(string(kind.Descriptor().FullName())))
	return encoding.Attach(name, codec.Func(func(dst []byte, m M) ([]byte, error) {
		return proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, m)
	}, func(src []byte) (M, error) {
		m := kind.New().Interface().(M)
		return m, proto.UnmarshalOptions{RecursionLimit: codec.MaxJSONDepth}.Unmarshal(src, m)
	}))
}
