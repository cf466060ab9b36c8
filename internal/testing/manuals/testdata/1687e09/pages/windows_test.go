package pages

import (
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

type windowed = processor.Stream[windows.Key[string], int64]

// showWindows writes each result as KEY:START-END=VALUE.
func showWindows(results windowed, _ amount) {
	show(processor.KeyBy(results, func(w windows.Key[string], _ int64) string { return fmt.Sprintf("%s:%d-%d", w.Key, w.Start, w.End) }))
}

func TestHoppingWindowsAndALateRecord(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		sales := sales.Read(t)
		results, late := windows.Aggregate(sales, sums, windows.Hopping{Size: time.Hour, Advance: time.Minute, Grace: 5 * time.Second}, processor.Sum)
		show(processor.KeyBy(results, func(w windows.Key[string], _ int64) string { return w.Key }))
		show(late)
	})
	processortest.Send(d, sales, sale{Key: "a", Value: 1, Time: 10 * time.Hour.Milliseconds()}, sale{Key: "late", Value: 2, Time: 1})
	expect(t, d, "late=2")
	d.Drain()
	expect(t, d, strings.Fields(strings.Repeat("a=1 ", 60))...)
}

func TestWindowedAggregates(t *testing.T) {
	sum := func(w windows.Windows) func(amount) {
		return func(s amount) { showWindows(windows.Aggregate(s, sums, w, processor.Sum)) }
	}
	const size = 10 * time.Second
	for name, c := range map[string]struct {
		wire func(amount)
		want string
	}{
		"Final":   {sum(windows.Tumbling{Size: size, Grace: time.Second, Emit: windows.Final}), "a:20000-30000=3"},
		"Latest":  {sum(windows.Tumbling{Size: size, Emit: windows.Latest}), "a:20000-30000=3"},
		"Updates": {sum(windows.Hopping{Size: size, Advance: size, Emit: windows.Updates}), "a:20000-30000=1 a:20000-30000=3"},
		"Sliding": {sum(windows.Sliding{Size: size, Grace: time.Second, Emit: windows.Final}), "a:11000-21000=1 a:14000-24000=3 a:21001-31001=2"},
		"Session": {sum(windows.Session{Gap: size, Grace: time.Second, Emit: windows.Final}), "a:21000-24000=3"},
		"Count":   {func(s amount) { showWindows(windows.Count(s, sums, windows.Tumbling{Size: size})) }, "a:20000-30000=2"},
		"Fold":    {func(s amount) { showWindows(windows.Fold(s, sums, windows.Tumbling{Size: size}, digits)) }, "a:20000-30000=12"},
		"FoldSessions": {func(s amount) {
			showWindows(windows.FoldSessions(s, sums, windows.Session{Gap: size}, digits, processor.Sum))
		}, "a:21000-24000=12"},
	} {
		t.Run(name, func(t *testing.T) {
			d := processortest.New(t, func(t *processor.Topology) { c.wire(sales.Read(t)) })
			processortest.Send(d, sales, sale{Key: "a", Value: 1, Time: 21_000}, sale{Key: "a", Value: 2, Time: 24_000})
			d.Drain()
			expect(t, d, strings.Fields(c.want)...)
		})
	}
}

func TestEventTime(t *testing.T) {
	timed := sales.WithEventTime(func(_ string, at int64) int64 { return at })
	for name, c := range map[string]struct {
		topic  processor.Topic[string, int64]
		closer sale // the first record to close the window from 0 to 1000
	}{
		"WithLag":        {timed.WithLag(time.Second), sale{Key: "b", Value: 2000}},
		"WithWatermarks": {timed.WithWatermarks(func(key string, at int64) (int64, bool) { return at, key == "mark" }), sale{Key: "mark", Value: 1500}},
	} {
		t.Run(name, func(t *testing.T) {
			d := processortest.New(t, func(t *processor.Topology) {
				showWindows(windows.Count(c.topic.Read(t), sums, windows.Tumbling{Size: time.Second}))
			})
			processortest.Send(d, sales, sale{Key: "a", Value: 1}, sale{Key: "b", Value: 1999})
			expect(t, d)
			processortest.Send(d, sales, c.closer)
			expect(t, d, "a:0-1000=1")
		})
	}
	t.Run("StampEventTime", func(t *testing.T) {
		stamped := processor.NewTopic("stamped", codec.String, codec.Int64).StampEventTime()
		d := processortest.New(t, func(t *processor.Topology) { timed.Read(t).To(stamped) })
		processortest.Send(d, sales, sale{Key: "a", Value: 1234})
		equal(t, processortest.Read(d, stamped)[0].Time, 1234)
	})
}

func values(records iter.Seq[sale]) (text string) {
	for r := range records {
		text += fmt.Sprint(r.Value)
	}
	return text
}

// describe emits OFFSET-OFFSET=ALL+NEW-EXPIRED.
func describe(_ *processor.Context, emit func(string, string)) (func(*windows.Window[string, int64]) error, error) {
	return func(w *windows.Window[string, int64]) error {
		emit(fmt.Sprintf("%d-%d", w.First.Offset, w.Last.Offset), values(w.All())+"+"+values(w.New())+"-"+values(w.Expired()))
		return nil
	}, nil
}

func TestStormsWindows(t *testing.T) {
	evaluate := func(t *testing.T, w windows.Storm) *processortest.Driver {
		return processortest.New(t, func(t *processor.Topology) {
			results, _ := windows.Evaluate(sales.Read(t), sums, w, describe)
			show(results)
		})
	}
	t.Run("a minute, every 100 records", func(t *testing.T) {
		d := evaluate(t, windows.Storm{Length: windows.Time(time.Minute), Slide: windows.Records(100)})
		var records []sale
		for i := range int64(100) {
			records = append(records, sale{Value: i % 10, Time: 20_000 * (i + 1)})
		}
		processortest.Send(d, sales, records...)
		d.Drain()
		expect(t, d, "97-99=789+789-")
	})
	t.Run("on the wall clock", func(t *testing.T) {
		d := evaluate(t, windows.Storm{Length: windows.Records(2), Slide: windows.Records(1), Clock: processor.WallClock})
		processortest.Send(d, sales, sale{Value: 1}, sale{Value: 2}, sale{Value: 3})
		expect(t, d, "0-0=1+1-", "0-1=12+2-", "1-2=23+3-1")
	})
	t.Run("AtEnd", func(t *testing.T) {
		d := evaluate(t, windows.Storm{Length: windows.Time(time.Second), AtEnd: true})
		processortest.Send(d, sales, sale{Value: 1, Time: 500})
		d.AdvanceWatermark(1000)
		expect(t, d, "0-0=1+1-")
	})
}

func TestMicroBatches(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		show(windows.Batch(sales.Read(t), sums, windows.Batches{Size: 2, Every: time.Second}, describe))
	})
	processortest.Send(d, sales, sale{Value: 1}, sale{Value: 2}, sale{Value: 3})
	expect(t, d, "0-1=12+12-")
	d.Advance(time.Second)
	expect(t, d, "2-2=3+3-")
}
