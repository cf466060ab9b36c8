package core

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

const (
	// A commit should take no more than this part of the transaction timeout.
	timeoutPart    = 5
	minCommitBytes = 64 << 10
	maxCommitBytes = 1 << 36
	// Work that a failed commit has left is sealed again sooner than this, if it is still here.
	retryLapse = 5 * time.Second
)

// A ration keeps commits small enough for a slow cluster, such as one with a quota. A
// transaction that is too large to be written in time would fail on every try.
type ration struct {
	timeout time.Duration
	bytes   int64 // zero is no limit
	setAt   time.Time
}

// learn reports whether a commit has changed the ration.
//
// A quick commit that is large shows that there is room for more. But a busy task fills only its
// own share, and may never make one, so the ration also grows with time while commits are quick.
func (r *ration) learn(bytes int64, took time.Duration, now time.Time) (changed bool) {
	was, target := r.bytes, r.timeout/timeoutPart
	switch {
	case r.timeout == 0:
	case took > target:
		r.bytes, r.setAt = max(int64(float64(bytes)*float64(target)/float64(took))/2, minCommitBytes), now
	case took < target/4 && (2*bytes >= r.bytes || now.Sub(r.setAt) > target):
		if r.bytes, r.setAt = 2*r.bytes, now; r.bytes > maxCommitBytes {
			r.bytes = 0
		}
	}
	return r.bytes != was
}

// endCommit returns the tasks of the commit that was in flight.
func (c *Core) endCommit() (entries []*entry) {
	entries = c.committer.end(c.alarm.now)
	c.cadence.rest(c.alarm.now, len(entries))
	if c.ration.learn(c.committer.bytes, c.alarm.now.Sub(c.committer.began), c.alarm.now) {
		c.shell.Ration(c.ration.bytes)
	}
	return entries
}

// Uncommitted returns since when the instance has been trying to commit, or zero if it is not.
func (c *Core) Uncommitted() (since time.Time) {
	opening := slices.ContainsFunc(c.roster.entries, func(e *entry) bool { return !e.standby && !e.live() })
	if !c.committer.busy() && c.writer.sound && !opening && c.alarm.now.Sub(c.committer.ended) > retryLapse {
		c.committer.tryingSince = time.Time{}
	}
	return c.committer.tryingSince
}

// blame hands a rejected result to the error policy. Other records have no step to fail.
func (c *Core) blame(rejected kafka.Rejected) {
	for _, r := range rejected {
		switch t := r.Topic; {
		case errors.Is(r.Cause, kerr.InvalidTimestamp) && r.Time == record.NoTime:
			c.Stop(fmt.Errorf("%w: it has the time of writing, so set this machine's clock, or the broker's", kafka.Rejected{r}))
		case t.Role != plan.External, t == c.graph.DeadLetters, t == c.graph.Late:
			c.Stop(fmt.Errorf("%w: the app cannot do without it, so lift that rule from the topic", kafka.Rejected{r}))
		default:
			c.shell.Refuse(r)
		}
	}
}

// Held returns the failure that a task is waiting to try again, if it is.
func (c *Core) Held(id plan.TaskID) error {
	if e := c.roster.byID[id]; e != nil && e.live() {
		return e.status.Retrying
	}
	return nil
}
