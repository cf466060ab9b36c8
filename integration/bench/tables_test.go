//go:build integration

package bench

import (
	"flag"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/integration/internal/tablejoin"
	"github.com/weirstream/weir/internal/testing/testrig"
)

var tablesScale = flag.Float64("tables.scale", 1, "multiplies the input of BenchmarkTables")

// BenchmarkTables gives the cost of each operator on tables. That includes starting the
// process, reading the input and keeping it as a table.
func BenchmarkTables(b *testing.B) {
	scaled := func(n int) int { return int(float64(n) * *tablesScale) }
	b.Run("start-up", func(b *testing.B) { // which weighs on the smaller size
		in := newTableInput(b)
		in.send(10, tablejoin.ShapeOf(10).Changes())
		in.newApp(b, summedJoin).run().report(1, "run")
	})
	for _, spread := range spreads {
		for _, times := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/%dx", spread.name, times), func(b *testing.B) {
				shape := tablejoin.ShapeOf(scaled(40_000 * times))
				shape.Hot = spread.hot
				in := newTableInput(b)
				in.send(scaled(40_000*times), shape.Changes())
				for _, op := range tableOperators {
					b.Run(op.name, func(b *testing.B) {
						records := in.orders
						if op.joins {
							records += in.customers
						}
						in.newApp(b, op).run().report(records, "record")
					})
				}
			})
		}
	}
	for _, partners := range []int{100_000, 1_000_000} {
		for _, op := range []tableOperator{summedJoin, writtenJoin} {
			b.Run(fmt.Sprintf("partners/%d/%s", partners, op.name), func(b *testing.B) { updateARowWith(b, op, scaled(partners)) })
		}
	}
}

// updateARowWith loads one customer's orders, and then measures a run that only moves the customer.
func updateARowWith(b *testing.B, op tableOperator, partners int) {
	in, id := newTableInput(b), int64(0)
	moveTo := func(region string) {
		in.send(1, func() tablejoin.Change {
			return tablejoin.Change{OfCustomer: true, ID: tablejoin.HotCustomer, Customer: tablejoin.Customer{Region: region}}
		})
	}
	moveTo("north")
	in.send(partners, func() tablejoin.Change {
		id++
		return tablejoin.Change{ID: id, Order: tablejoin.Order{Customer: tablejoin.HotCustomer, Amount: 1 + id%10_000}}
	})
	app := in.newApp(b, op)
	loading := app.run()
	moveTo("south")
	app.run().report(partners, "partner")
	b.ReportMetric(float64(loading.cpu.Microseconds())/float64(partners), "load-cpu-µs/record")
	b.ReportMetric(float64(loading.peak)/(1<<20), "load-peak-MiB")
}

// A tableInput is the two topics, and the rows that they hold.
type tableInput struct {
	*workload
	rows              tablejoin.Rows
	orders, customers int // records
}

func newTableInput(b *testing.B) *tableInput {
	in := &tableInput{workload: newWorkloadOf(b, tableWorkloads, "operator"), rows: tablejoin.NewRows()}
	for _, topic := range tablejoin.Inputs {
		testrig.CreateTopic(b, in.brokers, in.id+"-"+topic, partitions)
	}
	return in
}

func (in *tableInput) send(count int, next func() tablejoin.Change) {
	producer := testrig.Client(in.b, in.brokers)
	failure := kgo.AbortingFirstErrPromise(producer)
	for range count {
		change := next()
		if in.rows.Apply(change); change.OfCustomer {
			in.customers++
		} else {
			in.orders++
		}
		producer.Produce(in.b.Context(), change.Record(in.id), failure.Promise())
	}
	if err := failure.Err(); err != nil {
		in.b.Fatal(err)
	}
}

// A tableApp is one operator on an input that others may share.
type tableApp struct {
	*workload
	in   *tableInput
	op   tableOperator
	disk string
}

func (in *tableInput) newApp(b *testing.B, op tableOperator) *tableApp {
	return &tableApp{workload: newWorkloadOf(b, tableWorkloads, in.app), in: in, op: op, disk: b.TempDir()}
}

// run goes to the end of the input, and fails on a wrong result.
func (a *tableApp) run() cost {
	topics := "orders=" + a.in.id + "-orders"
	if a.op.joins {
		topics += ",customers=" + a.in.id + "-customers"
	}
	c := a.measure("--set", "name="+a.op.name, "--topics", topics, "--state-dir", a.disk, "--until-end")
	if err := a.op.results(a.in.rows).Check(testrig.ReadTopic(a.b, a.brokers, a.id+"-output")); err != nil {
		a.b.Fatal(err)
	}
	return c
}
