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

// queried keeps each key's last value in the store "rows": a table, a global table or
// hopping windows.
func queried() cli.App {
	kind, valueBytes := "table", 6000
	input, rows := processor.NewTopic("input", codec.String, codec.String), kstore.Define("rows", codec.String, codec.String)
	last := func(_, value string) string { return value }
	return cli.App{
		Name: "queried",
		Params: feed.Params{
			feed.NewParam(&kind, "kind", "table, global or windows"),
			feed.NewParam(&valueBytes, "bytes", "the size of a generated value"),
		},
		Topology: func(t *processor.Topology) {
			switch kind {
			case "global":
				processor.NewGlobalTable(t, processor.NewTopic("rows", codec.String, codec.String))
				input.Read(t).Filter(func(string, string) bool { return false }).To(processor.NewTopic("output", codec.String, codec.String))
			case "windows":
				windows.Aggregate(input.Read(t), rows, windows.Hopping{Size: 1000 * time.Hour, Advance: time.Hour}, last)
			default:
				processor.Aggregate(input.Read(t), rows, last)
			}
		},
		Generator: feed.Generator{Keys: 10_000, New: func(options feed.Options) func(time.Time) feed.Record {
			random, n := options.Rand(), 0
			return func(time.Time) feed.Record {
				value := make([]byte, valueBytes)
				for i := range value {
					value[i] = byte('a' + random.IntN(26))
				}
				n++
				return feed.Record{Key: strconv.AppendInt(nil, int64(n%options.Keys), 10), Value: value}
			}
		}},
	}
}
