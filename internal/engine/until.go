package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/group/offsets"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
)

const (
	pollInterval     = 10 * time.Millisecond
	maxPollInterval  = 100 * time.Millisecond
	reminderInterval = 5 * time.Second
)

// runToEnd returns errFinished once settings.Until is met. It goes by what the
// group has committed, so it does not matter which instance does the work.
func (s *session) runToEnd(ctx context.Context) error {
	// An instance that is draining has stopped at an earlier end. The mark could
	// also be left from another run, but not for longer than a rebalance takes.
	believeDraining := time.Now().Add(2 * s.settings.SessionTimeout)
	err := s.await(ctx, "", func(topic *plan.Topic, partition int, p wire.Position) bool {
		return reached(s.stopAt, topic, partition, p) ||
			p.Draining && p.Writer != s.settings.InstanceID && time.Now().After(believeDraining)
	})
	if err == nil {
		err = s.settle(ctx)
	}
	if err == nil && s.settings.Until == config.UntilDrained && s.graph.UsesTime() {
		err = s.drain(ctx)
	}
	if err == nil {
		return errFinished
	}
	return err
}

func reached(ends offsets.Listed, topic *plan.Topic, partition int, p wire.Position) bool {
	return ends[topic] == nil || p.Offset >= ends[topic][partition] && !p.Busy
}

func (s *session) snapshot(ctx context.Context) (grouptime.Snapshot, error) {
	return kafka.Retry(ctx, s.log, "read the group's offsets", func() (grouptime.Snapshot, error) {
		return offsets.Committed(ctx, s.client, s.settings.AppID, s.graph)
	})
}

// await returns once every partition has been seen to meet a condition. The
// reminder, if there is one, is logged with the instances that have not.
func (s *session) await(ctx context.Context, reminder string, met func(*plan.Topic, int, wire.Position) bool) error {
	type place struct {
		topic     *plan.Topic
		partition int
	}
	done := map[place]bool{}
	for began, reminded := time.Now(), time.Now(); ; {
		snapshot, err := s.snapshot(ctx)
		if err != nil {
			return err
		}
		laggards := map[string]bool{}
		for topic, positions := range snapshot {
			for partition, p := range positions {
				if at := (place{topic, partition}); done[at] || met(topic, partition, p) {
					done[at] = true
				} else {
					laggards[p.Writer] = true
				}
			}
		}
		if len(laggards) == 0 {
			return nil
		}
		if reminder != "" && time.Since(reminded) > reminderInterval {
			reminded = time.Now()
			delete(laggards, s.settings.InstanceID)
			s.log.Warn(reminder, "instances", slices.Sorted(maps.Keys(laggards)))
		}
		if err := kafka.Sleep(ctx, min(pollInterval+time.Since(began)/20, maxPollInterval)); err != nil {
			return err
		}
	}
}

// settle returns once what has been committed so far has passed through every
// later stage. Each pass takes it over at least one more topic.
func (s *session) settle(ctx context.Context) error {
	hops := s.graph.TopicsWhere(func(t *plan.Topic) bool { return t.Reader != nil && len(t.Writers) > 0 })
	// Only an app that writes to its own input can need more passes than it has hops.
	loops := slices.ContainsFunc(hops, (*plan.Topic).IsInput)
	var last offsets.Listed
	for pass := 0; loops || pass <= 2*len(hops); pass++ {
		ends, err := s.ends(ctx, hops)
		if err != nil || pass > 0 && maps.EqualFunc(ends, last, slices.Equal) {
			return err
		}
		if err := s.await(ctx, "", func(topic *plan.Topic, partition int, p wire.Position) bool {
			return !p.Busy && reached(ends, topic, partition, p)
		}); err != nil {
			return err
		}
		last = ends
	}
	return nil
}

func drain(t *task.Task) { t.Drain(true) }

func (s *session) sendToAll(errand func(*task.Task)) {
	for _, r := range s.runners {
		if r.running() {
			r.send(errand)
		}
	}
}

// drain closes every open window. Each instance does the same rounds from the same
// committed positions, and moves only its own partitions.
func (s *session) drain(ctx context.Context) error {
	s.log.Warn("closing every open window: records that come for them later will be late")
	s.post(func() {
		s.draining = true
		s.sendToAll(drain)
	})
	const reminder = "the drain is waiting for other instances: each must be given --drain, or be stopped"
	var drainer grouptime.Drainer
	for {
		if err := s.await(ctx, reminder, func(_ *plan.Topic, _ int, p wire.Position) bool { return p.Draining }); err != nil {
			return err
		}
		snapshot, still, err := s.stillSnapshot(ctx)
		if err != nil {
			return err
		}
		if !still {
			continue
		}
		clocks := drainer.Next(snapshot)
		if clocks == nil {
			return nil
		}
		if err := s.await(ctx, reminder, func(topic *plan.Topic, partition int, p wire.Position) bool {
			target, ok := clocks[topic.Clock]
			if !ok || !topic.IsInput() || !topic.Reader.Timed || p.Watermark >= target {
				return true
			}
			// Each time, as the task may have only now been opened here.
			s.post(func() {
				if r := s.runners[plan.TaskID{Stage: topic.Reader.Stage.Name, Partition: int32(partition)}]; r != nil && r.running() {
					r.send(func(t *task.Task) { t.Follow(clocks) })
				}
			})
			return false
		}); err != nil {
			return err
		}
	}
}

// stillSnapshot settles, and reports whether every input's time stood still
// meanwhile. If not, another instance has begun a round that is not yet in it.
func (s *session) stillSnapshot(ctx context.Context) (after grouptime.Snapshot, still bool, err error) {
	before, err := s.snapshot(ctx)
	if err == nil {
		err = s.settle(ctx)
	}
	if err == nil {
		after, err = s.snapshot(ctx)
	}
	return after, maps.EqualFunc(before, after, func(a, b []wire.Position) bool {
		return slices.EqualFunc(a, b, func(p, q wire.Position) bool { return p.Watermark == q.Watermark && q.Draining && !q.Busy })
	}), err
}
