package processor_test

import (
	"strconv"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
)

func ExampleAccumulate() {
	longest := processor.Accumulator[string, int64, string]{
		Codec:  codec.Int64,
		Add:    func(most int64, items string) (int64, error) { return max(most, int64(len(items))), nil },
		Merge:  func(a, b int64) int64 { return max(a, b) },
		Result: func(most int64) string { return strconv.FormatInt(most, 10) + " letters" },
	}
	printTopic(order(func(t *processor.Topology) {
		processor.Accumulate(orders.Read(t), "longest", codec.String, longest).To(receipts)
	}), receipts)
	// Output: ann=3 letters, bo=8 letters
}

func ExampleAverage() {
	means := processor.NewTopic("means", codec.String, codec.Float64)
	printTopic(order(func(t *processor.Topology) {
		length := processor.Average(func(items string) int { return len(items) })
		processor.Accumulate(orders.Read(t), "length", codec.String, length).To(means)
	}), means)
	// Output: ann=3, bo=8
}
