// Orders is the app of docs/tutorial.md. It names each order's customer, totals
// shopping sessions, and raises an alert for an order that is not paid in time.
package main

import (
	"errors"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/feed"
)

func main() {
	cli.Main(cli.App{Name: "shop", Topology: shop, Parser: parse})
}

// parse sends each line to the topic that it belongs in, keyed by customer.
func parse(file *feed.File, emit func(feed.Record)) error {
	type line struct{ Customer, Name, Order string }
	return feed.JSONLines(file, func(l line, text []byte) error {
		record := feed.Record{Topic: orders.Name(), Key: []byte(l.Customer), Value: text}
		switch {
		case l.Customer == "" || l.Name == "" && l.Order == "":
			return errors.New(`a line needs a "customer", and a "name" or an "order"`)
		case l.Name != "":
			record.Topic = customers.Name()
		}
		emit(record)
		return nil
	})
}
