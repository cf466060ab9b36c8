package core

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/plan"
)

// Savepoints are taken by whichever instance has the graph's first task. It keeps no record of
// its own: each round begins with a listing of the place, so a restart or a rebalance neither
// skips one nor doubles it. The round takes one if that is due, and then prunes.
//
// A savepoint keeps what was erased after it. Nothing records when that was, but it was not before
// the savepoint. So one that may have an erased key expires when it is half as old as the time
// allowed, which leaves the other half for a fresh one to be taken first. In a topology that erases
// keys, every savepoint may have one. The newest is never pruned, so it is replaced instead.

// A round that has failed is tried again after the first of these, and then at twice the wait.
const firstSaveRetry, longestSaveRetry = 5 * time.Second, 5 * time.Minute

// A Savepoint is one that the app has taken on its schedule.
type Savepoint struct {
	Name string
	At   time.Time
	// Digest is the same for two if the app has not moved between them.
	Digest string
	// Erasures is the last round of them that came before it.
	Erasures int
	Damaged  bool
	// Outdated means that a command has set the state since, so that a replay cannot go on from it.
	Outdated bool
}

// A saver decides when the instance takes savepoints, and which it deletes.
type saver struct {
	interval time.Duration // zero if there is no place for them
	keep     int
	first    plan.TaskID
	erasures int // the last round to have begun

	leads     bool
	phase     savePhase
	cancelled bool
	next      time.Time // when a round begins
	failed    bool      // in this round
	failures  int       // rounds in a row

	known []Savepoint // oldest first
	// current is the newest that can be restored, and seen when the app was last found to be as it has it.
	current Savepoint
	seen    time.Time
}

type savePhase int

const (
	notSaving savePhase = iota
	listingSavepoints
	takingSavepoint
	pruningSavepoints
)

func newSaver(config Config, g *plan.Graph) saver {
	tasks := g.Tasks()
	if len(tasks) == 0 {
		return saver{}
	}
	return saver{interval: config.SavepointInterval, keep: config.KeepSavepoints, first: slices.MinFunc(tasks, plan.TaskID.Compare)}
}

// expiry returns when a savepoint must go, if it may have an erased key.
func (s *saver) expiry(p Savepoint, purger *purger) (at time.Time, expires bool) {
	switch {
	case p.Erasures < s.erasures:
		return p.At.Add(purger.asked / 2), true
	case p == s.current:
		return s.seen.Add(purger.within / 2), purger.always
	}
	return p.At.Add(purger.within / 2), purger.always
}

// due returns when the next is to be taken.
func (s *saver) due(purger *purger) time.Time {
	due := s.seen.Add(s.interval)
	for _, p := range s.known {
		// The others need only be pruned, once there is one from after the erasure.
		if at, expires := s.expiry(p, purger); expires && at.Before(due) && (p == s.current || s.current.Erasures < s.erasures) {
			due = at
		}
	}
	return due
}

// prune forgets those that are no longer to be kept, and returns their names. One that is
// damaged takes no other's place.
func (s *saver) prune(now time.Time, purger *purger) (names []string) {
	room := s.keep - 1
	for i, p := range slices.Backward(s.known) {
		switch at, expires := s.expiry(p, purger); {
		case p == s.current:
		case expires && !now.Before(at), room == 0 && p.At.Before(s.current.At):
			names, s.known = append(names, p.Name), slices.Delete(s.known, i, i+1)
		case !p.Damaged && p.At.Before(s.current.At):
			room--
		}
	}
	slices.Reverse(names)
	return names
}

// nextRound returns when there is next something to take or to prune.
func (s *saver) nextRound(purger *purger) time.Time {
	next := s.due(purger)
	for _, p := range s.known {
		if at, expires := s.expiry(p, purger); expires && at.Before(next) {
			next = at
		}
	}
	return next
}

func (s *saver) hear(e *plan.Erasures) { s.erasures, s.next = e.Begun, time.Time{} }

