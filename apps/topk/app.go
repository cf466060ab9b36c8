package topk

import (
	"fmt"
	"strconv"
	"time"

	"github.com/weirstream/weir/apps/internal/words"
	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/feed"
)

const (
	// maxK keeps a ranking well within one record.
	maxK         = 10_000
	wordsPerPost = 10
)

// App returns Top-K for the command line.
func App() cli.App {
	s := &settings{window: 10 * time.Second, grace: 2 * time.Second, k: 5}
	return cli.App{
		Name:     "topk",
		Summary:  "the commonest words in each window of timed posts",
		Topology: s.topology,
		Params: feed.Params{
			feed.NewParam(&s.window, "window", "the length of a window"),
			feed.NewParam(&s.hop, "hop", "how often a window starts; by default a fifth of it"),
			feed.NewParam(&s.k, "k", "how many words to rank"),
			feed.NewParam(&s.grace, "grace", "how long to wait for posts that are out of order"),
		},
		Validate:  s.validate,
		Parser:    parse,
		Generator: feed.Generator{Keys: 50_000, Skew: 1, New: generate},
	}
}

// validate leaves the durations to the windows, which check their own.
func (s *settings) validate() error {
	if s.k < 1 || s.k > maxK {
		return fmt.Errorf("k (%d) must be from 1 to %d", s.k, maxK)
	}
	return nil
}

func parse(file *feed.File, emit func(feed.Record)) error {
	return feed.JSONLines(file, func(p post, line []byte) error {
		err := p.check()
		if err == nil {
			emit(feed.Record{Value: line})
		}
		return err
	})
}

func generate(options feed.Options) func(time.Time) feed.Record {
	var value []byte
	ranks := feed.NewZipf(options.Rand(), options.Keys, options.Skew)
	return func(at time.Time) feed.Record {
		value = strconv.AppendInt(append(value[:0], `{"ts":`...), at.UnixMilli(), 10)
		value = append(words.AppendLine(append(value, `,"text":"`...), ranks, wordsPerPost), `"}`...)
		return feed.Record{Value: value}
	}
}
