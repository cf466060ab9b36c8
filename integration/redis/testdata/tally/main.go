// Tally copies its input to a topic, and commits that topic's totals to Redis.
package main

import (
	"log"
	"os"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/redissink"
)

var (
	input  = processor.NewTopic("input", codec.String, codec.String)
	output = processor.NewTopic("output", codec.String, codec.String)
)

func main() {
	server, err := config.ParseRedis(os.Getenv("SINK_URL"))
	if err != nil {
		log.Fatal(err)
	}
	store, err := redissink.Open(server, "tally:")
	if err != nil {
		log.Fatal(err)
	}
	cli.Main(cli.App{Name: "tally", Topology: func(t *processor.Topology) {
		input.Read(t).To(output)
		processor.Commit(output.Read(t), "totals", store, func(r processor.Record[string, string]) (redissink.Write, error) {
			return redissink.Write{redissink.HIncrBy("totals", r.Key, 1), redissink.RPush("of:"+r.Key, r.Value)}, nil
		})
	}})
}
