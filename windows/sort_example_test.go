package windows_test

import (
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

// sellOutOfOrder sends sales of tea: 2 at four seconds, 1 at one, and 4 at twelve. It prints the results.
func sellOutOfOrder(apply func(processor.Stream[string, int64]) processor.Stream[string, int64]) {
	out := processor.NewTopic("out", codec.String, codec.Int64)
	d := processortest.New(nil, func(t *processor.Topology) { apply(sales.Read(t)).To(out) })
	processortest.Send(d, sales, sale{Key: "tea", Value: 2, Time: 4000}, sale{Key: "tea", Value: 1, Time: 1000}, sale{Key: "tea", Value: 4, Time: 12_000})
	d.Drain()
	show(d, out)
}

func ExampleSort() {
	sellOutOfOrder(func(s processor.Stream[string, int64]) processor.Stream[string, int64] {
		sorted, _ := windows.Sort(s, sums, 5*time.Second)
		return sorted
	})
	// Output:
	// tea 1
	// tea 2
	// tea 4
}

func ExampleDeduplicate() {
	sellOutOfOrder(func(s processor.Stream[string, int64]) processor.Stream[string, int64] {
		kept, _ := windows.Deduplicate(s, sums, windows.Duplicates{Within: 10 * time.Second, Grace: 5 * time.Second})
		return kept
	})
	// Output:
	// tea 1
	// tea 4
}

func ExampleFirst() {
	sellOutOfOrder(func(s processor.Stream[string, int64]) processor.Stream[string, int64] { return windows.First(s, sums) })
	// Output:
	// tea 2
	// tea 1
}

func ExampleLast() {
	sellOutOfOrder(func(s processor.Stream[string, int64]) processor.Stream[string, int64] { return windows.Last(s, sums) })
	// Output:
	// tea 2
	// tea 4
}

func ExampleOver() {
	sellOutOfOrder(func(s processor.Stream[string, int64]) processor.Stream[string, int64] {
		totals, _ := windows.Over(s, sums, windows.LastRows{Count: 2, Grace: 5 * time.Second}, processor.Sum)
		return totals
	})
	// Output:
	// tea 1
	// tea 3
	// tea 6
}

func ExampleAccumulateOver() {
	sellOutOfOrder(func(s processor.Stream[string, int64]) processor.Stream[string, int64] {
		mean := processor.Average(func(cups int64) int64 { return cups })
		percents, _ := windows.AccumulateOver(s, sums, windows.AllRows{Grace: 5 * time.Second, TTL: 24 * time.Hour}, mean,
			func(_ string, cups int64, mean float64) (int64, error) { return int64(100 * float64(cups) / mean), nil })
		return percents
	})
	// Output:
	// tea 100
	// tea 133
	// tea 171
}
