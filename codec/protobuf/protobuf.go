// Package protobuf has a codec for Protocol Buffers messages.
package protobuf

import (
	"google.golang.org/protobuf/proto"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/internal/protoexact"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// Codec returns the codec of a generated message type, such as *orderpb.Order.
//
// Maps are written in order, so one build gives equal messages equal bytes. Protobuf
// promises no more than that, so a message makes a poor key.
//
// A value that its field cannot hold is an error, where Protobuf would drop it or cut it short.
func Codec[M proto.Message]() codec.Codec[M] {
	var none M
	kind := none.ProtoReflect().Type()
	name := encoding.Compose("protobuf", encoding.Compose(string(kind.Descriptor().FullName())))
	return encoding.Attach(name, codec.Func(func(dst []byte, m M) ([]byte, error) {
		return proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, m)
	}, func(src []byte) (M, error) {
		return protoexact.Decode[M](kind, src)
	}))
}
