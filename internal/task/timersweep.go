package task

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/internal/task/sweep"
	"github.com/weirstream/weir/internal/wire/record"
)

// Timers are in order of time. A round of erasures is rare, and reads them all. Where records
// erase keys, that would make a backlog quadratic, so the first has the timers indexed.

func (ts *Timers) ownerOf(timerKey []byte) (_ []byte, owned bool) {
	return sweep.OwnerOf(ts.layout, timerKey[timerKeyStart:])
}

func (ts *Timers) sweepAll(s *sweep.Sweep) {
	s.Under([]byte{timerTag}, func(key []byte) {
		if owner, owned := ts.ownerOf(key); owned && s.Erases(owner) {
			ts.remove(bytes.Clone(key))
		}
	})
}

func (ts *Timers) sweepByIndex(s *sweep.Sweep) {
	ts.mayIndex = true
	if ts.index(-record.NoTime, ts.op.task.portion) && !ts.op.task.eraser.retrying {
		s.Stop(nil)
		return
	}
	ts.index(-record.NoTime, never)
	for owner := range s.Keys() {
		prefix := indexPrefix(owner)
		s.Under(prefix, func(indexed []byte) {
			time, userKey := indexed[len(prefix):][:8], indexed[len(prefix)+8:]
			if len(userKey) == 0 {
				userKey = owner
			}
			key := slices.Concat([]byte{timerTag}, time, userKey)
			if _, owned := ts.ownerOf(key); owned {
				ts.remove(key)
			}
		})
	}
}
