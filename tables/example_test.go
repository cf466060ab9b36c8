package tables_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/tables"
)

type Invoice struct {
	Customer string
	Amount   int64
	Paid     bool
}

type invoiceChange = processor.Record[string, Invoice]

var (
	invoiceTopic = processor.NewTopic("invoices", codec.String, codec.JSON[Invoice]())
	townTopic    = processor.NewTopic("towns", codec.String, codec.String) // by customer
	amountTopic  = processor.NewTopic("amounts", codec.String, codec.Int64)
)

func invoiceTable(t *processor.Topology, options ...kstore.Option) processor.Table[string, Invoice] {
	return invoiceTopic.Read(t).ToTable(kstore.Define("invoices", codec.String, codec.JSON[Invoice](), options...))
}

func townTable(t *processor.Topology) processor.Table[string, string] {
	return townTopic.Read(t).ToTable(kstore.Define("towns", codec.String, codec.String))
}

func customerOf(_ string, i Invoice) string { return i.Customer }
func amountOf(_ string, i Invoice) int64    { return i.Amount }

// bill sends two invoices for Ann, and one that Bo has paid.
func bill(define func(*processor.Topology)) *processortest.Driver {
	d := processortest.New(nil, define)
	processortest.Send(d, invoiceTopic,
		invoiceChange{Key: "i1", Value: Invoice{Customer: "ann", Amount: 30}},
		invoiceChange{Key: "i2", Value: Invoice{Customer: "ann", Amount: 50}},
		invoiceChange{Key: "i3", Value: Invoice{Customer: "bo", Amount: 20, Paid: true}})
	return d
}

func moveAnnTo(d *processortest.Driver, town string) {
	processortest.Send(d, townTopic, processor.Record[string, string]{Key: "ann", Value: town})
}

// printChanges prints a topic's new records on one line, sorted.
func printChanges[K, V any](d *processortest.Driver, topic processor.Topic[K, V]) {
	var changes []string
	for _, r := range processortest.Read(d, topic) {
		if r.NullValue {
			changes = append(changes, fmt.Sprint(r.Key, " deleted"))
		} else {
			changes = append(changes, fmt.Sprint(r.Key, "=", r.Value))
		}
	}
	slices.Sort(changes)
	fmt.Println(strings.Join(changes, ", "))
}

// A row that no longer passes is withdrawn. One that never passed leaves no tombstone.
func ExampleFilter() {
	d := bill(func(t *processor.Topology) {
		unpaid := tables.Filter(invoiceTable(t), func(_ string, i Invoice) bool { return !i.Paid })
		owed := tables.MapValues(unpaid, codec.Int64, func(_ string, i Invoice) (int64, error) { return i.Amount, nil })
		owed.Changes().To(amountTopic)
	})
	printChanges(d, amountTopic)
	processortest.Send(d, invoiceTopic,
		invoiceChange{Key: "i1", Value: Invoice{Customer: "ann", Amount: 30, Paid: true}},
		invoiceChange{Key: "i3", NullValue: true})
	printChanges(d, amountTopic)
	// Output:
	// i1=30, i2=50
	// i1 deleted
}

func ExampleStore() {
	open := kstore.Define("open", codec.String, codec.JSON[Invoice]())
	d := bill(func(t *processor.Topology) {
		tables.Store(tables.Filter(invoiceTable(t), func(_ string, i Invoice) bool { return !i.Paid }), open)
	})
	for _, r := range processortest.Contents(d, open) {
		fmt.Println(r.Key, r.Value.Amount)
	}
	// Output:
	// i1 30
	// i2 50
}

// A row that changes its group leaves one sum for another, and an empty group is deleted.
func ExampleGroupBy() {
	d := bill(func(t *processor.Topology) {
		byCustomer := tables.GroupBy(invoiceTable(t), customerOf)
		billed := tables.Sum(byCustomer, kstore.Define("billed", codec.String, codec.Int64), amountOf)
		billed.Changes().To(amountTopic)
	})
	printChanges(d, amountTopic)
	processortest.Send(d, invoiceTopic, invoiceChange{Key: "i1", Value: Invoice{Customer: "bo", Amount: 30}})
	printChanges(d, amountTopic)
	processortest.Send(d, invoiceTopic, invoiceChange{Key: "i2", NullValue: true})
	printChanges(d, amountTopic)
	// Output:
	// ann=80, bo=20
	// ann=50, bo=50
	// ann deleted
}

