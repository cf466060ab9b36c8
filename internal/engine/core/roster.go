package core

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/plan"
)

// A roster is the tasks that are here, beside those that the group says should be. A
// task's entry is gone before its next one is made, so two never share a store.
type roster struct {
	view    group.View
	entries []*entry // in the order that they came
	byID    map[plan.TaskID]*entry
	// outOfStep means that the entries may not match the view.
	outOfStep        bool
	askedForHandover bool // in this generation
}

// adopt takes a view, and reports whether it has a new tenure, or a new assignment.
func (r *roster) adopt(view group.View) (ousted, reassigned bool) {
	ousted = view.Tenure != r.view.Tenure
	reassigned = view.Joined && (ousted || !r.view.Joined || view.Generation != r.view.Generation)
	r.view = view
	if reassigned {
		r.outOfStep, r.askedForHandover = true, false
	}
	return ousted, reassigned
}

func (r *roster) wants(e *entry) bool {
	if e.standby {
		return slices.Contains(r.view.Standby, e.id)
	}
	return slices.Contains(r.view.Active, e.id)
}

// admit makes entries for the tasks that have none, and returns those.
func (r *roster) admit(ids []plan.TaskID, standby bool) (admitted []plan.TaskID) {
	for _, id := range ids {
		if r.byID[id] == nil {
			r.byID[id] = &entry{id: id, standby: standby, lent: true}
			r.entries, admitted = append(r.entries, r.byID[id]), append(admitted, id)
		}
	}
	return admitted
}

func (r *roster) remove(id plan.TaskID) {
	r.entries = slices.DeleteFunc(r.entries, func(e *entry) bool { return e.id == id })
	delete(r.byID, id)
	r.outOfStep = true
}

// holds reports whether a task may yet commit from here.
func (r *roster) holds(id plan.TaskID) bool { return r.byID[id] != nil && !r.byID[id].standby }

// handoverDue reports, once in a generation, that all the tasks that are to move here
// are warm. Asking for each alone would cost two rebalances apiece.
func (r *roster) handoverDue() bool {
	cold := func(id plan.TaskID) bool { return r.byID[id] == nil || !r.byID[id].warm }
	if r.askedForHandover || len(r.view.Warming) == 0 || slices.ContainsFunc(r.view.Warming, cold) {
		return false
	}
	r.askedForHandover = true
	return true
}

// reconcile brings the tasks in line with the assignment.
func (c *Core) reconcile(view group.View) {
	ousted, reassigned := c.roster.adopt(view)
	if ousted {
		c.abortAll(group.ErrLost)
	}
	if reassigned {
		c.shell.Assigned(view)
	}
	stopping := c.shutdown.begun()
	if c.roster.outOfStep || stopping {
		c.roster.outOfStep = false
		for _, e := range c.roster.entries {
			if stopping || !c.roster.wants(e) {
				c.advance(e, revoked)
			}
		}
		if view.Joined && !stopping {
			c.admit()
		}
	}
	if stopping {
		return
	}
	if view.Rejoin {
		c.shell.Release(c.roster.holds)
	}
	if c.roster.handoverDue() {
		c.shell.Rejoin()
	}
}

func (c *Core) admit() {
	for _, id := range c.roster.admit(c.roster.view.Standby, true) {
		c.shell.StandBy(id)
	}
	if !c.writerReady() {
		return
	}
	if ids := c.roster.admit(c.roster.view.Active, false); len(ids) > 0 {
		c.shell.Open(ids)
	}
}

// advance moves a task towards its end, and has the shell give it back soon.
func (c *Core) advance(e *entry, to phase) {
	if e.phase >= to {
		return
	}
	e.phase = to
	c.noteLeaving(e)
	switch {
	case e.lent && e.open:
		c.shell.Interrupt(e.id)
	case e.lent:
		c.shell.Cancel(e.id)
	}
}

// Opened says that a task has been restored and opened.
func (c *Core) Opened(id plan.TaskID) {
	e := c.roster.byID[id]
	e.lent, e.open, e.woken, e.notices.Drain = false, true, true, c.draining
	e.notices.Roll = c.purger.applies() // its last owner may have missed a purge
	c.cadence.behindSince = time.Time{}
}

// NotOpened says that a restore or a standby has ended.
func (c *Core) NotOpened(id plan.TaskID, err error) {
	e := c.roster.byID[id]
	e.lent, e.warm = false, false
	if e.phase == assigned { // else it was cancelled
		c.fail(e, err)
	}
	c.advance(e, aborted)
}

// Warmed says that a standby has caught up.
func (c *Core) Warmed(id plan.TaskID) { c.roster.byID[id].warm = true }

// Closed says that a task is gone.
func (c *Core) Closed(id plan.TaskID, err error) {
	c.roster.remove(id)
	c.Stop(err)
}

// Ready reports whether a task is open here or, as a standby, warm.
func (c *Core) Ready(id plan.TaskID, standby bool) bool {
	e := c.roster.byID[id]
	return e != nil && e.standby == standby && (e.live() || e.warm)
}
