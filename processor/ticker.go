package processor

import (
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/letter"
)

// A Ticker calls a processor at each multiple of an interval, in every task.
type Ticker struct {
	*declaration
	name  string
	every int64
	clock Clock
}

// NewTicker describes a ticker. List it among the processor's resources.
//
// On event time it ticks from the first record or watermark on. Where time leaps over more
// than 100,000 ticks with no record between them, only the first and the last 99,999 come;
// the rest are counted and logged. On the wall clock, the ticks that fell while the task
// was not running come as one.
func NewTicker(name string, every time.Duration, clock Clock) *Ticker {
	return &Ticker{name: name, every: every.Milliseconds(), clock: clock, declaration: declareTimers(name, clock, plan.Ticks, plan.Codec{}, func(g *plan.Graph) {
		if every < time.Millisecond {
			g.Refuse("the ticker %q has an interval of %v: it must be at least 1ms", name, every)
		}
	})}
}

// Open starts the ticks.
func (t *Ticker) Open(c *Context, tick func(at int64) error) {
	s := &schedule{Ticker: t, c: c, ended: NoTime}
	s.timers = c.op.Timers(t.name, t.clock == WallClock, func(_ []byte, at int64) {
		s.following, s.passed = s.next(at)
		s.rearm(at)
		if at != firstWatermark {
			c.op.Fail(tick(at))
		}
	})
	c.op.Mend(t.name, task.Mending{
		Dropped: s.rearm, // a tick that fails must not take the next with it
		Again: func(l *letter.Letter) error {
			if l.Action == letter.Discard {
				return nil
			}
			return tick(l.Time)
		},
	})
	s.timers.Background = true
	if t.clock == EventTime {
		c.onRecord = append(c.onRecord, s.endGap)
	}
	switch {
	case !s.timers.Empty():
	case t.clock == WallClock:
		s.timers.Set(nil, s.after(c.Now()))
	default:
		s.timers.Set(nil, firstWatermark)
	}
}

// One record stamped 1970 must not set off a billion ticks. But a leap of the watermark is
// no sign of a gap: behind a repartition it follows a whole epoch of records, however
// dense. So each record sets, ahead of time, the tick after its own watermark, and a gap
// ends at the next tick that is set, or else at the watermark.

const (
	maxTicksInGap  = 100_000
	firstWatermark = NoTime + 1
)

// A schedule is one task's ticks.
type schedule struct {
	*Ticker
	c      *Context
	timers *task.Timers
	// following comes after the tick that last fired, and passed are left out between them.
	following, passed int64
	ended             int64 // the tick that a record last set, or NoTime
}

func (s *schedule) after(time int64) int64 { return time - (time%s.every+s.every)%s.every + s.every }

func (s *schedule) endGap() {
	// A tick before the earliest has already fired, even if the watermark has since fallen.
	watermark := s.c.RecordWatermark()
	if watermark >= max(s.timers.Next(), s.ended) {
		s.ended = s.after(watermark)
		s.timers.Set(nil, s.ended)
	}
}

func (s *schedule) next(at int64) (following, passed int64) {
	switch {
	case s.clock == WallClock:
		return s.after(s.c.Now()), 0
	case at == firstWatermark:
		return s.after(s.c.Watermark()), 0
	}
	end := min(s.after(s.c.Watermark()), s.timers.Next())
	passed = max(0, (end-at)/s.every-maxTicksInGap)
	return at + (1+passed)*s.every, passed
}

func (s *schedule) rearm(at int64) {
	s.timers.Set(nil, s.following)
	if s.passed > 0 {
		s.c.op.CountMany(task.Ignored, "tick in a gap", s.passed)
		s.c.op.Policy().Log.Warn("event time has leapt, so ticks are passed over", "ticker", s.name, "task", s.c.op.Partition(),
			"ticks", s.passed, "after", time.UnixMilli(at).UTC(), "before", time.UnixMilli(s.following).UTC())
	}
}

// watched returns a handler that first tells the tickers of each record.
func watched[K, V any](c *Context, handle Handler[K, V]) Handler[K, V] {
	if handle == nil || len(c.onRecord) == 0 {
		return handle
	}
	return func(r Record[K, V]) error {
		for _, note := range c.onRecord {
			note()
		}
		return handle(r)
	}
}
