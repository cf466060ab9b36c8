package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/plan"
)

// A Reading is how far one partition has been read. Its epochs are Kafka's plus one, so that
// zero is none: Leaders is that of the records, and Current that of the leader to be asked.
type Reading struct {
	Topic            *plan.Topic
	Partition        int32
	Offset           int64
	Leaders, Current int32
}

// A Finding is an offset in a reading's partition, or why there is none.
type Finding struct {
	Offset int64
	Err    error
}

var errLeftOut = errors.New("the broker's answer leaves out the partition")

// findings collects the answers to one request, in the order of its readings.
type findings struct {
	index map[place]int
	found []Finding
}

type place struct {
	topic     string
	partition int32
}

func expect(readings []Reading, err error) findings {
	f := findings{make(map[place]int, len(readings)), make([]Finding, len(readings))}
	for i, r := range readings {
		f.index[place{r.Topic.Kafka, r.Partition}], f.found[i].Err = i, cmp.Or(err, errLeftOut)
	}
	return f
}

func (f findings) note(topic string, partition int32, offset int64, code int16) {
	if i, asked := f.index[place{topic, partition}]; asked {
		f.found[i] = Finding{offset, kerr.ErrorForCode(code)}
	}
}

// Kept returns how much of each reading its log still has. That is less than all if a leader
// was elected that lacked the rest.
func Kept(ctx context.Context, cluster kmsg.Requestor, readings []Reading) []Finding {
	if len(readings) == 0 {
		return nil
	}
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = -1
	for _, r := range readings {
		p := kmsg.NewOffsetForLeaderEpochRequestTopicPartition()
		p.Partition, p.LeaderEpoch, p.CurrentLeaderEpoch = r.Partition, r.Leaders-1, r.Current-1
		i := slices.IndexFunc(request.Topics, func(t kmsg.OffsetForLeaderEpochRequestTopic) bool { return t.Topic == r.Topic.Kafka })
		if i < 0 {
			i, request.Topics = len(request.Topics), append(request.Topics, kmsg.OffsetForLeaderEpochRequestTopic{Topic: r.Topic.Kafka})
		}
		request.Topics[i].Partitions = append(request.Topics[i].Partitions, p)
	}
	response, err := request.RequestWith(ctx, cluster)
	f := expect(readings, err)
	if response != nil { // one broker's failure leaves the others' answers
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if i, asked := f.index[place{topic.Topic, p.Partition}]; asked && p.LeaderEpoch >= readings[i].Leaders {
					p.EndOffset = -1 // it is that of a later leader
				}
				f.note(topic.Topic, p.Partition, p.EndOffset, p.ErrorCode)
			}
		}
	}
	for i, r := range readings {
		if found := &f.found[i]; found.Offset < 0 || found.Offset > r.Offset { // a log may not know its old leaders
			found.Offset = r.Offset
		}
	}
	return f.found
}

// EndsOf returns the high watermark of each reading's log.
func EndsOf(ctx context.Context, cluster kmsg.Requestor, readings []Reading) []Finding {
	return listEach(ctx, cluster, readings, latest, readUncommitted)
}

// StableEndsOf returns the offsets below which no transaction is open.
func StableEndsOf(ctx context.Context, cluster kmsg.Requestor, readings []Reading) []Finding {
	return listEach(ctx, cluster, readings, latest, readCommitted)
}

// StartsOf returns the first offsets.
func StartsOf(ctx context.Context, cluster kmsg.Requestor, readings []Reading) []Finding {
	return listEach(ctx, cluster, readings, earliest, readUncommitted)
}

func listEach(ctx context.Context, cluster kmsg.Requestor, readings []Reading, timestamp int64, isolation int8) []Finding {
	if len(readings) == 0 {
		return nil
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = isolation
	for _, r := range readings {
		i := slices.IndexFunc(request.Topics, func(t kmsg.ListOffsetsRequestTopic) bool { return t.Topic == r.Topic.Kafka })
		if i < 0 {
			i, request.Topics = len(request.Topics), append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: r.Topic.Kafka})
		}
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp, p.CurrentLeaderEpoch = r.Partition, timestamp, r.Current-1
		request.Topics[i].Partitions = append(request.Topics[i].Partitions, p)
	}
	response, err := request.RequestWith(ctx, cluster)
	f := expect(readings, err)
	if response != nil {
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				f.note(topic.Topic, p.Partition, p.Offset, p.ErrorCode)
			}
		}
	}
	return f.found
}

func list(ctx context.Context, cluster kmsg.Requestor, topics []*plan.Topic, timestamp int64, isolation int8) (Offsets, error) {
	var readings []Reading
	for _, topic := range topics {
		for partition := range topic.Partitions {
			readings = append(readings, Reading{Topic: topic, Partition: partition})
		}
	}
	listed := Offsets{}
	for i, found := range listEach(ctx, cluster, readings, timestamp, isolation) {
		r := readings[i]
		if found.Err != nil {
			return nil, fmt.Errorf("listing the offsets of %s, partition %d: %w", r.Topic.Kafka, r.Partition, found.Err)
		}
		listed[r.Topic] = append(listed[r.Topic], found.Offset)
	}
	return listed, nil
}
