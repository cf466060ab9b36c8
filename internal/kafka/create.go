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
