package core

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// resting reports whether a task waits for the group to move its time on. One with
// notices pending may have changed since it said so.
func (c *Core) resting(e *entry) bool {
	return e.live() && e.status.Idle && !c.draining && !e.notices.pending()
}

// AnyIdle reports whether Follow would move any task.
func (c *Core) AnyIdle() bool { return slices.ContainsFunc(c.roster.entries, c.resting) }

// CommittedSince reports whether a commit has ended since a time.
func (c *Core) CommittedSince(at time.Time) bool { return !c.committer.ended.Before(at) }

// Follow moves the idle partitions on to the group's time.
func (c *Core) Follow(targets task.Targets) {
	for _, e := range c.roster.entries {
		if c.resting(e) {
			e.notices.Follow = targets
		}
	}
}

// Drain stops every task, now or to come, from taking input from outside the app.
func (c *Core) Drain() {
	c.draining = true
	for _, e := range c.roster.entries {
		// A time that was meant for idle inputs must not move the others too.
		e.notices.Drain, e.notices.Follow = e.live(), nil
	}
}

// DrainTo moves a draining task's time on, if the task is here.
func (c *Core) DrainTo(id plan.TaskID, round grouptime.Round) {
	if e := c.roster.byID[id]; e != nil && e.live() {
		e.notices.Follow = round
	}
}
