package restore

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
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

// A vigil reads a partition of a table's or a global store's topic, and stops short of a gap
// that may have been a tombstone.
type vigil struct {
	kafka.Stream
	life time.Duration // of a tombstone
	next int64
	gaps int
	// blank is set until there is a row to miss the deletion of.
	blank bool
	// missed is what it stops with.
	missed error
	// currentAt is a time by which the reader had missed no deletion. It will be goalAt once
	// the reader is at goal, so it moves on under a load that never lets it reach the end.
	currentAt, goalAt time.Time
	goal              int64
}

func (v *vigil) Position() int64 { return v.next }

func (v *vigil) Next() (*record.Raw, error) {
	raw, err := v.Stream.Next()
	if v.blank {
		v.currentAt, v.blank = v.look(), raw == nil
	} else if v.Gaps() > v.gaps && v.look().Sub(v.currentAt) >= v.life {
		return nil, v.missed
	}
	v.next, v.gaps = v.Stream.Position(), v.Gaps()
	return raw, err
}

func (v *vigil) Rewind(offset int64) {
	v.Stream.Rewind(offset)
	v.next = offset
}

// A tableVigil has its task commit how current it is. A table cannot be loaded afresh, as
// results have come of it, so a missed deletion stops the app.
type tableVigil struct{ *vigil }

// KeepVigil returns a stream of a table's input for a task that goes on from a position.
func KeepVigil(stream kafka.Stream, topic *plan.Topic, partition int32, from wire.Position, now time.Time) kafka.Stream {
	v := &vigil{Stream: stream, life: tombstoneLife(topic), next: from.Offset, currentAt: now, blank: from.Taken == 0}
	if from.Current > 0 {
		v.currentAt = time.Unix(from.Current, 0)
	}
	v.missed = kafka.Permanent{Err: fmt.Errorf("%s, partition %d, has been compacted while the app was further behind than its delete.retention.ms, "+
		"so a table may have missed a deletion: run `replay --from earliest`, or go on with --on-gap skip", topic.Kafka, partition)}
	return tableVigil{v}
}

func (v tableVigil) News() record.News {
	v.look()
	news := v.Stream.News()
	news.Current = max(v.currentAt.Unix(), 0)
	return news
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
