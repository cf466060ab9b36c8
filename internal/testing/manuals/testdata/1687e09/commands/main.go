// Commands is the program of docs/cli.md, with the hook of docs/monitoring.md.
package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"example.com/manual/wordcount"
	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/processor"
)

var (
	input  = processor.NewTopic("input", codec.String, codec.String)
	output = processor.NewTopic("output", codec.String, codec.String)

	lastCommit = promauto.NewGauge(prometheus.GaugeOpts{Name: "last_commit_seconds"})
	times      = 1
)

func build(t *processor.Topology) {
	processor.MapValues(input.Read(t), func(_, line string) (string, error) { return strings.Repeat(line, times), nil }).To(output)
}

func main() {
	cli.Main(
		wordcount.App(),
		cli.App{Name: "orders", Topology: build, Configure: func(s *config.Settings) {
			s.Hooks.OnCommit = func(c config.Commit) { lastCommit.SetToCurrentTime() }
		}},
		cli.App{
			Name: "repeat", Summary: "each line, several times", Topology: build, Parser: feed.EachLine,
			Params: feed.Params{feed.NewParam(&times, "times", "how often")},
			Validate: func() error {
				if times < 1 {
					return errors.New("times must be positive")
				}
				return nil
			},
			Configure: func(s *config.Settings) {
				s.Hooks.OnServe = func(string) { fmt.Println("serving") }
			},
		},
	)
}
