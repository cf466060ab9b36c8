package protobuf_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weirstream/weir/codec/protobuf"
)

func ExampleCodec() {
	fmt.Println(protobuf.Codec[*wrapperspb.Int64Value]().Append(nil, wrapperspb.Int64(7)))
	// Output: [8 7] <nil>
}

func TestAValueThatItsFieldCannotHoldIsNamed(t *testing.T) {
	// The field 1 is a list of messages, whose own field 1 is a list of int32.
	c := protobuf.Codec[*descriptorpb.SourceCodeInfo]()
	for src, want := range map[string]string{
		"\x0a\x04\x0a\x02\x01\x02":                             "<nil>",
		"\x0a\x0b\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01": "<nil>", // -1
		"\x78\x07":                             "<nil>", // a field that it lacks
		"\x08\x07":                             "SourceCodeInfo.location has",
		"\x0a\x05\x0d\x00\x00\x80\x3f":         "Location.path has",
		"\x0a\x07\x0a\x05\x81\x80\x80\x80\x10": "Location.path has", // 2^32 + 1
	} {
		if _, err := c.Decode([]byte(src)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", src, err, want)
		}
	}
}
