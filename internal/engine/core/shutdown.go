package core

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/state"
)

// The orderly reasons to stop.
var (
	ErrInterrupted = errors.New("the instance was told to stop")
	ErrFinished    = errors.New("the end was reached")
)

// Restarts reports whether an instance that has stopped should be admitted again at once.
func Restarts(reason error) bool {
	return errors.Is(reason, kafka.ErrAltered) || errors.Is(reason, manifest.ErrNewTerm)
}

// stopTimeout bounds the last turns and the last commit.
const stopTimeout = 20 * time.Second

// A shutdown is why the instance is stopping, once it is. The first failure outranks
// any orderly reason, so none goes unreported.
type shutdown struct {
	reason   error
	deadline time.Time
}

func orderly(reason error) bool {
	return errors.Is(reason, ErrInterrupted) || errors.Is(reason, ErrFinished) || Restarts(reason)
}

func (s *shutdown) begun() bool { return s.reason != nil }

func (s *shutdown) add(reason error, now time.Time) {
	if !s.begun() {
		s.deadline = now.Add(stopTimeout)
	}
	if !s.begun() || orderly(s.reason) && !orderly(reason) {
		s.reason = reason
	}
	if errors.Is(reason, kerr.FencedInstanceID) || errors.Is(reason, kafka.ErrDeleted) || errors.As(reason, new(state.DiskError)) { // no commit can succeed
		s.deadline = now
	}
}

// lose notes that uncommitted work has been given up. An instance that goes on does it
// again, and one that has finished had none that it was asked for. But one that was
// told to stop had promised to commit it.
func (s *shutdown) lose(cause error) {
	if errors.Is(s.reason, ErrInterrupted) {
		s.reason = fmt.Errorf("the last commit failed, so the app will go on as after a crash: %w", cause)
	}
}

// over returns the reason, once nothing is left to wait for or the time is up.
func (s *shutdown) over(a *alarm, nothingLeft bool) error {
	switch {
	case !s.begun(), nothingLeft:
		return s.reason
	case a.due(s.deadline):
		s.add(fmt.Errorf("stopping took more than %v, so the app will go on as after a crash", stopTimeout), a.now)
		return s.reason
	}
	return nil
}

// Stop ends the instance's run, unless the reason is nil. What has been processed is
// committed first, where that can still be done.
func (c *Core) Stop(reason error) {
	if reason != nil {
		c.shutdown.add(reason, c.alarm.now)
	}
}

// Stopping reports whether the run is ending.
func (c *Core) Stopping() bool { return c.shutdown.begun() }

// Leaves reports whether an instance that has stopped should leave its group. One that
// is coming straight back spares the group two rebalances by staying, and one that has
// been fenced has no place to give up.
func Leaves(reason error, keepPlace bool) bool {
	comingBack := keepPlace && orderly(reason) || Restarts(reason) || state.Corrupt(reason)
	return !comingBack && !errors.Is(reason, kerr.FencedInstanceID)
}

// Verdict returns how a run ends that stopped for one reason, and then may have failed
// to tidy up.
func Verdict(reason, failure error) error {
	switch {
	case failure == nil:
		return reason
	case orderly(reason):
		return failure
	}
	return errors.Join(reason, failure)
}
