package main

import (
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

const timeToPay = 15 * time.Minute

// Both are keyed by customer and order.
var (
	unpaid    = kstore.Define("unpaid", codec.PairOf(codec.String, codec.String), codec.None)
	deadlines = processor.NewTimerSet("deadlines", unpaid.Keys(), processor.EventTime)
)

func awaitPayment(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, order], error) {
	waiting := unpaid.Open(c)
	timers := deadlines.Open(c, func(key codec.Pair[string, string], at int64) error {
		if _, still := waiting.Get(key); still {
			waiting.Delete(key)
			emit(processor.Record[string, string]{Key: key.First, Value: "order " + key.Second + " is not paid", Time: at})
		}
		return nil
	})
	return func(r processor.Record[string, order]) error {
		if key := (codec.Pair[string, string]{First: r.Key, Second: r.Value.ID}); r.Value.Paid {
			waiting.Delete(key)
		} else {
			waiting.Put(key, struct{}{})
			timers.Set(key, r.Time+timeToPay.Milliseconds())
		}
		return nil
	}, nil
}
