package grouptime

import (
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// These are in milliseconds.
const (
	// skew is how far apart live partitions may be, for their producers' clocks and delays.
	skew = 60_000
	// patience is how long a backfill may pause.
	patience = 5 * 60_000
)

// A silence is what has been seen of a partition since its last record, under
// config.AutoIdle. Its times are those of the snapshots, so it errs on the short side.
type silence struct {
	taken int64 // records, when it began
	// own is the watermark that the silence counts from, and began is when that was.
	own, began int64
	// highest is that of all the partitions, and roseAt is when it last rose.
	highest, roseAt int64
	// passedAt is when another partition got ahead of this one, or none.
	passedAt int64
	// paused means that it has been taken for a backfill. That stands though the gap narrows,
	// as it does when another partition of the backfill goes on first.
	paused bool
}

func (s *silence) observe(p wire.Position, others extent, now int64) {
	highest := others.highest
	if p.Taken != s.taken {
		*s = silence{taken: p.Taken, own: p.Watermark, began: now, highest: highest, roseAt: now, passedAt: none}
	}
	if highest > s.highest {
		s.highest, s.roseAt = highest, now
	}
	switch {
	case highest > p.Watermark:
		s.passedAt = min(s.passedAt, now)
	case s.passedAt != none && now-s.roseAt >= task.AutoIdleAfter:
		// The whole app is waiting, so whatever comes next may come to this partition too.
		s.own, s.began, s.passedAt, s.paused = p.Watermark, s.roseAt, none, false
	}
	if p.Idle {
		s.began = min(s.began, now-task.AutoIdleAfter)
		// A gap that has stopped growing is no better explained for having lasted.
		s.paused = s.paused || others.front()-s.own > s.roseAt-s.began+skew
	}
}

// limit returns how far the partition may move if it is idle, or that it is held.
func (s *silence) limit(p wire.Position, others extent, advance bool, now int64) (limit int64, held bool) {
	var trailed int64
	if s.passedAt != none {
		trailed = now - s.passedAt
	}
	if trailed >= patience || trailed >= task.AutoIdleAfter && p.Taken == 0 {
		return none, false
	}
	// Partitions that advance with the wall clock pass each other with no record.
	advancing := advance && others.lowestActive == none
	justPassed := s.passedAt != none && trailed < task.AutoIdleAfter && !advancing
	return s.own + now - s.began, justPassed || s.paused || s.own == record.NoTime
}
