package batch

import (
	"cmp"
	"fmt"
	"slices"
)

// The left events are orders, and the right ones customers. Each is a new version of its
// key's row, unless it deletes.

// CustomerOf is the key that a version of an order joins on. Most have the same.
func CustomerOf(id int64) string {
	if id%4 != 0 {
		return "c0"
	}
	return fmt.Sprint("c", id%3)
}

// RegionOf is the group of a sale, which its customer's version decides.
func RegionOf(sale int64) string { return Bucket(sale % 1000) }

// RankOf is what a sale is ranked by. Many are equal.
func RankOf(sale int64) int64 { return sale / 1000 % 5 }

// A Sale is a row of the join. Its value is the Pair of both versions.
type Sale struct {
	Order, Customer string
	Value           int64
}

// Sales joins the rows that are left at the end. The highest rank is first, and then the lowest key.
func Sales(events []Event) (sales []Sale) {
	orders, customers := map[string]int64{}, map[string]int64{}
	for _, e := range events {
		rows := orders
		if e.Right {
			rows = customers
		}
		if rows[e.Key] = e.ID; e.Deletes {
			delete(rows, e.Key)
		}
	}
	for key, order := range orders {
		if customer, ok := customers[CustomerOf(order)]; ok {
			sales = append(sales, Sale{key, CustomerOf(order), Pair(order, customer)})
		}
	}
	slices.SortFunc(sales, func(a, b Sale) int {
		return cmp.Or(cmp.Compare(RankOf(b.Value), RankOf(a.Value)), cmp.Compare(a.Order, b.Order))
	})
	return sales
}

// ByRegion returns each region's sum, and its first n sales.
func ByRegion(sales []Sale, n int) (sums map[string]int64, tops map[string][]Sale) {
	sums, tops = map[string]int64{}, map[string][]Sale{}
	for _, sale := range sales {
		region := RegionOf(sale.Value)
		if sums[region] += sale.Value; len(tops[region]) < n {
			tops[region] = append(tops[region], sale)
		}
	}
	return sums, tops
}
