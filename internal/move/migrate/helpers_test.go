package migrate_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

type (
	app    = func(*processor.Topology)
	store  = *kstore.Definition[string, int64]
	number = processor.Record[string, int64]
)

var (
	in  = processor.NewTopic("in", codec.String, codec.Int64)
	out = processor.NewTopic("out", codec.String, codec.Int64)

	euros = kstore.Define("totals", codec.String, codec.Int64)
	cents = kstore.Define("totals", codec.String, codec.Varint, kstore.MigrateValues(euros, times(100)))
)

func times(factor int64) func(int64) (int64, error) {
	return func(n int64) (int64, error) { return n * factor, nil }
}

func upper(key string) (string, error) { return strings.ToUpper(key), nil }

func scaled(t *processor.Topology, factor int64) processor.Stream[string, int64] {
	return processor.MapValues(in.Read(t), func(_ string, n int64) (int64, error) { return n * factor, nil })
}

// summing adds up each key's numbers, in a unit.
func summing(totals store, factor int64) app {
	return func(t *processor.Topology) { processor.Aggregate(scaled(t, factor), totals, processor.Sum).To(out) }
}

// regrouping is summing behind a repartition, by a function of the key.
func regrouping(totals store, factor int64, group func(string) string) app {
	return func(t *processor.Topology) {
		groups := processor.KeyBy(scaled(t, factor), func(key string, _ int64) string { return group(key) })
		processor.Aggregate(groups, totals, processor.Sum).To(out)
	}
}

const keys = 20

func keyOf(i int) string { return fmt.Sprint("k", i%keys) }

// each returns a number under each key.
func each(n int64, spell func(string) string) map[string]int64 {
	all := map[string]int64{}
	for i := range keys {
		all[spell(keyOf(i))] = n
	}
	return all
}

func send(d *processortest.Driver, numbers map[string]int64) {
	for _, key := range slices.Sorted(maps.Keys(numbers)) {
		processortest.Send(d, in, number{Key: key, Value: numbers[key], Time: 1000})
	}
}

// started returns an app with three partitions that has had a 1 for each key.
func started(t *testing.T, first app) *processortest.Driver {
	d := processortest.New(t, first, processortest.Partitions(3))
	send(d, each(1, strings.ToLower))
	return d
}

// wantContents also fails for a key that is in two tasks.
func wantContents[K, V comparable](t *testing.T, d *processortest.Driver, s *kstore.Definition[K, V], want map[K]V) {
	t.Helper()
	entries, got := processortest.Contents(d, s), map[K]V{}
	for _, e := range entries {
		got[e.Key] = e.Value
	}
	if len(entries) != len(want) || !maps.Equal(got, want) {
		t.Fatalf("%s has %v, want %v", s.Name(), entries, want)
	}
}

func wantRefusal(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if err == nil || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(err.Error(), phrase) }) {
		t.Fatalf("got %v, want a refusal with %q", err, phrases)
	}
}
