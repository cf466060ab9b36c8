package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/plan"
)

// An erasure deletes, and a deletion only hides: the old values are still in the changelogs,
// in Pebble's files and in the checkpoints. A purge gets them out. Every task writes back, the
// repartitions are trimmed, the copies that are not in use are wiped, and the disk is compacted.
// Then each changelog is made to begin a new segment, and each checkpoint a new base.
//
// A purge cannot tell which deletions have reached this instance: a standby follows its
// changelog, and a table made from another hears late. So purges come at each quarter of the
// time allowed, until half of it has passed. That leaves the last its own quarter, and the
// brokers' cleaners the rest. A topology that erases keys may do so at any time, so there they
// never end.

// A purger decides when the instance purges.
type purger struct {
	always bool          // the topology erases keys
	within time.Duration // the setting
	asked  time.Duration // or less, for a command's erasure
	// ended is when a command's erasure last did. It is zero if there has been none.
	ended   time.Time
	pending bool
	last    time.Time // when the last purge began
	began   time.Time // and the one under way
	phase   purgePhase
	// done is set by a purge, until another erasure has ended.
	done bool
}

type purgePhase int

const (
	notPurging purgePhase = iota
	writingBack
	listingCopies
	compacting
)

// CompactionAge returns how soon a changelog must be compacted, given the time allowed. It is
// less than that between purges, as a segment must be so old for a write to end it.
func CompactionAge(within time.Duration) time.Duration { return within / 8 }

func (p *purger) hear(e *plan.Erasures) {
	p.asked, p.pending = min(p.within, cmp.Or(e.Within, p.within)), e.Pending()
	if e.Ended > max(p.ended.UnixMilli(), 0) {
		p.ended, p.done = time.UnixMilli(e.Ended), false
	}
}

func (p *purger) applies() bool { return p.always || !p.ended.IsZero() }

func (p *purger) owesCommand() bool {
	return !p.ended.IsZero() && p.last.Before(p.ended.Add(p.asked/2))
}

// allowed returns the time within which the next purge's values must be gone.
func (p *purger) allowed() time.Duration {
	if p.owesCommand() {
		return p.asked
	}
	return p.within
}

// next returns when a purge is due, if one is owed.
func (p *purger) next() (at time.Time, owed bool) {
	return p.last.Add(p.allowed() / 4), p.always || p.owesCommand()
}

// horizon returns the time from which a checkpoint's base has no erased value.
func (p *purger) horizon() time.Time {
	if !p.applies() {
		return time.Time{}
	}
	return p.last
}

func (c *Core) purge() {
	p := &c.purger
	if at, owed := p.next(); p.phase == notPurging && owed && c.alarm.due(at) && c.isRestored() {
		p.phase, p.began = writingBack, c.alarm.now
		for _, e := range c.roster.entries {
			e.purgeWaits = c.hasState(e)
			e.flushWanted = e.flushWanted || e.purgeWaits
		}
	}
	if p.phase == writingBack && !slices.ContainsFunc(c.roster.entries, func(e *entry) bool { return e.purgeWaits && e.live() }) {
		p.phase = listingCopies
		c.tidyNow()
	}
}

// isRestored reports whether every copy that is in use here has caught up.
func (c *Core) isRestored() bool {
	view := c.roster.view
	return view.Joined && !c.shutdown.begun() &&
		!slices.ContainsFunc(view.Active, func(id plan.TaskID) bool { return !c.Ready(id, false) }) &&
		!slices.ContainsFunc(view.Standby, func(id plan.TaskID) bool { return !c.Ready(id, true) })
}

// Purged says that the disk has been compacted.
func (c *Core) Purged(err error) {
	c.purger.phase = notPurging
	if err != nil {
		c.Stop(err)
		return
	}
	c.purger.last, c.purger.done = c.purger.began, !c.purger.began.Before(c.purger.ended)
	if c.flusher.last.Before(c.purger.began) { // it has flushed too, and a round of uploads follows that
		c.flusher.last = c.purger.began
	}
	c.flusher.uploaded = time.Time{}
	for _, e := range c.roster.entries {
		e.notices.Roll = c.hasState(e)
	}
}

// Erasing reports whether the instance should not yet end by itself: a command's erasure is
// unfinished, or a purge is due and this run has made none.
func (c *Core) Erasing() bool {
	at, owed := c.purger.next()
	return c.purger.pending || !c.purger.done && owed && !c.alarm.now.Before(at)
}
