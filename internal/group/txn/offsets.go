package txn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/task"
)

// Offsets commits the epochs' positions, inside the transaction if one is open.
func (p *Producer) Offsets(ctx context.Context, epochs []*task.Epoch) error {
	if !p.open {
		return CommitOffsets(ctx, p.client, p.settings, p.member, p.tenure, epochs)
	}
	topics := byTopic(epochs, p.settings.InstanceID)
	return asMember(ctx, p.member, p.tenure, func(view group.View) error { return p.commitInTransaction(ctx, view, topics) })
}

// CommitOffsets commits positions outside any transaction.
func CommitOffsets(ctx context.Context, client *kgo.Client, settings *config.Settings, member *group.Member, tenure group.Tenure, epochs []*task.Epoch) error {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.InstanceID, request.Topics = settings.AppID, &settings.InstanceID, byTopic(epochs, settings.InstanceID)
	return asMember(ctx, member, tenure, func(view group.View) error {
		request.MemberID, request.Generation = view.MemberID, view.Generation
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				if err := offsetError(topic.Topic, partition.ErrorCode); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// asMember commits under the member's current generation. A rebalance is no reason
// to abort: while the tenure lasts the tasks are still claimed, so the commit is
// simply made again under the next generation.
func asMember(ctx context.Context, member *group.Member, tenure group.Tenure, commit func(group.View) error) error {
	for tries := 0; ; tries++ {
		view := member.View()
		if view.Tenure != tenure {
			return group.ErrLost
		}
		if err := commit(view); !passing(err) {
			return err
		}
		if err := kafka.Sleep(ctx, min(time.Millisecond<<min(tries, 10), 100*time.Millisecond)); err != nil {
			return err
		}
	}
}

func passing(err error) bool {
	for _, passes := range []error{
		kerr.IllegalGeneration, kerr.RebalanceInProgress, kerr.UnknownMemberID, kerr.ConcurrentTransactions,
		kerr.CoordinatorLoadInProgress, kerr.CoordinatorNotAvailable, kerr.NotCoordinator,
	} {
		if errors.Is(err, passes) {
			return true
		}
	}
	return false
}

func byTopic(epochs []*task.Epoch, writer string) (topics []kmsg.OffsetCommitRequestTopic) {
	index := map[string]int{}
	for _, epoch := range epochs {
		for _, position := range epoch.Positions {
			i, ok := index[position.Topic.Kafka]
			if !ok {
				i, index[position.Topic.Kafka] = len(topics), len(topics)
				topics = append(topics, kmsg.OffsetCommitRequestTopic{Topic: position.Topic.Kafka, TopicID: position.Topic.ID})
			}
			position.Writer = writer
			partition := kmsg.NewOffsetCommitRequestTopicPartition()
			partition.Partition, partition.Offset, partition.Metadata = epoch.Task.Partition, position.Offset, new(position.Metadata())
			topics[i].Partitions = append(topics[i].Partitions, partition)
		}
	}
	return topics
}

func (p *Producer) commitInTransaction(ctx context.Context, view group.View, topics []kmsg.OffsetCommitRequestTopic) (err error) {
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID, request.Group = ID(p.settings.AppID, p.settings.InstanceID), p.settings.AppID
	request.MemberID, request.Generation, request.InstanceID = view.MemberID, view.Generation, &p.settings.InstanceID
	if request.ProducerID, request.ProducerEpoch, err = p.client.ProducerID(ctx); err != nil {
		return err
	}
	if err := p.addGroup(ctx, request); err != nil {
		return err
	}
	for _, topic := range topics {
		converted := kmsg.TxnOffsetCommitRequestTopic{Topic: topic.Topic, TopicID: topic.TopicID}
		for _, from := range topic.Partitions {
			partition := kmsg.NewTxnOffsetCommitRequestTopicPartition()
			partition.Partition, partition.Offset, partition.Metadata = from.Partition, from.Offset, from.Metadata
			converted.Partitions = append(converted.Partitions, partition)
		}
		request.Topics = append(request.Topics, converted)
	}
	response, err := request.RequestWith(ctx, p.client)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if err := offsetError(topic.Topic, partition.ErrorCode); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Producer) addGroup(ctx context.Context, commit *kmsg.TxnOffsetCommitRequest) error {
	if p.implicit {
		return nil
	}
	request := kmsg.NewPtrAddOffsetsToTxnRequest()
	request.TransactionalID, request.Group = commit.TransactionalID, commit.Group
	request.ProducerID, request.ProducerEpoch = commit.ProducerID, commit.ProducerEpoch
	response, err := request.RequestWith(ctx, p.client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

func offsetError(topic string, code int16) error {
	if err := kerr.ErrorForCode(code); err != nil {
		return fmt.Errorf("committing the offsets of %s: %w", topic, err)
	}
	return nil
}
