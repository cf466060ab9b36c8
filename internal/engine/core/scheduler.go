package core

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// A Turn is what is to be done with a task while it is lent, in this order.
type Turn struct {
	ID plan.TaskID
	Notices
	// WriteBack asks for its changes to be written to its copies, if all are committed.
	// Queries says that some wait for that, and are to be answered then.
	WriteBack, Queries bool
	// Seal ends its epoch. Such a turn takes no records, and so needs no thread.
	Seal bool
	// Quota is how many records it may take from the app's inputs.
	Quota int64
	// Rests keeps it from doing any steps, and Borrowed is how many others' shares of memory it has.
	Rests    bool
	Borrowed int64
}

// An Outcome is how a turn went.
type Outcome struct {
	WroteBack bool
	Epoch     *task.Epoch // nil if a seal found nothing
	Taken     int64       // of the quota
	Status    task.Status
	Err       error
}

// A scheduler shares out the threads and the rate limit.
type scheduler struct {
	idleThreads int
	turns       int64
	// queue has the tasks that want a thread, those that have waited longest first. Some may no longer.
	queue []*entry

	limiter  *rate.Limiter // nil if there is no limit
	promised int64         // quota that running tasks have not accounted for
}

func newScheduler(threads int, maxRate float64) scheduler {
	s := scheduler{idleThreads: threads}
	if maxRate > 0 {
		s.limiter = rate.NewLimiter(rate.Limit(maxRate), int(min(maxRate/10, 1e9))+1)
	}
	return s
}

func (s *scheduler) wantsThread(e *entry, a *alarm) bool {
	switch {
	case e.notices.pending(), e.epoch == nil && (e.queried && !e.uncommitted || e.flushWanted && !e.status.Changed):
		return true
	case e.status.Full, e.status.Stopped != nil:
		return false
	case e.resting:
		return e.woken // it may have to give up some of its caches
	}
	return e.status.More || e.woken || e.status.Throttled && s.quota(a) > 0 || !e.status.WakeAt.IsZero() && a.due(e.status.WakeAt)
}

func (s *scheduler) mayRun(e *entry, a *alarm) bool {
	return !e.lent && e.phase == assigned && !e.sealWanted && s.wantsThread(e, a)
}

// line makes the queue afresh.
func (s *scheduler) line(entries []*entry, a *alarm) {
	s.queue = s.queue[:0]
	for _, e := range entries {
		if s.mayRun(e, a) {
			s.queue = append(s.queue, e)
		}
	}
	slices.SortStableFunc(s.queue, func(a, b *entry) int { return cmp.Compare(a.lastTurn, b.lastTurn) })
}

// quota is a small part of the rate, so that the tasks share it.
func (s *scheduler) quota(a *alarm) int64 {
	if s.limiter == nil {
		return task.Unlimited
	}
	portion := int64(s.limiter.Burst())/20 + 1
	if int64(s.limiter.TokensAt(a.now))-s.promised >= portion {
		return portion
	}
	a.set(a.now.Add(2 * time.Millisecond))
	return 0
}

// start gives a task a thread, and returns its quota.
func (s *scheduler) start(e *entry, a *alarm) int64 {
	s.idleThreads--
	quota := s.quota(a)
	if s.limiter != nil {
		s.promised += quota
	}
	if quota > 0 {
		s.turns++
		e.lastTurn = s.turns
	}
	return quota
}

func (s *scheduler) end(quota, taken int64, now time.Time) {
	s.idleThreads++
	if s.limiter != nil {
		s.promised -= quota
		s.limiter.ReserveN(now, int(taken))
	}
}

// schedule lends out the tasks that have something to do.
func (c *Core) schedule() {
	for _, e := range c.roster.entries {
		switch {
		case e.lent:
		case e.finished():
			c.close(e)
		case e.sealWanted: // at once, so that slow handlers elsewhere cannot hold up a commit
			turn := e.lend()
			turn.Seal = true
			c.shell.Lend(turn)
		}
	}
	c.scheduler.line(c.roster.entries, &c.alarm)
	c.dispatch()
}

// dispatch gives the idle threads to the head of the queue.
func (c *Core) dispatch() {
	s := &c.scheduler
	for s.idleThreads > 0 && len(s.queue) > 0 {
		e := s.queue[0]
		if s.queue = s.queue[1:]; s.mayRun(e, &c.alarm) {
			turn := e.lend()
			turn.Quota = s.start(e, &c.alarm)
			c.shell.Lend(turn)
		}
	}
}

func (e *entry) lend() Turn {
	turn := Turn{ID: e.id, Notices: e.notices, WriteBack: e.flushWanted || e.queried, Queries: e.queried, Rests: e.resting, Borrowed: e.borrowed}
	e.lent, e.woken, e.queried, e.notices = true, false, false, Notices{}
	return turn
}

// close writes back only what is known to be committed. The changelog has the rest.
func (c *Core) close(e *entry) {
	var last *Turn
	if e.live() {
		last = &Turn{ID: e.id, Notices: e.notices, WriteBack: true}
	}
	e.lent, e.open, e.phase = true, false, aborted
	c.noteLeaving(e)
	c.shell.Close(e.id, last)
}

// Returned says that a turn is over.
func (c *Core) Returned(turn Turn, outcome Outcome) {
	if !turn.Seal {
		c.scheduler.end(turn.Quota, outcome.Taken, c.alarm.now)
	}
	e := c.roster.byID[turn.ID]
	e.lent, e.status = false, outcome.Status
	e.note(e.status.Full, e.status.Behind)
	c.scheduler.queue, c.cadence.taken = append(c.scheduler.queue, e), c.cadence.taken+outcome.Taken
	unanswered := turn.Queries && !outcome.WroteBack
	e.queried, e.uncommitted = e.queried || unanswered, unanswered && e.notices.Committed == nil
	e.flushWanted, e.purgeWaits = e.flushWanted && !outcome.WroteBack, e.purgeWaits && !outcome.WroteBack
	switch {
	case e.phase == aborted:
	case outcome.Err != nil:
		c.fail(e, outcome.Err)
	default:
		if turn.Seal {
			c.committer.collect(e, outcome.Epoch)
		}
		e.announced = e.announced || !e.status.Unannounced && e.epoch == nil
		c.Stop(outcome.Status.Stopped)
	}
}

// Wake says that something has arrived for a task, if it is still here.
func (c *Core) Wake(id plan.TaskID) {
	if e := c.roster.byID[id]; e != nil {
		e.woken, c.scheduler.queue = true, append(c.scheduler.queue, e)
	}
}

// Query asks for a turn with Queries, and reports whether the task is here to have one.
func (c *Core) Query(id plan.TaskID) bool {
	e := c.roster.byID[id]
	if e == nil || !e.open || e.phase != assigned {
		return false
	}
	e.queried = true
	return true
}
