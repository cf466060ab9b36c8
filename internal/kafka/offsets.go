package kafka

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/plan"
)

// Offsets has an offset for each partition of some topics.
type Offsets map[*plan.Topic][]int64

// The timestamps by which ListOffsets is asked for a log's bounds.
const latest, earliest = -1, -2

// The isolation levels.
const readUncommitted, readCommitted = 0, 1

// Starts returns the logs' first offsets.
func Starts(ctx context.Context, cluster kmsg.Requestor, topics []*plan.Topic) (Offsets, error) {
	return list(ctx, cluster, topics, earliest, readUncommitted)
}

// Ends returns the logs' high watermarks.
func Ends(ctx context.Context, cluster kmsg.Requestor, topics []*plan.Topic) (Offsets, error) {
	return list(ctx, cluster, topics, latest, readUncommitted)
}

// StableEnds returns the offsets below which no transaction is open.
func StableEnds(ctx context.Context, cluster kmsg.Requestor, topics []*plan.Topic) (Offsets, error) {
	return list(ctx, cluster, topics, latest, readCommitted)
}

// OffsetsAfter returns the offsets of the first records stamped at or after a time,
// or the ends where there are none.
func OffsetsAfter(ctx context.Context, cluster kmsg.Requestor, topics []*plan.Topic, at time.Time) (Offsets, error) {
	ends, err := Ends(ctx, cluster, topics) // first, or a record that came in between would be passed over
	if err != nil {
		return nil, err
	}
	found, err := list(ctx, cluster, topics, max(at.UnixMilli(), 0), readUncommitted)
	for topic, offsets := range found {
		for partition, offset := range offsets {
			if offset < 0 {
				offsets[partition] = ends[topic][partition]
			}
		}
	}
	return found, err
}

// Bounds is what some logs held at one time.
type Bounds struct {
	Starts, Ends Offsets
	At           time.Time
}

// BoundsOf returns the logs' first offsets and high watermarks.
func BoundsOf(ctx context.Context, cluster Cluster, topics []*plan.Topic) (b Bounds, err error) {
	b.At = cluster.Now()
	b.Starts, err = Starts(ctx, cluster, topics)
	if err == nil {
		b.Ends, err = Ends(ctx, cluster, topics)
	}
	return b, err
}

// AwaitBounds is BoundsOf, tried until the brokers answer.
func AwaitBounds(ctx context.Context, cluster Cluster, topics []*plan.Topic) (Bounds, error) {
	return Retry(ctx, cluster, "list offsets", func() (Bounds, error) { return BoundsOf(ctx, cluster, topics) })
}

// A Cut is an offset in one partition.
type Cut struct {
	Topic     *plan.Topic
	Partition int32
	Offset    int64
}

// Trim deletes the records before each cut.
func Trim(ctx context.Context, cluster kmsg.Requestor, cuts []Cut) error {
	request := kmsg.NewPtrDeleteRecordsRequest()
	for _, cut := range cuts {
		i := slices.IndexFunc(request.Topics, func(t kmsg.DeleteRecordsRequestTopic) bool { return t.Topic == cut.Topic.Kafka })
		if i < 0 {
			i, request.Topics = len(request.Topics), append(request.Topics, kmsg.DeleteRecordsRequestTopic{Topic: cut.Topic.Kafka})
		}
		topic := &request.Topics[i]
		topic.Partitions = append(topic.Partitions, kmsg.DeleteRecordsRequestTopicPartition{Partition: cut.Partition, Offset: cut.Offset})
	}
	response, err := request.RequestWith(ctx, cluster)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return fmt.Errorf("%s: %w", topic.Topic, err)
			}
		}
	}
	return nil
}
