package windows_test

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

type sale = processor.Record[string, int64]

var (
	sales   = processor.NewTopic("sales", codec.String, codec.Int64)
	takings = processor.NewTopic("takings", windows.KeyCodec(codec.String), codec.Int64)
	sums    = kstore.Define("sums", codec.String, codec.Int64)
	notes   = processor.NewTopic("notes", codec.String, codec.String)
)

// sell sends sales of tea: 1 at one second, 2 at four, and 4 at twelve.
func sell(define func(*processor.Topology)) *processortest.Driver {
	d := processortest.New(nil, define)
	processortest.Send(d, sales, sale{Key: "tea", Value: 1, Time: 1000}, sale{Key: "tea", Value: 2, Time: 4000}, sale{Key: "tea", Value: 4, Time: 12_000})
	d.Drain()
	return d
}

func show[K, V any](d *processortest.Driver, topic processor.Topic[K, V]) {
	for _, r := range processortest.Read(d, topic) {
		fmt.Println(r.Key, r.Value)
	}
}

func ExampleAggregate() {
	tooLate := processor.NewTopic("too-late", codec.String, codec.Int64)
	d := sell(func(t *processor.Topology) {
		results, late := windows.Aggregate(sales.Read(t), sums, windows.Tumbling{Size: 10 * time.Second}, processor.Sum)
		results.To(takings)
		late.To(tooLate)
	})
	show(d, takings)
	processortest.Send(d, sales, sale{Key: "tea", Value: 8, Time: 9000})
	show(d, tooLate)
	// Output:
	// {tea 0 10000} 3
	// {tea 10000 20000} 4
	// tea 8
}

func ExampleCount() {
	show(sell(func(t *processor.Topology) {
		results, _ := windows.Count(sales.Read(t), sums, windows.Tumbling{Size: 10 * time.Second, Emit: windows.Updates})
		results.To(takings)
	}), takings)
	// Output:
	// {tea 0 10000} 1
	// {tea 0 10000} 2
	// {tea 10000 20000} 1
}

func ExampleHopping() {
	show(sell(func(t *processor.Topology) {
		results, _ := windows.Aggregate(sales.Read(t), sums, windows.Hopping{Size: 10 * time.Second, Advance: 4 * time.Second}, processor.Sum)
		results.To(takings)
	}), takings)
	// Output:
	// {tea 0 10000} 3
	// {tea 4000 14000} 6
	// {tea 8000 18000} 4
	// {tea 12000 22000} 4
}

func ExampleSliding() {
	show(sell(func(t *processor.Topology) {
		results, _ := windows.Aggregate(sales.Read(t), sums, windows.Sliding{Size: 10 * time.Second}, processor.Sum)
		results.To(takings)
	}), takings)
	// Output:
	// {tea 0 10000} 3
	// {tea 1001 11001} 2
	// {tea 2000 12000} 6
	// {tea 4001 14001} 4
}

func ExampleSession() {
	show(sell(func(t *processor.Topology) {
		results, _ := windows.Aggregate(sales.Read(t), sums, windows.Session{Gap: 5 * time.Second}, processor.Sum)
		results.To(takings)
	}), takings)
	// Output:
	// {tea 1000 4000} 3
	// {tea 12000 12000} 4
}

var (
	tills    = kstore.Define("tills", codec.String, codec.String)
	receipts = processor.NewTopic("receipts", windows.KeyCodec(codec.String), codec.String)
)

func ringUp(receipt string, amount int64) (string, error) {
	return fmt.Sprintf("%s+%d", receipt, amount), nil
}

func ExampleFold() {
	show(sell(func(t *processor.Topology) {
		results, _ := windows.Fold(sales.Read(t), tills, windows.Tumbling{Size: time.Minute}, ringUp)
		results.To(receipts)
	}), receipts)
	// Output: {tea 0 60000} +1+2+4
}

func ExampleFoldSessions() {
	show(sell(func(t *processor.Topology) {
		staple := func(earlier, later string) string { return earlier + later }
		results, _ := windows.FoldSessions(sales.Read(t), tills, windows.Session{Gap: 5 * time.Second}, ringUp, staple)
		results.To(receipts)
	}), receipts)
	// Output:
	// {tea 1000 4000} +1+2
	// {tea 12000 12000} +4
}

var (
	orders, payments         = processor.NewTopic("orders", codec.String, codec.String), processor.NewTopic("payments", codec.String, codec.Int64)
	orderStore, paymentStore = kstore.Define("orders", codec.String, codec.String), kstore.Define("payments", codec.String, codec.Int64)
	inAMinute                = windows.Within{After: time.Minute}
)

