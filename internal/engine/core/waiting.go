package core

import (
	"slices"

	"github.com/weirstream/weir/internal/task"
)

// place sees to one stray at a time, as most are answered by the same change.
func (c *Core) place() {
	if c.placing || c.shutdown.begun() {
		return
	}
	if i := slices.IndexFunc(c.roster.entries, (*entry).strays); i >= 0 {
		c.placing = true
		c.shell.Place(c.roster.entries[i].status.Stray)
	}
}

func (e *entry) strays() bool { return e.live() && e.status.Stray != nil && !e.lent && !e.woken }

// Placed says that the homes have changed, or why the instance cannot go on as it is.
func (c *Core) Placed(err error) {
	c.placing = false
	c.Stop(err)
	for _, e := range c.roster.entries {
		e.woken = e.woken || e.status.Stray != nil
	}
}

func (e *entry) waits() bool { return e.live() && e.phase == assigned && e.status.Waiting }

// AnyWaiting reports whether Clear could let any task go on.
func (c *Core) AnyWaiting() bool { return slices.ContainsFunc(c.roster.entries, (*entry).waits) }

// Clear gives clearances to the tasks that wait for others upstream.
func (c *Core) Clear(clearances task.Clearances) {
	for _, e := range c.roster.entries {
		if e.waits() {
			e.notices.Clear = clearances
		}
	}
}
