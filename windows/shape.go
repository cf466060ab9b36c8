package windows

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/processor"
)

type kind string

const (
	hopping    kind = "hopping"
	cumulating kind = "cumulating"
	byCalendar kind = "calendar"
	sliding    kind = "sliding"
	session    kind = "session"
)

// A shape is any Windows, in one form.
type shape struct {
	kind                 kind
	size, advance, grace time.Duration
	emit                 Emit
	// offset is the lowest that gives the same windows, or a calendar's start of the day.
	offset time.Duration
	// shifted means that an offset was given, even if it moves nothing.
	shifted  bool
	stampEnd bool
	clock    processor.Clock
	period   Period
	zone     *time.Location
}

func (w Tumbling) shape() shape {
	return Hopping{w.Size, w.Size, w.Grace, w.Emit, w.Offset, w.StampEnd, w.Clock}.shape()
}

func (w Hopping) shape() shape {
	return shape{
		kind: hopping, size: w.Size, advance: w.Advance, grace: w.Grace, emit: w.Emit,
		offset: leastOffset(w.Offset, w.Advance), shifted: w.Offset != 0, stampEnd: w.StampEnd, clock: w.Clock,
	}
}

func (w Cumulating) shape() shape {
	return shape{
		kind: cumulating, size: w.Size, advance: w.Step, grace: w.Grace, emit: w.Emit,
		offset: leastOffset(w.Offset, w.Size), stampEnd: w.StampEnd, clock: w.Clock,
	}
}

func (w Calendar) shape() shape {
	return shape{
		kind: byCalendar, period: w.Period, zone: w.Zone, grace: w.Grace, emit: w.Emit,
		offset: w.DayStart, stampEnd: w.StampEnd, clock: w.Clock,
	}
}

func (w Sliding) shape() shape {
	return shape{kind: sliding, size: w.Size, advance: w.Size, grace: w.Grace, emit: w.Emit, stampEnd: w.StampEnd}
}

// A session's latest record is its end.
func (w Session) shape() shape {
	return shape{kind: session, size: w.Gap, advance: w.Gap, grace: w.Grace, emit: w.Emit, stampEnd: true}
}

func leastOffset(offset, between time.Duration) time.Duration {
	if between <= 0 { // which is refused
		return 0
	}
	return (offset%between + between) % between
}

// onGrid reports whether the windows' bounds follow from the time alone. Those that do
// leave out their ends.
func (s shape) onGrid() bool { return s.kind != sliding && s.kind != session }

// lastMillisecond returns that of a window with an end.
func (s shape) lastMillisecond(end int64) int64 { return end - bit(s.onGrid()) }

// maxOverlap is how many windows may hold one record.
const maxOverlap = 1_000_000

func (s shape) check(c checker) {
	switch s.kind {
	case session:
		c.duration("gap", s.size, time.Millisecond)
	case byCalendar:
		s.checkCalendar(c)
	default:
		c.duration("size", s.size, time.Millisecond)
		c.duration("offset", s.offset, 0)
	}
	c.duration("grace", s.grace, 0)
	if s.emit < Final || s.emit > Updates {
		c.refuse("Emit is %d: it must be Final, Latest or Updates", s.emit)
	}
	switch {
	case s.clock != processor.EventTime && s.clock != processor.WallClock:
		c.refuse("Clock is %d: it must be EventTime or WallClock", s.clock)
	case s.clock == processor.WallClock && s.grace != 0:
		c.refuse("the grace is %v, but no record is late on the wall clock: leave it out", s.grace)
	}
	switch {
	case s.advance == s.size:
	case s.kind == cumulating:
		s.checkStep(c)
	default:
		s.checkAdvance(c)
	}
}

func (s shape) checkAdvance(c checker) {
	c.duration("advance", s.advance, time.Millisecond)
	switch {
	case s.size > 0 && s.advance > s.size:
		c.refuse("the advance, %v, is more than the size, %v, so some records would be in no window", s.advance, s.size)
	case s.advance > 0 && s.size/s.advance > maxOverlap:
		c.refuse("a size of %v and an advance of %v put each record in more than %d windows: advance by more", s.size, s.advance, maxOverlap)
	}
}

func (s shape) checkStep(c checker) {
	c.duration("step", s.advance, time.Millisecond)
	switch {
	case s.advance <= 0:
	case s.size%s.advance != 0:
		c.refuse("the size, %v, must be a whole number of steps of %v", s.size, s.advance)
	case s.size/s.advance > maxOverlap:
		c.refuse("a size of %v and a step of %v put a record in more than %d windows: step by more", s.size, s.advance, maxOverlap)
	}
}

func (s shape) checkCalendar(c checker) {
	if s.period < Day || s.period > WeekFrom(time.Saturday) {
		c.refuse("the period must be Day, Month, or WeekFrom a day of the week")
	}
	switch {
	case s.zone == nil:
		c.refuse("there is no zone: give time.UTC, or one from time.LoadLocation")
	case s.zone == time.Local || s.zone.String() == "Local":
		c.refuse("time.Local differs between machines: name the zone with time.LoadLocation")
	}
	c.duration("start of the day", s.offset, 0)
	if s.offset >= 24*time.Hour {
		c.refuse("the start of the day is %v: it must be under 24h", s.offset)
	}
}

// linger is how long a closed session can still be joined. A final result cannot be
// taken back, so there it is no time at all.
func (s shape) linger() time.Duration {
	if s.kind != session || s.emit == Final {
		return 0
	}
	return s.size
}

// layout has the grace, since stored timers depend on it.
func (s shape) layout() string {
	var layout string
	switch s.kind {
	case hopping:
		layout = fmt.Sprintf("hopping windows, size %v, advance %v, grace %v", s.size, s.advance, s.grace)
	case cumulating:
		layout = fmt.Sprintf("cumulating windows, size %v, step %v, grace %v", s.size, s.advance, s.grace)
	case byCalendar:
		layout = fmt.Sprintf("calendar windows, %s in %s, grace %v", s.period.describe(), describeZone(s.zone), s.grace)
	default:
		layout = fmt.Sprintf("%s windows of %v, grace %v", s.kind, s.size, s.grace)
	}
	if s.linger() > 0 {
		layout += ", with updates"
	}
	if s.offset != 0 {
		layout += fmt.Sprint(", offset ", s.offset)
	}
	if s.clock == processor.WallClock {
		layout += ", on the wall clock"
	}
	if s.stampEnd && s.kind != session { // the watermark that has gone downstream depends on it
		layout += ", stamped with their ends"
	}
	return layout
}

// stamping gives results the time that the windows' settings ask for.
func stamping[K, A any](c *processor.Context, s shape, emit processor.Emit[Key[K], A]) processor.Emit[Key[K], A] {
	if !s.stampEnd && s.clock == processor.EventTime {
		return emit
	}
	return func(r processor.Record[Key[K], A]) {
		if s.stampEnd {
			r.Time = s.lastMillisecond(r.Key.End)
		}
		if s.clock == processor.WallClock { // which holds no watermark back
			r.Time = max(r.Time, c.RecordWatermark())
		}
		emit(r)
	}
}
