// Package windows groups a stream's records by time.
//
// [Aggregate], [Count] and [Fold] keep a result for each key in [Tumbling], [Hopping],
// [Cumulating], [Calendar], [Sliding] or [Session] windows. [TopN] ranks those results,
// and [JoinInWindows] pairs the records of two streams that share a window.
//
// Windows close by the watermark. A record is late if its windows had closed by
// the watermark of the input partition that it came from, so a replay finds the
// same records late, at any speed.
//
// Each operator takes a store's definition for its name and codecs, and keeps its
// state under that name in a layout of its own. The definition's options do not
// apply, and no other operator can use it.
package windows

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/processor"
)

// Windows are the windows of an aggregate.
type Windows interface{ shape() shape }

// Tumbling windows are [start, start+Size), with a start at each multiple of Size.
// One closes when the watermark reaches its end plus Grace.
type Tumbling struct {
	Size, Grace time.Duration
	Emit        Emit
	// Offset moves every start that much later, or earlier if it is negative.
	Offset time.Duration
	// StampEnd gives each result the time of its window's last millisecond, and not that
	// of its latest record.
	StampEnd bool
	// Clock may be [processor.WallClock]. A record then counts in the windows of the moment
	// at which it reaches its key's task, and is never late. Windows close as the clock
	// reaches their ends, with no Grace. If it goes back, it is taken to stand still. A
	// result's time is raised to the watermark, so that it is not late downstream.
	Clock processor.Clock
}

// Hopping windows are [start, start+Size), with a start at each multiple of Advance
// from 1970 on. One closes when the watermark reaches its end plus Grace. With an
// Offset, windows start before 1970 too. The last three fields are as for [Tumbling].
type Hopping struct {
	Size, Advance, Grace time.Duration
	Emit                 Emit
	Offset               time.Duration
	StampEnd             bool
	Clock                processor.Clock
}

// Cumulating windows give a total so far. At each multiple of Size there start
// [start, start+Step), [start, start+2*Step) and so on, up to [start, start+Size).
// The other fields are as for [Tumbling].
type Cumulating struct {
	Size, Step, Grace time.Duration
	Emit              Emit
	Offset            time.Duration
	StampEnd          bool
	Clock             processor.Clock
}

// Calendar windows are the days, weeks or months of a time zone, however long those are.
// One starts when the zone's clocks first show its first day's DayStart, or jump past
// that, and ends where the next starts. The other fields are as for [Tumbling].
type Calendar struct {
	Period Period
	// Zone must be given, and cannot be [time.Local], which differs between machines.
	Zone *time.Location
	// DayStart is the time of day at which a day starts, by the zone's clocks.
	DayStart, Grace time.Duration
	Emit            Emit
	StampEnd        bool
	Clock           processor.Clock
}

// Sliding windows are [start, start+Size], and follow each key's records: there is
// one that ends at each record, and one that starts just after it. So each set of
// records that are within Size of each other has one window. None starts before 1970,
// and an empty one has no result. One closes when the watermark is past its end
// plus Grace.
//
// A record is late if it is in no open window, of those that it and the earlier
// records of its input partition have made.
type Sliding struct {
	Size, Grace time.Duration
	Emit        Emit
	// StampEnd gives each result the time of its window's end.
	StampEnd bool
}

// Session windows are [first record, last record] of a run of one key's records that
// are at most Gap apart. One closes when the watermark is past its end plus Gap plus
// Grace. Unless only final results are emitted, a session that grows or is merged
// is withdrawn with a null value, and a record that is not late can still join a
// session for one more Gap after it has closed.
//
// A record is late if the session that it would form, with the open ones of its
// input partition, has closed.
type Session struct {
	Gap, Grace time.Duration
	Emit       Emit
}

// Emit says when an aggregate's results go out.
type Emit int

const (
	// Final emits each result once, when its window closes.
	Final Emit = iota
	// Latest emits the results that have changed, once a commit.
	Latest
	// Updates emits every change. It rules out combining before a repartition.
	Updates
)

// A checker reports one operator's bad settings.
type checker struct {
	topology *processor.Topology
	name     string
}

func (c checker) refuse(format string, args ...any) {
	c.topology.Refuse(fmt.Errorf("the windows of %q: %s", c.name, fmt.Sprintf(format, args...)))
}

func (c checker) duration(what string, d, least time.Duration) {
	switch {
	case d < least:
		c.refuse("the %s is %v: it must be at least %v", what, d, least)
	case d%time.Millisecond != 0:
		c.refuse("the %s is %v: it must be a whole number of milliseconds", what, d)
	}
}

func (c checker) codecs(present bool) {
	if !present {
		c.refuse("the store needs a codec for its keys and one for its values")
	}
}

func (c checker) apart(otherSide string) {
	if c.name == otherSide {
		c.refuse("each side of a join needs a store of its own")
	}
}

// ignoreNulls counts a record that has no key to group by or no value to add.
func ignoreNulls(c *processor.Context, nullKey, nullValue bool) bool {
	switch {
	case nullKey:
		c.Ignore("null key")
	case nullValue:
		c.Ignore("null value")
	}
	return nullKey || nullValue
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
