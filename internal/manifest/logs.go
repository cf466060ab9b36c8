package manifest

import (
	"context"
	"iter"
	"time"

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
	// StableEnds returns offsets that can be read up to without waiting for a transaction.
	StableEnds(topic *plan.Topic) ([]int64, error)
	Records(topic *plan.Topic, partition int32, from, to int64) iter.Seq2[*record.Raw, error]
	// After is kafka.OffsetsAfter.
	After(topic *plan.Topic, at time.Time) ([]int64, error)
	// Sample is kafka.Sample.
	Sample(topic *plan.Topic, spans []kafka.Span, visit func(partition int32, raw *record.Raw) bool) error
	// Positions returns all that the app's group has committed, by topic and partition.
	Positions() (map[string]map[int32]wire.Position, error)
	Members() ([]group.Described, error)
}

// LogsOf returns those of an app on a cluster.
func LogsOf(ctx context.Context, cluster kafka.Cluster, appID string) Logs {
	return clusterLogs{ctx, cluster, appID}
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

func (l clusterLogs) StableEnds(topic *plan.Topic) ([]int64, error) {
	ends, err := kafka.StableEnds(l.ctx, l.cluster, []*plan.Topic{topic})
	return ends[topic], err
}

func (l clusterLogs) Records(topic *plan.Topic, partition int32, from, to int64) iter.Seq2[*record.Raw, error] {
	return kafka.Records(l.ctx, l.cluster, topic, partition, from, to)
}

func (l clusterLogs) After(topic *plan.Topic, at time.Time) ([]int64, error) {
	offsets, err := kafka.OffsetsAfter(l.ctx, l.cluster, []*plan.Topic{topic}, at)
	return offsets[topic], err
}

func (l clusterLogs) Sample(topic *plan.Topic, spans []kafka.Span, visit func(int32, *record.Raw) bool) error {
	return kafka.Sample(l.ctx, l.cluster, topic, spans, visit)
}

func (l clusterLogs) Positions() (map[string]map[int32]wire.Position, error) {
	return group.AllPositions(l.ctx, l.cluster, l.appID)
}

func (l clusterLogs) Members() ([]group.Described, error) {
	described, err := group.Describe(l.ctx, l.cluster, l.appID)
	return described.Members, err
}
