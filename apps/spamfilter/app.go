package spamfilter

import (
	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
)

// App returns the spam filter for the command line.
func App() cli.App {
	return cli.App{
		Name:      "spamfilter",
		Summary:   "the chance that each mail is spam, learned from labelled mail",
		Topology:  topology,
		Parser:    parse,
		Generator: feed.Generator{Keys: 50_000, Skew: 1, Rate: 200, New: generate},
		Configure: func(s *config.Settings) {
			if s.OnError == config.AutoOnError { // a model is not stale for want of one bad sample
				s.OnError = config.DeadLetter
			}
		},
	}
}
