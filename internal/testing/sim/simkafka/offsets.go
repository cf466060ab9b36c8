package simkafka

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/wire"
)

// offsets is the group's part of __consumer_offsets.
type offsets struct {
	committed map[place]offset
	pending   []offset // in transactions that have not reached it
	written   int
}

type offset struct {
	place       place
	offset      int64
	metadata    *string
	serial      int // the later one in the log wins, whichever is committed first
	transaction *transaction
}

// Offset returns what the group has committed for a partition, or -1.
func (c *Cluster) Offset(topic string, partition int32) int64 {
	if o, ok := c.offsets.committed[place{topic, partition}]; ok {
		return o.offset
	}
	return -1
}

func (c *Cluster) writeOffset(o offset) {
	c.offsets.written++
	o.serial = c.offsets.written
	if o.transaction != nil {
		c.offsets.pending = append(c.offsets.pending, o)
	} else {
		c.applyOffset(o)
	}
}

func (c *Cluster) applyOffset(o offset) {
	was := c.offsets.committed[o.place]
	if o.serial < was.serial {
		return
	}
	if o.offset != was.offset {
		c.note("has the offset of %s at %d", o.place, o.offset)
	}
	if o.offset < was.offset && inOneGeneration(o, was) {
		violation := fmt.Sprintf("the offset of %s went back from %d to %d", o.place, was.offset, o.offset)
		c.Violations = append(c.Violations, violation)
		c.world.Note("WRONG", "%s", violation)
	}
	c.offsets.committed[o.place] = o
}

// inOneGeneration reports whether two offsets were committed by tasks with the same state.
func inOneGeneration(a, b offset) bool {
	if a.metadata == nil || b.metadata == nil {
		return false
	}
	p, _ := wire.ParsePosition(a.offset, *a.metadata)
	q, _ := wire.ParsePosition(b.offset, *b.metadata)
	return !p.Bare && !q.Bare && p.Generation == q.Generation
}

func (c *Cluster) settleOffsets(t *transaction) {
	c.offsets.pending = slices.DeleteFunc(c.offsets.pending, func(o offset) bool {
		if o.transaction == t && !t.aborted {
			c.applyOffset(o)
		}
		return o.transaction == t
	})
}

func (c *Cluster) commitOffsets(r *kmsg.OffsetCommitRequest) kmsg.Response {
	var err *kerr.Error
	switch {
	case r.Generation >= 0:
		err = c.group.fence(r.MemberID, r.InstanceID, r.Generation)
		if err == nil && c.group.state == completing {
			err = kerr.RebalanceInProgress
		}
	case len(c.Members()) > 0: // it is from outside the group
		err = kerr.UnknownMemberID
	}
	response := new(kmsg.OffsetCommitResponse)
	for _, t := range r.Topics {
		answer := kmsg.OffsetCommitResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			if err == nil {
				c.writeOffset(offset{place: place{t.Topic, p.Partition}, offset: p.Offset, metadata: p.Metadata})
			}
			answer.Partitions = append(answer.Partitions, kmsg.OffsetCommitResponseTopicPartition{Partition: p.Partition, ErrorCode: code(err)})
		}
		response.Topics = append(response.Topics, answer)
	}
	return response
}

func (c *Cluster) commitOffsetsInTransaction(r *kmsg.TxnOffsetCommitRequest) kmsg.Response {
	var (
		open *transaction
		err  *kerr.Error
	)
	if p := c.producers[r.ProducerID]; !c.EpochPerTransaction && r.ProducerEpoch == p.epoch && (!p.ongoing() || !p.current.hasGroup) {
		err = kerr.InvalidTxnState
	} else if open, err = c.enter(r.ProducerID, r.ProducerEpoch); err == nil {
		err = c.group.fence(r.MemberID, r.InstanceID, r.Generation)
	}
	response := new(kmsg.TxnOffsetCommitResponse)
	for _, t := range r.Topics {
		answer := kmsg.TxnOffsetCommitResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			if err == nil {
				c.writeOffset(offset{place: place{t.Topic, p.Partition}, offset: p.Offset, metadata: p.Metadata, transaction: open})
			}
			answer.Partitions = append(answer.Partitions, kmsg.TxnOffsetCommitResponseTopicPartition{Partition: p.Partition, ErrorCode: code(err)})
		}
		response.Topics = append(response.Topics, answer)
	}
	return response
}

func (c *Cluster) fetchOffsets(r *kmsg.OffsetFetchRequest) kmsg.Response {
	asked := r.Groups[0].Topics
	if asked == nil {
		asked = c.topicsWithOffsets()
	}
	var answer kmsg.OffsetFetchResponseGroup
	for _, t := range asked {
		found := kmsg.OffsetFetchResponseGroupTopic{Topic: t.Topic}
		for _, partition := range t.Partitions {
			at := place{t.Topic, partition}
			p := kmsg.OffsetFetchResponseGroupTopicPartition{Partition: partition, Offset: c.Offset(t.Topic, partition), Metadata: c.offsets.committed[at].metadata, LeaderEpoch: -1}
			if r.RequireStable && slices.ContainsFunc(c.offsets.pending, func(o offset) bool { return o.place == at }) {
				p.ErrorCode = kerr.UnstableOffsetCommit.Code
			}
			found.Partitions = append(found.Partitions, p)
		}
		answer.Topics = append(answer.Topics, found)
	}
	return &kmsg.OffsetFetchResponse{Groups: []kmsg.OffsetFetchResponseGroup{answer}}
}

func (c *Cluster) topicsWithOffsets() (topics []kmsg.OffsetFetchRequestGroupTopic) {
	for _, name := range c.names {
		t := kmsg.OffsetFetchRequestGroupTopic{Topic: name}
		for _, l := range c.topics[name].partitions {
			if _, ok := c.offsets.committed[l.place]; ok {
				t.Partitions = append(t.Partitions, l.place.partition)
			}
		}
		if t.Partitions != nil {
			topics = append(topics, t)
		}
	}
	return topics
}
