package core

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/task"
)

// Commit, and its failures
//
// An instance has one commit at a time, with an epoch from each task that has work. The
// tasks go on into their next epochs while it is in flight, and are told when it is safe.
// Only then may they write its changes to the local copies, so a copy never has to be
// taken back.
//
// When a commit fails, the instance seldom knows what became of it: the answer may have
// been lost, or the request may be still on its way. So it does not try to find out, and
// does not try again. It aborts every task, since their next epochs rest on the doubtful
// one. It replaces the writer, which fences the old one and has the broker end its
// transaction, one way or the other. Only then does it open the tasks again, from what
// Kafka says was committed. The end of a tenure takes the same path. It costs one
// commit's work and the caches, and it is the path of a crash, so it is well trodden.

// sealPatience is how long a commit waits for a task that is inside a handler. A slower
// one goes with a later commit.
const sealPatience = 50 * time.Millisecond

// A committer gathers sealed epochs into commits.
type committer struct {
	sealing  bool
	sealed   []*entry
	inFlight []*entry
	bytes    int64 // of the last commit to begin
	// tryingSince is when the first commit began of those that have not succeeded.
	began, ended, tryingSince time.Time
}

func (c *committer) busy() bool { return c.inFlight != nil }

// collect takes what a seal has given, which may be nothing.
func (c *committer) collect(e *entry, epoch *task.Epoch) {
	e.sealWanted, e.epoch = false, epoch
	if epoch != nil {
		c.sealed = append(c.sealed, e)
	}
	if e.phase == revoked && !e.notices.Repeat {
		e.phase = lastSealed
	}
}

// begin returns the epochs of the next commit.
func (c *committer) begin(now time.Time) (epochs []*task.Epoch) {
	c.inFlight, c.sealed, c.began = c.sealed, nil, now
	c.bytes, c.tryingSince = 0, cmp.Or(c.tryingSince, now)
	for _, e := range c.inFlight {
		epochs, c.bytes = append(epochs, e.epoch), c.bytes+e.epoch.Bytes
	}
	return epochs
}

func (c *committer) end(now time.Time) (entries []*entry) {
	entries, c.inFlight, c.ended = c.inFlight, nil, now
	return entries
}

// A writer is the state of the shell's.
type writer struct {
	// sound means that it is of this tenure, and has not failed.
	sound, renewing bool
	failures        int // commits in a row
}

func (w *writer) backoff() time.Duration {
	if w.failures == 0 {
		return 0
	}
	return kafka.Backoff(w.failures)
}

func (c *Core) advanceCommit() {
	if c.committer.busy() || !c.writer.sound || !c.shutdown.begun() && c.pause.holds(&c.alarm) {
		return
	}
	if !c.committer.sealing && (c.cadence.sealDue(loadOf(c.roster.entries), &c.alarm) || c.rota.shiftIsOver(&c.alarm)) {
		c.askForSeals()
	}
	if c.committer.sealing {
		awaited := slices.ContainsFunc(c.roster.entries, func(e *entry) bool { return e.sealWanted && e.live() })
		c.committer.sealing = awaited && !c.alarm.due(c.cadence.lastSeal.Add(sealPatience))
		if !c.committer.sealing && slices.ContainsFunc(c.roster.entries, func(e *entry) bool { return e.phase == revoked && e.sealable() && !e.sealWanted }) {
			c.alarm.set(c.alarm.now) // there may be no commit whose end would bring on its last seal
		}
	}
	if !c.committer.sealing && len(c.committer.sealed) > 0 {
		c.herald(c.committer.sealed)
		c.shell.Commit(c.committer.begin(c.alarm.now))
	}
}

func (c *Core) askForSeals() {
	c.committer.sealing, c.cadence.lastSeal = true, c.alarm.now
	c.rota.change(c.roster.entries, &c.alarm)
	for _, e := range c.roster.entries {
		if e.sealable() && (e.lent || e.status.Changed || e.phase == revoked) {
			e.sealWanted = true
			if e.lent {
				c.shell.Interrupt(e.id)
			}
		}
	}
}

// Committed says that the commit in flight has succeeded.
func (c *Core) Committed() {
	for _, e := range c.endCommit() {
		e.notices.Committed, e.notices.CommitBegan = e.epoch, c.committer.began
		e.committed, e.epoch, e.uncommitted = e.epoch.Positions, nil, false
		e.announced = e.announced || len(e.words) > 0
	}
	c.writer.failures, c.committer.tryingSince = 0, time.Time{}
	c.roster.outOfStep = c.roster.outOfStep || !c.writer.sound
}

// CommitFailed says that the commit in flight may or may not have taken effect. It
// reports whether the instance goes on.
func (c *Core) CommitFailed(err error) (goesOn bool) {
	c.endCommit()
	c.writer.failures++
	if rejected, ok := errors.AsType[kafka.Rejected](err); ok {
		c.blame(rejected)
	} else if kafka.Refused(err) {
		c.Stop(err)
	}
	c.shutdown.lose(err)
	c.abortAll(err)
	return !c.shutdown.begun()
}

// abortAll gives up all uncommitted work, and the writer with it.
func (c *Core) abortAll(cause error) {
	for _, e := range c.roster.entries {
		if e.live() && (e.lent || e.status.Changed || e.epoch != nil) {
			c.shutdown.lose(cause)
		}
		if !e.standby {
			c.advance(e, aborted)
		}
	}
	c.committer.sealed, c.writer.sound, c.roster.outOfStep = nil, false, true
	if c.committer.busy() {
		c.shell.CancelCommit()
	}
}

// fail aborts a task that cannot go on. If its log has moved from under it, it is
// opened again, which finds out why; anything else stops the instance.
func (c *Core) fail(e *entry, err error) {
	if !Reopens(err) {
		c.Stop(err)
	}
	if e.epoch != nil { // its commit must have ended before the task can be opened again
		c.abortAll(err)
	}
	c.advance(e, aborted)
}

// Reopens reports whether a task that has met an error is simply opened again.
func Reopens(err error) bool {
	return errors.Is(err, group.ErrLost) || kafka.IsOutOfRange(err) || errors.Is(err, restore.ErrOutrun)
}

// writerReady reports whether the writer is sound, and else sets about replacing it.
func (c *Core) writerReady() bool {
	if !c.writer.sound && !c.writer.renewing && !c.committer.busy() {
		c.writer.renewing = true
		c.shell.RenewWriter(c.roster.view.Tenure, c.writer.backoff())
	}
	return c.writer.sound
}

// WriterRenewed says that the last writer's transaction has ended, and that there is a
// new one for a tenure.
func (c *Core) WriterRenewed(tenure group.Tenure, err error) {
	c.writer.renewing, c.writer.sound = false, err == nil && tenure == c.roster.view.Tenure
	c.roster.outOfStep = true
	c.Stop(err)
}
