//go:build integration

package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/integration/internal/tablejoin"
	"github.com/weirstream/weir/internal/testing/testrig"
)

var tableFaults = flag.Int("table-faults", 0, "how many faults TestChaosOnTables makes; `make chaos` sets it")

// TestChaosOnTables has a world of its own, as TestChaos already takes all of two cores.
func TestChaosOnTables(t *testing.T) {
	if *tableFaults == 0 {
		t.Skip("run it with `make chaos`")
	}
	ofOtherApps := []string{"killed sink", "open upstream transaction", "added partitions", "another producer's rule"}
	kinds := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return slices.Contains(ofOtherApps, f.name) })
	w := newWorld(t)
	views := w.deploy("views", "--standbys", "1")
	w.suffer(kinds, *tableFaults, views.loadTables())
	views.checkViews()
}

// loadTables inserts, updates and deletes orders and customers. One customer has so many
// orders that its join must pause, and moves about every five seconds.
func (f *fleet) loadTables() (stop func()) {
	const hotOrders, movesEvery = 4000, 2000
	next, first := tablejoin.Shape{Customers: 200, Regions: 40, Returning: true}.Changes(), make([]*kgo.Record, hotOrders)
	for i := range first { // the generator's IDs never get this far
		first[i] = tablejoin.Change{ID: int64(1<<40 + i), Order: tablejoin.Order{Customer: tablejoin.HotCustomer, Amount: int64(1 + 3*i)}}.Record(f.id)
	}
	testrig.Produce(f.t, f.brokers, f.topic("orders"), first...)
	return f.loadBy(kgo.StickyKeyPartitioner(nil), func(n int, random *rand.Rand) *kgo.Record {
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
