package core

import "time"

const (
	// commitGap is the least time from one commit's end to the next seal. It lets
	// the broker write the markers, and the next stage read what they release.
	commitGap = 5 * time.Millisecond
	// A commit costs more the more tasks it has, so a wide one waits longer.
	gapPerTask = time.Millisecond / 2
	// A commit costs about as much as some hundred records. So over time each must be paid for
	// by a wait or by its records, though a few may follow a lull at once.
	commitPrice  = 40 * time.Millisecond
	recordWorth  = 300 * time.Microsecond
	commitCredit = 3 * commitPrice
	// A backlog's epochs are this part of its age.
	backlogGrowth = 10
	// An instance that keeps up is behind for a moment with each fetch.
	backlogAfter = time.Second
)

// A cadence says when to seal. It gives light load short epochs for latency, and a
// backlog long ones for speed: the longer an epoch, the more its combiners and caches
// absorb.
type cadence struct {
	interval, backlogInterval time.Duration

	lastSeal    time.Time
	behindSince time.Time // zero while there is no backlog
	restUntil   time.Time // before which a light load is not sealed
	paidAt      time.Time // by when the commits so far have been paid for
	taken       int64     // input records since the last commit
}

// A load is what the tasks that could be sealed have, between them.
type load struct {
	changed bool // work to commit
	urgent  bool // one cannot go on, or leave, until it is committed
	working bool // more to do at once
	waiting bool // one waits for word from others, which a commit may bring
	behind  bool
}

func loadOf(entries []*entry) (l load) {
	for _, e := range entries {
		if e.sealable() && !e.sealWanted {
			l.changed = l.changed || e.status.Changed
			l.urgent = l.urgent || e.phase == revoked || e.status.Full && !e.lent && !e.notices.pending()
			l.working = l.working || e.lent || e.status.More || e.woken
			l.waiting = l.waiting || e.status.Waiting
			l.behind = l.behind || e.status.Behind
		}
	}
	return l
}

func (c *cadence) sealDue(l load, a *alarm) bool {
	if !l.behind {
		c.behindSince = time.Time{}
	} else if c.behindSince.IsZero() {
		c.behindSince = a.now
	}
	switch {
	case l.urgent:
		return true
	case !l.changed:
		return false
	case l.behind:
		// Epochs grow as a backlog lasts, so the short one after a restart pauses no output.
		length := min(c.lastSeal.Sub(c.behindSince)/backlogGrowth, c.backlogInterval)
		return a.due(c.lastSeal.Add(max(length, c.interval)))
	}
	return a.due(c.lastSeal.Add(c.interval)) || !l.working && a.due(c.restUntil) && (l.waiting || a.due(c.paidAt.Add(-commitCredit)))
}

func (c *cadence) rest(now time.Time, tasks int) {
	c.restUntil = now.Add(max(commitGap, time.Duration(tasks)*gapPerTask))
	// Commits that are forced leave no debt for the others.
	owed := min(max(c.paidAt.Sub(now), 0), commitCredit)
	c.paidAt, c.taken = now.Add(owed+max(commitPrice-time.Duration(c.taken)*recordWorth, 0)), 0
}

// Backlog reports whether the instance has been behind for more than a moment.
func (c *Core) Backlog() bool {
	since := c.cadence.behindSince
	return !since.IsZero() && c.alarm.now.Sub(since) > backlogAfter
}
