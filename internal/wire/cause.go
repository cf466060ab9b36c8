package wire

import (
	"cmp"

	"github.com/weirstream/weir/internal/wire/record"
)

// A Cause is the input record that led to another, as far as its place among all the
// app's input goes. A backlog is taken in this order, however its work is spread.
type Cause struct {
	// Time is the highest event time of its partition so far, so that it never goes back.
	Time int64
	// Source is the input's rank and then the partition.
	Source int64
	Offset int64
}

// NoCause comes before all others.
var NoCause = Cause{Time: record.NoTime}

// Compare orders causes.
func (c Cause) Compare(other Cause) int {
	if c.Time != other.Time {
		return cmp.Compare(c.Time, other.Time)
	}
	return cmp.Or(cmp.Compare(c.Source, other.Source), cmp.Compare(c.Offset, other.Offset))
}

// Before reports whether it is the older.
func (c Cause) Before(other Cause) bool { return c.Compare(other) < 0 }
