package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/plan"
)

// EnsureExternal creates a bound graph's inputs and outputs that are missing, and
// fills in the cluster's facts about them.
func EnsureExternal(ctx context.Context, cluster Cluster, g *plan.Graph) error {
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.External }) {
		create := externalConfigs(g, t)
		if t.UsersOwn && t.IsInput() {
			create = nil
		}
		t.Partitions = g.App.Partitions
		if err := Ensure(ctx, cluster, t, create); err != nil {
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
func EnsureInternal(ctx context.Context, cluster Cluster, g *plan.Graph) error {
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return t.Role != plan.External }) {
		// Weir trims repartitions itself, behind the committed offsets.
		create := map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
		if t.Role == plan.Changelog {
			create["cleanup.policy"] = "compact"
		}
		// Neither compaction nor trimming touches the newest segment.
		create["segment.bytes"] = strconv.Itoa(64 << 20)
		wanted := t.Partitions
		if err := Ensure(ctx, cluster, t, create); err != nil {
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
func Ensure(ctx context.Context, cluster Cluster, t *plan.Topic, create map[string]string) error {
	err := Persist(ctx, cluster, "find the topic "+t.Kafka, func() error {
		if err := describe(ctx, cluster, t); !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return err
		}
		if create == nil {
			return Permanent{Err: errors.New("it does not exist: create it, or correct --topics")}
		}
		if err := createTopic(ctx, cluster, t, create); err != nil {
			return fmt.Errorf("creating it: %w", err)
		}
		return describe(ctx, cluster, t)
	})
	if err != nil {
		return fmt.Errorf("topic %s: %w", t.Kafka, err)
	}
	return nil
}

func createTopic(ctx context.Context, cluster Cluster, t *plan.Topic, configs map[string]string) error {
	topic := kmsg.CreateTopicsRequestTopic{Topic: t.Kafka, NumPartitions: t.Partitions, ReplicationFactor: -1}
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: new(configs[name])})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics, request.TimeoutMillis = []kmsg.CreateTopicsRequestTopic{topic}, 15_000
	response, err := request.RequestWith(ctx, cluster)
	if err != nil {
		return err
	}
	for _, created := range response.Topics {
		switch err := kerr.ErrorForCode(created.ErrorCode); {
		case err == nil, errors.Is(err, kerr.TopicAlreadyExists):
		case created.ErrorMessage != nil:
			return fmt.Errorf("%w %s", err, *created.ErrorMessage)
		default:
			return err
		}
	}
	return nil
}
