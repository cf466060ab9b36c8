package bargainindex

import (
	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/feed"
)

// App returns the bargain index for the command line.
func App() cli.App {
	return cli.App{
		Name:      "bargainindex",
		Summary:   "quotes that ask less than the day's average price",
		Topology:  topology,
		Parser:    parse,
		Generator: feed.Generator{Keys: 1000, Skew: 1, Rate: 5000, New: generate},
	}
}
