package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/redissink"
)

// relay passes each record through a call of 10 ms. Given a sink, the calls also fail
// now and then, and each value is counted in Redis.
func relay() cli.App {
	var sinkURL string
	input, output := processor.NewTopic("input", codec.String, codec.String), processor.NewTopic("output", codec.String, codec.String)
	call := func(_ context.Context, _, value string) (string, error) {
		time.Sleep(10 * time.Millisecond)
		if sinkURL != "" && rand.IntN(50) == 0 {
			return "", errors.New("the service hiccupped")
		}
		return value, nil
	}
	return cli.App{
		Name:   "relay",
		Params: feed.Params{feed.NewParam(&sinkURL, "sink", "the URL of a Redis to count the values in")},
		Topology: func(t *processor.Topology) {
			processor.Async(input.Read(t), processor.AsyncStep[string, string]{Name: "calls", Keys: codec.String, Values: codec.String}, call).To(output)
			if sinkURL != "" {
				tally(output.Read(t), sinkURL)
			}
		},
		Generator: feed.Generator{Keys: 100_000, New: func(options feed.Options) func(time.Time) feed.Record {
			random := options.Rand()
			return func(time.Time) feed.Record {
				key := strconv.AppendInt(nil, int64(random.IntN(options.Keys)), 10)
				return feed.Record{Key: key, Value: key}
			}
		}},
	}
}

func tally(s processor.Stream[string, string], url string) {
	server, parseErr := config.ParseRedis(url)
	store, err := redissink.Open(server, "")
	if err = errors.Join(parseErr, err); err != nil {
		s.Topology().Refuse(err)
		return
	}
	processor.Commit(s, "tally", store, func(r processor.Record[string, string]) (redissink.Write, error) {
		return redissink.Write{redissink.HIncrBy("tally", r.Value, 1)}, nil
	})
}
