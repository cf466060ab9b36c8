package registry_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weirstream/weir/codec/registry"
)

// The generated Int64Value is the third message of its file, and so the release wrote the index 02 04.
const (
	numbers   = `syntax = "proto3"; message A {} message B {} message Int64Value { int64 value = 1; }`
	reordered = `syntax = "proto3"; message Int64Value { int64 value = 1; } message A {} message Other { int64 value = 1; }`
)

func protoSchema(text string) sr.Schema { return sr.Schema{Schema: text, Type: sr.TypeProtobuf} }

func TestAnIndexIsResolvedInTheWritersFile(t *testing.T) {
	server, r := start(t)
	server.SeedSchema("a", 1, 1, protoSchema(reordered))
	server.SeedSchema("b", 1, 2, protoSchema(`syntax = "proto3"; message Outer { message Int64Value { int64 value = 1; } }`))
	server.SeedSchema("c", 1, 3, protoSchema(`syntax = "proto3"; package other; message Int64Value { int64 value = 1; }`))
	server.SeedSchema("d", 1, 4, protoSchema(`syntax = "proto3"; message Int64Value { string value = 1; }`))
	c := registry.Protobuf[*wrapperspb.Int64Value](r, "numbers-value", numbers)
	for _, index := range []string{"\x00", "\x02\x00"} {
		if got := must(c.Decode([]byte("\x00\x00\x00\x00\x01" + index + "\x08\x07"))); got.GetValue() != 7 {
			t.Errorf("read %v", got)
		}
	}
	for src, want := range map[string]string{
		"\x01\x02\x04\x08\x07":     "is a Other",
		"\x01\x02\x02\x08\x07":     "is a A",
		"\x01\x02\x06\x08\x07":     "names no message",
		"\x01\xfe\xff\xff\x7f":     "malformed",
		"\x01":                     "malformed",
		"\x02\x04\x00\x00\x08\x07": "is a Outer.Int64Value",
		"\x03\x00\x08\x07":         "is a other.Int64Value",
		"\x04\x00\x0a\x017":        "Int64Value.value is written as string",
	} {
		fails(t, errorOf(c.Decode([]byte("\x00\x00\x00\x00"+src))), want)
	}
}

func TestTheIndexThatIsWrittenIsTheTexts(t *testing.T) {
	_, r := start(t)
	wrote(t, must(registry.Protobuf[*wrapperspb.Int64Value](r, "a", reordered).Append(nil, wrapperspb.Int64(7))), "\x00\x00\x00\x00\x01\x00\x08\x07")
	nested := registry.Protobuf[*descriptorpb.DescriptorProto_ReservedRange](r, "b",
		`message A {} message DescriptorProto { map<string, A> m = 1; message ReservedRange { optional int32 start = 1; } }`)
	encoded := must(nested.Append(nil, &descriptorpb.DescriptorProto_ReservedRange{Start: new(int32(7))}))
	wrote(t, encoded, "\x00\x00\x00\x00\x02\x04\x02\x00\x08\x07")
	if got := must(nested.Decode(encoded)); got.GetStart() != 7 {
		t.Errorf("read %v", got)
	}
	for text, want := range map[string]string{
		`syntax = "proto3"; message A {}`:                             "no message google.protobuf.Int64Value",
		`syntax = "proto3"; import "a.proto"; message Int64Value {}`:  "give a Reference",
		`syntax = "proto3"; message Int64Value { sint64 value = 1; }`: "Int64Value.value",
	} {
		fails(t, errorOf(registry.Protobuf[*wrapperspb.Int64Value](r, "c", text).Append(nil, wrapperspb.Int64(7))), want)
	}
}

func TestWhatTheReleaseStoredUnderAWrongIndexOpens(t *testing.T) {
	for _, text := range []string{
		`syntax = "proto3"; message Int64Value { int64 value = 1; }`,
		`syntax = "proto3"; message Int64Value { int64 value = 1; } message A {} message B { string name = 1; }`,
	} {
		server, r := start(t)
		server.SeedSchema("numbers-key", 1, 1, protoSchema(text))
		const stored = "\x00\x00\x00\x00\x01\x02\x04\x08\x07"
		c := registry.Protobuf[*wrapperspb.Int64Value](r, "numbers-key", text)
		if got := must(c.Decode([]byte(stored))); got.GetValue() != 7 {
			t.Errorf("read %v", got)
		}
		dialectsOf(c).Keep(must(dialectsOf(c).Released([]byte(stored))))
		wrote(t, must(c.Append(nil, wrapperspb.Int64(7))), stored)
	}
}

func TestAnyMessageIsReadWithItsImports(t *testing.T) {
	server, r := start(t)
	server.SeedSchema("price", 1, 1, protoSchema(`syntax = "proto3"; package shop; import "confluent/type/decimal.proto"; message Price { confluent.type.Decimal net = 1; }`))
	sale := protoSchema(`syntax = "proto3"; package shop; import "price.proto"; message Sale { Price price = 1; }`)
	server.SeedSchema("unlinked", 1, 3, sale)
	sale.References = []sr.SchemaReference{{Name: "price.proto", Subject: "price", Version: 1}}
	server.SeedSchema("sales-value", 1, 2, sale)
	server.SeedSchema("numbers-value", 1, 4, protoSchema(`syntax = "proto3"; package google.protobuf; message Int64Value { int64 value = 1; }`))

	c := registry.ProtobufReader[proto.Message](r)
	m := must(c.Decode([]byte("\x00\x00\x00\x00\x02\x00\x0a\x04\x0a\x02\x18\x02"))).ProtoReflect()
	for range 2 {
		m = m.Get(m.Descriptor().Fields().Get(0)).Message()
	}
	if scale := m.Get(m.Descriptor().Fields().ByName("scale")).Int(); scale != 2 {
		t.Errorf("the scale is %d", scale)
	}
	fails(t, errorOf(c.Decode([]byte("\x00\x00\x00\x00\x03\x00"))), "shop.Sale.price")

	number := []byte("\x00\x00\x00\x00\x04\x00\x08\x07")
	if got, _ := must(c.Decode(number)).(*wrapperspb.Int64Value); got.GetValue() != 7 {
		t.Errorf("read %v", got)
	}
	if got := must(registry.ProtobufReader[*dynamicpb.Message](r).Decode(number)); got.Get(got.Descriptor().Fields().Get(0)).Int() != 7 {
		t.Errorf("read %v", got)
	}
}
