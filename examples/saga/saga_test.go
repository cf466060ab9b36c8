package main

import (
	"maps"
	"testing"
	"time"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

var nine = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

func TestOrdersCompleteOrTimeOutAcrossACrash(t *testing.T) {
	d := processortest.New(t, saga, processortest.Partitions(3))
	send := func(order, status string, second int) {
		processortest.Send(d, events, processor.Record[string, event]{Key: order, Value: event{status, nine.Add(time.Duration(second) * time.Second)}})
	}
	send("A1", "placed", 0)
	send("A2", "placed", 0)
	send("A3", "placed", 0)
	send("A1", "paid", 20) // before the stock service has been heard
	send("A1", "reserved", 10)
	send("A2", "reserved", 10)
	send("A2", "paid", 20)
	d.Crash()
	send("A1", "shipped", 600)
	d.AdvanceWatermark(nine.Add(30 * time.Minute).UnixMilli())

	got := map[string]string{}
	for _, r := range processortest.Read(d, commands) {
		got[r.Key] += r.Value
	}
	if !maps.Equal(got, map[string]string{"A1": "complete", "A2": "refund, release the stock and cancel", "A3": "cancel"}) {
		t.Errorf("the commands are %q", got)
	}
}
