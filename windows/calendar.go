package windows

import (
	"fmt"
	"time"
)

// A Period is what each [Calendar] window covers: [Day], [Month] or a [WeekFrom] some day.
type Period int

// The periods that need no more said.
const (
	Day Period = 1 + iota
	Month
	weekFromSunday
)

// WeekFrom returns the period of a week with that first day.
func WeekFrom(first time.Weekday) Period {
	if first < time.Sunday {
		return 0
	}
	return weekFromSunday + Period(first)
}

func (p Period) firstDay() time.Weekday { return time.Weekday(p - weekFromSunday) }

func (p Period) describe() string {
	switch p {
	case Day:
		return "days"
	case Month:
		return "months"
	default:
		return "weeks from " + p.firstDay().String()
	}
}

// describeZone adds an offset that is long settled, as a fixed zone may have any name.
func describeZone(zone *time.Location) string {
	if zone == nil { // which is refused
		return ""
	}
	return fmt.Sprintf("%q (%s in 2000)", zone, time.Date(2000, time.January, 15, 0, 0, 0, 0, time.UTC).In(zone).Format("-07:00:00"))
}

// A zone's clocks skip some readings and show others twice, so a record's own date does not
// tell its window: where they go back over midnight, a day would come in two pieces. Instead
// a period starts at the first instant at which the clocks show its start or anything later.
// Starts then never go back, and each instant is in the last period that has started. A day
// that is skipped whole is an empty window, which no record opens.
//
// time.Date cannot find that instant, as it promises neither of two candidates.

// A calendar numbers a zone's periods from the first of 1970.
type calendar struct {
	period   Period
	zone     *time.Location
	dayStart int64
	// recent has some starts, as every record asks for a few.
	recent [8]periodStart
}

type periodStart struct {
	known      bool
	period, at int64
}

const millisPerDay = 24 * 60 * 60 * 1000

func (c *calendar) start(period int64) int64 {
	s := &c.recent[uint64(period)%uint64(len(c.recent))]
	if !s.known || s.period != period {
		*s = periodStart{true, period, c.firstShowing(c.midnightInUTC(period) + c.dayStart)}
	}
	return s.at
}

// holding returns the period that a time is in.
func (c *calendar) holding(at int64) int64 {
	const limit = 1 << 60 // beyond any record's time, and short of an overflow
	at = min(max(at, -limit), limit)
	period := c.periodInUTC(at)
	for c.start(period) > at {
		period--
	}
	for c.start(period+1) <= at {
		period++
	}
	return period
}

// firstWeek returns the day on which week 0 starts. Day 0 was a Thursday.
func (c *calendar) firstWeek() int64 { return int64(c.period.firstDay() - time.Thursday) }

func (c *calendar) midnightInUTC(period int64) int64 {
	switch c.period {
	case Day:
		return period * millisPerDay
	case Month:
		years := floorDiv(period, 12)
		return time.Date(1970+int(years), time.January+time.Month(period-12*years), 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	default:
		return (c.firstWeek() + 7*period) * millisPerDay
	}
}

func (c *calendar) periodInUTC(at int64) int64 {
	switch c.period {
	case Day:
		return floorDiv(at, millisPerDay)
	case Month:
		year, month, _ := time.UnixMilli(at).UTC().Date()
		return 12*int64(year-1970) + int64(month-time.January)
	default:
		return floorDiv(floorDiv(at, millisPerDay)-c.firstWeek(), 7)
	}
}

// firstShowing returns the first instant at which the zone's clocks have reached a reading.
// It tries each of the zone's offsets in turn, from well before.
func (c *calendar) firstShowing(reading int64) int64 {
	for from := time.UnixMilli(reading - 2*millisPerDay).In(c.zone); ; {
		_, offset := from.Zone()
		_, until := from.ZoneBounds()
		if !until.IsZero() && !until.After(from) { // as Go has it on the last day of a leap year
			until = from.Add(time.Hour)
		}
		at := max(from.UnixMilli(), reading-int64(offset)*1000)
		if until.IsZero() || at < until.UnixMilli() {
			return at
		}
		from = until
	}
}
