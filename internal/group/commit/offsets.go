package commit

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/task"
)

// Offsets commits the epochs' positions, inside the transaction if one is open.
func (w *Writer) Offsets(ctx context.Context, epochs []*task.Epoch) error {
	if !w.open {
		return w.BareOffsets(ctx, epochs)
	}
	return w.inParts(ctx, epochs, func(view group.View, topics []kmsg.OffsetCommitRequestTopic) error {
		return w.commitInTransaction(ctx, view, topics)
	})
}

// BareOffsets commits positions outside any transaction. It may run beside a commit
// of other tasks.
//
// No producer's epoch fences such a commit. If it gets no answer it may still be on its
// way, and could land on top of a later one. So the member resigns, and the broker then
// refuses whatever has its old ID.
func (w *Writer) BareOffsets(ctx context.Context, epochs []*task.Epoch) error {
	return w.inParts(ctx, epochs, func(view group.View, topics []kmsg.OffsetCommitRequestTopic) error {
		request := kmsg.NewPtrOffsetCommitRequest()
		request.Group, request.InstanceID, request.Topics = w.member.AppID, &w.member.InstanceID, topics
		request.MemberID, request.Generation = view.MemberID, view.Generation
		response, err := request.RequestWith(ctx, w.producer)
		if err != nil {
			w.member.Resign(w.tenure)
			return err
		}
		return group.Acknowledged(request.Topics, response.Topics)
	})
}

// A broker writes a request's offsets as one batch, which may have a megabyte by default.
const maxRequestBytes = 512 << 10

// inParts commits the positions in as many requests as they need. Each has whole tasks.
func (w *Writer) inParts(ctx context.Context, epochs []*task.Epoch, commit func(group.View, []kmsg.OffsetCommitRequestTopic) error) error {
	for len(epochs) > 0 {
		topics, taken := w.byTopic(epochs)
		if err := w.asMember(ctx, func(view group.View) error { return commit(view, topics) }); err != nil {
			return err
		}
		epochs = epochs[taken:]
	}
	return nil
}

// asMember commits under the member's current generation. A rebalance is no reason
// to abort: while the tenure lasts the tasks are still claimed, so the commit is
// simply made again under the next generation.
func (w *Writer) asMember(ctx context.Context, commit func(group.View) error) error {
	var outcome error
	err := kafka.Persist(ctx, w.cluster, "commit the group's offsets", func() error {
		outcome = w.tryBriefly(ctx, commit)
		if passing(outcome) {
			return outcome
		}
		return nil // any other failure leaves the writer unfit to try again
	})
	return cmp.Or(err, outcome)
}

// briefTries take a third of a second. What passes mostly does so within milliseconds, and
// every commit may meet it.
const briefTries = 10

func (w *Writer) tryBriefly(ctx context.Context, commit func(group.View) error) error {
	for tries := 0; ; tries++ {
		view := w.member.View()
		if view.Tenure != w.tenure {
			return group.ErrLost
		}
		switch err := commit(view); {
		case errors.Is(err, kerr.FencedInstanceID) && w.member.View().Tenure != w.tenure: // by its own next tenure
			return group.ErrLost
		case !passing(err), tries+1 == briefTries:
			return err
		}
		if err := w.cluster.Sleep(ctx, min(time.Millisecond<<tries, 100*time.Millisecond)); err != nil {
			return err
		}
	}
}

func passing(err error) bool {
	for _, passes := range []error{
		kerr.IllegalGeneration, kerr.RebalanceInProgress, kerr.UnknownMemberID, kerr.ConcurrentTransactions,
		kerr.CoordinatorLoadInProgress, kerr.CoordinatorNotAvailable, kerr.NotCoordinator, kerr.RequestTimedOut,
	} {
		if errors.Is(err, passes) {
			return true
		}
	}
	return false
}

// byTopic takes the first epochs that fill a request.
func (w *Writer) byTopic(epochs []*task.Epoch) (topics []kmsg.OffsetCommitRequestTopic, taken int) {
	const overhead = 64
	index := map[string]int{}
	for bytes := 0; taken < len(epochs) && bytes < maxRequestBytes; taken++ {
		epoch := epochs[taken]
		for _, position := range epoch.Positions {
			i, ok := index[position.Topic.Kafka]
			if !ok {
				i, index[position.Topic.Kafka] = len(topics), len(topics)
				topics = append(topics, kmsg.OffsetCommitRequestTopic{Topic: position.Topic.Kafka, TopicID: position.Topic.ID})
			}
			position.Writer, position.Generation = w.member.InstanceID, w.generation
			partition := kmsg.NewOffsetCommitRequestTopicPartition()
			partition.Partition, partition.Offset, partition.Metadata = epoch.Task.Partition, position.Offset, new(position.Metadata())
			partition.LeaderEpoch = position.Leaders - 1
			topics[i].Partitions = append(topics[i].Partitions, partition)
			bytes += overhead + len(w.member.AppID) + len(position.Topic.Kafka) + len(*partition.Metadata)
		}
	}
	return topics, taken
}

func (w *Writer) commitInTransaction(ctx context.Context, view group.View, topics []kmsg.OffsetCommitRequestTopic) (err error) {
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID, request.Group = transactionalID(w.member.AppID, w.member.InstanceID), w.member.AppID
	request.MemberID, request.Generation, request.InstanceID = view.MemberID, view.Generation, &w.member.InstanceID
	if request.ProducerID, request.ProducerEpoch, err = w.producer.ID(ctx); err != nil {
		return err
	}
	if err := w.addGroup(ctx, request); err != nil {
		return err
	}
	for _, topic := range topics {
		converted := kmsg.TxnOffsetCommitRequestTopic{Topic: topic.Topic, TopicID: topic.TopicID}
		for _, from := range topic.Partitions {
			partition := kmsg.NewTxnOffsetCommitRequestTopicPartition()
			partition.Partition, partition.Offset, partition.Metadata, partition.LeaderEpoch = from.Partition, from.Offset, from.Metadata, from.LeaderEpoch
			converted.Partitions = append(converted.Partitions, partition)
		}
		request.Topics = append(request.Topics, converted)
	}
	response, err := request.RequestWith(ctx, w.producer)
	if err != nil {
		return err
	}
	answer := make([]kmsg.OffsetCommitResponseTopic, len(response.Topics))
	for i, topic := range response.Topics {
		answer[i].Topic = topic.Topic
		for _, partition := range topic.Partitions {
			answer[i].Partitions = append(answer[i].Partitions, kmsg.OffsetCommitResponseTopicPartition(partition))
		}
	}
	return group.Acknowledged(topics, answer)
}

func (w *Writer) addGroup(ctx context.Context, commit *kmsg.TxnOffsetCommitRequest) error {
	if w.epochPerTransaction {
		return nil
	}
	request := kmsg.NewPtrAddOffsetsToTxnRequest()
	request.TransactionalID, request.Group = commit.TransactionalID, commit.Group
	request.ProducerID, request.ProducerEpoch = commit.ProducerID, commit.ProducerEpoch
	response, err := request.RequestWith(ctx, w.producer)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}
