// Package offsets reads where an app's group and its logs stand.
package offsets

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// None is the offset of a partition with no commit.
const None = -1

// Committed returns the group's positions in every topic that the graph reads.
func Committed(ctx context.Context, client *kgo.Client, appID string, g *plan.Graph) (grouptime.Snapshot, error) {
	return fetch(ctx, client, appID, g, g.Tasks(), false)
}

// Stable returns the positions of some tasks. It fails with
// kerr.UnstableOffsetCommit while an open transaction may yet change one.
func Stable(ctx context.Context, client *kgo.Client, appID string, g *plan.Graph, tasks []plan.TaskID) (grouptime.Snapshot, error) {
	return fetch(ctx, client, appID, g, tasks, true)
}

func fetch(ctx context.Context, client *kgo.Client, appID string, g *plan.Graph, tasks []plan.TaskID, stable bool) (grouptime.Snapshot, error) {
	wanted := map[*plan.Topic][]int32{}
	for _, id := range tasks {
		for _, topic := range g.Stage(id.Stage).InputsOf(id.Partition) {
			wanted[topic] = append(wanted[topic], id.Partition)
		}
	}
	group := kmsg.NewOffsetFetchRequestGroup()
	group.Group = appID
	snapshot, byName := grouptime.Snapshot{}, map[string][]wire.Position{}
	for topic, partitions := range wanted {
		group.Topics = append(group.Topics, kmsg.OffsetFetchRequestGroupTopic{Topic: topic.Kafka, TopicID: topic.ID, Partitions: partitions})
		for range topic.Partitions {
			snapshot[topic] = append(snapshot[topic], wire.At(None))
		}
		byName[topic.Kafka] = snapshot[topic]
	}
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Groups, request.RequireStable = []kmsg.OffsetFetchRequestGroup{group}, stable
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	for _, answer := range response.Groups {
		if err := kerr.ErrorForCode(answer.ErrorCode); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return nil, fmt.Errorf("group %s: %w", appID, err)
		}
		for _, topic := range answer.Topics {
			if err := fill(byName[topic.Topic], topic.Partitions); err != nil {
				return nil, fmt.Errorf("the offsets of %s: %w", topic.Topic, err)
			}
		}
	}
	return snapshot, nil
}

func fill(positions []wire.Position, partitions []kmsg.OffsetFetchResponseGroupTopicPartition) (err error) {
	for _, p := range partitions {
		if err = kerr.ErrorForCode(p.ErrorCode); err != nil {
			return err
		}
		if p.Offset < 0 || int(p.Partition) >= len(positions) {
			continue
		}
		if p.Metadata == nil {
			p.Metadata = new("")
		}
		if positions[p.Partition], err = wire.ParsePosition(p.Offset, *p.Metadata); err != nil {
			return err
		}
	}
	return nil
}

// Listed has an offset for each partition of some topics.
type Listed map[*plan.Topic][]int64

// Starts returns the logs' first offsets.
func Starts(ctx context.Context, client *kgo.Client, topics []*plan.Topic) (Listed, error) {
	return list(ctx, topics, kadm.NewClient(client).ListStartOffsets)
}

// Ends returns the logs' high watermarks.
func Ends(ctx context.Context, client *kgo.Client, topics []*plan.Topic) (Listed, error) {
	return list(ctx, topics, kadm.NewClient(client).ListEndOffsets)
}

// After returns the offsets of the first records stamped at or after a time, or
// the ends where there are none.
func After(ctx context.Context, client *kgo.Client, topics []*plan.Topic, at time.Time) (Listed, error) {
	return list(ctx, topics, func(ctx context.Context, names ...string) (kadm.ListedOffsets, error) {
		return kadm.NewClient(client).ListOffsetsAfterMilli(ctx, max(at.UnixMilli(), 0), names...)
	})
}

func list(ctx context.Context, topics []*plan.Topic, ask func(context.Context, ...string) (kadm.ListedOffsets, error)) (Listed, error) {
	listed := Listed{}
	if len(topics) == 0 { // kadm would list the whole cluster
		return listed, nil
	}
	var names []string
	for _, topic := range topics {
		names = append(names, topic.Kafka)
	}
	answer, err := ask(ctx, names...)
	if err != nil {
		return nil, fmt.Errorf("listing the offsets of %v: %w", names, err)
	}
	for _, topic := range topics {
		for partition := range topic.Partitions {
			found, ok := answer.Lookup(topic.Kafka, partition)
			if !ok {
				found.Err = kerr.UnknownTopicOrPartition
			}
			if found.Err != nil {
				return nil, fmt.Errorf("listing the offsets of %s: %w", topic.Kafka, found.Err)
			}
			listed[topic] = append(listed[topic], found.Offset)
		}
	}
	return listed, nil
}

// Bounds is what some logs held at one time.
type Bounds struct {
	Starts, Ends Listed
	At           time.Time
}

// BoundsOf returns the logs' first offsets and high watermarks.
func BoundsOf(ctx context.Context, client *kgo.Client, topics []*plan.Topic) (b Bounds, err error) {
	b.At = time.Now()
	if b.Starts, err = Starts(ctx, client, topics); err == nil {
		b.Ends, err = Ends(ctx, client, topics)
	}
	return b, err
}
