package processortest

import (
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// A clock is the machine with the driver's time, which asynchronous calls read too. Their
// timeouts are real, as the driver waits for them.
type clock struct {
	host.System
	now atomic.Pointer[time.Time]
}

func (c *clock) Now() time.Time { return *c.now.Load() }

// Now returns the driver's wall clock.
func (d *Driver) Now() time.Time { return d.clock.Now() }

// Advance moves the wall clock on.
func (d *Driver) Advance(by time.Duration) {
	d.t.Helper()
	d.idler.Targets(d.snapshot(), d.Now()) // so that it knows when each silence began
	d.clock.now.Store(new(d.Now().Add(by)))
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
	for round := drainer.Next(d.snapshot()); round != nil && d.stopped == nil; round = drainer.Next(d.snapshot()) {
		d.follow(round)
	}
	d.drain(false)
}

func (d *Driver) drain(on bool) {
	for _, t := range d.tasks {
		t.Drain(on)
	}
	d.settle()
}

func (d *Driver) follow(targets task.Targets) {
	for _, t := range d.tasks {
		t.Follow(targets)
	}
	d.settle()
}
