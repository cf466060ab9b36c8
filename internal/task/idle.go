package task

import (
	"slices"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

// That no record has arrived proves nothing: the fetch may have stalled, or a producer's open
// transaction may be hiding some. So whatever rests on a partition being empty asks when it was
// last known to be, and takes only news that is newer than what it is about to act on.

// Targets says where the watermarks of idle or draining inputs should be.
type Targets interface {
	Of(topic *plan.Topic, partition int32) (watermark int64, ok bool)
}

// AutoIdleAfter is the silence, in milliseconds, that makes a partition idle under
// config.AutoIdle.
const AutoIdleAfter = 10_000

// idleAfter returns the silence that makes a topic's partitions idle, or 0 if none does.
func (p *Policy) idleAfter(topic *plan.Topic) int64 {
	switch timeout := topic.IdleTimeoutUnder(p.IdleTimeout); timeout {
	case 0:
		return 0
	case config.AutoIdle:
		return AutoIdleAfter
	default:
		return max(timeout.Milliseconds(), 1)
	}
}

// emptySince reports whether the log is known to have had nothing unread at a time, or after it.
func (in *input) emptySince(at time.Time) bool {
	news := in.reader.News()
	return in.head == nil && in.reader.Position() >= news.End && !news.At.Before(at)
}

// confirmEmpty is emptySince for a task that waits for the answer.
func (in *input) confirmEmpty(at time.Time) bool {
	empty := in.emptySince(at)
	if !empty && !in.undecided() {
		in.reader.Refresh()
	}
	return empty
}

// undecided reports whether all that is left to read lies behind an open transaction.
func (in *input) undecided() bool {
	return in.reader.AtEnd() && in.reader.Position() < in.reader.News().End
}

// hasNothingOlder reports whether records that arrived by some time may go before the next of
// an input that has no head. Where their order matters, it must have been empty since.
func (in *input) hasNothingOlder(arrived time.Time) bool {
	return !in.ordered || in.topic.Feedback || in.stopped() || in.confirmEmpty(arrived)
}

func (s *inputs) idle() bool {
	return slices.ContainsFunc(s.all, func(in *input) bool { return in.position.Idle })
}

// setStatus sets what the positions tell the group, and returns when an input may next fall idle.
func (s *inputs) setStatus(busy bool, short int64) (idleAt int64) {
	idleAt = never
	for _, in := range s.all {
		in.position.Busy, in.position.Short = busy, short
		switch due := in.heardAt + in.idleAfter; {
		case in.idleAfter == 0, in.behind():
		case in.position.Idle:
			in.position.Idle = !in.undecided()
		case s.clock.now < due:
			idleAt = min(idleAt, due)
		default:
			in.position.Idle = in.confirmEmpty(time.UnixMilli(due))
		}
	}
	return idleAt
}

// A target is where the group had come by some time. An idle input goes there once it is known
// to have been empty after that.
type target struct {
	watermark int64
	toldAt    time.Time // zero until the task next runs
}

func (s *inputs) follow(targets Targets) {
	s.reachTargets()
	for _, in := range s.all {
		switch watermark, ok := targets.Of(in.topic, in.partition); {
		case !ok, in.packed:
		case in.position.Draining:
			s.moveOn(in, watermark)
		case in.position.Idle && in.target == nil && watermark > record.NoTime:
			in.target = &target{watermark: watermark}
		}
	}
}

// dateTargets comes before a task runs.
func (s *inputs) dateTargets(now time.Time) {
	for _, in := range s.all {
		if in.target != nil && in.target.toldAt.IsZero() {
			in.target.toldAt = now
		}
	}
	s.reachTargets()
}

func (s *inputs) reachTargets() {
	for _, in := range s.all {
		switch t := in.target; {
		case t == nil, t.toldAt.IsZero():
		case !in.position.Idle:
			in.target = nil
		case in.emptySince(t.toldAt):
			in.target = nil
			s.moveOn(in, t.watermark)
		}
	}
}

func (s *inputs) moveOn(in *input, watermark int64) {
	in.followed, in.followedAt = max(in.followed, watermark), in.position.Offset
	s.clock.raise(in, watermark)
}
