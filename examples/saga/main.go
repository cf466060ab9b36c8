// Saga follows each order until it is shipped or runs out of time, and then says what to undo.
package main

import (
	"errors"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/feed"
)

func main() {
	cli.Main(cli.App{Name: "saga", Topology: saga, Parser: parse})
}

// parse keys each line by its order.
func parse(file *feed.File, emit func(feed.Record)) error {
	type line struct{ Order string }
	return feed.JSONLines(file, func(l line, text []byte) error {
		if l.Order == "" {
			return errors.New(`a line needs an "order"`)
		}
		emit(feed.Record{Key: []byte(l.Order), Value: text})
		return nil
	})
}
