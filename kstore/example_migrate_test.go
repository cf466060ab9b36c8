package kstore_test

import (
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

func ExampleMigrateValues() {
	type Balance struct {
		Cents    int64
		Currency string
	}
	cents := kstore.Define("cents", codec.String, codec.Int64)
	balances := kstore.Define("balances", codec.String, codec.JSON[Balance](),
		kstore.MigrateValues(cents, func(n int64) (Balance, error) { return Balance{n, "EUR"}, nil }))

	d := processortest.New(nil, func(t *processor.Topology) {
		processor.Aggregate(input.Read(t), cents, processor.Sum)
	})
	processortest.Send(d, input, record{Key: "ann", Value: 30})

	d.Upgrade(func(t *processor.Topology) {
		processor.Fold(input.Read(t), balances, func(b Balance, n int64) (Balance, error) {
			b.Cents += n
			return b, nil
		})
	})
	processortest.Send(d, input, record{Key: "ann", Value: 12})
	fmt.Println(processortest.Contents(d, balances)[0].Value)
	// Output: {42 EUR}
}
