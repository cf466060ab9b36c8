package registry_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/registry"
	"github.com/weirstream/weir/internal/wire/encoding"
)

var documented = strings.Replace(orderV1, `"fields"`, `"doc":"An order","fields"`, 1)

func dialectsOf[T any](c codec.Codec[T]) encoding.Dialects { return encoding.Of(c).Dialects }

func TestAKeyKeepsItsFirstID(t *testing.T) {
	_, r := start(t)
	first, second, wider := must(registry.Avro[order](r, "k", orderV1)), must(registry.Avro[order](r, "k", documented)), must(registry.Avro[order](r, "k", orderV2))
	key := must(first.Append(nil, order{Item: "tea"}))
	d := dialectsOf(second)
	if own, released := must(d.Own()), must(d.Released(key)); own != "2" || released != "1" || must(d.Released(nil))+must(d.Released([]byte("tea"))) != "" {
		t.Errorf("its own dialect is %q, and the key's %q", own, released)
	}
	kept := d.Keep("1")
	if !kept || !d.Keep("1") || d.Keep("2") || must(d.Own()) != "1" {
		t.Error("it does not keep the first that it was told")
	}
	wrote(t, must(second.Append(nil, order{Item: "tea"})), string(key))

	if d.Family() != dialectsOf(first).Family() || !encoding.Of(second).Writes(encoding.Of(first)) {
		t.Error("a doc changes the encoding")
	}
	if d.Family() == dialectsOf(wider).Family() || encoding.Of(wider).Writes(encoding.Of(first)) || !encoding.Of(wider).Reads(encoding.Of(first)) {
		t.Error("a new field must change a key's encoding, and not a value's")
	}
	fails(t, errorOf(dialectsOf(wider).Released(key)), "other bytes")
	if dialectsOf(registry.AvroReader[order](r)) != nil {
		t.Error("a codec that cannot write has dialects")
	}
}

func TestAKeptIDThatMeansAnotherSchemaWaitsUntilItIsRestored(t *testing.T) {
	server, r := start(t)
	c := must(registry.Avro[order](r, "k", documented))
	dialectsOf(c).Keep("1")
	waits(t, errorOf(c.Append(nil, order{})), "restore that ID")
	server.SeedSchema("k", 1, 1, sr.Schema{Schema: orderV2})
	waits(t, errorOf(c.Append(nil, order{})), "restore that ID")
	server.Reset()
	server.SeedSchema("k", 1, 1, sr.Schema{Schema: orderV1})
	wrote(t, must(c.Append(nil, order{})), "\x00\x00\x00\x00\x01\x00")
}

func TestAKeptIDBringsItsOwnIndex(t *testing.T) {
	server, r := start(t)
	server.SeedSchema("k", 1, 1, protoSchema(reordered))
	c := registry.Protobuf[*wrapperspb.Int64Value](r, "k", numbers)
	dialectsOf(c).Keep("1")
	wrote(t, must(c.Append(nil, wrapperspb.Int64(7))), "\x00\x00\x00\x00\x01\x00\x08\x07")
}

func TestEachEventOfAKeyHasItsDialects(t *testing.T) {
	_, r := start(t)
	orders := registry.As[any](must(registry.Avro[order](r, registry.RecordName, orderV1)))
	counts := registry.As[any](registry.Protobuf[*wrapperspb.Int64Value](r, registry.RecordName, numbers))
	one, both := encoding.Of(must(registry.OneOf(orders))), encoding.Of(must(registry.OneOf(orders, counts)))
	if parts := both.InKey(nil); len(parts) != 2 {
		t.Errorf("%d parts have dialects", len(parts))
	}
	if !both.Reads(one) || both.Writes(one) || !both.Writes(encoding.Of(must(registry.OneOf(counts, orders)))) {
		t.Error("a value may gain an event and a key may not, and their order means nothing")
	}
}
