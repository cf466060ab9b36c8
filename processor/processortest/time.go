package processortest

import (
	"time"

	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/plan"
)

// Now returns the driver's wall clock.
func (d *Driver) Now() time.Time { return d.now }

// Advance moves the wall clock on.
func (d *Driver) Advance(by time.Duration) {
	d.t.Helper()
	d.idler.Targets(d.snapshot(), d.now) // so that it knows when each silence began
	d.now = d.now.Add(by)
	d.settle()
}

// AdvanceWatermark moves event time on in every partition of every input, to a
// time in Unix milliseconds.
func (d *Driver) AdvanceWatermark(to int64) {
	d.t.Helper()
	clocks := grouptime.Clocks{}
	for _, topic := range d.env.Graph.TopicsWhere((*plan.Topic).IsInput) {
		clocks[topic.Clock] = to
	}
	d.drain(true)
	d.follow(clocks)
	d.drain(false)
}

// Drain moves event time just far enough to close every open window.
func (d *Driver) Drain() {
	d.t.Helper()
	d.drain(true)
	var drainer grouptime.Drainer
	for clocks := drainer.Next(d.snapshot()); clocks != nil && d.stopped == nil; clocks = drainer.Next(d.snapshot()) {
		d.follow(clocks)
	}
	d.drain(false)
}

func (d *Driver) drain(on bool) {
	for _, t := range d.tasks {
		t.Drain(on)
	}
	d.settle()
}

func (d *Driver) follow(clocks grouptime.Clocks) {
	for _, t := range d.tasks {
		t.Follow(clocks)
	}
	d.settle()
}
