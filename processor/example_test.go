package processor_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

var (
	orders   = processor.NewTopic("orders", codec.String, codec.String)
	receipts = processor.NewTopic("receipts", codec.String, codec.String)
	tallies  = processor.NewTopic("tallies", codec.String, codec.Int64)
)

// order sends three orders, at one, two and three seconds.
func order(define func(*processor.Topology)) *processortest.Driver {
	d := processortest.New(nil, define)
	processortest.Send(d, orders,
		text{Key: "ann", Value: "tea", Time: 1000}, text{Key: "bo", Value: "tea cake", Time: 2000}, text{Key: "ann", Value: "jam", Time: 3000})
	return d
}

func printTopic[K, V any](d *processortest.Driver, topic processor.Topic[K, V]) {
	fmt.Println(strings.Join(show(processortest.Read(d, topic)), ", "))
}

func ExampleStream_Filter() {
	printTopic(order(func(t *processor.Topology) {
		orders.Read(t).Filter(func(customer, _ string) bool { return customer == "ann" }).To(receipts)
	}), receipts)
	// Output: ann=tea, ann=jam
}

func ExampleMapValues() {
	printTopic(order(func(t *processor.Topology) {
		processor.MapValues(orders.Read(t), func(_, items string) (string, error) { return strings.ToUpper(items), nil }).To(receipts)
	}), receipts)
	// Output: ann=TEA, bo=TEA CAKE, ann=JAM
}

func ExampleMap() {
	printTopic(order(func(t *processor.Topology) {
		processor.Map(orders.Read(t), func(customer, items string) (string, string, error) { return items, customer, nil }).To(receipts)
	}), receipts)
	// Output: tea=ann, tea cake=bo, jam=ann
}

func ExampleFlatMap() {
	printTopic(order(func(t *processor.Topology) {
		processor.FlatMap(orders.Read(t), func(customer, items string, emit func(string, string)) error {
			for item := range strings.FieldsSeq(items) {
				emit(item, customer)
			}
			return nil
		}).To(receipts)
	}), receipts)
	// Output: tea=ann, tea=bo, cake=bo, jam=ann
}

func ExampleStream_Branch() {
	printTopic(order(func(t *processor.Topology) {
		branches := orders.Read(t).Branch(
			func(_, items string) bool { return items == "tea" },
			func(_, items string) bool { return items == "jam" })
		branches[0].Merge(branches[1]).To(receipts)
	}), receipts)
	// Output: ann=tea, ann=jam
}

func ExampleConnect() {
	d := order(func(t *processor.Topology) {
		processor.MapValues(processor.Connect(orders.Read(t), tallies.Read(t)), func(_ string, e processor.Either[string, int64]) (string, error) {
			if e.IsRight {
				return fmt.Sprint("paid ", e.Right), nil
			}
			return e.Left, nil
		}).To(receipts)
	})
	processortest.Send(d, tallies, processor.Record[string, int64]{Key: "bo", Value: 7})
	printTopic(d, receipts)
	// Output: ann=tea, bo=tea cake, ann=jam, bo=paid 7
}

func ExampleAggregate() {
	printTopic(order(func(t *processor.Topology) {
		processor.Aggregate(words(orders.Read(t)), kstore.Define("sold", codec.String, codec.Int64), processor.Sum).To(tallies)
	}), tallies)
	// Output: tea=2, cake=1, jam=1
}

func ExampleCount() {
	printTopic(order(func(t *processor.Topology) {
		byInitial := processor.KeyBy(orders.Read(t), func(_, items string) string { return items[:1] })
		processor.Count(byInitial, kstore.Define("initials", codec.String, codec.Int64)).To(tallies)
	}), tallies)
	// Output: t=2, j=1
}

func ExampleFold() {
	printTopic(order(func(t *processor.Topology) {
		baskets := kstore.Define("baskets", codec.String, codec.String)
		processor.Fold(orders.Read(t), baskets, func(basket, items string) (string, error) { return basket + "+" + items, nil }).To(receipts)
	}), receipts)
	// Output: ann=+tea+jam, bo=+tea cake
}

func ExampleStream_Latest() {
	printTopic(order(func(t *processor.Topology) { orders.Read(t).Latest(codec.String).To(receipts) }), receipts)
	// Output: ann=jam, bo=tea cake
}

