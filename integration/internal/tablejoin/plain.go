package tablejoin

import (
	"cmp"
	"slices"
)

// Rows are the two tables, from which results are worked out afresh.
type Rows struct {
	Orders    map[int64]Order
	Customers map[int64]Customer
}

// NewRows returns empty tables.
func NewRows() Rows { return Rows{Orders: map[int64]Order{}, Customers: map[int64]Customer{}} }

// Apply makes a change.
func (r Rows) Apply(c Change) {
	switch {
	case c.OfCustomer && c.Deletes:
		delete(r.Customers, c.ID)
	case c.OfCustomer:
		r.Customers[c.ID] = c.Customer
	case c.Deletes:
		delete(r.Orders, c.ID)
	default:
		r.Orders[c.ID] = c.Order
	}
}

// A SaleID is an order's ID, and its customer's.
type SaleID struct{ First, Second int64 }

// Sales is the inner join.
func (r Rows) Sales() map[SaleID]Sale {
	sales := map[SaleID]Sale{}
	for id, order := range r.Orders {
		if customer, ok := r.Customers[order.Customer]; ok {
			sales[SaleID{id, order.Customer}] = Sale{Region: customer.Region, Amount: order.Amount}
		}
	}
	return sales
}

// Sums has the amount of each region's sales.
func (r Rows) Sums() map[string]int64 {
	sums := map[string]int64{}
	for _, sale := range r.Sales() {
		sums[sale.Region] += sale.Amount
	}
	return sums
}

// TopSize is the N of each Top-N.
const TopSize = 10

// A Ranked is one row of a Top-N.
type Ranked[K, V any] struct {
	Key   K `json:"key"`
	Value V `json:"value"`
}

// LargestSales is the Top-N of each region. Of equal amounts, the earlier order wins.
func (r Rows) LargestSales() map[string][]Ranked[SaleID, Sale] {
	regions := map[string][]Ranked[SaleID, Sale]{}
	for id, sale := range r.Sales() {
		regions[sale.Region] = append(regions[sale.Region], Ranked[SaleID, Sale]{id, sale})
	}
	for region, sales := range regions {
		slices.SortFunc(sales, func(a, b Ranked[SaleID, Sale]) int {
			return cmp.Or(cmp.Compare(b.Value.Amount, a.Value.Amount), cmp.Compare(a.Key.First, b.Key.First))
		})
		regions[region] = sales[:min(len(sales), TopSize)]
	}
	return regions
}
