package core

import (
	"fmt"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// A Resumption decides where a task takes up one of its inputs.
type Resumption struct {
	InstanceID string
	OnGap      config.GapPolicy
	Graph      *plan.Graph
	Manifest   *manifest.Manifest
	Topic      *plan.Topic
	Partition  int32
	// Start and End are the log's bounds.
	Start, End int64
	// Lost is how many offsets before the committed one a new leader of the log has lacked.
	Lost int64
	// Backup is needed only if the committed position is bare, and is empty if there is none.
	Backup string
}

// Kafka's own tools move an offset, and drop the rest of the position. The state then no
// longer says how much of the log it holds, so each commit that has an effect also writes
// its positions to the backups. An input may be moved forward from there, to pass over
// records, and keeps its watermark. Moving it back would count records twice. A queue is
// not the user's to move, and goes on from its backup.
func (r Resumption) moved(p wire.Position) (wire.Position, error) {
	const rebuild = "run `replay`, which rebuilds the state from where it is told"
	backup, err := wire.ParseBackup(r.Backup)
	switch none := r.Backup == ""; {
	case r.Graph.Backups == nil && p.Shown && r.Topic.Feeds == nil:
		return p, kafka.Permanent{Err: fmt.Errorf("the offset of %s, partition %d, was moved by a replay after the app had gone on: "+
			"run `replay` with where it is to go on", r.Topic.Kafka, r.Partition)}
	case r.Graph.Backups == nil, r.Topic.Feeds != nil:
		return p, nil
	case none && r.Manifest.Unbacked:
		return p, kafka.Permanent{Err: fmt.Errorf("the offset of %s, partition %d, was moved from outside, and nothing says how much of it the state holds: %s",
			r.Topic.Kafka, r.Partition, rebuild)}
	case none && r.Topic.IsQueue():
		return wire.At(r.Start), nil
	case none && p.Shown:
		return r.first(), nil
	case none:
		return p, nil
	case err != nil:
		return p, err
	case r.Topic.IsQueue() && backup.Offset < r.Start:
		p.Offset = r.Start
	case r.Topic.IsQueue(), p.Shown, p.Offset == backup.Offset:
		return backup, nil
	case p.Offset < backup.Offset:
		return p, kafka.Permanent{Err: fmt.Errorf("the offset of %s, partition %d, was moved back to %d, but the state holds its records up to %d, "+
			"so they would count twice: move it to %[4]d again, or %[5]s", r.Topic.Kafka, r.Partition, p.Offset, backup.Offset, rebuild)}
	}
	return wire.Position{Offset: p.Offset, Watermark: backup.Watermark, Taken: backup.Taken, Dead: backup.Dead}, nil
}

func (r Resumption) first() wire.Position {
	return r.Manifest.Input(r.Topic).First(r.Partition, r.Start)
}

// From returns the position to go on from, given the committed one. It reports whether
// that must be committed before any work is, and describes the gap if one is skipped.
func (r Resumption) From(p wire.Position) (_ wire.Position, recommit bool, gap string, err error) {
	// What the last owner said of itself is void, and the group must know this
	// instance as a writer before it opens a transaction.
	recommit, p.Draining = p.Draining || p.Writer != r.InstanceID, false
	input, committed := r.Manifest.Input(r.Topic), p.Offset
	switch missing, begun := p.Offset == group.NoOffset || input.IsVoid(r.Partition, p), input.HasCommitted(r.Partition); {
	case missing && begun && r.Topic.Feeds == nil:
		err = manifest.Expired(r.Graph, r.Topic)
	case (missing || p.Shown) && !begun:
		p = r.first()
	case missing:
		p.Offset = r.Start
	case p.Bare && begun:
		p, err = r.moved(p)
	}
	if err != nil {
		return p, false, "", err
	}
	p.Bare, p.Shown = false, false
	r.Manifest.HandOver(r.Topic, r.Partition, &p)
	switch {
	case p.Offset < r.Start:
		gap = fmt.Sprintf("offsets %d to %d of %s, partition %d, were removed before the app read them", p.Offset, r.Start-1, r.Topic.Kafka, r.Partition)
	case r.Lost > 0 && p.Offset == committed:
		gap = fmt.Sprintf("the app has read %s, partition %d, up to offset %d, but a leader that was not in sync has lost the records from %d on, "+
			"and others take their place", r.Topic.Kafka, r.Partition, p.Offset, p.Offset-r.Lost)
		p.Offset -= r.Lost
	case p.Offset > r.End:
		gap = fmt.Sprintf("the app has read %s, partition %d, up to offset %d, but it now ends at %d", r.Topic.Kafka, r.Partition, p.Offset, r.End)
	default:
		return p, recommit, "", nil
	}
	if r.OnGap == config.StopOnGap {
		return p, false, "", kafka.Permanent{Err: fmt.Errorf("%s: run with --on-gap skip to go on without them", gap)}
	}
	p.Offset, p.Index, p.Leaders = min(max(p.Offset, r.Start), r.End), 0, 0
	return p, true, gap, nil
}