func ExampleRoute() {
	type route = processor.Route[string, string]
	for _, grouping := range []func(route) processor.Stream[string, string]{
		route.ByKey,
		route.Shuffle,
		route.All,
		route.Global,
		func(r route) processor.Stream[string, string] {
			return r.Fields(func(dst []byte, customer, _ string) ([]byte, error) { return append(dst, customer[0]), nil })
		},
		func(r route) processor.Stream[string, string] {
			return r.Direct(func(_, _ string, tasks int) int { return tasks - 1 })
		},
		func(r route) processor.Stream[string, string] {
			return r.Custom(func(_, items string, _ int, send func(int)) {
				if items == "jam" {
					send(0)
				}
			})
		},
	} {
		printTopic(order(func(t *processor.Topology) {
			routed := grouping(orders.Read(t).Route("routed", codec.String, codec.String).Partitions(2))
			processor.Process(routed, "where", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, string], error) {
				task, _ := c.Task()
				return func(r text) error {
					emit(processor.WithValue(r, int64(task)))
					return nil
				}, nil
			}).To(tallies)
		}), tallies)
	}
	// Output:
	// ann=0, bo=0, ann=0
	// bo=0, ann=1, ann=1
	// ann=0, bo=0, ann=0, ann=1, bo=1, ann=1
	// ann=0, bo=0, ann=0
	// ann=0, bo=0, ann=0
	// ann=1, bo=1, ann=1
	// ann=0
}

func ExampleProcess() {
	seen := kstore.Define("seen", codec.String, codec.None, kstore.TTL(time.Hour))
	repeats := processor.NewOutput[string, int64]("repeats")
	d := order(func(t *processor.Topology) {
		firsts := processor.Process(orders.Read(t), "first orders", func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
			customers, repeat := seen.Open(c), repeats.Open(c)
			return func(r text) error {
				if _, known := customers.Get(r.Key); known {
					id, _ := c.MessageID()
					repeat(processor.WithValue(r, id.Offset))
				} else {
					customers.Put(r.Key, struct{}{})
					emit(r)
				}
				return nil
			}, nil
		}, seen, repeats)
		firsts.To(receipts)
		processor.OutputOf(firsts, repeats).To(tallies)
	})
	printTopic(d, receipts)
	printTopic(d, tallies)
	d.Advance(2 * time.Hour)
	fmt.Println(len(processortest.Contents(d, seen)), "customers are remembered")
	// Output:
	// ann=tea, bo=tea cake
	// ann=2
	// 0 customers are remembered
}

func ExampleTimerSet() {
	reminders := processor.NewTimerSet("reminders", codec.String, processor.EventTime)
	d := order(func(t *processor.Topology) {
		processor.Process(orders.Read(t), "remind", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, string], error) {
			timers := reminders.Open(c, func(customer string, at int64) error {
				emit(processor.Record[string, int64]{Key: customer, Value: at, Time: at})
				return nil
			})
			return func(r text) error {
				timers.Set(r.Key, r.Time+10_000)
				return nil
			}, nil
		}, reminders).To(tallies)
	})
	d.Crash()
	d.AdvanceWatermark(12_000)
	printTopic(d, tallies)
	// Output: ann=11000, bo=12000
}

func ExampleTicker() {
	seconds := processor.NewTicker("seconds", time.Second, processor.EventTime)
	printTopic(order(func(t *processor.Topology) {
		processor.Process(orders.Read(t), "tick", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, string], error) {
			seconds.Open(c, func(at int64) error {
				emit(processor.Record[string, int64]{Key: "tick", Value: at, Time: at})
				return nil
			})
			return func(text) error { return nil }, nil
		}, seconds).To(tallies)
	}), tallies)
	// Output: tick=2000, tick=3000
}

func ExampleAsync() {
	printTopic(order(func(t *processor.Topology) {
		step := processor.AsyncStep[string, string]{Name: "pricing", Keys: codec.String, Values: codec.String, MaxPending: 1}
		processor.Async(orders.Read(t), step, func(_ context.Context, _, items string) (int64, error) {
			return int64(len(items)), nil // in place of a call to a service
		}).To(tallies)
	}), tallies)
	// Output: ann=3, bo=8, ann=3
}
