//go:build integration

package chaos

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/integration/internal/tablejoin"
	"github.com/weirstream/weir/internal/testing/testrig"
)

// loadTables inserts, updates and deletes orders and customers. One customer has so many
// orders that its join must pause, and moves about every five seconds.
func (f *fleet) loadTables() (stop func()) {
	const hotOrders, movesEvery = 4000, 1000
	next, first := tablejoin.Shape{Customers: 200, Regions: 40, Returning: true}.Changes(), make([]*kgo.Record, hotOrders)
	for i := range first { // the generator's IDs never get this far
		first[i] = tablejoin.Change{ID: int64(1<<40 + i), Order: tablejoin.Order{Customer: tablejoin.HotCustomer, Amount: int64(1 + 3*i)}}.Record(f.id)
	}
	testrig.Produce(f.t, f.brokers, f.topic("orders"), first...)
	// Each burst commits at every hop, and a steady load would starve the brokers on two cores.
	return f.loadBy(kgo.StickyKeyPartitioner(nil), pace{100, 500 * time.Millisecond}, func(n int, random *rand.Rand) *kgo.Record {
		if n%movesEvery != movesEvery-1 {
			return next().Record(f.id)
		}
		// Some of these regions have no other customer, and so become empty.
		region := tablejoin.Customer{Region: fmt.Sprint("region-", 37+random.IntN(6))}
		return tablejoin.Change{OfCustomer: true, ID: tablejoin.HotCustomer, Customer: region}.Record(f.id)
	})
}

// checkViews would see any change that was lost or repeated after the join, as a sum keeps
// such an error for ever.
func (f *fleet) checkViews() {
	f.t.Helper()
	rows, records := tablejoin.NewRows(), 0
	for _, input := range tablejoin.Inputs {
		for _, r := range f.read(input) {
			change, err := tablejoin.ChangeOf(r, input == "customers")
			if err != nil {
				f.t.Fatalf("%s: %v", r.Value, err)
			}
			rows.Apply(change)
			records++
		}
	}
	if err := tablejoin.InJSON(rows.Sums()).Check(f.read("output")); err != nil {
		f.t.Errorf("the sums of a join: %v", err)
	}
	if err := tablejoin.InJSON(rows.LargestSales()).Check(f.read("top")); err != nil {
		f.t.Errorf("the Top-N of a join: %v", err)
	}
	f.t.Logf("tables: %d records in, which leave %d orders and %d customers", records, len(rows.Orders), len(rows.Customers))
}
