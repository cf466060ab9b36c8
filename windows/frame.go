package windows

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/processor"
)

// A Frame says which records a running aggregate covers. It is [LastRows], [AllRows] or
// [LastSpan]. They have these settings in common:
//
//   - Grace is as for [Sort].
//   - TTL, unless it is 0, has a key start afresh once it has had no record for that long on
//     the wall clock. It bounds state that would otherwise stay.
//   - Clock may be [processor.WallClock]. Records are then taken as they reach their key's
//     task, with no Grace: none waits, none is late, and no watermark is needed.
type Frame interface{ overFrame(checker) overFrame }

// LastRows covers a record and those before it, Count in all.
type LastRows struct {
	Count      int
	Grace, TTL time.Duration
	Clock      processor.Clock
}

// AllRows covers a record and all before it. It keeps one merged value for each key.
type AllRows struct {
	Grace, TTL time.Duration
	Clock      processor.Clock
}

// LastSpan covers the records from Size before a record's time up to it, both included.
// So records of one time have one result, as in SQL's RANGE. On the wall clock it covers
// those that came within Size, and ends at the record itself.
//
// Size may be [Forever], which keeps one merged value for each key. Only that takes a TTL.
type LastSpan struct {
	Size, Grace, TTL time.Duration
	Clock            processor.Clock
}

// A frameBound is what makes a row leave a frame.
type frameBound int

const (
	unbounded frameBound = iota
	boundByCount
	boundByTime
)

// An overFrame is any Frame, in one form.
type overFrame struct {
	bound frameBound
	size  int64 // in rows or milliseconds
	// hasPeers says that a result waits for the other records of its time.
	hasPeers   bool
	grace, ttl time.Duration
	clock      processor.Clock
	layout     string
}

func (f LastRows) overFrame(check checker) overFrame {
	if f.Count < 1 {
		check.refuse("the count of rows is %d: it must be at least 1", f.Count)
	}
	frame := overFrame{bound: boundByCount, size: int64(f.Count), layout: fmt.Sprintf("the last %d rows", f.Count)}
	return frame.with(check, f.Grace, f.TTL, f.Clock)
}

func (f AllRows) overFrame(check checker) overFrame {
	return overFrame{layout: "all rows"}.with(check, f.Grace, f.TTL, f.Clock)
}

func (f LastSpan) overFrame(check checker) overFrame {
	frame := overFrame{hasPeers: f.Clock == processor.EventTime, layout: "the rows of all time"}
	if f.Size != Forever {
		check.duration("size", f.Size, 0)
		if f.TTL != 0 {
			check.refuse("the rows of a span go as time passes: leave the TTL out")
		}
		frame.bound, frame.size, frame.layout = boundByTime, f.Size.Milliseconds(), fmt.Sprintf("the rows of the last %v", f.Size)
	}
	return frame.with(check, f.Grace, f.TTL, f.Clock)
}

func (f overFrame) with(check checker, grace, ttl time.Duration, clock processor.Clock) overFrame {
	check.duration("TTL", ttl, 0)
	switch {
	case clock == processor.EventTime:
	case clock != processor.WallClock:
		check.refuse("the clock is %d: it must be processor.EventTime or processor.WallClock", clock)
	case grace != 0:
		check.refuse("no record is late on the wall clock: leave the grace out")
	default:
		f.layout += ", by arrival"
	}
	if ttl > 0 { // or the keys that were there before it would never expire
		f.layout += ", with a TTL"
	}
	f.grace, f.ttl, f.clock = grace, ttl, clock
	return f
}
