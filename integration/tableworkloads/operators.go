package main

import (
	"fmt"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/integration/internal/tablejoin"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/tables"
)

// operator runs one operator on the orders, and writes its results.
func operator() cli.App {
	name := "table"
	return cli.App{
		Name:   "operator",
		Params: feed.Params{feed.NewParam(&name, "name", "which operator")},
		Topology: func(t *processor.Topology) {
			if define, ok := operators[name]; ok {
				define(t)
			} else {
				t.Refuse(fmt.Errorf("there is no operator %q", name))
			}
		},
	}
}

// A join ends in a sum, which combines and so adds little. Only one writes its rows.
var operators = map[string]func(*processor.Topology){
	"table": func(t *processor.Topology) { write(read[order](t, "orders"), "output") },
	"filter-map": func(t *processor.Topology) {
		even := tables.Filter(read[order](t, "orders"), func(_ int64, o order) bool { return o.Amount%2 == 0 })
		write(tables.MapValues(even, codec.Int64, func(_ int64, o order) (int64, error) { return o.Amount / 2, nil }), "output")
	},
	"count": func(t *processor.Topology) { write(tables.Count(byCustomer(t), numbers()), "output") },
	"sum":   func(t *processor.Topology) { write(tables.Sum(byCustomer(t), numbers(), amount), "output") },
	"average": func(t *processor.Topology) {
		write(tables.Average(byCustomer(t), kstore.Define("results", codec.Int64, codec.Float64), amount), "output")
	},
	"min": func(t *processor.Topology) { write(tables.Min(byCustomer(t), numbers(), amount), "output") },
	"max": func(t *processor.Topology) { write(tables.Max(byCustomer(t), numbers(), amount), "output") },
	"distinct": func(t *processor.Topology) {
		write(tables.CountDistinct(byCustomer(t), numbers(), codec.Int64, amount), "output")
	},
	"aggregate": func(t *processor.Topology) {
		add := func(squares int64, o order) (int64, error) { return squares + o.Amount*o.Amount, nil }
		subtract := func(squares int64, o order) (int64, error) { return squares - o.Amount*o.Amount, nil }
		write(tables.Aggregate(byCustomer(t), numbers(), add, subtract), "output")
	},
	"top-n": func(t *processor.Topology) {
		largest := kstore.Define("results", codec.Int64, codec.JSON[[]tables.Row[int64, order]]())
		write(tables.TopN(byCustomer(t), largest, tablejoin.TopSize, tables.Descending(amount)), "output")
	},
	"join":         func(t *processor.Topology) { write(sumOf(byRegion(sales(t))), "output") },
	"join-written": func(t *processor.Topology) { write(sales(t), "output") },
	"left-join": func(t *processor.Topology) {
		orders, customers := sides(t)
		joined := tables.LeftJoin("sales", orders, customers, codec.JSON[sale](), func(o order, c processor.Optional[customer]) (sale, error) {
			return sale{Region: c.Value.Region, Amount: o.Amount}, nil
		})
		write(sumOf(byRegion(joined)), "output")
	},
	"full-join": func(t *processor.Topology) {
		orders, customers := sides(t)
		joined := tables.FullJoin("sales", orders, customers, codec.JSON[sale](), func(o processor.Optional[order], c processor.Optional[customer]) (sale, error) {
			return sale{Region: c.Value.Region, Amount: max(o.Value.Amount, 1)}, nil // so that a customer with no order shows
		})
		write(sumOf(byRegion(joined)), "output")
	},
	"semi-join": func(t *processor.Topology) {
		orders, customers := sides(t)
		writeSums(tables.SemiJoin("kept", orders, customers))
	},
	"anti-join": func(t *processor.Topology) {
		orders, customers := sides(t)
		writeSums(tables.AntiJoin("kept", orders, customers))
	},
}

func byCustomer(t *processor.Topology) tables.Groups[int64, int64, order] {
	return tables.GroupBy(read[order](t, "orders"), func(_ int64, o order) int64 { return o.Customer })
}

// writeSums has as many groups as there are regions.
func writeSums(orders processor.Table[int64, order]) {
	write(tables.Sum(tables.GroupBy(orders, func(id int64, _ order) int64 { return id % 100 }), numbers(), amount), "output")
}

func numbers() *kstore.Definition[int64, int64] {
	return kstore.Define("results", codec.Int64, codec.Int64)
}

func amount(_ int64, o order) int64 { return o.Amount }