// orderAndPay pays for one order in time, and for another too late.
func orderAndPay(define func(*processor.Topology)) {
	d := processortest.New(nil, define)
	processortest.Send(d, orders, processor.Record[string, string]{Key: "ann", Value: "tea"}, processor.Record[string, string]{Key: "bob", Value: "jam"})
	processortest.Send(d, payments, sale{Key: "ann", Value: 3, Time: 60_000}, sale{Key: "bob", Value: 5, Time: 60_001})
	d.Drain()
	show(d, notes)
}

func ExampleJoin() {
	orderAndPay(func(t *processor.Topology) {
		paid, _ := windows.Join(orders.Read(t), payments.Read(t), orderStore, paymentStore, inAMinute,
			func(_, order string, amount int64) (string, error) {
				return fmt.Sprint("paid ", amount, " for ", order), nil
			})
		paid.To(notes)
	})
	// Output: ann paid 3 for tea
}

func ExampleLeftJoin() {
	orderAndPay(func(t *processor.Topology) {
		checked, _ := windows.LeftJoin(orders.Read(t), payments.Read(t), orderStore, paymentStore, inAMinute,
			func(_, order string, payment processor.Optional[int64]) (string, error) {
				return fmt.Sprint(order, " paid for: ", payment.Present), nil
			})
		checked.To(notes)
	})
	// Output:
	// ann tea paid for: true
	// bob jam paid for: false
}

func ExampleOuterJoin() {
	orderAndPay(func(t *processor.Topology) {
		checked, _ := windows.OuterJoin(orders.Read(t), payments.Read(t), orderStore, paymentStore, inAMinute,
			func(_ string, order processor.Optional[string], payment processor.Optional[int64]) (string, error) {
				return fmt.Sprint("ordered: ", order.Present, ", paid: ", payment.Present), nil
			})
		checked.To(notes)
	})
	// Output:
	// ann ordered: true, paid: true
	// bob ordered: true, paid: false
	// bob ordered: false, paid: true
}

// The sales are read after both prices, and each still meets the price of its own time.
func ExampleJoinAsOf() {
	prices, priceStore := processor.NewTopic("prices", codec.String, codec.Int64), kstore.Define("prices", codec.String, codec.Int64)
	d := processortest.New(nil, func(t *processor.Topology) {
		priced, _ := windows.JoinAsOf(sales.Read(t), prices.Read(t), kstore.Define("unpriced", codec.String, codec.Int64), priceStore, windows.AsOf{},
			func(_ string, cups, price int64) (string, error) { return fmt.Sprint(cups, " at ", price), nil })
		priced.To(notes)
	})
	processortest.Send(d, prices, sale{Key: "tea", Value: 30, Time: 1000}, sale{Key: "tea", Value: 35, Time: 5000})
	processortest.Send(d, sales, sale{Key: "tea", Value: 1, Time: 4000}, sale{Key: "tea", Value: 2, Time: 5000})
	d.Drain()
	show(d, notes)
	// Output:
	// tea 1 at 30
	// tea 2 at 35
}

// A running total needs only the records that are new and those that have expired.
func ExampleEvaluate() {
	recent := kstore.Define("recent", codec.String, codec.Int64)
	show(sell(func(t *processor.Topology) {
		lastTwo := windows.Storm{Length: windows.Records(2), Slide: windows.Records(1)}
		results, _ := windows.Evaluate(sales.Read(t), recent, lastTwo,
			func(c *processor.Context, emit func(string, string)) (func(*windows.Window[string, int64]) error, error) {
				store := sums.Open(c)
				return func(w *windows.Window[string, int64]) error {
					total, _ := store.Get("all")
					for r := range w.New() {
						total += r.Value
					}
					for r := range w.Expired() {
						total -= r.Value
					}
					store.Put("all", total)
					emit("all", fmt.Sprintf("offsets %d to %d: %d", w.First.Offset, w.Last.Offset, total))
					return nil
				}, nil
			}, sums)
		results.To(notes)
	}), notes)
	// Output:
	// all offsets 0 to 0: 1
	// all offsets 0 to 1: 3
	// all offsets 1 to 2: 6
}

func ExampleBatch() {
	waiting := kstore.Define("waiting", codec.String, codec.Int64)
	d := sell(func(t *processor.Topology) {
		windows.Batch(sales.Read(t), waiting, windows.Batches{Size: 2, Every: time.Second},
			windows.Each(func(batch *windows.Window[string, int64], emit func(string, string)) error {
				emit("batch", fmt.Sprint(batch.Number, " has ", batch.Len))
				return nil
			})).To(notes)
	})
	show(d, notes)
	fmt.Println("a second passes")
	d.Advance(time.Second)
	show(d, notes)
	// Output:
	// batch 1 has 2
	// a second passes
	// batch 2 has 1
}
