package main

import (
	"errors"
	"strings"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

var (
	requests = processor.NewTopic("input", codec.String, codec.String)
	totals   = processor.NewTopic("output", codec.String, codec.Int64)
	hits     = kstore.Define("hits", codec.String, codec.Int64)
)

func countHits(t *processor.Topology) {
	pages := processor.Map(requests.Read(t), func(_, line string) (string, int64, error) {
		_, page, found := strings.Cut(line, "GET ")
		if !found {
			return "", 0, errors.New("not a request") // it goes to the dead-letter topic
		}
		return page, 1, nil
	})
	processor.Aggregate(pages, hits, processor.Sum).To(totals)
}

func main() {
	cli.Main(cli.App{Name: "hits", Topology: countHits, Parser: feed.EachLine, LastPerKey: true})
}
