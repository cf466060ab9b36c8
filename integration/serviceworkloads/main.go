// Serviceworkloads runs one operator on a stream of amounts, for BenchmarkServices. It is apart
// from the other workloads, whose program it would make larger and slower to link.
package main

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/processor"
)

var (
	input  = processor.NewTopic("input", codec.Int64, codec.Int64).WithLag(time.Second)
	output = processor.NewTopic("output", codec.Int64, codec.Int64)
)

func main() {
	name, prefix := "copy", ""
	cli.Main(cli.App{
		Name:   "operator",
		Params: feed.Params{feed.NewParam(&name, "name", "which operator"), feed.NewParam(&prefix, "prefix", "of the chosen topics")},
		Topology: func(t *processor.Topology) {
			switch operator, known := operators[name]; {
			case known:
				operator(input.Read(t)).To(output)
			case name == "lookup":
				lookUp(t, input.Read(t)).To(output)
			case name == "chosen":
				input.Read(t).ToChosen(output, func(r amount) (string, error) { return fmt.Sprint(prefix, r.Value%8), nil })
			default:
				t.Refuse(fmt.Errorf("there is no operator %q", name))
			}
		},
	})
}
