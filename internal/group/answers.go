package group

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka"
)

// errLeftOut is for an answer with a gap, as a proxy may give. Silence about an offset says
// neither that there is none nor that it was stored. It is worth asking again.
var errLeftOut = errors.New("the broker's answer leaves it out")

type place struct {
	topic     string
	partition int32
}

// Acknowledged returns nil only if the answer accepts every offset that was sent.
func Acknowledged(sent []kmsg.OffsetCommitRequestTopic, answer []kmsg.OffsetCommitResponseTopic) error {
	accepted := map[place]bool{}
	for _, topic := range answer {
		for _, p := range topic.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return fmt.Errorf("committing the offsets of %s: %w", topic.Topic, explainOffsets(err))
			}
			accepted[place{topic.Topic, p.Partition}] = true
		}
	}
	for _, topic := range sent {
		for _, p := range topic.Partitions {
			if !accepted[place{topic.Topic, p.Partition}] {
				return fmt.Errorf("committing the offset of %s/%d: %w", topic.Topic, p.Partition, errLeftOut)
			}
		}
	}
	return nil
}

func explainOffsets(err error) error {
	switch {
	case errors.Is(err, kerr.InvalidCommitOffsetSize):
		return kafka.Permanent{Err: fmt.Errorf("one instance's offsets do not fit in a batch: raise max.message.bytes on __consumer_offsets, or run more instances: %w", err)}
	case errors.Is(err, kerr.OffsetMetadataTooLarge):
		return fmt.Errorf("raise the broker's offset.metadata.max.bytes: %w", err)
	}
	return err
}

// answered returns nil only if the answer has every offset that was asked for.
func answered(asked []kmsg.OffsetFetchRequestGroupTopic, answer []kmsg.OffsetFetchResponseGroupTopic) error {
	given := map[place]bool{}
	for _, topic := range answer {
		for _, p := range topic.Partitions {
			given[place{topic.Topic, p.Partition}] = true
		}
	}
	for _, topic := range asked {
		for _, partition := range topic.Partitions {
			if !given[place{topic.Topic, partition}] {
				return fmt.Errorf("the offset of %s/%d: %w", topic.Topic, partition, errLeftOut)
			}
		}
	}
	return nil
}
