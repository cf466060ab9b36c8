package processor_test

import (
	"errors"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

func TestRefusedRecordMovesNoWatermark(t *testing.T) {
	type stamp = processor.Record[string, int64]
	in := processor.NewTopic("input", codec.String, codec.Int64).
		WithEventTime(func(_ string, at int64) int64 { return at }).
		WithCheck(func(r stamp) error {
			if r.NullKey {
				return errors.New("no key")
			}
			return nil
		})
	out := processor.NewTopic("output", codec.String, codec.Int64)
	timers := processor.NewTimerSet("timers", codec.None, processor.EventTime)
	d := processortest.New(t, func(t *processor.Topology) {
		processor.Process(in.Read(t), "watch", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			return func(r stamp) error {
				emit(processor.WithValue(r, c.RecordWatermark()))
				return nil
			}, nil
		}, timers).To(out)
	})
	processortest.Send(d, in, stamp{NullKey: true, Value: 900}, stamp{Key: "a", Value: 5})
	if got := processortest.Read(d, out); len(got) != 1 || got[0].Value != 5 {
		t.Errorf("got %v, want one record at watermark 5", got)
	}
	if got := processortest.Read(d, processortest.DeadLetters); len(got) != 1 {
		t.Errorf("got %d dead letters, want 1", len(got))
	}
}

func TestFarFutureEventTimeIsRefusedWithoutTimers(t *testing.T) {
	type stamp = processor.Record[string, int64]
	in := processor.NewTopic("input", codec.String, codec.Int64).WithEventTime(func(_ string, at int64) int64 { return at })
	out := processor.NewTopic("output", codec.String, codec.Int64)
	d := processortest.New(t, func(t *processor.Topology) { in.Read(t).To(out) })
	now := d.Now().UnixMilli()
	processortest.Send(d, in, stamp{Value: now * 1000}, stamp{Value: now})
	if got := processortest.Read(d, out); len(got) != 1 || got[0].Value != now {
		t.Errorf("got %v, want only the record of today", got)
	}
	if got := processortest.Read(d, processortest.DeadLetters); len(got) != 1 {
		t.Errorf("got %d dead letters, want 1", len(got))
	}
}