func (c *Core) save() {
	s := &c.saver
	if s.interval == 0 {
		return
	}
	// A task that is only being opened again, as after a commit that failed, stays this instance's.
	s.leads = !c.shutdown.begun() && slices.Contains(c.roster.view.Active, s.first) && (s.leads || c.Ready(s.first, false))
	switch {
	case !s.leads && s.phase != notSaving && !s.cancelled:
		s.cancelled = true
		c.shell.CancelSave()
	case !s.leads:
		s.next, s.failures = time.Time{}, 0
	case s.phase == notSaving && c.alarm.due(s.next):
		s.phase, s.cancelled, s.failed = listingSavepoints, false, false
		c.shell.ListSavepoints()
	}
}

// SavepointsListed gives the app's own, oldest first.
func (c *Core) SavepointsListed(listed []Savepoint, err error) {
	s := &c.saver
	if err != nil || s.cancelled {
		c.SavepointsPruned(err)
		return
	}
	var current Savepoint
	unless := "" // a damaged one would stop a restore for as long as it is the newest
	for _, p := range listed {
		switch {
		case p.At.After(c.alarm.now.Add(s.interval)): // a clock was wrong, and that must not stop the schedule
		case p.Damaged:
			unless = ""
		default:
			current, unless = p, p.Digest
		}
	}
	s.known = listed
	if current != s.current {
		s.current, s.seen = current, current.At
	}
	if !slices.ContainsFunc(listed, func(p Savepoint) bool { return !p.Damaged && !p.Outdated }) {
		s.seen = time.Time{}
	}
	if c.alarm.now.Before(s.due(&c.purger)) {
		c.pruneSavepoints()
		return
	}
	s.phase = takingSavepoint
	c.shell.Save(unless)
}

// Saved gives the savepoint that has been taken. It has only a time if the app had not moved.
func (c *Core) Saved(p Savepoint, err error) {
	s := &c.saver
	s.failed = err != nil
	if !s.failed {
		s.seen = p.At
	}
	if !s.failed && p.Name != "" {
		s.known, s.current = append(s.known, p), p
	}
	c.pruneSavepoints()
}

func (c *Core) pruneSavepoints() {
	if c.saver.cancelled {
		c.SavepointsPruned(nil)
		return
	}
	c.saver.phase = pruningSavepoints
	c.shell.PruneSavepoints(c.saver.prune(c.alarm.now, &c.purger))
}

// SavepointsPruned ends a round.
func (c *Core) SavepointsPruned(err error) {
	s := &c.saver
	s.phase = notSaving
	switch {
	case s.cancelled:
		s.next = time.Time{}
	case s.failed || err != nil:
		s.next = c.alarm.now.Add(min(firstSaveRetry<<min(s.failures, 10), longestSaveRetry, s.interval))
		s.failures++
	default:
		s.next, s.failures = s.nextRound(&c.purger), 0
	}
}

// Saving says how the schedule stands.
type Saving struct {
	// Newest is zero if there is none.
	Newest time.Time
	// Failures counts the last tries, if they have failed.
	Failures int
}

// Saving returns nil unless this is the instance that takes savepoints, and it has looked at the place.
func (c *Core) Saving() *Saving {
	s := &c.saver
	if !s.leads || s.next.IsZero() && s.current.Name == "" {
		return nil
	}
	return &Saving{s.current.At, s.failures}
}

// OwesSavepoint reports whether the instance should not yet end by itself, since a round that was
// due at some time is unfinished. Else runs that are short would never leave a savepoint.
func (c *Core) OwesSavepoint(at time.Time) bool {
	s, view := &c.saver, c.roster.view
	if !s.leads { // a run with nothing to read ends before its tasks are open
		return s.interval != 0 && (!view.Joined || slices.Contains(view.Active, s.first))
	}
	if s.phase == notSaving && s.seen.After(s.current.At) && s.seen.Before(at) { // the app had not moved when it was due, but may have since
		s.seen, s.next = s.current.At, time.Time{}
	}
	return !s.next.After(at)
}
