package protobuf_test

import (
	"fmt"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weirstream/weir/codec/protobuf"
)

func ExampleCodec() {
	fmt.Println(protobuf.Codec[*wrapperspb.Int64Value]().Append(nil, wrapperspb.Int64(7)))
	// Output: [8 7] <nil>
}