// As events, two records with one key both count.
func ExampleGroupStream() {
	d := bill(func(t *processor.Topology) {
		byCustomer := tables.GroupStream(invoiceTopic.Read(t), codec.String, codec.JSON[Invoice](), customerOf)
		tables.Max(byCustomer, kstore.Define("record", codec.String, codec.Int64), amountOf).Changes().To(amountTopic)
	})
	printChanges(d, amountTopic)
	processortest.Send(d, invoiceTopic,
		invoiceChange{Key: "i2", Value: Invoice{Customer: "ann", Amount: 5}},
		invoiceChange{Key: "i3", Value: Invoice{Customer: "bo", Amount: 25}})
	printChanges(d, amountTopic)
	// Output:
	// ann=50, bo=20
	// bo=25
}

// When a member leaves, the next takes its place.
func ExampleTopN() {
	ranking := codec.JSON[[]tables.Row[string, Invoice]]()
	results := processor.NewTopic("largest", codec.String, ranking)
	d := bill(func(t *processor.Topology) {
		all := tables.GroupBy(invoiceTable(t), func(string, Invoice) string { return "all" })
		largest := tables.TopN(all, kstore.Define("largest", codec.String, ranking), 2, tables.Descending(amountOf))
		largest.Changes().To(results)
	})
	printChanges(d, results)
	processortest.Send(d, invoiceTopic, invoiceChange{Key: "i2", NullValue: true})
	printChanges(d, results)
	// Output:
	// all=[{i2 {ann 50 false}} {i1 {ann 30 false}}]
	// all=[{i1 {ann 30 false}} {i3 {bo 20 true}}]
}

func invoicesByCustomer(t *processor.Topology) tables.Side[string, string, Invoice] {
	return tables.On(invoiceTable(t), codec.String, func(_ string, i Invoice) (string, bool) { return i.Customer, i.Customer != "" })
}

// A result has the keys of both its rows, and follows a change to either.
func ExampleJoin() {
	labels := processor.NewTopic("labels", codec.PairOf(codec.String, codec.String), codec.String)
	d := bill(func(t *processor.Topology) {
		tables.Join("addressed", invoicesByCustomer(t), tables.ByKey(townTable(t)), codec.String,
			func(i Invoice, town string) (string, error) { return fmt.Sprint(i.Amount, " from ", town), nil },
		).Changes().To(labels)
	})
	moveAnnTo(d, "Leeds")
	printChanges(d, labels)
	moveAnnTo(d, "York")
	printChanges(d, labels)
	// Output:
	// {i1 ann}=30 from Leeds, {i2 ann}=50 from Leeds
	// {i1 ann}=30 from York, {i2 ann}=50 from York
}

// The amounts by town, which move when a customer does.
func ExampleLeftJoin() {
	type key = codec.Pair[string, processor.Optional[string]]
	type located struct {
		Town   string
		Amount int64
	}
	d := bill(func(t *processor.Topology) {
		joined := tables.LeftJoin("located", invoicesByCustomer(t), tables.ByKey(townTable(t)), codec.JSON[located](),
			func(i Invoice, town processor.Optional[string]) (located, error) {
				if !town.Present {
					town.Value = "unknown"
				}
				return located{town.Value, i.Amount}, nil
			})
		byTown := tables.GroupBy(joined, func(_ key, l located) string { return l.Town })
		tables.Sum(byTown, kstore.Define("by-town", codec.String, codec.Int64), func(_ key, l located) int64 { return l.Amount }).
			Changes().To(amountTopic)
	})
	printChanges(d, amountTopic)
	moveAnnTo(d, "Leeds")
	printChanges(d, amountTopic)
	// Output:
	// unknown=100
	// Leeds=80, unknown=20
}

// The invoices that cannot be posted, as their customer has no town.
func ExampleAntiJoin() {
	held := processor.NewTopic("held", codec.String, codec.JSON[Invoice]())
	d := bill(func(t *processor.Topology) {
		tables.AntiJoin("held", invoicesByCustomer(t), tables.ByKey(townTable(t))).Changes().To(held)
	})
	printChanges(d, held)
	moveAnnTo(d, "Leeds")
	printChanges(d, held)
	// Output:
	// i1={ann 30 false}, i2={ann 50 false}, i3={bo 20 true}
	// i1 deleted, i2 deleted
}

// A row that expires is deleted from all that is made of its table.
func Example_timeToLive() {
	d := bill(func(t *processor.Topology) {
		recent := invoiceTable(t, kstore.TTL(24*time.Hour))
		tables.Count(tables.GroupBy(recent, customerOf), kstore.Define("recent", codec.String, codec.Int64)).Changes().To(amountTopic)
	})
	printChanges(d, amountTopic)
	d.Advance(20 * time.Hour)
	processortest.Send(d, invoiceTopic, invoiceChange{Key: "i1", Value: Invoice{Customer: "ann", Amount: 35}})
	d.Advance(5 * time.Hour)
	printChanges(d, amountTopic)
	// Output:
	// ann=2, bo=1
	// ann=1, bo deleted
}
