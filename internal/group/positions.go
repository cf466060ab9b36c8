package group

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// NoOffset is the offset of a partition with no commit.
const NoOffset = -1

// Committed returns the group's positions in every topic that the graph reads.
func Committed(ctx context.Context, cluster kmsg.Requestor, g *plan.Graph) (grouptime.Snapshot, error) {
	return positions(ctx, cluster, g, g.Tasks(), false)
}

// Stable returns the positions of some tasks. It fails with
// kerr.UnstableOffsetCommit while an open transaction may yet change one.
func Stable(ctx context.Context, cluster kmsg.Requestor, g *plan.Graph, tasks []plan.TaskID) (grouptime.Snapshot, error) {
	return positions(ctx, cluster, g, tasks, true)
}

func positions(ctx context.Context, cluster kmsg.Requestor, g *plan.Graph, tasks []plan.TaskID, stable bool) (grouptime.Snapshot, error) {
	wanted := map[*plan.Topic][]int32{}
	for _, id := range tasks {
		for _, topic := range g.Stage(id.Stage).InputsOf(id.Partition) {
			wanted[topic] = append(wanted[topic], id.Partition)
		}
	}
	var asked []kmsg.OffsetFetchRequestGroupTopic
	snapshot, byName := grouptime.Snapshot{}, map[string][]wire.Position{}
	for _, topic := range g.TopicsWhere(func(t *plan.Topic) bool { return wanted[t] != nil }) {
		asked = append(asked, kmsg.OffsetFetchRequestGroupTopic{Topic: topic.Kafka, TopicID: topic.ID, Partitions: wanted[topic]})
		snapshot[topic] = slices.Repeat([]wire.Position{wire.At(NoOffset)}, int(topic.Partitions))
		byName[topic.Kafka] = snapshot[topic]
	}
	answer, err := fetchOffsets(ctx, cluster, g.App.ID, asked, stable)
	if err != nil {
		return nil, err
	}
	for _, topic := range answer {
		if err := fill(byName[topic.Topic], topic.Partitions); err != nil {
			return nil, fmt.Errorf("the offsets of %s: %w", topic.Topic, err)
		}
	}
	return snapshot, nil
}

// AllOffsets returns what any version of an app has committed, by topic and partition.
func AllOffsets(ctx context.Context, cluster kmsg.Requestor, appID string) (map[string]map[int32]int64, error) {
	answer, err := fetchOffsets(ctx, cluster, appID, nil, false)
	all := map[string]map[int32]int64{}
	for _, topic := range answer {
		all[topic.Topic] = map[int32]int64{}
		for _, p := range topic.Partitions {
			all[topic.Topic][p.Partition] = p.Offset
		}
	}
	return all, err
}

// fetchOffsets asks for every topic if it is given none.
func fetchOffsets(ctx context.Context, cluster kmsg.Requestor, appID string, topics []kmsg.OffsetFetchRequestGroupTopic, stable bool) ([]kmsg.OffsetFetchResponseGroupTopic, error) {
	group := kmsg.NewOffsetFetchRequestGroup()
	group.Group, group.Topics = appID, topics
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Groups, request.RequireStable = []kmsg.OffsetFetchRequestGroup{group}, stable
	response, err := request.RequestWith(ctx, cluster)
	if err != nil {
		return nil, fmt.Errorf("group %s: %w", appID, err)
	}
	if len(response.Groups) != 1 {
		return nil, fmt.Errorf("group %s: the broker's answer leaves it out", appID)
	}
	if err := kerr.ErrorForCode(response.Groups[0].ErrorCode); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("group %s: %w", appID, err)
	}
	return response.Groups[0].Topics, nil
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
