package processor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

type text = processor.Record[string, string]

var (
	input  = processor.NewTopic("input", codec.String, codec.String)
	output = processor.NewTopic("output", codec.String, codec.String)
	totals = processor.NewTopic("output", codec.String, codec.Int64)
	counts = kstore.Define("counts", codec.String, codec.Int64)
)

func words(lines processor.Stream[string, string]) processor.Stream[string, int64] {
	return processor.FlatMap(lines, func(_, line string, emit func(string, int64)) error {
		for word := range strings.FieldsSeq(line) {
			emit(word, 1)
		}
		return nil
	})
}

func wordCount(t *processor.Topology) {
	processor.Aggregate(words(input.Read(t)), counts, processor.Sum).To(totals)
}

func lines(values ...string) (records []text) {
	for _, value := range values {
		records = append(records, text{Value: value, NullKey: true})
	}
	return records
}

// show writes each record as key=value, with ∅ for null.
func show[K, V any](records []processor.Record[K, V]) []string {
	shown := make([]string, len(records))
	for i, r := range records {
		key, value := fmt.Sprint(r.Key), fmt.Sprint(r.Value)
		if r.NullKey {
			key = "∅"
		}
		if r.NullValue {
			value = "∅"
		}
		shown[i] = key + "=" + value
	}
	return shown
}

func expect[K, V any](t *testing.T, records []processor.Record[K, V], want ...string) {
	t.Helper()
	if got := show(records); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func expectAnyOrder[K, V any](t *testing.T, records []processor.Record[K, V], want ...string) {
	t.Helper()
	if got := slices.Sorted(slices.Values(show(records))); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Fatalf("got %q, want %q in any order", got, want)
	}
}

func header[K, V any](r processor.Record[K, V], key string) string {
	for _, h := range r.Headers {
		if h.Key == key {
			return string(h.Value)
		}
	}
	return ""
}

type (
	emitText   = processor.Emit[string, string]
	handleText = processor.Handler[string, string]
)

// process adds a processor whose open function cannot fail.
func process(s stream, open func(*processor.Context, emitText) handleText, uses ...processor.Resource) stream {
	return processor.Process(s, "test", func(c *processor.Context, emit emitText) (handleText, error) { return open(c, emit), nil }, uses...)
}

// drive runs steps between the input and the output.
func drive(t processortest.T, steps func(stream) stream, with ...processortest.Option) *processortest.Driver {
	t.Helper()
	return processortest.New(t, func(t *processor.Topology) { steps(input.Read(t)).To(output) }, with...)
}

func expectIgnored(t *testing.T, d *processortest.Driver, want string) {
	t.Helper()
	if got := fmt.Sprint(d.Ignored()); got != "map["+want+"]" {
		t.Errorf("ignored %s, want %s", got, want)
	}
}
