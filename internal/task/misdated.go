package task

import "github.com/weirstream/weir/internal/wire/record"

// A clock that was ahead when a record was written may be in the past by the time that a
// backlog is read. The record would still hold its partition back while the others were
// read on, and a join would meet stale rows. Only its neighbours can show that it is wrong:
// it jumps ahead, and most of those after it go on from where the partition was.
//
// Where a watermark is waited for, the record has moved that when it was the newest, so it
// is believed. Those behind it are then reported as late.
const (
	usualJump = 60_000 // milliseconds
	witnesses = 8
)

// judgeClock reports false while the records that would tell are on their way.
func (in *input) judgeClock() (known bool, _ error) {
	last := max(in.lastTime, in.highest())
	if last != record.NoTime && in.headTime-last <= usualJump {
		in.judged = true
		return true, nil
	}
	asked, against, next := 0, 0, int64(never)
	_, _, known, err := in.peek(witnesses, func(time int64) bool {
		if asked++; time < in.headTime-usualJump && (last == record.NoTime || time >= last-usualJump) {
			against, next = against+1, min(next, time)
		}
		return false
	})
	if in.judged = known; known && against > 1 && 2*against > asked {
		in.standIn = in.between(next)
	}
	return known, err
}

// between returns the time for a head that has none to go by: halfway to the next.
func (in *input) between(next int64) int64 {
	if in.lastTime == record.NoTime {
		return next
	}
	return min(next, in.lastTime+(next-in.lastTime)/2)
}

// orderTime is the head's time, as far as its place among other partitions' records goes.
func (in *input) orderTime() int64 {
	if in.standIn != record.NoTime {
		return in.standIn
	}
	return in.headTime
}
