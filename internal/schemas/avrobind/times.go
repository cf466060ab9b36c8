package avrobind

import (
	"fmt"
	"reflect"
	"time"
)

// A measure is what a logical type counts.
type measure int

const (
	noMeasure measure = iota
	timeOfDay
	calendarDay
	instant
	wallClock // a date and a time, in no zone
)

const day = 24 * time.Hour

var units = map[string]struct {
	measure measure
	tick    time.Duration
}{
	"date":                   {calendarDay, day},
	"time-millis":            {timeOfDay, time.Millisecond},
	"time-micros":            {timeOfDay, time.Microsecond},
	"timestamp-millis":       {instant, time.Millisecond},
	"timestamp-micros":       {instant, time.Microsecond},
	"timestamp-nanos":        {instant, time.Nanosecond},
	"local-timestamp-millis": {wallClock, time.Millisecond},
	"local-timestamp-micros": {wallClock, time.Microsecond},
	"local-timestamp-nanos":  {wallClock, time.Nanosecond},
}

// skippedHour is the zone of a wall clock's reading that never happened in the local zone.
var skippedHour = time.FixedZone("skipped", 0)

// multiply takes a positive factor, and reports whether the product fits.
func multiply(n, factor int64) (int64, bool) { return n * factor, n*factor/factor == n }

// bindDuration binds any type of 64 bits as nanoseconds, as existing stores have them.
func bindDuration(n *node, t reflect.Type) binding {
	tick := int64(units[n.logical].tick)
	return binding{
		bare:   t != durationType,
		coarse: true,
		get: func(v reflect.Value) (scalar, error) {
			if t != durationType && v.Int()%tick != 0 {
				return scalar{}, fmt.Errorf("the type %v counts nanoseconds, and %d is finer than %v: use time.Duration", t, v.Int(), n)
			}
			return scalar{n: v.Int() / tick}, nil
		},
		set: func(v reflect.Value, s scalar) error {
			nanoseconds, fits := multiply(s.n, tick)
			if !fits {
				return fmt.Errorf("%d of %v does not fit the type %v", s.n, n, t)
			}
			v.SetInt(nanoseconds)
			return nil
		},
	}
}

// bindTime drops what is finer than the unit, since to write the present time in
// milliseconds is what the schema asks for. Where the value must come back, the binding's
// coarseness has each one audited.
func bindTime(n *node) binding {
	u := units[n.logical]
	return binding{
		coarse: u.tick > time.Nanosecond || u.measure == wallClock,
		get: func(v reflect.Value) (scalar, error) {
			t := *pointerTo[time.Time](v)
			switch {
			case u.measure == wallClock && t.Location() != skippedHour:
				t = sameReading(t.Local(), time.UTC)
			case u.measure == calendarDay && sameReading(t, time.UTC).Truncate(day).Equal(sameReading(t, time.UTC)):
				t = sameReading(t, time.UTC) // a midnight stands for its own day, in any zone
			}
			t = t.Truncate(u.tick)
			ticks := ticksOf(t, u.tick)
			if !timeOf(ticks, u.tick).Equal(t) {
				return scalar{}, fmt.Errorf("%v does not fit Avro's %v: use a coarser unit, or a union with null for no time", t, n)
			}
			return scalar{n: ticks}, nil
		},
		set: func(v reflect.Value, s scalar) error {
			t := timeOf(s.n, u.tick)
			if u.measure == wallClock {
				t = inLocalZone(t)
			}
			*pointerTo[time.Time](v) = t
			return nil
		},
	}
}

// ticksOf wraps round if the count does not fit.
func ticksOf(t time.Time, tick time.Duration) int64 {
	if tick == day {
		return t.Unix() / int64(day/time.Second)
	}
	return t.Unix()*int64(time.Second/tick) + int64(t.Nanosecond())/int64(tick)
}

func timeOf(ticks int64, tick time.Duration) time.Time {
	if tick == day {
		return time.Unix(ticks*int64(day/time.Second), 0).UTC()
	}
	perSecond := int64(time.Second / tick)
	return time.Unix(ticks/perSecond, ticks%perSecond*int64(tick)).UTC()
}

func sameReading(t time.Time, zone *time.Location) time.Time {
	year, month, date := t.Date()
	hour, minute, second := t.Clock()
	return time.Date(year, month, date, hour, minute, second, t.Nanosecond(), zone)
}

func inLocalZone(reading time.Time) time.Time {
	local := sameReading(reading, time.Local)
	if sameReading(local, time.UTC).Equal(reading) {
		return local
	}
	return reading.In(skippedHour)
}

// convertTime returns nil unless both types measure the same thing. A date is its midnight.
func convertTime(w, r *node) conversion {
	from, to := units[w.logical], units[r.logical]
	lesser, greater := min(from.measure, to.measure), max(from.measure, to.measure)
	if lesser == noMeasure || lesser != greater && lesser != calendarDay {
		return nil
	}
	return func(s scalar) (scalar, error) {
		var ticks int64
		var exact bool
		if from.tick >= to.tick {
			ticks, exact = multiply(s.n, int64(from.tick/to.tick))
		} else {
			ticks, exact = s.n/int64(to.tick/from.tick), s.n%int64(to.tick/from.tick) == 0
		}
		if !exact {
			return s, fmt.Errorf("%d of %v does not fit %v: give the reader's schema the writer's unit", s.n, w, r)
		}
		return scalar{n: ticks}, nil
	}
}
