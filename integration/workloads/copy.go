package main

import (
	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// plainCopy writes what it reads, and may do more with it on the way.
func plainCopy() cli.App {
	var hop, keep, join bool
	return cli.App{
		Name: "copy",
		Params: feed.Params{
			feed.NewParam(&hop, "hop", "pass a repartition"), feed.NewParam(&keep, "keep", "keep each key's last value"), feed.NewParam(&join, "join", "look each key up"),
		},
		Topology: func(t *processor.Topology) {
			records := processor.NewTopic("input", codec.String, codec.String).Read(t)
			if hop {
				records = processor.KeyBy(records, func(key, _ string) string { return key + "!" }).Repartition("hop", codec.String, codec.String)
			}
			if keep {
				records.ToTable(kstore.Define("last", codec.String, codec.String))
			}
			if join {
				rows := processor.NewTopic("rows", codec.String, codec.String).Read(t).ToTable(kstore.Define("rows", codec.String, codec.String))
				records = processor.LeftJoinTable(records, rows, func(_, value string, _ processor.Optional[string]) (string, error) { return value, nil })
			}
			records.To(processor.NewTopic("output", codec.String, codec.String))
		},
	}
}
