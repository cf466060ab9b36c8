package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/engine/core"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
)

// watchTopics stops the engine when there is input that it would leave unread.
func (e *Engine) watchTopics(ctx context.Context) error {
	var owed owedWatch
	for e.Cluster.Sleep(ctx, e.config.TidyInterval) == nil {
		if err := cmp.Or(e.checkPartitions(ctx), owed.check(ctx, e)); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) checkPartitions(ctx context.Context) error {
	for _, topic := range e.Graph.TopicsWhere((*plan.Topic).IsInput) {
		found, err := kafka.Metadata(ctx, e.Cluster, topic.Kafka)
		if err == nil && len(found[0].Partitions) > int(topic.Partitions) {
			return fmt.Errorf("%w: %s", core.ErrInputGrew, topic.Kafka)
		}
	}
	return nil
}

// An owedWatch notices that the last member of another version has gone, and has left
// records that this version needs in a repartition that it does not read.
type owedWatch struct {
	cleared int32 // the generation in which nothing was owed
	// suspected lets the other version be away for one interval, as in a restart.
	suspected bool
}

func (w *owedWatch) check(ctx context.Context, e *Engine) error {
	generation := e.member.View().Generation
	if generation == w.cleared {
		return nil
	}
	latest, err := manifest.Latest(ctx, e.Cluster, e.Graph.App)
	if latest != nil {
		err = latest.CheckOwed(ctx, e.Cluster, e.Graph, e.member.InstanceID)
	}
	switch {
	case err == nil:
		w.cleared, w.suspected = generation, false
	case kafka.Refused(err) && w.suspected:
		return err
	case kafka.Refused(err):
		w.suspected = true
	}
	return nil
}
