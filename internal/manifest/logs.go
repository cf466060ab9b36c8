package manifest

import (
	"context"
	"iter"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// Logs are what an app has in Kafka, as far as a review looks at it.
type Logs interface {
	// Find returns a topic, which has no partitions if it is missing.
	Find(name string) (*plan.Topic, error)
	Bounds(topic *plan.Topic) (starts, ends []int64, err error)
	Records(topic *plan.Topic, partition int32, from, to int64) iter.Seq2[*record.Raw, error]
	// Positions returns all that the app's group has committed, by topic and partition.
	Positions() (map[string]map[int32]wire.Position, error)
	Members() ([]group.Described, error)
}

type clusterLogs struct {
	ctx     context.Context
	cluster kafka.Cluster
	appID   string
}

func (l clusterLogs) Find(name string) (*plan.Topic, error) {
	topic := &plan.Topic{Kafka: name}
	return topic, kafka.Find(l.ctx, l.cluster, topic)
}

func (l clusterLogs) Bounds(topic *plan.Topic) (starts, ends []int64, err error) {
	bounds, err := kafka.BoundsOf(l.ctx, l.cluster, []*plan.Topic{topic})
	return bounds.Starts[topic], bounds.Ends[topic], err
}

func (l clusterLogs) Records(topic *plan.Topic, partition int32, from, to int64) iter.Seq2[*record.Raw, error] {
	return kafka.Records(l.ctx, l.cluster, topic, partition, from, to)
}

func (l clusterLogs) Positions() (map[string]map[int32]wire.Position, error) {
	return group.AllPositions(l.ctx, l.cluster, l.appID)
}

func (l clusterLogs) Members() ([]group.Described, error) {
	described, err := group.Describe(l.ctx, l.cluster, l.appID)
	return described.Members, err
}
