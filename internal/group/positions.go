package group

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// NoOffset is the offset of a partition with no commit in the app's generation.
const NoOffset = -1

// Committed returns the group's positions in every topic that the graph reads.
func Committed(ctx context.Context, cluster kmsg.Requestor, g *plan.Graph) (grouptime.Snapshot, error) {
	return positions(ctx, cluster, g, inputsOf(g, g.Tasks()), false)
}

// CommittedIn is Committed for some of those topics.
func CommittedIn(ctx context.Context, cluster kmsg.Requestor, g *plan.Graph, topics []*plan.Topic) (grouptime.Snapshot, error) {
	wanted := inputsOf(g, g.Tasks())
	maps.DeleteFunc(wanted, func(topic *plan.Topic, _ []int32) bool { return !slices.Contains(topics, topic) })
	return positions(ctx, cluster, g, wanted, false)
}

// Stable returns the positions of some tasks. It fails with
// kerr.UnstableOffsetCommit while an open transaction may yet change one.
func Stable(ctx context.Context, cluster kmsg.Requestor, g *plan.Graph, tasks []plan.TaskID) (grouptime.Snapshot, error) {
	return positions(ctx, cluster, g, inputsOf(g, tasks), true)
}

func inputsOf(g *plan.Graph, tasks []plan.TaskID) map[*plan.Topic][]int32 {
	inputs := map[*plan.Topic][]int32{}
	for _, id := range tasks {
		for _, topic := range g.Stage(id.Stage).InputsOf(id.Partition) {
			inputs[topic] = append(inputs[topic], id.Partition)
		}
	}
	return inputs
}

func positions(ctx context.Context, cluster kmsg.Requestor, g *plan.Graph, wanted map[*plan.Topic][]int32, stable bool) (grouptime.Snapshot, error) {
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
		err := eachPosition(topic, func(partition int32, p wire.Position) {
			if known := byName[topic.Topic]; int(partition) < len(known) && (p.Bare || p.Generation == g.App.Generation) {
				known[partition] = p
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return snapshot, nil
}

// AllPositions returns what any version or generation of an app has committed, by topic
// and partition.
func AllPositions(ctx context.Context, cluster kmsg.Requestor, appID string) (map[string]map[int32]wire.Position, error) {
	return allPositions(ctx, cluster, appID, false)
}

// AllStable is AllPositions, which fails as Stable does.
func AllStable(ctx context.Context, cluster kmsg.Requestor, appID string) (map[string]map[int32]wire.Position, error) {
	return allPositions(ctx, cluster, appID, true)
}

func allPositions(ctx context.Context, cluster kmsg.Requestor, appID string, stable bool) (map[string]map[int32]wire.Position, error) {
	answer, err := fetchOffsets(ctx, cluster, appID, nil, stable)
	if err != nil {
		return nil, err
	}
	all := map[string]map[int32]wire.Position{}
	for _, topic := range answer {
		err := eachPosition(topic, func(partition int32, p wire.Position) {
			if all[topic.Topic] == nil {
				all[topic.Topic] = map[int32]wire.Position{}
			}
			all[topic.Topic][partition] = p
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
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
		return nil, fmt.Errorf("group %s: %w", appID, errLeftOut)
	}
	answer := response.Groups[0]
	if answer.ErrorCode == kerr.GroupIDNotFound.Code {
		return nil, nil
	}
	if err := cmp.Or(kerr.ErrorForCode(answer.ErrorCode), answered(topics, answer.Topics)); err != nil {
		return nil, fmt.Errorf("group %s: %w", appID, err)
	}
	return answer.Topics, nil
}

func eachPosition(topic kmsg.OffsetFetchResponseGroupTopic, visit func(partition int32, p wire.Position)) error {
	for _, p := range topic.Partitions {
		position, err := wire.ParsePosition(p.Offset, *cmp.Or(p.Metadata, new("")))
		if err := cmp.Or(kerr.ErrorForCode(p.ErrorCode), err); err != nil {
			return fmt.Errorf("the offsets of %s: %w", topic.Topic, err)
		}
		position.Leaders = max(p.LeaderEpoch+1, 0)
		if p.Offset >= 0 && p.Partition >= 0 {
			visit(p.Partition, position)
		}
	}
	return nil
}

// Move sets the offsets of a group that has no members.
func Move(ctx context.Context, cluster kmsg.Requestor, appID string, positions grouptime.Snapshot) error {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group = appID
	for _, topic := range slices.SortedFunc(maps.Keys(positions), func(a, b *plan.Topic) int { return cmp.Compare(a.Kafka, b.Kafka) }) {
		moved := kmsg.OffsetCommitRequestTopic{Topic: topic.Kafka, TopicID: topic.ID}
		for i, p := range positions[topic] {
			partition := kmsg.NewOffsetCommitRequestTopicPartition()
			partition.Partition, partition.Offset = int32(i), p.Offset
			partition.Metadata = new(p.Metadata())
			moved.Partitions = append(moved.Partitions, partition)
		}
		request.Topics = append(request.Topics, moved)
	}
	response, err := request.RequestWith(ctx, cluster)
	if err != nil {
		return err
	}
	return Acknowledged(request.Topics, response.Topics)
}
