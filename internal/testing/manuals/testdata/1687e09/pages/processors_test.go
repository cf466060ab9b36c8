package pages

import (
	"fmt"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

type (
	emitNote = processor.Emit[string, string]
	onSale   = processor.Handler[string, int64]
)

var seen = kstore.Define("seen", codec.String, codec.None, kstore.TTL(time.Hour))

func TestDedupe(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		firsts := processor.Process(orders.Read(t), "dedupe",
			func(c *processor.Context, emit processor.Emit[string, Order]) (processor.Handler[string, Order], error) {
				ids := seen.Open(c)
				return func(r processor.Record[string, Order]) error {
					if _, repeat := ids.Get(r.Key); !repeat {
						ids.Put(r.Key, struct{}{})
						emit(r)
					}
					return nil
				}, nil
			}, seen, processor.KeepsKey)
		show(processor.Fold(firsts, totals, func(sum int64, o Order) (int64, error) { return sum + o.Cents, nil }))
	})
	order := processor.Record[string, Order]{Key: "ann", Value: Order{"tea", 3}}
	processortest.Send(d, orders, order, order)
	expect(t, d, "ann=3")
	d.Advance(2 * time.Hour)
	processortest.Send(d, orders, order)
	expect(t, d, "ann=6")
}

func TestAStoreIsScannedInOrderAndExpires(t *testing.T) {
	recent := kstore.Define("recent", codec.String, codec.Int64, kstore.EventTTL(time.Minute))
	d := processortest.New(t, func(t *processor.Topology) {
		processor.Process(sales.Read(t), "scan", func(c *processor.Context, emit emitNote) (onSale, error) {
			store := recent.Open(c)
			return func(r sale) error {
				store.Put(r.Key, r.Value)
				store.Delete("gone")
				var keys string
				for key := range store.All() {
					keys += key
				}
				for key := range store.Range("b", "c") {
					keys += "/" + key
				}
				emit(note{Value: keys})
				return nil
			}, nil
		}, recent).To(notes)
	})
	processortest.Send(d, sales, sale{Key: "c"}, sale{Key: "gone"}, sale{Key: "b"}, sale{Key: "a"})
	expect(t, d, "c", "c", "bc/b", "abc/b")
	d.AdvanceWatermark(time.Hour.Milliseconds())
	equal(t, len(processortest.Contents(d, recent)), 0)
}

func TestOutputsTimersAndTicks(t *testing.T) {
	ticks := processor.NewOutput[string, bool]("ticks")
	ticker := processor.NewTicker("ticker", time.Hour, processor.WallClock)
	reminders := processor.NewTimerSet("reminders", codec.String, processor.WallClock)
	deadlines := processor.NewTimerSet("deadlines", codec.String, processor.EventTime)
	d := processortest.New(t, func(t *processor.Topology) {
		fired := processor.Process(sales.Read(t), "wait", func(c *processor.Context, emit emitNote) (onSale, error) {
			tick := ticks.Open(c)
			ticker.Open(c, func(int64) error {
				tick(processor.Record[string, bool]{Key: "tick", Value: true})
				return nil
			})
			remind := reminders.Open(c, func(key string, _ int64) error {
				emit(note{Value: "remind " + key})
				return nil
			})
			expire := deadlines.Open(c, func(key string, at int64) error {
				emit(note{Value: fmt.Sprint("expire ", key, " ", at, " ", c.Watermark() >= at)})
				return nil
			})
			return func(r sale) error {
				remind.Set(r.Key, c.Now()+1000)
				expire.Set(r.Key, r.Time+1000)
				return nil
			}, nil
		}, ticks, ticker, reminders, deadlines)
		fired.To(notes)
		show(processor.OutputOf(fired, ticks))
	})
	processortest.Send(d, sales, sale{Key: "a", Time: 5})
	d.Crash()
	d.AdvanceWatermark(2000)
	expect(t, d, "expire a 1005 true")
	d.Advance(time.Hour)
	expect(t, d, "remind a", "tick=true")
}

func TestTheContext(t *testing.T) {
	closed := make(chan struct{}, 100)
	d := processortest.New(t, func(t *processor.Topology) {
		processor.Process(sales.Read(t), "hold", func(c *processor.Context, emit emitNote) (onSale, error) {
			var held []string
			c.OnClose(func() { closed <- struct{}{} })
			c.OnFlush(func() error {
				for _, text := range held {
					emit(note{Value: text})
				}
				held = nil
				return nil
			})
			return func(sale) error {
				id, _ := c.MessageID()
				task, of := c.Task()
				held = append(held, fmt.Sprint(id.Topic != "", id.Partition, id.Offset, task, of))
				c.Reserve(16)
				return nil
			}, nil
		}).To(notes)
	}, processortest.Partitions(3))
	processortest.SendTo(d, sales, 2, sale{}, sale{})
	expect(t, d, "true 2 0 2 3", "true 2 1 2 3")
	d.Restart()
	equal(t, len(closed), 3)
}
