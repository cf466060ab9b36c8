package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
)

// Variables, so that tests need not wait for them.
var (
	tidyInterval = 30 * time.Second
	// A task that has left keeps its copy this long, in case it comes back.
	copyLifetime = 10 * time.Minute
)

// upkeep is the loop's state for what it does now and then.
type upkeep struct {
	nextCheckpoint, nextTidy    time.Time
	nextPublish, lastCheckpoint time.Time
	checkpointing, flushing     bool
	unusedSince                 map[copyName]time.Time
}

type copyName struct {
	store     string
	partition int32
}

func (s *session) keepUp(now time.Time) {
	if s.nextCheckpoint.IsZero() {
		s.nextCheckpoint, s.nextTidy = now.Add(s.settings.CheckpointInterval), now.Add(tidyInterval)
	}
	s.checkpoint(now)
	s.upload(now)
	if s.due(now, s.nextTidy) && s.stopping == nil {
		s.nextTidy = now.Add(tidyInterval)
		s.trimRepartitions()
		s.stop(s.dropUnusedCopies(now))
	}
}

// checkpoint has each task write its committed changes to Pebble when it next has
// none in flight, and then flushes. A task that is slow is not waited for.
func (s *session) checkpoint(now time.Time) {
	due := s.due(now, s.nextCheckpoint)
	if s.checkpointing && !s.flushing && (due || !s.awaitingCheckpoints()) {
		s.checkpointing, s.flushing = false, true
		s.spawn(func() func() {
			err := s.env.DB.Flush()
			return func() {
				if s.flushing = false; err == nil {
					s.lastCheckpoint = now
				}
				s.stop(err)
			}
		})
	}
	if due {
		s.nextCheckpoint, s.checkpointing = now.Add(s.settings.CheckpointInterval), true
		s.lookAt(now)
		for _, r := range s.runners {
			r.checkpointWanted = r.running() && len(s.graph.Stage(r.id.Stage).Stores) > 0
		}
	}
}

func (s *session) awaitingCheckpoints() bool {
	for _, r := range s.runners {
		if r.checkpointWanted && r.running() {
			return true
		}
	}
	return false
}

// trimRepartitions deletes what this instance's tasks have read and committed.
func (s *session) trimRepartitions() {
	var before kadm.Offsets
	for _, r := range s.runners {
		for _, p := range r.committed {
			if p.Topic.Role == plan.Repartition {
				before.AddOffset(p.Topic.Kafka, r.id.Partition, p.Offset, -1)
			}
		}
		r.committed = nil
	}
	if len(before) == 0 {
		return
	}
	s.spawned.Go(func() {
		deleted, err := kadm.NewClient(s.client).DeleteRecords(s.ctx, before)
		if err == nil {
			err = deleted.Error()
		}
		if err != nil && s.ctx.Err() == nil {
			s.log.Warn("could not trim the repartition topics", "error", err)
		}
	})
}

// taskOf returns the task that a copy belongs to, if the topology has one.
func (s *session) taskOf(c *state.Copy) (plan.TaskID, bool) {
	store := s.graph.Store(c.Store)
	if store == nil || store.Stage == nil || c.Partition >= store.Stage.Partitions {
		return plan.TaskID{}, false
	}
	return plan.TaskID{Stage: store.Stage.Name, Partition: c.Partition}, true
}

// dropUnusedCopies runs in the loop, so that no runner can be made meanwhile.
func (s *session) dropUnusedCopies(now time.Time) error {
	copies, err := s.env.DB.Copies()
	unused := map[copyName]time.Time{}
	for _, c := range copies {
		id, known := s.taskOf(c)
		if store := s.graph.Store(c.Store); known && s.runners[id] != nil || store != nil && store.Source != nil {
			continue
		}
		name := copyName{c.Store, c.Partition}
		switch since, ok := s.unusedSince[name]; {
		case !ok:
			unused[name] = now
		case now.Sub(since) < copyLifetime:
			unused[name] = since
		case err == nil:
			s.log.Info("deleting a copy that is no longer used", "store", c.Store, "partition", c.Partition)
			err = c.Wipe()
		}
	}
	s.unusedSince = unused
	return err
}

// watchPartitions ends the session when an input has grown, since the new
// partitions would otherwise go unread.
func (s *session) watchPartitions(ctx context.Context) error {
	inputs := s.graph.TopicsWhere((*plan.Topic).IsInput)
	for kafka.Sleep(ctx, tidyInterval) == nil {
		for _, topic := range inputs {
			found, err := kafka.Metadata(ctx, s.client, topic.Kafka)
			if err == nil && len(found[0].Partitions) > int(topic.Partitions) {
				return fmt.Errorf("%w: %s", errInputGrew, topic.Kafka)
			}
		}
	}
	return nil
}
