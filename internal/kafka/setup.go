package kafka

import (
	"context"
	"errors"
	"fmt"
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
		if err := keepOnlyCopies(ctx, cluster, g, t); err != nil {
			return err
		}
	}
	return nil
}

// EnsureInternal creates those of a sized graph's own topics that are missing.
func EnsureInternal(ctx context.Context, cluster Cluster, g *plan.Graph) error {
	for _, t := range g.TopicsWhere((*plan.Topic).IsInternal) {
		needed := t.Partitions
		err := Ensure(ctx, cluster, t, InternalConfigs(g, t))
		if err == nil && t.Partitions < needed {
			err = grow(ctx, cluster, t, needed)
		}
		if err != nil {
			return err
		}
		if t.Role == plan.Repartition { // any more are not used
			t.Partitions = needed
		}
	}
	return nil
}

// grow gives a topic partitions for the tasks that its stage has gained.
func grow(ctx context.Context, cluster Cluster, t *plan.Topic, partitions int32) error {
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics, request.TimeoutMillis = []kmsg.CreatePartitionsRequestTopic{{Topic: t.Kafka, Count: partitions}}, 15_000
	err := Persist(ctx, cluster, "add partitions to "+t.Kafka, func() error {
		response, err := request.RequestWith(ctx, cluster)
		if err != nil {
			return err
		}
		for _, topic := range response.Topics {
			if err := kerr.ErrorForCode(topic.ErrorCode); err != nil && !errors.Is(err, kerr.InvalidPartitions) { // it has them
				return err
			}
		}
		if err := describe(ctx, cluster, t); err != nil || t.Partitions >= partitions {
			return err
		}
		return errors.New("the broker does not show them yet")
	})
	if err != nil {
		return fmt.Errorf("%s needs %d partitions, as an input has that many: add them, or allow the app Alter on the topic: %w", t.Kafka, partitions, err)
	}
	return nil
}

// InternalConfigs returns what one of Weir's own topics is created with.
func InternalConfigs(g *plan.Graph, t *plan.Topic) map[string]string {
	// Weir trims the queues itself, behind the committed offsets. Neither that nor
	// compaction touches the newest segment.
	configs := map[string]string{"cleanup.policy": "compact", "retention.ms": "-1", "retention.bytes": "-1", "segment.bytes": strconv.Itoa(64 << 20)}
	if t.IsQueue() {
		configs["cleanup.policy"] = "delete"
	}
	var holds *plan.Topic // whose largest record it must take, with what that gains on the way
	switch {
	case t.Role == plan.Resend:
		holds = g.DeadLetters
	case t.Carries != nil:
		holds = t.Carries
	case t.Backs != nil:
		holds = t.Backs.Shelves
	}
	if holds != nil {
		configs["max.message.bytes"] = strconv.Itoa(holds.MaxRecordBytes + 4<<10)
	}
	return configs
}

var errMissing = Permanent{Err: errors.New("it does not exist: create it, or correct --topics")}

// Ensure fills in the facts about a topic. If it is missing and create is not
// nil, it is made with those configs, t.Partitions and safe replication.
func Ensure(ctx context.Context, cluster Cluster, t *plan.Topic, create map[string]string) error {
	err := Persist(ctx, cluster, "find the topic "+t.Kafka, func() error {
		if err := describe(ctx, cluster, t); !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return err
		}
		if create == nil {
			return errMissing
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
