package tables_test

import (
	"fmt"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/tables"
)

func TestAnErasedKeyLeavesItsGroupsAndTheTablesMadeOfItsRow(t *testing.T) {
	type record = processor.Record[string, int64]
	var (
		events   = processor.NewTopic("events", codec.String, codec.Int64)
		requests = processor.NewTopic("requests", codec.String, codec.Int64)
		store    = func(name string) *kstore.Definition[string, int64] {
			return kstore.Define(name, codec.String, codec.Int64)
		}
		value = func(_ string, v int64) int64 { return v }

		distinct, sums, total = store("distinct"), store("sums"), store("total")
	)
	d := processortest.New(t, func(t *processor.Topology) {
		s := processor.Erase(events.Read(t), requests.Read(t), processor.AlsoIn("distinct"), processor.AlsoIn("sums"))
		byKey := tables.GroupStream(s, codec.String, codec.Int64, func(key string, _ int64) string { return key })
		tables.CountDistinct(byKey, distinct, codec.Int64, value)
		// This group has the key that is erased, and must keep the other rows.
		tables.Sum(tables.GroupBy(tables.Sum(byKey, sums, value), func(string, int64) string { return "ann" }), total, value)
	}, processortest.Partitions(3), processortest.TinyCaches())
	sent := []record{{Key: "bob", Value: 7}}
	for n := range int64(500) {
		sent = append(sent, record{Key: "ann", Value: n})
	}
	processortest.Send(d, events, sent...)
	processortest.Send(d, requests, record{Key: "ann"})
	processortest.Send(d, events, record{Key: "ann", Value: 3})
	d.Crash()
	for store, want := range map[*kstore.Definition[string, int64]]string{distinct: "map[ann:1 bob:1]", sums: "map[ann:3 bob:7]", total: "map[ann:10]"} {
		got := map[string]int64{}
		for _, r := range processortest.Contents(d, store) {
			got[r.Key] = r.Value
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s has %v, want %s", store.Name(), got, want)
		}
	}
}
