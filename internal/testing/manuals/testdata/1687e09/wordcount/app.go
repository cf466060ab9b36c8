package wordcount

import (
	"time"

	"example.com/manual/wordcount/words"
	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/feed"
)

const wordsPerLine = 10

// App returns word count for the command line.
func App() cli.App {
	return cli.App{
		Name:       "wordcount",
		Summary:    "the running count of each word in lines of text",
		Topology:   topology,
		Parser:     feed.EachLine,
		Generator:  feed.Generator{Keys: 50_000, Skew: 1, New: generate},
		LastPerKey: true,
	}
}

func generate(options feed.Options) func(time.Time) feed.Record {
	var line []byte
	ranks := feed.NewZipf(options.Rand(), options.Keys, options.Skew)
	return func(time.Time) feed.Record {
		line = words.AppendLine(line[:0], ranks, wordsPerLine)
		return feed.Record{Value: line}
	}
}
