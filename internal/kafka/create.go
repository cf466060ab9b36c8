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

// externalConfigs keeps every input too, since a replay needs all of it. That leaves the
// broker's retention only to outputs that can be made again from an input, record for record.
func externalConfigs(g *plan.Graph, t *plan.Topic) map[string]string {
	configs := map[string]string{}
	if t.IsInput() || holdsOnlyCopies(g, t) {
		configs["cleanup.policy"] = "delete"
		for _, name := range retentionLimits {
			configs[name] = unlimited
		}
	}
	if t == g.DeadLetters || t == g.Late {
		// Room for the largest input, and the headers that say what was wrong with it.
		largest := defaultMaxRecordBytes
		for _, input := range g.TopicsWhere((*plan.Topic).IsInput) {
			largest = max(largest, input.MaxRecordBytes)
		}
		configs["max.message.bytes"] = strconv.Itoa(largest + 16<<10)
	}
	return configs
}

const (
	// With these, a topic survives the loss of a broker, and can still be written.
	safeReplicas = 3
	safeInSync   = 2

	brokersDefault = -1
	minInSync      = "min.insync.replicas"
)

// createTopic gives the topic three replicas, or as many as the cluster has brokers for,
// and never fewer than the broker's default.
//
// Metadata lists only the brokers that are up, so counting them would leave a topic short
// for good after a restart of one. The controller knows them all, and is asked by trying.
// A dry run gives the defaults, and needs no permission on the cluster.
func createTopic(ctx context.Context, cluster Cluster, t *plan.Topic, configs map[string]string) error {
	usual, err := requestTopic(ctx, cluster, creation(t, brokersDefault, configs), true)
	if err != nil {
		return unlessExists(err)
	}
	fewest := max(usual.ReplicationFactor, 2)
	for replicas := max(fewest, safeReplicas); replicas >= fewest; replicas-- {
		topic := creation(t, replicas, configs)
		if replicas >= safeReplicas && inSyncOf(usual) < safeInSync {
			topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: minInSync, Value: new(strconv.Itoa(safeInSync))})
		}
		// A cluster with a policy on replication has had its defaults chosen.
		_, err := requestTopic(ctx, cluster, topic, false)
		if !errors.Is(err, kerr.InvalidReplicationFactor) && !errors.Is(err, kerr.PolicyViolation) {
			return unlessExists(err)
		}
	}
	_, err = requestTopic(ctx, cluster, creation(t, brokersDefault, configs), false)
	return unlessExists(err)
}

func unlessExists(err error) error {
	if errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	return err
}

func inSyncOf(topic kmsg.CreateTopicsResponseTopic) (replicas int) {
	for _, c := range topic.Configs {
		if c.Name == minInSync && c.Value != nil {
			replicas, _ = strconv.Atoi(*c.Value) // what cannot be read counts as too few
		}
	}
	return replicas
}

func creation(t *plan.Topic, replicas int16, configs map[string]string) kmsg.CreateTopicsRequestTopic {
	topic := kmsg.CreateTopicsRequestTopic{Topic: t.Kafka, NumPartitions: t.Partitions, ReplicationFactor: replicas}
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: new(configs[name])})
	}
	return topic
}

func requestTopic(ctx context.Context, cluster Cluster, topic kmsg.CreateTopicsRequestTopic, dryRun bool) (created kmsg.CreateTopicsResponseTopic, err error) {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics, request.TimeoutMillis, request.ValidateOnly = []kmsg.CreateTopicsRequestTopic{topic}, 15_000, dryRun
	response, err := request.RequestWith(ctx, cluster)
	if err != nil {
		return created, err
	}
	if len(response.Topics) != 1 {
		return created, errors.New("the broker does not answer for the topic")
	}
	created = response.Topics[0]
	err = kerr.ErrorForCode(created.ErrorCode)
	if err != nil && created.ErrorMessage != nil {
		err = fmt.Errorf("%w %s", err, *created.ErrorMessage)
	}
	return created, err
}
