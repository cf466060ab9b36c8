package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task/retryable"
)

// openPatience bounds a step's wait for a topic, well within the time that a stop allows.
const openPatience = 10 * time.Second

// serveChosen lets the tasks write to topics that their records name.
func (e *Engine) serveChosen() {
	if len(e.Graph.Families()) > 0 {
		e.env.Chosen.Open = e.openChosen
		e.watch(e.watchChosen)
	}
}

// openChosen fails a record only for the name that it has chosen. Any other fault is the
// cluster's, and holds the partition until someone has mended it.
func (e *Engine) openChosen(t *plan.Topic) error {
	ctx, cancel := e.Cluster.WithTimeout(e.ctx, openPatience)
	defer cancel()
	err := kafka.OpenChosen(ctx, e.Cluster, e.Graph, t)
	switch {
	case err == nil:
		e.log.Info("writing to a chosen topic", "topic", t.Kafka, "partitions", t.Partitions)
		return nil
	case errors.Is(err, kerr.InvalidTopicException):
		return err
	}
	return retryable.Error{Err: fmt.Errorf("the chosen topic %s cannot be used yet: %w", t.Kafka, err)}
}

// watchChosen is watchTopics for those.
func (e *Engine) watchChosen(ctx context.Context) error {
	// Each look asks about every topic.
	for e.Cluster.Sleep(ctx, max(e.config.WatchInterval, time.Duration(len(e.env.Chosen.All()))*10*time.Millisecond)) == nil {
		topics := e.env.Chosen.All()
		if len(topics) == 0 {
			continue
		}
		err := kafka.CheckChosen(ctx, e.Cluster, e.Graph, topics)
		if kafka.Refused(err) {
			return err
		}
		e.Cluster.Troubles().Note(host.Attempt{Action: "watch the chosen topics"}, err, e.Cluster.Now())
	}
	return nil
}
