package engine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka/fetch"
	"github.com/weirstream/weir/internal/task"
)

// A task runs this long at a time, so that others get their turn on the cores.
const sliceLength = 20 * time.Millisecond

type scheduler struct {
	busy     int // threads in use
	turns    int64
	runnable []*runner
	// nextLook is when the loop must run again though nothing has happened.
	nextLook time.Time
	// unsettled means that the runners may not match the assignment.
	unsettled        bool
	askedForHandover bool

	limiter  *rate.Limiter // nil if there is no limit
	promised int64         // quota that running tasks have not accounted for
}

func newScheduler(settings *config.Settings) scheduler {
	if settings.MaxRate == 0 {
		return scheduler{}
	}
	return scheduler{limiter: rate.NewLimiter(rate.Limit(settings.MaxRate), int(min(settings.MaxRate/10, 1e9))+1)}
}

func (s *scheduler) lookAt(at time.Time) {
	if at.Before(s.nextLook) {
		s.nextLook = at
	}
}

// due reports whether a time has come, and else has the loop run when it does.
func (s *scheduler) due(now, at time.Time) bool {
	if now.Before(at) {
		s.lookAt(at)
	}
	return !now.Before(at)
}

// schedule lends out the tasks that have something to do.
func (s *session) schedule(now time.Time) {
	s.runnable = s.runnable[:0]
	for _, r := range s.runners {
		switch {
		case r.lent:
		case r.fate == dropped, r.fate == flushed && r.epoch == nil:
			s.dismiss(r)
		case r.sealWanted: // needs no thread, so slow handlers cannot hold up a commit
			s.lend(r, now, false)
		case r.fate == staying && s.wantsThread(r, now):
			s.runnable = append(s.runnable, r)
		}
	}
	slices.SortFunc(s.runnable, func(a, b *runner) int { return cmp.Compare(a.lastTurn, b.lastTurn) })
	for _, r := range s.runnable {
		if s.busy < s.settings.Threads {
			s.lend(r, now, true)
		}
	}
}

func (s *session) wantsThread(r *runner, now time.Time) bool {
	switch {
	case len(r.errands) > 0, len(r.visits) > 0 && r.epoch == nil && !r.unsettled, r.checkpointWanted && r.epoch == nil && !r.status.Changed:
		return true
	case r.status.Full, r.status.Stopped != nil:
		return false
	}
	return r.status.More || r.woken.Load() || r.status.Throttled && s.quota(now) > 0 ||
		!r.status.WakeAt.IsZero() && s.due(now, r.status.WakeAt)
}

// quota returns how many input records one slice may take. It is a small part of
// the rate, so that the tasks share it.
func (s *scheduler) quota(now time.Time) int64 {
	if s.limiter == nil {
		return task.Unlimited
	}
	portion := int64(s.limiter.Burst())/20 + 1
	if int64(s.limiter.TokensAt(now))-s.promised >= portion {
		return portion
	}
	s.lookAt(now.Add(2 * time.Millisecond))
	return 0
}

// lend has a goroutine do the task's errands, and then either process or seal.
func (s *session) lend(r *runner, now time.Time, process bool) {
	turn := turn{task: r.task, errands: r.errands, visits: r.visits, checkpoint: r.checkpointWanted, seal: !process}
	turn.slice.Yield = &r.yield
	r.lent, r.errands, r.visits = true, nil, nil
	r.woken.Store(false)
	r.yield.Store(!process)
	if process {
		s.busy++
		turn.slice.Quota = s.quota(now)
	}
	quota := turn.slice.Quota
	if s.limiter != nil {
		s.promised += quota
	}
	if quota > 0 {
		s.turns++
		r.lastTurn = s.turns
	}
	s.spawn(func() func() {
		err := turn.take()
		return func() {
			if process {
				s.busy--
			}
			if s.limiter != nil {
				s.promised -= quota
				s.limiter.ReserveN(time.Now(), int(quota-turn.slice.Quota))
			}
			s.takeBack(r, &turn, err)
		}
	})
}

// A turn is what is done with a task while it is lent.
type turn struct {
	task             *task.Task
	errands          []func(*task.Task)
	visits           []visit // those that are left were not received
	slice            task.Slice
	checkpoint, seal bool

	checkpointed bool
	status       task.Status
	epoch        *task.Epoch
}

func (t *turn) take() (err error) {
	for _, errand := range t.errands {
		errand(t.task)
	}
	if t.checkpointed = (t.checkpoint || len(t.visits) > 0) && t.task.Settled(); t.checkpointed {
		if _, err := t.task.WriteBack(); err != nil {
			return err
		}
		for _, v := range t.visits {
			v.receive(t.task)
		}
		t.visits = nil
	}
	t.slice.Now = time.Now()
	if t.seal {
		if t.epoch, err = t.task.Seal(t.slice.Now); err != nil {
			return err
		}
	} else {
		timer := time.AfterFunc(sliceLength, func() { t.slice.Yield.Store(true) })
		defer timer.Stop()
	}
	t.status, err = t.task.Run(&t.slice)
	return err
}

func (s *session) takeBack(r *runner, t *turn, err error) {
	r.lent, r.status, r.visits = false, t.status, append(r.visits, t.visits...)
	r.unsettled = len(t.visits) > 0 && len(r.errands) == 0
	if t.checkpointed {
		r.checkpointWanted = false
	}
	if r.fate == dropped {
		return
	}
	if err != nil {
		s.fail(r, err)
		return
	}
	if t.seal {
		s.collect(r, t.epoch)
	}
	s.stop(t.status.Stopped)
}

// fail drops a task that cannot go on. If its log has moved from under it, it is
// opened again, which finds out why; anything else ends the session.
func (s *session) fail(r *runner, err error) {
	switch {
	case errors.Is(err, group.ErrLost):
	case fetch.IsOutOfRange(err):
		s.log.Warn("opening a task again", "task", r.id, "error", err)
	default:
		s.stop(err)
	}
	if r.epoch != nil { // its commit must have ended before the task can be opened again
		s.dropAll()
	}
	r.doom(dropped)
}
