package main

import (
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

var nine = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

func TestEachRuleFiresOutOfOrderAndAcrossACrash(t *testing.T) {
	d := processortest.New(t, rules, processortest.Partitions(3))
	send := func(card string, second int, e event) {
		e.At = nine.Add(time.Duration(second) * time.Second)
		processortest.Send(d, events, processor.Record[string, event]{Key: card, Value: e})
	}
	send("probed", 30, event{Cents: 900_00})
	send("checked", 0, event{Cents: 50})
	send("checked", 40, event{Cents: 900_00})
	send("abroad", 0, event{Cents: 20_00, Country: "NO"})
	send("spender", 0, event{Cents: 1500_00})
	d.Crash()
	send("probed", 0, event{Cents: 50})
	send("checked", 20, event{Check: true})
	send("abroad", 60, event{Cents: 20_00, Country: "BR"})
	send("spender", 3000, event{Cents: 600_00})
	d.Drain()

	var got []string
	for _, r := range processortest.Read(d, alerts) {
		got = append(got, r.Key+": "+r.Value)
	}
	slices.Sort(got)
	want := []string{"abroad: in NO, and then in BR", "probed: 50 cents, and then 90000", "spender: 210000 cents in an hour"}
	if !slices.Equal(got, want) {
		t.Errorf("the alerts are %q", got)
	}
}
