// Fraud raises alerts on card payments, by the rules of docs/patterns.md.
package main

import (
	"errors"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/feed"
)

func main() {
	cli.Main(cli.App{Name: "fraud", Topology: rules, Parser: parse})
}

// parse keys each line by its card.
func parse(file *feed.File, emit func(feed.Record)) error {
	type line struct{ Card string }
	return feed.JSONLines(file, func(l line, text []byte) error {
		if l.Card == "" {
			return errors.New(`a line needs a "card"`)
		}
		emit(feed.Record{Key: []byte(l.Card), Value: text})
		return nil
	})
}
