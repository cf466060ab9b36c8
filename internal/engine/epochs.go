package engine

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/group/txn"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/task"
)

const (
	// commitGap is the least time from one commit's end to the next seal. It lets
	// the broker write the markers, and the next stage read what they release.
	commitGap = 5 * time.Millisecond
	// A commit costs more the more tasks it has, so a wide one waits longer.
	gapPerTask = time.Millisecond / 2
	// A backlog's epochs are this part of its age.
	backlogGrowth = 10
	// sealPatience is how long a commit waits for a task that is inside a handler.
	// A slower one goes with a later commit.
	sealPatience = 50 * time.Millisecond
)

// committer is the loop's state for commits. There is one at a time, and tasks go
// on into their next epoch while it is in flight.
type committer struct {
	producer *txn.Producer
	// stale means that the producer has failed, or is of an earlier tenure.
	stale, renewing bool
	failures        int // commits in a row

	sealing      bool
	lastSeal     time.Time
	behindSince  time.Time // zero while there is no backlog
	sealed       []*runner
	committing   bool
	cancelCommit context.CancelFunc
	restUntil    time.Time // before which a light load is not sealed
}

func (s *session) advanceEpoch(now time.Time) {
	if s.committing || s.stale {
		return
	}
	if !s.sealing && s.sealDue(now) {
		s.sealing, s.lastSeal = true, now
		for _, r := range s.runners {
			if r.running() && r.epoch == nil && r.fate < flushed && (r.lent || r.status.Changed || r.fate == leaving) {
				r.sealWanted = true
				r.yield.Store(true)
			}
		}
	}
	if s.sealing && !s.awaitingSeals() || s.sealing && s.due(now, s.lastSeal.Add(sealPatience)) {
		s.sealing = false
	}
	if !s.sealing && len(s.sealed) > 0 {
		s.commit(now)
	}
}

// sealDue gives light load short epochs for latency, and a backlog long ones for
// speed: the longer an epoch, the more its combiners and caches absorb.
func (s *session) sealDue(now time.Time) bool {
	var changed, urgent, working, behind bool
	for _, r := range s.runners {
		if !r.running() || r.sealWanted || r.epoch != nil || r.fate == flushed {
			continue
		}
		changed = changed || r.status.Changed
		urgent = urgent || r.fate == leaving || r.status.Full && !r.lent && len(r.errands) == 0
		working = working || r.lent || r.status.More || r.woken.Load()
		behind = behind || r.status.Behind
	}
	if !behind {
		s.behindSince = time.Time{}
	} else if s.behindSince.IsZero() {
		s.behindSince = now
	}
	switch {
	case urgent:
		return true
	case !changed:
		return false
	case behind:
		// Epochs grow as a backlog lasts, so the short one after a restart pauses no output.
		length := min(s.lastSeal.Sub(s.behindSince)/backlogGrowth, s.settings.BacklogCommitInterval)
		return s.due(now, s.lastSeal.Add(max(length, s.settings.CommitInterval)))
	}
	return s.due(now, s.lastSeal.Add(s.settings.CommitInterval)) || !working && s.due(now, s.restUntil)
}

func (s *session) awaitingSeals() bool {
	for _, r := range s.runners {
		if r.sealWanted && r.running() {
			return true
		}
	}
	return false
}

// collect takes what a seal has given, which may be nothing.
func (s *session) collect(r *runner, epoch *task.Epoch) {
	if r.sealWanted, r.epoch = false, epoch; epoch != nil {
		s.sealed = append(s.sealed, r)
	}
	if r.fate == leaving {
		r.fate = flushed
	}
}

func (s *session) commit(began time.Time) {
	runners, producer := s.sealed, s.producer
	epochs := make([]*task.Epoch, len(runners))
	for i, r := range runners {
		epochs[i] = r.epoch
	}
	ctx, cancel := context.WithCancel(s.ctx)
	s.sealed, s.committing, s.cancelCommit = nil, true, cancel
	s.spawn(func() func() {
		defer cancel()
		err := commit.Epochs(ctx, producer, s.settings.Guarantee, epochs)
		return func() {
			ended := time.Now()
			s.committing, s.restUntil = false, ended.Add(max(commitGap, time.Duration(len(epochs))*gapPerTask))
			if err != nil {
				s.commitFailed(err)
				return
			}
			s.failures = 0
			s.meter.Committed(s.graph, epochs, began, ended)
			for _, r := range runners {
				epoch := r.epoch
				r.epoch, r.committed, epoch.Records, epoch.Changes = nil, epoch.Positions, nil, nil
				r.unsettled = false
				r.send(func(t *task.Task) { t.Committed(epoch, began) })
			}
			s.unsettled = s.unsettled || s.stale
		}
	})
}

func (s *session) commitFailed(err error) {
	s.meter.Aborted()
	s.failures++
	s.dropAll()
	if kafka.Refused(err) {
		s.stop(s.member.Explain(err))
	} else {
		s.log.Warn("a commit failed: going back to the last one", "error", err)
	}
}

// renewProducer reports whether the producer is good, and else sets about
// replacing it. That settles a commit whose outcome is unknown, so no task opens
// before it is done.
func (s *session) renewProducer() bool {
	if s.producer != nil && !s.stale {
		return true
	}
	if s.committing || s.renewing {
		return false
	}
	old, tenure, pause := s.producer, s.view.Tenure, time.Duration(min(s.failures, 1))*kafka.Backoff(s.failures)
	s.producer, s.renewing = nil, true
	s.spawn(func() func() {
		if old != nil {
			old.Close()
		}
		_ = kafka.Sleep(s.ctx, pause)
		producer, err := txn.Open(s.ctx, s.client, s.settings, s.graph, s.member, tenure, s.meter.Client("producer"))
		if err == nil {
			err = s.manifest.Confirm(s.ctx, s.settings)
		}
		return func() {
			s.producer, s.renewing, s.stale, s.unsettled = producer, false, tenure != s.view.Tenure, true
			s.stop(err)
		}
	})
	return false
}
