package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/engine/core"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

const (
	pollInterval     = 10 * time.Millisecond
	maxPollInterval  = 100 * time.Millisecond
	reminderInterval = 5 * time.Second
)

// runToEnd returns core.ErrFinished once Config.Until is met. It goes by what the
// group has committed, so it does not matter which instance does the work.
func (e *Engine) runToEnd(ctx context.Context) error {
	// An instance that is draining has stopped at an earlier end. That could
	// also be left from another run, but not for longer than a rebalance takes.
	believeDraining := e.Cluster.Now().Add(2 * e.member.SessionTimeout)
	err := e.await(ctx, "", func(topic *plan.Topic, partition int, p wire.Position) bool {
		return reached(e.stopAt, topic, partition, p) ||
			p.Draining && p.Writer != e.member.InstanceID && e.Cluster.Now().After(believeDraining)
	})
	if err == nil {
		err = e.awaitErasures(ctx)
	}
	if err == nil {
		err = e.settle(ctx)
	}
	if err == nil {
		err = e.awaitSavepoint(ctx)
	}
	if err == nil && e.config.Until == config.UntilDrained && e.Graph.UsesTime() {
		err = e.drain(ctx)
	}
	if err == nil {
		commit.AbortOrphans(ctx, e.Cluster, e.Graph) // or readers would not yet see all the results
		return core.ErrFinished
	}
	return err
}

func (e *Engine) awaitAnnouncements(ctx context.Context) error {
	for {
		if announced, err := ask(ctx, e, e.core.Announced); announced || err != nil {
			return err
		}
		if err := e.Cluster.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

func reached(ends kafka.Offsets, topic *plan.Topic, partition int, p wire.Position) bool {
	return ends[topic] == nil || p.Offset >= ends[topic][partition] && !p.Busy
}

func (e *Engine) ends(ctx context.Context, topics []*plan.Topic) (kafka.Offsets, error) {
	return kafka.Retry(ctx, e.Cluster, "list offsets", func() (kafka.Offsets, error) { return kafka.Ends(ctx, e.Cluster, topics) })
}

func (e *Engine) snapshot(ctx context.Context) (grouptime.Snapshot, error) {
	return kafka.Retry(ctx, e.Cluster, "read the group's offsets", func() (grouptime.Snapshot, error) {
		return group.Committed(ctx, e.Cluster, e.Graph)
	})
}

// await returns once every partition has been seen to meet a condition. The
// reminder, if there is one, is logged with the instances that have not.
func (e *Engine) await(ctx context.Context, reminder string, met func(*plan.Topic, int, wire.Position) bool) error {
	done := map[place]bool{}
	for began, reminded := e.Cluster.Now(), e.Cluster.Now(); ; {
		snapshot, err := e.snapshot(ctx)
		if err != nil {
			return err
		}
		laggards := map[string]bool{}
		for _, topic := range e.Graph.Topics {
			for partition, p := range snapshot[topic] {
				if at := (place{topic, int32(partition)}); done[at] || met(topic, partition, p) {
					done[at] = true
				} else {
					laggards[p.Writer] = true
				}
			}
		}
		if len(laggards) == 0 {
			return nil
		}
		delete(laggards, e.member.InstanceID)
		if reminder != "" && len(laggards) > 0 && e.Cluster.Now().Sub(reminded) > reminderInterval {
			reminded = e.Cluster.Now()
			e.log.Warn(reminder, "instances", slices.Sorted(maps.Keys(laggards)))
		}
		if err := e.Cluster.Sleep(ctx, min(pollInterval+e.Cluster.Now().Sub(began)/20, maxPollInterval)); err != nil {
			return err
		}
	}
}

// settle returns once what has been committed so far has passed through every
// later stage. Each pass takes it over at least one more topic.
func (e *Engine) settle(ctx context.Context) error {
	hops := e.Graph.TopicsWhere((*plan.Topic).IsReadBack)
	// Only an app that writes to its own input can need more passes than it has hops.
	loops := slices.ContainsFunc(hops, (*plan.Topic).IsInput)
	var last kafka.Offsets
	for pass := 0; loops || pass <= 2*len(hops); pass++ {
		if err := e.awaitAnnouncements(ctx); err != nil {
			return err
		}
		ends, err := e.ends(ctx, hops)
		if err != nil || pass > 0 && maps.EqualFunc(ends, last, slices.Equal) {
			return err
		}
		if err := e.await(ctx, "", func(topic *plan.Topic, partition int, p wire.Position) bool {
			return !p.Busy && reached(ends, topic, partition, p)
		}); err != nil {
			return err
		}
		last = ends
	}
	return nil
}

// drain closes every open window. Each instance does the same rounds from the same
// committed positions, and moves only its own partitions.
func (e *Engine) drain(ctx context.Context) error {
	e.log.Warn("closing every open window: records that come for them later will be late")
	e.mailbox.post(e.core.Drain)
	const reminder = "the drain is waiting for other instances: each must be given --drain, or be stopped"
	var drainer grouptime.Drainer
	for {
		if err := e.await(ctx, reminder, func(_ *plan.Topic, _ int, p wire.Position) bool { return p.Draining }); err != nil {
			return err
		}
		snapshot, still, err := e.stillSnapshot(ctx)
		if err != nil {
			return err
		}
		if !still {
			continue
		}
		round := drainer.Next(snapshot)
		if round == nil {
			return nil
		}
		if err := e.await(ctx, reminder, func(topic *plan.Topic, partition int, p wire.Position) bool {
			target, ok := round[topic]
			if !ok || !topic.Reader.Timed || p.Watermark >= target {
				return true
			}
			// Each time, as the task may have only now been opened here.
			id := plan.TaskID{Stage: topic.Reader.Stage.Name, Partition: int32(partition)}
			e.mailbox.post(func() { e.core.DrainTo(id, round) })
			return false
		}); err != nil {
			return err
		}
	}
}

// stillSnapshot settles, and reports whether every input's time stood still
// meanwhile. If not, another instance has begun a round that is not yet in it.
func (e *Engine) stillSnapshot(ctx context.Context) (after grouptime.Snapshot, still bool, err error) {
	before, err := e.snapshot(ctx)
	if err == nil {
		err = e.settle(ctx)
	}
	if err == nil {
		after, err = e.snapshot(ctx)
	}
	return after, maps.EqualFunc(before, after, func(a, b []wire.Position) bool {
		return slices.EqualFunc(a, b, func(p, q wire.Position) bool { return p.Watermark == q.Watermark && q.Draining && !q.Busy })
	}), err
}
