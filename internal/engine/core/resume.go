package core

import (
	"fmt"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// A Resumption decides where a task takes up one of its inputs.
type Resumption struct {
	InstanceID string
	OnGap      config.GapPolicy
	Topic      *plan.Topic
	Partition  int32
	// Start and End are the log's bounds.
	Start, End int64
	// Firsts has the offsets at which the app began, by partition, if it chose any.
	Firsts []int64
}

// From returns the position to go on from, given the committed one. It reports whether
// that must be committed before any work is, and describes the gap if one is skipped.
func (r Resumption) From(p wire.Position) (_ wire.Position, recommit bool, gap string, err error) {
	// What the last owner said of itself is void, and the group must know this
	// instance as a writer before it opens a transaction.
	recommit, p.Draining = p.Draining || p.Writer != r.InstanceID, false
	switch {
	case p.Offset != group.NoOffset:
	case int(r.Partition) < len(r.Firsts):
		p.Offset = r.Firsts[r.Partition]
	default:
		p.Offset = r.Start
	}
	switch {
	case p.Offset < r.Start:
		gap = fmt.Sprintf("offsets %d to %d of %s, partition %d, were removed before the app read them", p.Offset, r.Start-1, r.Topic.Kafka, r.Partition)
	case p.Offset > r.End:
		gap = fmt.Sprintf("the app has read %s, partition %d, up to offset %d, but it now ends at %d", r.Topic.Kafka, r.Partition, p.Offset, r.End)
	default:
		return p, recommit, "", nil
	}
	if r.OnGap == config.StopOnGap {
		return p, false, "", kafka.Permanent{Err: fmt.Errorf("%s: run with --on-gap skip to go on without them", gap)}
	}
	p.Offset, p.Index = min(max(p.Offset, r.Start), r.End), 0
	return p, true, gap, nil
}
