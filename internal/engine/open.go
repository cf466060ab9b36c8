package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/group/offsets"
	"github.com/weirstream/weir/internal/group/txn"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
)

// A survey is where some tasks stand, taken once no transaction can move them.
type survey struct {
	positions grouptime.Snapshot
	bounds    offsets.Bounds
}

// openTasks restores and opens new runners' tasks. They share one survey, so that
// a rebalance costs a few requests however many tasks it brings.
func (s *session) openTasks(hired map[*runner]context.Context) {
	var (
		ids       []plan.TaskID
		found     survey
		surveyErr error
		waiting   sync.WaitGroup
	)
	surveying, cancel := context.WithCancel(s.ctx)
	surveyed, tenure := make(chan struct{}), s.view.Tenure
	for r, ctx := range hired {
		ids = append(ids, r.id)
		waiting.Add(1)
		context.AfterFunc(ctx, waiting.Done)
		s.spawn(func() func() {
			// Even if cancelled: the survey may commit for the task, which must be claimed until then.
			if <-surveyed; surveyErr != nil {
				return s.opened(r, nil, surveyErr)
			}
			t, err := s.openTask(ctx, r, found)
			return s.opened(r, t, err)
		})
	}
	go func() {
		waiting.Wait()
		cancel()
	}()
	s.spawned.Go(func() {
		defer close(surveyed)
		found, surveyErr = kafka.Retry(surveying, s.log, "find where the tasks left off", func() (survey, error) { return s.survey(surveying, tenure, ids) })
	})
}

func (s *session) survey(ctx context.Context, tenure group.Tenure, ids []plan.TaskID) (found survey, err error) {
	if err := txn.AbortOrphans(ctx, s.client, s.settings, s.graph); err != nil && ctx.Err() == nil {
		s.log.Warn("could not abort former members' transactions, so they must time out", "error", err)
	}
	if found.positions, err = offsets.Stable(ctx, s.client, s.settings.AppID, s.graph, ids); err != nil {
		return found, err
	}
	// After the offsets, so that the changelogs' ends cover all that they do.
	if found.bounds, err = offsets.BoundsOf(ctx, s.client, s.graph.TopicsWhere(func(t *plan.Topic) bool { return t.Reader != nil || t.Role == plan.Changelog })); err != nil {
		return found, err
	}
	var firsts []*task.Epoch
	for _, id := range ids {
		first := &task.Epoch{Task: id}
		for _, topic := range s.graph.Stage(id.Stage).InputsOf(id.Partition) {
			position := &found.positions[topic][id.Partition]
			changed, err := s.fitPosition(position, topic, id.Partition, found.bounds)
			if err != nil {
				return found, err
			}
			if changed {
				first.Positions = append(first.Positions, task.Position{Topic: topic, Position: *position})
			}
		}
		firsts = append(firsts, first)
	}
	if slices.ContainsFunc(firsts, func(e *task.Epoch) bool { return len(e.Positions) > 0 }) {
		err = txn.CommitOffsets(ctx, s.client, s.settings, s.member, tenure, firsts)
	}
	return found, err
}

// fitPosition makes a committed position one that a task can start from, and
// reports whether it must be committed again first.
func (s *session) fitPosition(p *wire.Position, topic *plan.Topic, partition int32, bounds offsets.Bounds) (changed bool, err error) {
	start, end := bounds.Starts[topic][partition], bounds.Ends[topic][partition]
	// What the last owner said of itself is void, and the group must know this
	// instance as a writer before it opens a transaction.
	changed, p.Draining = p.Draining || p.Writer != s.settings.InstanceID, false
	if p.Offset == offsets.None {
		if p.Offset = start; int(partition) < len(s.manifest.Inputs[topic.Kafka].Start) {
			p.Offset = s.manifest.Inputs[topic.Kafka].Start[partition]
		}
	}
	var gap string
	switch {
	case p.Offset < start:
		gap = fmt.Sprintf("offsets %d to %d of %s, partition %d, were removed before the app read them", p.Offset, start-1, topic.Kafka, partition)
	case p.Offset > end:
		gap = fmt.Sprintf("the app has read %s, partition %d, up to offset %d, but it now ends at %d", topic.Kafka, partition, p.Offset, end)
	default:
		return changed, nil
	}
	if s.settings.OnGap == config.StopOnGap {
		return false, kafka.Permanent{Err: fmt.Errorf("%s: run with --on-gap skip to go on without them", gap)}
	}
	s.log.Warn("skipping a gap in the input", "gap", gap)
	p.Offset, p.Index = min(max(p.Offset, start), end), 0
	return true, nil
}

func (s *session) openTask(ctx context.Context, r *runner, found survey) (*task.Task, error) {
	wake := func() {
		if !r.woken.Swap(true) {
			s.poke.Send()
		}
	}
	if err := s.restore(ctx, r, found.bounds); err != nil {
		return nil, err
	}
	var inputs []task.Input
	for _, topic := range s.graph.Stage(r.id.Stage).InputsOf(r.id.Partition) {
		position := found.positions[topic][r.id.Partition]
		stream := s.fetcher.Open(topic, r.id.Partition, position.Offset, wake)
		r.streams, inputs = append(r.streams, stream), append(inputs, task.Input{Topic: topic, Position: position, Reader: stream})
	}
	return task.Open(s.env, r.id, inputs, time.Now(), wake)
}
