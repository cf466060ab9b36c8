package main

import (
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

type customer struct {
	Name  string    `json:"name"`
	Since time.Time `json:"since"`
}

// An order comes once when it is placed, and again when it is paid.
type order struct {
	ID    string    `json:"order"`
	Cents int64     `json:"cents"`
	Paid  bool      `json:"paid"`
	At    time.Time `json:"at"`
}

type basket struct {
	Name   string `json:"name"`
	Orders int    `json:"orders"`
	Cents  int64  `json:"cents"`
}

var (
	customers = processor.NewTopic("customers", codec.String, codec.JSON[customer]()).
			WithEventTime(func(_ string, c customer) int64 { return c.Since.UnixMilli() })
	orders = processor.NewTopic("orders", codec.String, codec.JSON[order]()).
		WithEventTime(func(_ string, o order) int64 { return o.At.UnixMilli() })
	sessions = processor.NewTopic("output", codec.String, codec.JSON[basket]())
	alerts   = processor.NewTopic("alerts", codec.String, codec.String)

	directory = kstore.Define("directory", codec.String, codec.JSON[customer]())
	baskets   = kstore.Define("baskets", codec.String, codec.JSON[basket]())
	totals    = kstore.Define("totals", codec.String, codec.JSON[basket]())
)

func shop(t *processor.Topology) {
	all := orders.Read(t)
	paid := all.Filter(func(_ string, o order) bool { return o.Paid })
	named := processor.JoinTable(paid, customers.Read(t).ToTable(directory), func(_ string, o order, c customer) (basket, error) {
		return basket{Name: c.Name, Orders: 1, Cents: o.Cents}, nil
	})
	processor.Aggregate(named, totals, addBaskets)

	closed, _ := windows.Aggregate(named, baskets, windows.Session{Gap: 30 * time.Minute}, addBaskets)
	processor.Map(closed, func(session windows.Key[string], b basket) (string, basket, error) {
		return session.Key, b, nil
	}).To(sessions)

	customerOf := func(key codec.Pair[string, string]) string { return key.First }
	processor.Process(all, "await-payment", awaitPayment,
		processor.Owned(unpaid, codec.String, customerOf),
		processor.OwnedTimers(deadlines, codec.String, customerOf)).To(alerts)
}

func addBaskets(a, b basket) basket {
	return basket{Name: max(a.Name, b.Name), Orders: a.Orders + b.Orders, Cents: a.Cents + b.Cents}
}
