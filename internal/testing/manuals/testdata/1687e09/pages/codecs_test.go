package pages

import (
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/avro"
	"github.com/weirstream/weir/codec/protobuf"
	"github.com/weirstream/weir/codec/registry"
)

// through checks a value's bytes, and returns what they decode to.
func through[T any](t *testing.T, c codec.Codec[T], value T, want string) T {
	t.Helper()
	equal(t, string(must(c.Append(nil, value))), want)
	return must(c.Decode([]byte(want)))
}

// decimal is a codec of the user's own.
type decimal struct{}

func (decimal) Append(dst []byte, n int) ([]byte, error) { return append(dst, strconv.Itoa(n)...), nil }
func (decimal) Decode(src []byte) (int, error)           { return strconv.Atoi(string(src)) }

func TestCodecs(t *testing.T) {
	equal(t, through(t, codec.String, "é", "é"), "é")
	equal(t, string(through(t, codec.Bytes, []byte{255}, "\xff")), "\xff")
	equal(t, through(t, codec.Int32, 258, "\x00\x00\x01\x02"), 258)
	equal(t, through(t, codec.Int64, -2, "\xff\xff\xff\xff\xff\xff\xff\xfe"), -2)
	equal(t, through(t, codec.Float64, 1, "\x3f\xf0\x00\x00\x00\x00\x00\x00"), 1)
	equal(t, through(t, codec.JSON[Order](), Order{"tea", 3}, `{"Item":"tea","Cents":3}`), Order{"tea", 3})
	equal(t, through[int](t, decimal{}, 42, "42"), 42)
	equal(t, through(t, codec.Func(decimal{}.Append, decimal{}.Decode), 42, "42"), 42)

	pairs, value := codec.PairOf(codec.String, codec.Int64), codec.Pair[string, int64]{First: "a", Second: 1}
	equal(t, must(pairs.Decode(must(pairs.Append(nil, value)))), value)
}

func TestAvroAndProtobuf(t *testing.T) {
	const schema = `{"type":"record","name":"Order","fields":[{"name":"item","type":"string"}]}`
	type order struct {
		Item string `avro:"item"`
	}
	equal(t, through(t, must(avro.Codec[order](schema)), order{"tea"}, "\x06tea"), order{"tea"})
	equal(t, through(t, protobuf.Codec[*wrapperspb.Int64Value](), wrapperspb.Int64(7), "\x08\x07").GetValue(), 7)

	server := srfake.New()
	defer server.Close()
	r := must(registry.Open(registry.Options{URL: server.URL()}))
	equal(t, through(t, must(registry.Avro[order](r, "orders-value", schema)), order{"tea"}, "\x00\x00\x00\x00\x01\x06tea"), order{"tea"})
	numbers := registry.Protobuf[*wrapperspb.Int64Value](r, "numbers-value", `syntax = "proto3"; message A {} message B {} message Int64Value { int64 value = 1; }`)
	equal(t, through(t, numbers, wrapperspb.Int64(7), "\x00\x00\x00\x00\x02\x02\x04\x08\x07").GetValue(), 7)
}
