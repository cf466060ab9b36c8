package physical

import (
	"iter"
	"time"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/types"
	"github.com/weirstream/weir/windows"
)

// windowing gives each row once for each of its windows, at that window's last millisecond. What
// follows then finds each window's rows at one time, and is done with them when the watermark passes.
func (b *builder) windowing(n *logical.Node, w *logical.Windowing) flow {
	zone := b.zoneOf(w.Window)
	return b.expand(n, "assign windows", w.Time, func(at types.Value, time *int64, yield func(...types.Value)) {
		if at.Null {
			yield(types.Null, types.Null, types.Null)
			return
		}
		for start, end := range boundsAt(w.Window, wallTime(at.N, zone)) {
			last := lastInstant(end-1, zone)
			if !w.Window.OnClock {
				*time = last
			}
			yield(types.Value{N: start}, types.Value{N: end}, types.Value{N: last})
		}
	})
}

func (b *builder) zoneOf(w logical.Window) *time.Location {
	if w.Zoned {
		return b.Zone
	}
	return time.UTC
}

// boundsAt yields those of the windows that hold a time.
func boundsAt(w logical.Window, time int64) iter.Seq2[int64, int64] {
	return func(yield func(start, end int64) bool) {
		latest := types.Floor(time-w.Offset, w.Period()) + w.Offset
		if w.Kind == logical.Cumulate {
			for end := latest + w.Size; end > time && yield(latest, end); {
				end -= w.Slide
			}
			return
		}
		for start := latest; start+w.Size > time && yield(start, start+w.Size); {
			start -= w.Slide
		}
	}
}

// wallTime returns what a zone's clocks show at an instant.
func wallTime(instant int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return instant
	}
	return types.WallValue(time.UnixMilli(instant).In(zone)).N
}

// lastInstant returns the last at which they show a time.
func lastInstant(wall int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return wall
	}
	nextDay := wall + types.Day
	if later := wall - (wallTime(nextDay, zone) - nextDay); wallTime(later, zone) == wall {
		return later
	}
	return types.InZone(types.Value{N: wall}, zone).N
}

// instants are the windows of rows that have their own windows' last milliseconds as their times.
var instants = windows.Tumbling{Size: time.Millisecond, StampEnd: true}

func milliseconds(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

// windowsOf returns the same windows, as the operators know them.
func (b *builder) windowsOf(w logical.Window) windows.Windows {
	clock := processor.EventTime
	if w.OnClock && !b.Ends {
		clock = processor.WallClock
	}
	size, slide := milliseconds(w.Size), milliseconds(w.Slide)
	switch offset, isRegular := w.OffsetIn(b.Zone); {
	case w.Kind == logical.Session:
		return windows.Session{Gap: size}
	case !isRegular:
		return windows.Calendar{Period: windows.Day, Zone: b.Zone, DayStart: milliseconds(w.Offset), StampEnd: true, Clock: clock}
	case w.Kind == logical.Cumulate:
		return windows.Cumulating{Size: size, Step: slide, Offset: milliseconds(offset), StampEnd: true, Clock: clock}
	default: // with no offset at all, none would start before 1970
		return windows.Hopping{Size: size, Advance: slide, Offset: milliseconds(offset%w.Slide) + slide, StampEnd: true, Clock: clock}
	}
}
