package topics

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// Exists reports whether Find has found a topic.
func Exists(t *plan.Topic) bool { return t.Partitions > 0 }

// Find fills in the facts about topics, and creates none. One that is missing has
// no partitions.
func Find(ctx context.Context, client *kgo.Client, settings *config.Settings, topics ...*plan.Topic) error {
	for _, t := range topics {
		_, err := kafka.Retry(ctx, settings.Log(), "find the topic "+t.Kafka, func() (struct{}, error) {
			err := describe(ctx, client, t)
			if errors.Is(err, kerr.UnknownTopicOrPartition) {
				t.Partitions, t.ID, err = 0, [16]byte{}, nil
			}
			return struct{}{}, err
		})
		if err != nil {
			return fmt.Errorf("topic %s: %w", t.Kafka, err)
		}
	}
	return nil
}

// FindAll binds a graph to the settings, finds its topics as they are now, and
// sizes its stages to fit the inputs, which must exist.
func FindAll(ctx context.Context, client *kgo.Client, settings *config.Settings, g *plan.Graph) error {
	if err := g.Bind(settings); err != nil {
		return err
	}
	if err := Find(ctx, client, settings, g.TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.External })...); err != nil {
		return err
	}
	for _, t := range g.TopicsWhere((*plan.Topic).IsInput) {
		if !Exists(t) {
			return fmt.Errorf("topic %s does not exist: run the app first, or check --app-id and --topics", t.Kafka)
		}
	}
	if err := g.Size(); err != nil {
		return err
	}
	return Find(ctx, client, settings, g.TopicsWhere(func(t *plan.Topic) bool { return t.Role != plan.External })...)
}
