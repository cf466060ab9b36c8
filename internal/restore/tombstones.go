package restore

import (
	"errors"
	"time"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

// Compaction keeps a tombstone for delete.retention.ms from when it first passes over it, and
// then leaves a gap in the offsets. So a reader that had all of a partition less than that
// long ago has missed none, and nor has one that meets no gap. Any other may have a row that
// a fresh load would not.
//
// The topic's cleanup.policy is not consulted, as it may have been another meanwhile.

// errMissed means that a global store's copy must be thrown away.
var errMissed = errors.New("it is further behind than the topic's delete.retention.ms, and may have missed a deletion")

// tombstoneLife has a floor, as nothing could be read within less.
func tombstoneLife(t *plan.Topic) time.Duration { return max(t.DeleteRetention, time.Second) }

// A vigil reads a partition of a global store's topic, and stops short of a gap that may
// have been a tombstone.
type vigil struct {
	kafka.Stream
	life time.Duration // of a tombstone
	next int64
	// currentAt is a time by which the reader had missed no deletion. It will be goalAt once
	// the reader is at goal, so it moves on under a load that never lets it reach the end.
	currentAt, goalAt time.Time
	goal              int64
}

func (v *vigil) Position() int64 { return v.next }

func (v *vigil) Next() (*record.Raw, error) {
	raw, err := v.Stream.Next()
	after := v.Stream.Position()
	reached := after
	if raw != nil {
		reached = raw.Offset
	}
	if reached > v.next && v.look().Sub(v.currentAt) >= v.life {
		return nil, errMissed
	}
	v.next = after
	return raw, err
}

// look brings currentAt up to date, and returns when a broker last answered.
func (v *vigil) look() time.Time {
	end, at, known := v.End()
	if v.next >= v.goal && v.goalAt.After(v.currentAt) {
		v.currentAt = v.goalAt
	}
	if known && v.next >= v.goal {
		v.goal, v.goalAt = end, at
	}
	if known && v.next >= end && at.After(v.currentAt) {
		v.currentAt = at
	}
	if arrived := v.Arrived(); arrived.After(at) { // a follower's answers bring no news
		return arrived
	}
	return at
}
