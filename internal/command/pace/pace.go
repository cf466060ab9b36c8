// Package pace holds a sender to a rate that is constant, or that fluctuates
// with sudden bursts.
package pace

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// A Rate is a range of records a second. The zero value is no limit.
type Rate struct{ Min, Max float64 }

// Constant returns the rate that never leaves n.
func Constant(n float64) Rate { return Rate{n, n} }

// ParseRate reads "N" or "MIN..MAX".
func ParseRate(text string) (Rate, error) {
	low, high, isRange := strings.Cut(text, "..")
	if !isRange {
		high = low
	}
	rate := Rate{parsePositive(low), parsePositive(high)}
	if rate.Min == 0 || rate.Max < rate.Min {
		return Rate{}, fmt.Errorf("%q is not a rate above 0 such as 1000, or a rising range such as 100..5000", text)
	}
	return rate, nil
}

func parsePositive(text string) float64 {
	if n, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && n >= 1e-6 && !math.IsInf(n, 0) {
		return n
	}
	return 0
}

// A Schedule gives the time of each record, counted from the first. Within a
// range, the rate wanders in the lower part and now and then jumps to the top.
type Schedule struct {
	rate   Rate
	random *rand.Rand
	next   float64 // seconds

	// The rate goes in a straight line through each stretch of time.
	begin, end float64
	from, to   float64
	level      float64 // where the wandering last led
}

// NewSchedule returns the schedule that a seed picks. The rate must not be zero.
func NewSchedule(rate Rate, seed uint64) *Schedule {
	return &Schedule{rate: rate, random: rand.New(rand.NewPCG(seed, 1)), level: rate.Min}
}

// Next returns the time of the next record.
func (s *Schedule) Next() time.Duration {
	due := s.next
	if due >= s.end {
		s.planStretch(due)
	}
	s.next += 1 / (s.from + (s.to-s.from)*(due-s.begin)/(s.end-s.begin))
	return time.Duration(math.Round(due*1e6)) * time.Microsecond
}

func (s *Schedule) planStretch(now float64) {
	const burstChance, wanderShare = 0.25, 0.6
	s.begin = now
	if s.random.Float64() < burstChance {
		s.from, s.to, s.end = s.rate.Max, s.rate.Max, now+0.5+s.random.Float64()
		return
	}
	s.from = s.level
	s.level = s.rate.Min + (s.rate.Max-s.rate.Min)*wanderShare*s.random.Float64()
	s.to, s.end = s.level, now+1+2*s.random.Float64()
}

const (
	// maxDebt is how far behind a sender may fall and still catch up. Beyond it
	// the debt is forgiven, or a stall would be followed by a flood.
	maxDebt      = time.Second
	warnInterval = 10 * time.Second
	// clockEvery is how many records may pass with no look at the clock. A sender
	// far slower than its rate would otherwise hardly ever look.
	clockEvery = 64
)

// A Pacer makes a sender keep to a schedule, and warns when it cannot.
type Pacer struct {
	schedule *Schedule // nil for no limit
	log      *slog.Logger
	start    time.Time // of the schedule; it moves on when debt is forgiven
	now      time.Time // as last read, so that most records need no clock
	warned   time.Time

	// sent records have gone since the sender was last seen on time.
	sent  int64
	since time.Time
}

// NewPacer starts the schedule now.
func NewPacer(rate Rate, seed uint64, log *slog.Logger) *Pacer {
	now := time.Now()
	p := &Pacer{log: log, start: now, now: now, since: now}
	if rate != (Rate{}) {
		p.schedule = NewSchedule(rate, seed)
	}
	return p
}

// Wait returns when the next record is due or ctx ends, with the time that it
// was due.
func (p *Pacer) Wait(ctx context.Context) time.Time {
	if p.schedule == nil {
		return time.Now()
	}
	p.sent++
	due := p.start.Add(p.schedule.Next())
	if !due.After(p.now) && p.sent%clockEvery != 0 {
		return due
	}
	p.now = time.Now()
	switch early := due.Sub(p.now); {
	case early > 0:
		select {
		case <-ctx.Done():
		case <-time.After(max(early, time.Millisecond)):
		}
		p.now = time.Now()
		p.sent, p.since = 0, p.now
	case -early > maxDebt:
		p.start, due = p.start.Add(-early), p.now
		p.warn()
	}
	return due
}

// Finish warns if the last records went well after they were due.
func (p *Pacer) Finish() {
	if p.schedule == nil {
		return
	}
	p.now = time.Now()
	if planned := p.schedule.Next(); p.now.Sub(p.start) > planned+min(planned/10+maxDebt/10, maxDebt) {
		p.warn()
	}
}

func (p *Pacer) warn() {
	if p.now.Sub(p.warned) < warnInterval {
		return
	}
	p.warned = p.now
	p.log.Warn("cannot keep up with --rate", "records_per_second", int64(float64(p.sent)/p.now.Sub(p.since).Seconds()))
}
