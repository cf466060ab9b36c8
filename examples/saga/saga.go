package main

import (
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/patterns"
)

// An event is what one service says of an order.
type event struct {
	Status string    `json:"status"`
	At     time.Time `json:"at"`
}

func is(status string) func(event) bool {
	return func(e event) bool { return e.Status == status }
}

var (
	// The services' events may come up to a minute out of order.
	events = processor.NewTopic("input", codec.String, codec.JSON[event]()).
		WithEventTime(func(_ string, e event) int64 { return e.At.UnixMilli() }).WithLag(time.Minute)
	commands = processor.NewTopic("output", codec.String, codec.String)

	sagas = kstore.Define("sagas", codec.String, codec.JSON[event]())

	fulfilment = patterns.Begin("placed", is("placed")).
			FollowedBy("reserved", is("reserved")).
			FollowedBy("paid", is("paid")).
			FollowedBy("shipped", is("shipped")).
			Within(30 * time.Minute).
			SkipPastLast()

	// undo has what must be taken back, by the last step that an order has reached.
	undo = map[string]string{"placed": "cancel", "reserved": "release the stock and cancel", "paid": "refund, release the stock and cancel"}
)

func saga(t *processor.Topology) {
	done, timedOut, _ := patterns.Find(events.Read(t), sagas, fulfilment)
	processor.MapValues(done, func(string, patterns.Match[event]) (string, error) { return "complete", nil }).To(commands)
	processor.MapValues(timedOut, func(_ string, m patterns.Match[event]) (string, error) {
		return undo[m.Events[len(m.Events)-1].Step], nil
	}).To(commands)
}
