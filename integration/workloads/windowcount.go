package main

import (
	"strconv"
	"time"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

// windowCount counts the records that have each value, in windows of 10 s behind a repartition.
func windowCount() cli.App {
	input, output := processor.NewTopic("input", codec.String, codec.String), processor.NewTopic("output", codec.String, codec.String)
	counts := kstore.Define("counts", codec.String, codec.Int64)
	return cli.App{
		Name: "windowcount",
		Topology: func(t *processor.Topology) {
			byValue := processor.KeyBy(input.Read(t), func(_, value string) string { return value })
			results, _ := windows.Count(byValue, counts, windows.Tumbling{Size: 10 * time.Second})
			processor.Map(results, func(k windows.Key[string], n int64) (string, string, error) {
				return k.Key, strconv.FormatInt(n, 10), nil
			}).To(output)
		},
		Generator: feed.Generator{Keys: 10_000, New: func(options feed.Options) func(time.Time) feed.Record {
			random := options.Rand()
			return func(time.Time) feed.Record {
				return feed.Record{Key: strconv.AppendUint(nil, random.Uint64(), 36), Value: strconv.AppendInt(nil, int64(random.IntN(options.Keys)), 10)}
			}
		}},
	}
}
