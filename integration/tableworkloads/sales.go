package main

import (
	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/integration/internal/tablejoin"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/tables"
)

// All the apps share these few types, as each new one is slow to compile.
type (
	order    = tablejoin.Order
	customer = tablejoin.Customer
	sale     = tablejoin.Sale
	saleID   = codec.Pair[int64, int64]
)

// tableJoin sums the orders of each region, as the workload of that name does in Kafka Streams.
func tableJoin() cli.App {
	return cli.App{Name: "tablejoin", Topology: func(t *processor.Topology) {
		sumOf(byRegion(sales(t))).Changes().To(processor.NewTopic("output", codec.String, codec.Int64))
	}}
}

// views also ranks each region's orders.
func views() cli.App {
	return cli.App{Name: "views", Topology: func(t *processor.Topology) {
		regions := byRegion(sales(t))
		write(sumOf(regions), "output")
		largest := kstore.Define("largest", codec.String, codec.JSON[[]tables.Row[saleID, sale]]())
		write(tables.TopN(regions, largest, tablejoin.TopSize, tables.Descending(amountOfSale[saleID])), "top")
	}}
}

func read[V any](t *processor.Topology, name string) processor.Table[int64, V] {
	values := codec.JSON[V]()
	return processor.NewTopic(name, codec.Int64, values).Read(t).ToTable(kstore.Define(name, codec.Int64, values))
}

func write[K, V any](t processor.Table[K, V], topic string) {
	t.Changes().To(processor.NewTopic(topic, codec.JSON[K](), codec.JSON[V]()))
}

func sides(t *processor.Topology) (tables.Side[int64, int64, order], tables.Side[int64, int64, customer]) {
	return tables.On(read[order](t, "orders"), codec.Int64, func(_ int64, o order) (int64, bool) { return o.Customer, true }),
		tables.ByKey(read[customer](t, "customers"))
}

func sales(t *processor.Topology) processor.Table[saleID, sale] {
	orders, customers := sides(t)
	return tables.Join("sales", orders, customers, codec.JSON[sale](), func(o order, c customer) (sale, error) {
		return sale{Region: c.Region, Amount: o.Amount}, nil
	})
}

func byRegion[K any](sales processor.Table[K, sale]) tables.Groups[string, K, sale] {
	return tables.GroupBy(sales, func(_ K, s sale) string { return s.Region })
}

func sumOf[K any](regions tables.Groups[string, K, sale]) processor.Table[string, int64] {
	return tables.Sum(regions, kstore.Define("sums", codec.String, codec.Int64), amountOfSale[K])
}

func amountOfSale[K any](_ K, s sale) int64 { return s.Amount }
