package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/plan"
)

// Weir lets no only copy expire, and compacts no topic that others write or read: a null
// key would be refused there, and a replay of a join needs a table's old versions.

var retentionLimits = []string{"retention.bytes", "retention.ms"}

const unlimited = "-1"

// holdsOnlyCopies reports whether a record of the topic matters however old it is: a row,
// the last result of a key that has gone quiet, or a record that is yet to be dealt with.
func holdsOnlyCopies(g *plan.Graph, t *plan.Topic) bool {
	return t == g.DeadLetters || t == g.Late || t.Feeds != nil || t.Reader != nil && t.Reader.FeedsTable || carriesState(t, map[*plan.Node]bool{})
}

// carriesState reports whether a store is upstream of a topic. Any processor with one may
// emit running results.
func carriesState(t *plan.Topic, seen map[*plan.Node]bool) bool {
	var stateful func(*plan.Node) bool
	stateful = func(n *plan.Node) bool {
		if seen[n] {
			return false
		}
		seen[n] = true
		return len(n.Stores) > 0 || slices.ContainsFunc(n.Parents, stateful) || n.Kind == plan.Source && carriesState(n.Topic, seen)
	}
	return slices.ContainsFunc(t.Writers, stateful)
}

// keepOnlyCopies lifts the broker's default retention from such a topic, if Weir named it.
// A limit that is set on the topic is somebody's choice, and stays.
func keepOnlyCopies(ctx context.Context, cluster Cluster, g *plan.Graph, t *plan.Topic) error {
	if t.UsersOwn || !holdsOnlyCopies(g, t) {
		return nil
	}
	err := Persist(ctx, cluster, "lift the retention of "+t.Kafka, func() error {
		configs, err := describeConfigs(ctx, cluster, t.Kafka)
		if err != nil || !expiresByDefault(configs) {
			return err
		}
		cluster.Log().Info("lifting the broker's default retention from a topic whose records must not expire", "topic", t.Kafka)
		return liftRetention(ctx, cluster, t.Kafka)
	})
	if Refused(err) {
		return fmt.Errorf("topic %s has the broker's default retention, which would delete the only copy of its records: "+
			"set retention.ms and retention.bytes on it, to -1 or to a limit that you choose, or allow the app AlterConfigs on it: %w", t.Kafka, err)
	}
	return err
}

func expiresByDefault(configs []kmsg.DescribeConfigsResponseResourceConfig) (expires bool) {
	for _, c := range configs {
		switch {
		case c.Value == nil:
		case c.Name == "cleanup.policy" && *c.Value == "compact":
			return false
		case !slices.Contains(retentionLimits, c.Name):
		case c.Source == kmsg.ConfigSourceDynamicTopicConfig:
			return false
		case *c.Value != unlimited:
			expires = true
		}
	}
	return expires
}

func liftRetention(ctx context.Context, cluster Cluster, topic string) error {
	resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic}
	for _, name := range retentionLimits {
		resource.Configs = append(resource.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: name, Op: kmsg.IncrementalAlterConfigOpSet, Value: new(unlimited)})
	}
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{resource}
	response, err := request.RequestWith(ctx, cluster)
	if err != nil {
		return err
	}
	if len(response.Resources) != 1 {
		return errors.New("the broker does not answer for the topic")
	}
	return kerr.ErrorForCode(response.Resources[0].ErrorCode)
}
