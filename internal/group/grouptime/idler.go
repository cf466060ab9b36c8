package grouptime

import (
	"maps"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// An Idler works out where idle partitions should be. It learns how long each has been
// silent from the snapshots, so it must be shown them while none is idle too.
type Idler struct {
	// Timeout is the setting, for the topics that have none of their own.
	Timeout time.Duration
	// Advance keeps time going at the wall clock's pace while all are idle.
	Advance bool

	silences map[place]*silence
	// offsets has, for each topic that is advancing, its distance from the wall clock. It
	// is fixed at the start, or instances would add up each other's advances.
	offsets map[*plan.Topic]int64
}

type place struct {
	topic     *plan.Topic
	partition int32
}

// Targets has a watermark for each idle partition that may move.
type Targets map[place]int64

// Of returns a partition's.
func (t Targets) Of(topic *plan.Topic, partition int32) (watermark int64, ok bool) {
	watermark, ok = t[place{topic, partition}]
	return watermark, ok
}

// Beyond drops the targets that the partitions have reached.
func (t Targets) Beyond(s Snapshot) Targets {
	maps.DeleteFunc(t, func(at place, watermark int64) bool { return watermark <= s[at.topic][at.partition].Watermark })
	return t
}

// Targets takes the latest snapshot. An idle partition's target is the lowest watermark of
// those that are active or held or, if there are none, the highest of all.
func (i *Idler) Targets(s Snapshot, at time.Time) Targets {
	now := at.UnixMilli()
	targets := i.limits(s, now)
	extents := s.byTopic(func(at place, _ wire.Position) bool {
		_, mayMove := targets[at]
		return !mayMove
	})
	offsets := map[*plan.Topic]int64{}
	for topic := range extents {
		e := extents.seenFrom(topic)
		target := e.front()
		if i.Advance && e.lowestActive == none && e.highest != record.NoTime {
			offset, ok := i.offsets[topic]
			if !ok {
				offset = e.highest - now
			}
			offsets[topic], target = offset, max(e.highest, now+offset)
		}
		for partition := range s[topic] {
			at := place{topic, int32(partition)}
			if limit, ok := targets[at]; ok {
				targets[at] = min(limit, target)
			}
		}
	}
	i.offsets = offsets
	return targets
}

// limits returns how far each idle partition may move, and leaves out those that are held.
func (i *Idler) limits(s Snapshot, now int64) Targets {
	limits, extents := Targets{}, s.byTopic(isActive)
	for topic := range extents {
		others, auto := extents.seenFrom(topic), topic.IdleTimeoutUnder(i.Timeout) == config.AutoIdle
		for partition, p := range s[topic] {
			at, limit, held := place{topic, int32(partition)}, int64(none), false
			if auto {
				silence := i.silenceOf(at)
				silence.observe(p, others, now)
				limit, held = silence.limit(p, others, i.Advance, now)
			}
			if p.Idle && !held {
				limits[at] = limit
			}
		}
	}
	return limits
}

func (i *Idler) silenceOf(at place) *silence {
	if i.silences == nil {
		i.silences = map[place]*silence{}
	}
	if i.silences[at] == nil {
		i.silences[at] = &silence{taken: -1}
	}
	return i.silences[at]
}
