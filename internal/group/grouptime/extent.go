package grouptime

import (
	"math"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// An extent sums up the watermarks of some partitions.
type extent struct{ lowest, lowestActive, highest int64 }

const none = math.MaxInt64

var emptyExtent = extent{lowest: none, lowestActive: none, highest: record.NoTime}

func (e extent) join(f extent) extent {
	return extent{min(e.lowest, f.lowest), min(e.lowestActive, f.lowestActive), max(e.highest, f.highest)}
}

func (e extent) less(lag int64) extent {
	lower := func(watermark int64) int64 {
		if watermark == none {
			return none
		}
		return max(watermark-lag, record.NoTime)
	}
	return extent{lower(e.lowest), lower(e.lowestActive), lower(e.highest)}
}

// front returns the lowest active watermark or, if there is none, the highest.
func (e extent) front() int64 {
	if e.lowestActive == none {
		return e.highest
	}
	return e.lowestActive
}

// extents has one for each input whose time something waits for.
type extents map[*plan.Topic]extent

func isActive(_ place, p wire.Position) bool { return !p.Idle }

func (s Snapshot) byTopic(active func(place, wire.Position) bool) extents {
	all := extents{}
	for topic, positions := range s {
		if !topic.HasClock() {
			continue
		}
		e := emptyExtent
		for partition, p := range positions {
			one := extent{p.Watermark, none, p.Watermark}
			if active(place{topic, int32(partition)}, p) {
				one.lowestActive = p.Watermark
			}
			e = e.join(one)
		}
		all[topic] = e
	}
	return all
}

// seenFrom joins the topics on one's clock. Its records may be as much older than another's
// as its lag is longer, so that one's watermarks count for so much less.
func (all extents) seenFrom(topic *plan.Topic) extent {
	seen := emptyExtent
	for other, e := range all {
		if other.Clock == topic.Clock {
			seen = seen.join(e.less(max(topic.Lag-other.Lag, 0).Milliseconds()))
		}
	}
	return seen
}

func (s Snapshot) byClock() map[int]extent {
	clocks := map[int]extent{}
	for topic, e := range s.byTopic(isActive) {
		if known, ok := clocks[topic.Clock]; ok {
			e = e.join(known)
		}
		clocks[topic.Clock] = e
	}
	return clocks
}
