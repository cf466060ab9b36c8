package sketches_test

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/processor/sketches"
	"github.com/weirstream/weir/windows"
)

// measure sends each number from 1 to 100 twice, within a second of its own.
func measure(define func(*processor.Topology)) *processortest.Driver {
	d := processortest.New(nil, define)
	var sent []reading
	for n := range 200 {
		sent = append(sent, reading{Key: "probe", Value: float64(1 + n/2), Time: int64(n) * 500})
	}
	processortest.Send(d, readings, sent...)
	d.Drain()
	return d
}

func ExampleDistinct() {
	d := measure(func(t *processor.Topology) {
		different := sketches.Distinct(codec.Float64, func(x float64) float64 { return x })
		byMinute, _ := windows.Accumulate(readings.Read(t), "different", codec.String, windows.Tumbling{Size: time.Minute}, different)
		processor.KeyBy(byMinute, func(k windows.Key[string], _ int64) string { return fmt.Sprint("minute ", k.Start/60_000) }).To(counts)
	})
	for _, r := range processortest.Read(d, counts) {
		fmt.Println(r.Key, "has", r.Value)
	}
	// Output:
	// minute 0 has 60
	// minute 1 has 40
}

func ExampleQuantiles() {
	spreads := processor.NewTopic("spreads", codec.String, codec.JSON[[]float64]())
	d := measure(func(t *processor.Topology) {
		spread := sketches.Quantiles(func(x float64) float64 { return x }, 0.1, 0.25)
		processor.Accumulate(readings.Read(t), "spread", codec.String, spread).To(spreads)
	})
	results := processortest.Read(d, spreads)
	fmt.Printf("%.0f\n", results[len(results)-1].Value)
	// Output: [10 25]
}
