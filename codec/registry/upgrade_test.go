package registry_test

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/registry"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/processor/sketches"
)

func TestAKeyIsCountedOnUnderANewID(t *testing.T) {
	type item struct {
		Name string `avro:"item"`
	}
	_, r := start(t)
	keysOf := func(schema string) codec.Codec[item] { return must(registry.Avro[item](r, "orders-key", schema)) }
	version := func(schema string) func(*processor.Topology) {
		return func(t *processor.Topology) {
			in := processor.NewTopic("in", keysOf(schema), codec.Int64).Read(t)
			processor.Count(in, kstore.Define("counts", keysOf(schema), codec.Int64)).To(processor.NewTopic("out", keysOf(schema), codec.Int64))
			distinct := sketches.Distinct(keysOf(schema), func(int64) item { return item{"tea"} })
			processor.Accumulate(in, "distinct", keysOf(schema), distinct).To(processor.NewTopic("distinct", keysOf(schema), codec.Int64))
		}
	}
	d := processortest.New(t, version(orderV1), processortest.Partitions(4))
	send := func(schema string) {
		for _, name := range strings.Fields("a b c d e f g h") {
			processortest.Send(d, processor.NewTopic("in", keysOf(schema), codec.Int64), processor.Record[item, int64]{Key: item{name}})
		}
	}
	for range 3 {
		send(orderV1)
	}
	d.Upgrade(version(documented))
	send(documented)

	for topic, want := range map[string]int64{"out": 4, "distinct": 1} {
		last := map[string]int64{}
		for _, result := range processortest.Read(d, processor.NewTopic(topic, codec.String, codec.Int64)) {
			last[result.Key] = result.Value
		}
		for key, count := range last {
			if count != want || len(last) != 8 {
				t.Errorf("%s has %d for %q, among %d keys", topic, count, key, len(last))
			}
		}
		if len(last) == 0 {
			t.Errorf("%s is empty", topic)
		}
	}
	if err := d.TryUpgrade(version(orderV2)); err == nil || !strings.Contains(err.Error(), "holds keys encoded as") {
		t.Errorf("a key with another field: %v", err)
	}
}
