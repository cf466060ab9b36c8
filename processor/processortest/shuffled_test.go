package processortest_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

var (
	input  = processor.NewTopic("input", codec.String, codec.String)
	trails = kstore.Define("trails", codec.String, codec.String)
)

// trail returns the order in which two partitions' backlogs reach one key.
func trail(t *testing.T, options ...processortest.Option) string {
	d := processortest.New(t, func(t *processor.Topology) {
		together := processor.KeyBy(input.Read(t), func(_, _ string) string { return "all" }).Route("together", codec.String, codec.String).ByKey()
		processor.Process(together, "trail", func(c *processor.Context, _ processor.Emit[string, string]) (processor.Handler[string, string], error) {
			store := trails.Open(c)
			return func(r processor.Record[string, string]) error {
				trail, _ := store.Get(r.Key)
				store.Put(r.Key, trail+r.Value)
				return nil
			}, nil
		}, trails, processor.AnyOrder) // which is not true of it
	}, append(options, processortest.Partitions(2))...)
	d.Together(func() {
		for partition, letters := range []string{"abcdef", "UVWXYZ"} {
			for _, letter := range letters {
				processortest.SendTo(d, input, partition, processor.Record[string, string]{Value: string(letter)})
			}
		}
	})
	return processortest.Contents(d, trails)[0].Value
}

func TestShuffledInterleavesBacklogsAndASeedRepeats(t *testing.T) {
	const inTurn, reversed = "abcdefUVWXYZ", "UVWXYZabcdef"
	if got := trail(t); got != inTurn {
		t.Errorf("with no seed the order is %s", got)
	}
	seen := map[string]bool{}
	for seed := range uint64(40) {
		got := trail(t, processortest.Shuffled(seed))
		seen[got] = true
		if again := trail(t, processortest.Shuffled(seed)); again != got {
			t.Errorf("seed %d gave %s, and then %s", seed, got, again)
		}
		lower, upper := strings.Join(strings.FieldsFunc(got, unicode.IsUpper), ""), strings.Join(strings.FieldsFunc(got, unicode.IsLower), "")
		if lower+upper != inTurn {
			t.Errorf("seed %d gave %s, which has not each partition's records once and in order", seed, got)
		}
	}
	if !seen[inTurn] || !seen[reversed] || len(seen) < 8 {
		t.Errorf("the seeds gave only %v", slices.Sorted(maps.Keys(seen)))
	}
}
