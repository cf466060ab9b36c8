package main

import (
	"github.com/cockroachdb/apd/v3"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/debezium"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/tables"
)

type customer struct {
	Region string
}

// Orders come without their schema, so a tag gives the scale of numeric(12, 2).
type order struct {
	CustomerID int64
	Amount     apd.Decimal `debezium:"scale=2"`
}

type sale struct {
	Region string
	Amount apd.Decimal
}

type revenue struct {
	Orders int64
	Total  apd.Decimal
}

var (
	totals  = kstore.Define("totals", codec.String, codec.JSON[revenue]())
	results = processor.NewTopic("output", codec.String, codec.JSON[revenue]())
)

func revenueByRegion(t *processor.Topology) processor.Table[string, revenue] {
	customers := tables.Capture(t, "customers", debezium.JSON[int64, customer]())
	orders := tables.Capture(t, "orders", debezium.JSON[int64, order]())

	byCustomer := tables.On(orders, codec.JSON[int64](), func(_ int64, o order) (int64, bool) { return o.CustomerID, true })
	sales := tables.Join("sales", byCustomer, tables.ByKey(customers), codec.JSON[sale](), func(o order, c customer) (sale, error) {
		return sale{c.Region, o.Amount}, nil
	})
	byRegion := tables.GroupBy(sales, func(_ codec.Pair[int64, int64], s sale) string { return s.Region })
	return tables.Aggregate(byRegion, totals, add, subtract)
}

// BaseContext never rounds.
func add(r revenue, s sale) (revenue, error) {
	r.Orders++
	_, err := apd.BaseContext.Add(&r.Total, &r.Total, &s.Amount)
	return r, err
}

func subtract(r revenue, s sale) (revenue, error) {
	r.Orders--
	_, err := apd.BaseContext.Sub(&r.Total, &r.Total, &s.Amount)
	return r, err
}
