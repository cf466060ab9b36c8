//go:build integration

package bench

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/integration/internal/tablejoin"
)

// A tableOperator is one of integration/tableworkloads, and a plain recomputation of it.
type tableOperator struct {
	name    string
	joins   bool
	results func(tablejoin.Rows) tablejoin.Results
}

type orderRow = tablejoin.Ranked[int64, tablejoin.Order]

var (
	summedJoin  = tableOperator{"join", true, func(r tablejoin.Rows) tablejoin.Results { return tablejoin.InJSON(r.Sums()) }}
	writtenJoin = tableOperator{"join-written", true, func(r tablejoin.Rows) tablejoin.Results { return tablejoin.InJSON(r.Sales()) }}
)

var tableOperators = []tableOperator{
	{"table", false, func(r tablejoin.Rows) tablejoin.Results { return tablejoin.InJSON(r.Orders) }},
	{"filter-map", false, halvesOfEvenAmounts},
	ofEachCustomer("count", func(rows []orderRow) any { return len(rows) }),
	ofEachCustomer("sum", func(rows []orderRow) any { return total(rows) }),
	ofEachCustomer("average", func(rows []orderRow) any { return float64(total(rows)) / float64(len(rows)) }),
	ofEachCustomer("min", func(rows []orderRow) any { return rows[len(rows)-1].Value.Amount }),
	ofEachCustomer("max", func(rows []orderRow) any { return rows[0].Value.Amount }),
	ofEachCustomer("distinct", func(rows []orderRow) any {
		return len(slices.CompactFunc(rows, func(a, b orderRow) bool { return a.Value.Amount == b.Value.Amount }))
	}),
	ofEachCustomer("aggregate", func(rows []orderRow) any {
		var squares int64
		for _, row := range rows {
			squares += row.Value.Amount * row.Value.Amount
		}
		return squares
	}),
	ofEachCustomer("top-n", func(rows []orderRow) any { return rows[:min(len(rows), tablejoin.TopSize)] }),
	summedJoin, writtenJoin, outerJoin("left-join", false), outerJoin("full-join", true), keeping("semi-join", true), keeping("anti-join", false),
}

func halvesOfEvenAmounts(r tablejoin.Rows) tablejoin.Results {
	halves := map[int64]int64{}
	for id, order := range r.Orders {
		if order.Amount%2 == 0 {
			halves[id] = order.Amount / 2
		}
	}
	return tablejoin.InJSON(halves)
}

// ofEachCustomer hands result a customer's orders, the largest first.
func ofEachCustomer(name string, result func([]orderRow) any) tableOperator {
	return tableOperator{name, false, func(r tablejoin.Rows) tablejoin.Results {
		groups, results := map[int64][]orderRow{}, map[int64]any{}
		for id, order := range r.Orders {
			groups[order.Customer] = append(groups[order.Customer], orderRow{Key: id, Value: order})
		}
		for customer, rows := range groups {
			slices.SortFunc(rows, func(a, b orderRow) int {
				return cmp.Or(cmp.Compare(b.Value.Amount, a.Value.Amount), cmp.Compare(a.Key, b.Key))
			})
			results[customer] = result(rows)
		}
		return tablejoin.InJSON(results)
	}}
}

func total(rows []orderRow) (sum int64) {
	for _, row := range rows {
		sum += row.Value.Amount
	}
	return sum
}

// outerJoin has an order with no customer in the region "". If it is full, a customer with
// no order counts for 1.
func outerJoin(name string, full bool) tableOperator {
	return tableOperator{name, true, func(r tablejoin.Rows) tablejoin.Results {
		sums, ordered := map[string]int64{}, map[int64]bool{}
		for _, order := range r.Orders {
			sums[r.Customers[order.Customer].Region] += order.Amount
			ordered[order.Customer] = true
		}
		for id, customer := range r.Customers {
			if full && !ordered[id] {
				sums[customer.Region]++
			}
		}
		return tablejoin.InJSON(sums)
	}}
}

// keeping sums the orders that have a customer, or those that have none.
func keeping(name string, matched bool) tableOperator {
	return tableOperator{name, true, func(r tablejoin.Rows) tablejoin.Results {
		sums := map[int64]int64{}
		for id, order := range r.Orders {
			if _, ok := r.Customers[order.Customer]; ok == matched {
				sums[id%100] += order.Amount
			}
		}
		return tablejoin.InJSON(sums)
	}}
}
