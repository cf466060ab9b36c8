// Package topics creates an app's topics, and learns what the cluster says of them.
package topics

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// Kafka's defaults, for a broker that does not give a topic's own.
const (
	defaultMaxRecordBytes  = 1048588
	defaultDeleteRetention = 24 * time.Hour
)

// EnsureExternal binds the graph to the settings, creates the inputs and outputs
// that are missing, and fills in the cluster's facts about them.
func EnsureExternal(ctx context.Context, client *kgo.Client, settings *config.Settings, g *plan.Graph) error {
	if err := g.Bind(settings); err != nil {
		return err
	}
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.External }) {
		_, usersOwn := settings.Topics[t.Name]
		create := externalConfigs(g, t)
		if usersOwn && t.IsInput() {
			create = nil
		}
		t.Partitions = int32(settings.Partitions)
		if err := Ensure(ctx, client, settings, t, create); err != nil {
			return err
		}
	}
	return nil
}

func externalConfigs(g *plan.Graph, t *plan.Topic) map[string]string {
	switch {
	case t.Feeds != nil:
		return map[string]string{"retention.ms": "-1", "retention.bytes": "-1"}
	case t == g.DeadLetters || t == g.Late:
		// Room for the largest input, and the headers that say what was wrong with it.
		largest := defaultMaxRecordBytes
		for _, input := range g.TopicsWhere((*plan.Topic).IsInput) {
			largest = max(largest, input.MaxRecordBytes)
		}
		return map[string]string{"max.message.bytes": strconv.Itoa(largest + 16<<10)}
	}
	return map[string]string{}
}

// EnsureInternal creates the repartition and changelog topics of a graph that
// has been sized, and refuses those that exist with another size.
func EnsureInternal(ctx context.Context, client *kgo.Client, settings *config.Settings, g *plan.Graph) error {
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return t.Role != plan.External }) {
		// Weir trims repartitions itself, behind the committed offsets.
		create := map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
		if t.Role == plan.Changelog {
			create["cleanup.policy"] = "compact"
		}
		// Neither compaction nor trimming touches the newest segment.
		create["segment.bytes"] = strconv.Itoa(64 << 20)
		wanted := t.Partitions
		if err := Ensure(ctx, client, settings, t, create); err != nil {
			return err
		}
		if t.Partitions != wanted {
			return fmt.Errorf("%s has %d partitions, but %s now needs %d, and keys would no longer find their state: "+
				"stop every instance and run `replay --from earliest` to rebuild it, or start afresh with another --app-id",
				t.Kafka, t.Partitions, describeInputs(g), wanted)
		}
	}
	return nil
}

func describeInputs(g *plan.Graph) string {
	var inputs []string
	for _, t := range g.TopicsWhere((*plan.Topic).IsInput) {
		inputs = append(inputs, t.Kafka)
	}
	return fmt.Sprintf("the input %v", inputs)
}

// Ensure fills in the facts about a topic. If it is missing and create is not
// nil, it is made with those configs, t.Partitions and the broker's replication.
func Ensure(ctx context.Context, client *kgo.Client, settings *config.Settings, t *plan.Topic, create map[string]string) error {
	_, err := kafka.Retry(ctx, settings.Log(), "find the topic "+t.Kafka, func() (struct{}, error) {
		err := describe(ctx, client, t)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			if create == nil {
				return struct{}{}, kafka.Permanent{Err: errors.New("it does not exist: create it, or correct --topics")}
			}
			if err = createTopic(ctx, client, t, create); err == nil {
				err = describe(ctx, client, t)
			}
		}
		return struct{}{}, err
	})
	if err != nil {
		return fmt.Errorf("topic %s: %w", t.Kafka, err)
	}
	return nil
}

func createTopic(ctx context.Context, client *kgo.Client, t *plan.Topic, configs map[string]string) error {
	values := map[string]*string{}
	for key, value := range configs {
		values[key] = &value
	}
	created, err := kadm.NewClient(client).CreateTopic(ctx, t.Partitions, -1, values, t.Kafka)
	if err == nil || errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	return fmt.Errorf("creating it: %w %s", err, created.ErrMessage)
}

func describe(ctx context.Context, client *kgo.Client, t *plan.Topic) error {
	found, err := kafka.Metadata(ctx, client, t.Kafka)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(found[0].ErrorCode); err != nil {
		return err
	}
	described, err := kadm.NewClient(client).DescribeTopicConfigs(ctx, t.Kafka)
	if err != nil {
		return err
	}
	configs, err := described.On(t.Kafka, nil)
	if err = errors.Join(err, configs.Err); err != nil {
		return err
	}
	t.Partitions, t.ID = int32(len(found[0].Partitions)), found[0].TopicID
	t.MaxRecordBytes, t.DeleteRetention = defaultMaxRecordBytes, defaultDeleteRetention
	for _, c := range configs.Configs {
		n, err := strconv.ParseInt(c.MaybeValue(), 10, 64)
		switch {
		case err != nil:
		case c.Key == "max.message.bytes":
			t.MaxRecordBytes = int(min(n, 64<<20))
		case c.Key == "delete.retention.ms":
			t.DeleteRetention = time.Duration(min(n, 1<<42)) * time.Millisecond
		}
	}
	return nil
}
