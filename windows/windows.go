// Package windows groups a stream's records by time.
//
// [Aggregate], [Count] and [Fold] keep a result for each key in [Tumbling] or
// [Hopping] windows.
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
}

// Hopping windows are [start, start+Size), with a start at each multiple of Advance
// from 1970 on. One closes when the watermark reaches its end plus Grace.
type Hopping struct {
	Size, Advance, Grace time.Duration
	Emit                 Emit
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

type kind string

const (
	hopping kind = "hopping"
	sliding kind = "sliding"
	session kind = "session"
)

// A shape is any Windows, in one form.
type shape struct {
	kind                 kind
	size, advance, grace time.Duration
	emit                 Emit
}

func (w Tumbling) shape() shape { return shape{hopping, w.Size, w.Size, w.Grace, w.Emit} }
func (w Hopping) shape() shape  { return shape{hopping, w.Size, w.Advance, w.Grace, w.Emit} }
func (w Sliding) shape() shape  { return shape{sliding, w.Size, w.Size, w.Grace, w.Emit} }
func (w Session) shape() shape  { return shape{session, w.Gap, w.Gap, w.Grace, w.Emit} }

// maxOverlap is how many hopping windows may hold one record.
const maxOverlap = 1_000_000

func (s shape) check(c checker) {
	if s.kind == session {
		c.duration("gap", s.size, time.Millisecond)
	} else {
		c.duration("size", s.size, time.Millisecond)
	}
	c.duration("grace", s.grace, 0)
	if s.emit < Final || s.emit > Updates {
		c.refuse("Emit is %d: it must be Final, Latest or Updates", s.emit)
	}
	if s.advance == s.size {
		return
	}
	c.duration("advance", s.advance, time.Millisecond)
	switch {
	case s.size > 0 && s.advance > s.size:
		c.refuse("the advance, %v, is more than the size, %v, so some records would be in no window", s.advance, s.size)
	case s.advance > 0 && s.size/s.advance > maxOverlap:
		c.refuse("a size of %v and an advance of %v put each record in more than %d windows: advance by more", s.size, s.advance, maxOverlap)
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
	if s.linger() > 0 {
		return fmt.Sprintf("session windows of %v, grace %v, with updates", s.size, s.grace)
	}
	if s.kind != hopping {
		return fmt.Sprintf("%s windows of %v, grace %v", s.kind, s.size, s.grace)
	}
	return fmt.Sprintf("%s windows, size %v, advance %v, grace %v", s.kind, s.size, s.advance, s.grace)
}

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
