package kstore_test

import (
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// charge gives a processor four of Ann's charges.
func charge(store processor.Resource, open func(*processor.Context) func(record)) *processortest.Driver {
	d := processortest.New(nil, func(t *processor.Topology) {
		processor.Process(input.Read(t), "charges", func(c *processor.Context, _ processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			handle := open(c)
			return func(r record) error {
				handle(r)
				return nil
			}, nil
		}, store)
	})
	for _, cents := range []int64{30, 10, 30, 20} {
		processortest.Send(d, input, record{Key: "ann", Value: cents})
	}
	return d
}

func ExampleDefineList() {
	recent := kstore.DefineList("recent", codec.String, codec.Int64)
	d := charge(recent, func(c *processor.Context) func(record) {
		lists := recent.Open(c)
		return func(r record) {
			list := lists.Of(r.Key)
			list.Append(r.Value)
			if list.Len() > 3 {
				list.PopFront()
			}
		}
	})
	fmt.Println(processortest.ListOf(d, recent, "ann"))
	// Output: [10 30 20]
}

func ExampleDefineMap() {
	times := kstore.DefineMap("times", codec.String, codec.Int64, codec.Int64)
	d := charge(times, func(c *processor.Context) func(record) {
		maps := times.Open(c)
		return func(r record) {
			byAmount := maps.Of(r.Key)
			n, _ := byAmount.Get(r.Value)
			byAmount.Put(r.Value, n+1)
		}
	})
	fmt.Println(processortest.MapOf(d, times, "ann"))
	// Output: [{10 1} {20 1} {30 2}]
}

func ExampleDefineSet() {
	amounts := kstore.DefineSet("amounts", codec.String, codec.Int64)
	charge(amounts, func(c *processor.Context) func(record) {
		sets := amounts.Open(c)
		return func(r record) {
			if !sets.Of(r.Key).Add(r.Value) {
				fmt.Println(r.Value, "again")
			}
		}
	})
	// Output: 30 again
}

func ExampleStore_Prefix() {
	paths := kstore.Define("paths", codec.String, codec.Int64)
	charge(paths, func(c *processor.Context) func(record) {
		store := paths.Open(c)
		return func(r record) {
			store.Put(fmt.Sprint(r.Key, "/", r.Value), r.Value)
			for path := range store.Prefix("ann/2") {
				fmt.Println(path)
			}
		}
	})
	// Output: ann/20
}
