package windows_test

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/tables"
	"github.com/weirstream/weir/windows"
)

func ExampleCalendar() {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		panic(err)
	}
	d := processortest.New(nil, func(t *processor.Topology) {
		results, _ := windows.Aggregate(sales.Read(t), sums, windows.Calendar{Period: windows.Day, Zone: berlin}, processor.Sum)
		results.To(takings)
	})
	processortest.Send(d, sales, sale{Key: "tea", Value: 3, Time: time.Date(2018, time.March, 25, 12, 0, 0, 0, berlin).UnixMilli()})
	d.Drain()
	for _, r := range processortest.Read(d, takings) {
		start, end := time.UnixMilli(r.Key.Start).In(berlin), time.UnixMilli(r.Key.End)
		fmt.Println(start, end.Sub(start), r.Value)
	}
	// Output: 2018-03-25 00:00:00 +0100 CET 23h0m0s 3
}

func ExampleCumulating() {
	show(sell(func(t *processor.Topology) {
		results, _ := windows.Aggregate(sales.Read(t), sums, windows.Cumulating{Size: 9 * time.Second, Step: 3 * time.Second}, processor.Sum)
		results.To(takings)
	}), takings)
	// Output:
	// {tea 0 3000} 1
	// {tea 0 6000} 3
	// {tea 0 9000} 3
	// {tea 9000 15000} 4
	// {tea 9000 18000} 4
}

func ExampleTumbling_wallClock() {
	d := processortest.New(nil, func(t *processor.Topology) {
		results, _ := windows.Count(sales.Read(t), sums, windows.Tumbling{Size: time.Minute, Clock: processor.WallClock})
		results.To(takings)
	}, processortest.StartAt(time.UnixMilli(90_000)))
	processortest.Send(d, sales, sale{Key: "tea", Time: 80_000}, sale{Key: "tea", Time: 1})
	d.Advance(30 * time.Second)
	show(d, takings)
	// Output: {tea 60000 120000} 2
}

func ExampleTopN() {
	best := processor.NewTopic("best", windows.KeyCodec(codec.None), codec.JSON[[]tables.Row[string, int64]]())
	d := processortest.New(nil, func(t *processor.Topology) {
		hourly, _ := windows.Aggregate(sales.Read(t), sums, windows.Tumbling{Size: time.Hour}, processor.Sum)
		bySales := tables.Descending(func(_ string, sold int64) int64 { return sold })
		rankings, _ := windows.TopN(hourly, kstore.Define("best", codec.String, codec.Int64), 2, bySales)
		rankings.To(best)
	})
	processortest.Send(d, sales, sale{Key: "tea", Value: 2, Time: 1}, sale{Key: "jam", Value: 1, Time: 2}, sale{Key: "ham", Value: 3, Time: 3}, sale{Key: "tea", Value: 2, Time: 4})
	d.Drain()
	show(d, best)
	// Output: {{} 0 3600000} [{tea 4} {ham 3}]
}

func ExampleJoinInWindows() {
	d := processortest.New(nil, func(t *processor.Topology) {
		results, _ := windows.JoinInWindows(clicks.Read(t), others.Read(t), lefts, rights, windows.Tumbling{Size: time.Second},
			func(_ windows.Key[string], seen, bought string) (string, error) {
				return seen + ", then " + bought, nil
			})
		results.To(receipts)
	})
	processortest.Send(d, clicks, click{Key: "ann", Value: "tea", Time: 100}, click{Key: "ann", Value: "jam", Time: 1100})
	processortest.Send(d, others, click{Key: "ann", Value: "a pot", Time: 900})
	d.Drain()
	show(d, receipts)
	// Output: {ann 0 1000} tea, then a pot
}
