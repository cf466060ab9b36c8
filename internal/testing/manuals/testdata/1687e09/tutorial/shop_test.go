package main

import (
	"testing"
	"time"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

func TestASessionAndAnAlertSurviveACrash(t *testing.T) {
	nine := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	d := processortest.New(t, shop, processortest.Partitions(3))
	processortest.Send(d, customers, processor.Record[string, customer]{Key: "c1", Value: customer{"Corner Bakery", nine}})
	for _, o := range []order{{"A1", 1200, true, nine}, {"A2", 300, true, nine.Add(time.Minute)}, {"A3", 50, false, nine.Add(time.Minute)}} {
		processortest.Send(d, orders, processor.Record[string, order]{Key: "c1", Value: o})
	}

	d.Crash()
	d.AdvanceWatermark(nine.Add(time.Hour).UnixMilli())

	if got := processortest.Read(d, sessions); len(got) != 1 || got[0].Value != (basket{"Corner Bakery", 2, 1500}) {
		t.Errorf("the sessions are %v", got)
	}
	if got := processortest.Read(d, alerts); len(got) != 1 || got[0].Value != "order A3 is not paid" {
		t.Errorf("the alerts are %v", got)
	}
}
