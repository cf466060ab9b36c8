package processor_test

import (
	"context"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// The memory of a large record is let go where that of a small one is used again.
func TestLargeRecordsComeWholeAmongSmallOnes(t *testing.T) {
	copies := processor.NewTopic("copies", codec.String, codec.String)
	for name, pass := range map[string]func(stream) stream{
		"a copy":        func(s stream) stream { return s },
		"a repartition": func(s stream) stream { return s.Repartition("hop", codec.String, codec.String) },
		"a call": func(s stream) stream {
			return calling(s, asyncStep{}, func(_ context.Context, _, value string) (string, error) { return value, nil })
		},
		"a merge in order": func(s stream) stream {
			return processor.LeftJoinTable(s, addresses.Read(s.Topology()).ToTable(kstore.Define("rows", codec.String, codec.String)),
				func(_, value string, _ processor.Optional[string]) (string, error) { return value, nil })
		},
		"a fold behind a repartition": func(s stream) stream {
			return processor.Fold(s.Repartition("hop", codec.String, codec.String), kstore.Define("last", codec.String, codec.String),
				func(_, value string) (string, error) { return value, nil })
		},
		"the latest": func(s stream) stream { return s.Latest(codec.String) },
	} {
		t.Run(name, func(t *testing.T) {
			d := processortest.New(t, func(t *processor.Topology) { pass(input.Read(t)).To(copies) })
			sizes := map[string]int{"a": 1, "b": 300_000, "c": 2, "d": 40_000, "e": 50_000}
			d.Together(func() {
				for _, key := range strings.Split("abcde", "") {
					processortest.Send(d, input, text{Key: key, Value: strings.Repeat(key, sizes[key])})
				}
			})
			got := processortest.Read(d, copies)
			for _, r := range got {
				if r.Value != strings.Repeat(r.Key, sizes[r.Key]) {
					t.Errorf("%s has %d bytes, not %d", r.Key, len(r.Value), sizes[r.Key])
				}
			}
			if len(got) != len(sizes) {
				t.Errorf("%d records came", len(got))
			}
		})
	}
}
