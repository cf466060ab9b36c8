package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/engine/core"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
)

// A survey is where some tasks stand, taken once no transaction can move them.
type survey struct {
	*Engine
	writer   *commit.Writer
	ids      []plan.TaskID
	wantedBy []context.Context // by task

	positions grouptime.Snapshot
	bounds    kafka.Bounds
	backups   map[string]string
	lost      map[place]int64
}

type place struct {
	topic     *plan.Topic
	partition int32
}

// take gives up only between tries, since a commit that is cut short ends the tenure.
func (s *survey) take(ctx context.Context) error {
	return kafka.Persist(ctx, s.Cluster, "find where the tasks left off", func() error {
		if !slices.ContainsFunc(s.wantedBy, func(task context.Context) bool { return task.Err() == nil }) {
			return kafka.Permanent{Err: context.Canceled}
		}
		return s.try(ctx)
	})
}

func (s *survey) try(ctx context.Context) (err error) {
	commit.AbortOrphans(ctx, s.Cluster, s.Graph)
	if err := s.noteHandovers(ctx); err != nil {
		return err
	}
	// Before the offsets, so that those it expects have been committed.
	stored := s.admission.Latest()
	if s.positions, err = group.Stable(ctx, s.Cluster, s.Graph, s.ids); err != nil {
		return err
	}
	// After the offsets, so that the changelogs' ends cover all that they do.
	logs := s.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.Reader != nil || t.Role == plan.Changelog })
	s.bounds, err = kafka.BoundsOf(ctx, s.Cluster, logs)
	// Last, so that all that has been read is of the topics that were admitted.
	if err := cmp.Or(s.admission.Confirm(ctx), err); err != nil {
		return err
	}
	if err := cmp.Or(s.readBackups(ctx, stored), s.findLosses(ctx)); err != nil {
		return err
	}
	var firsts []*task.Epoch
	for _, id := range s.ids {
		recommit, err := s.resume(ctx, id, stored)
		if err != nil {
			return err
		}
		if len(recommit) > 0 {
			firsts = append(firsts, &task.Epoch{Task: id, Positions: recommit})
		}
	}
	if len(firsts) > 0 {
		if err := s.writer.BareOffsets(ctx, firsts); err != nil {
			return err
		}
	}
	return s.admission.NoteCommitted(ctx, s.ids)
}

// findLosses asks whether the logs still have all that the positions have passed.
func (s *survey) findLosses(ctx context.Context) error {
	var readings []kafka.Reading
	for _, topic := range s.Graph.Topics {
		for partition, p := range s.positions[topic] {
			if p.Leaders > 0 {
				readings = append(readings, kafka.Reading{Topic: topic, Partition: int32(partition), Offset: p.Offset, Leaders: p.Leaders})
			}
		}
	}
	s.lost = map[place]int64{}
	for i, kept := range kafka.Kept(ctx, s.Cluster, readings) {
		r := readings[i]
		if kept.Err != nil {
			return fmt.Errorf("checking the log of %s, partition %d: %w", r.Topic.Kafka, r.Partition, kept.Err)
		}
		s.lost[place{r.Topic, r.Partition}] = r.Offset - kept.Offset
	}
	return nil
}

// readBackups reads nothing unless an offset has been moved from outside.
func (s *survey) readBackups(ctx context.Context, stored *manifest.Manifest) error {
	topic, moved := s.Graph.Backups, false
	for input, positions := range s.positions {
		for partition, p := range positions {
			moved = moved || p.Bare && stored.Input(input).HasCommitted(int32(partition))
		}
	}
	if topic == nil || !moved {
		return nil
	}
	bounds, err := kafka.BoundsOf(ctx, s.Cluster, []*plan.Topic{topic})
	if err != nil {
		return err
	}
	s.backups = map[string]string{}
	maps.Copy(s.backups, stored.Backups)
	for raw, err := range kafka.Records(ctx, s.Cluster, topic, 0, bounds.Starts[topic][0], bounds.Ends[topic][0]) {
		if err != nil {
			return err
		}
		s.backups[string(raw.Key)] = string(raw.Value)
	}
	return nil
}

// resume makes a task's positions ones that it can start from, and returns those that
// must be committed first.
func (s *survey) resume(ctx context.Context, id plan.TaskID, stored *manifest.Manifest) (recommits []task.Position, err error) {
	for _, topic := range s.Graph.Stage(id.Stage).InputsOf(id.Partition) {
		position, recommit, gap, err := core.Resumption{
			InstanceID: s.member.InstanceID, OnGap: s.config.Policy.OnGap, Graph: s.Graph, Manifest: stored, Topic: topic, Partition: id.Partition,
			Start: s.bounds.Starts[topic][id.Partition], End: s.bounds.Ends[topic][id.Partition],
			Lost: s.lost[place{topic, id.Partition}], Backup: s.backups[wire.BackupKey(topic.Kafka, id.Partition)],
		}.From(s.positions[topic][id.Partition])
		if err != nil || gap != "" {
			err = cmp.Or(s.checkUnmoved(ctx, id, topic), err)
		}
		if err != nil {
			return nil, err
		}
		if gap != "" {
			s.log.Warn("skipping a gap in the input", "gap", gap)
		}
		s.positions[topic][id.Partition] = position
		if recommit {
			recommits = append(recommits, task.Position{Topic: topic, Position: position})
		}
	}
	return recommits, nil
}

var errTakenOver = errors.New("another instance has gone on with a task")

// checkUnmoved comes before a position is found fault with. An instance that was frozen after
// reading it has the bounds and the backups of a later time.
func (s *survey) checkUnmoved(ctx context.Context, id plan.TaskID, topic *plan.Topic) error {
	now, err := group.Stable(ctx, s.Cluster, s.Graph, []plan.TaskID{id})
	if err == nil && now[topic][id.Partition].Offset != s.positions[topic][id.Partition].Offset {
		return errTakenOver
	}
	return err
}
