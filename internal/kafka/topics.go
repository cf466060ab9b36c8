package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"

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
// nil, it is made with those configs, t.Partitions and safe replication.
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
