package engine

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/fetch"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore/global"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/record"
)

// loadGlobals returns once each global store holds what its topic does now, and
// leaves them following their topics.
func (s *session) loadGlobals(caller context.Context) error {
	for _, topic := range s.graph.TopicsWhere(func(t *plan.Topic) bool { return t.Feeds != nil }) {
		s.log.Info("loading a global store", "store", topic.Feeds.Name, "topic", topic.Kafka)
		loaded, failed := fetch.NewSignal(), make(chan error, 1)
		s.watch(func(ctx context.Context) error {
			err := s.followGlobal(ctx, topic, loaded.Send)
			if ctx.Err() != nil {
				return nil
			}
			err = fmt.Errorf("global store %s: %w", topic.Feeds.Name, err)
			failed <- err
			return err
		})
		select {
		case <-loaded:
		case err := <-failed:
			return err
		case <-caller.Done():
			return caller.Err()
		}
	}
	return nil
}

func (s *session) followGlobal(ctx context.Context, topic *plan.Topic, loaded func()) error {
	// A client of its own, as a task may be reading the same partitions.
	client, err := kafka.NewClient(s.settings)
	if err != nil {
		return err
	}
	defer client.Close()
	bounds, err := s.bounds(ctx, []*plan.Topic{topic})
	if err != nil {
		return err
	}
	fetcher, arrived := fetch.New(ctx, client, s.log, s.settings.Memory*task.FetchShare/400), fetch.NewSignal()
	loader, err := global.Open(s.env, topic.Feeds, bounds.Starts[topic], bounds.Ends[topic], func(partition int32, offset int64) record.Reader {
		return fetcher.Open(topic, partition, offset, arrived.Send)
	})
	for err == nil {
		if err = loader.Load(); err != nil {
			break
		}
		if loader.Reached(bounds.Ends[topic]) {
			loaded()
		}
		err = arrived.Wait(ctx)
	}
	return err
}
