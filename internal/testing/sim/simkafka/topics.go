package simkafka

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/wire/record"
)

type topic struct {
	id         [16]byte
	configs    map[string]string // those that are set on it
	partitions []*log
}

type place struct {
	topic     string
	partition int32
}

func (p place) String() string { return fmt.Sprintf("%s/%d", p.topic, p.partition) }

// Create makes a topic, unless it exists.
func (c *Cluster) Create(name string, partitions int32, compacted bool) {
	if c.topics[name] != nil {
		return
	}
	c.names = append(c.names, name)
	c.topics[name] = &topic{id: [16]byte{byte(len(c.names))}, configs: map[string]string{"retention.ms": "-1"}}
	if compacted {
		c.Configure(name, "cleanup.policy", "compact")
	}
	c.Grow(name, partitions)
}

// Grow gives a topic that many partitions, unless it has them.
func (c *Cluster) Grow(name string, partitions int32) {
	for t := c.topics[name]; int32(len(t.partitions)) < partitions; {
		t.partitions = append(t.partitions, &log{place: place{name, int32(len(t.partitions))}, now: c.world.Now})
	}
}

// Forget empties a topic, and has its offsets begin again.
func (c *Cluster) Forget(name string) {
	partitions := c.Partitions(name)
	c.topics[name].partitions = nil
	c.Grow(name, partitions)
}

// Topics returns the names of all, in order of creation.
func (c *Cluster) Topics() []string { return slices.Clone(c.names) }

// Expire does what retention would to a partition's records before an offset.
func (c *Cluster) Expire(topic string, partition int32, offset int64) {
	if l := c.log(place{topic, partition}); offset > l.start {
		c.note("trims %s to %d", l.place, offset)
		l.start, l.entries = offset, l.from(offset)
	}
}

// Partitions returns how many a topic has.
func (c *Cluster) Partitions(name string) int32 { return int32(len(c.topics[name].partitions)) }

func (c *Cluster) createPartitions(r *kmsg.CreatePartitionsRequest) kmsg.Response {
	for _, t := range r.Topics {
		if !r.ValidateOnly {
			c.Grow(t.Topic, t.Count)
		}
	}
	return new(kmsg.CreatePartitionsResponse)
}

func (c *Cluster) log(at place) *log { return c.topics[at.topic].partitions[at.partition] }

// Append adds a record outside any transaction.
func (c *Cluster) Append(topic string, partition int32, r record.Raw) {
	c.log(place{topic, partition}).append(entry{Raw: r})
}

// AppendHeld adds a record in a transaction of its own, which ends after a while.
func (c *Cluster) AppendHeld(topic string, partition int32, r record.Raw, held time.Duration, commit bool) {
	l, t := c.log(place{topic, partition}), new(transaction)
	l.append(entry{Raw: r, transaction: t})
	c.world.After(held, func() {
		t.aborted = !commit
		l.mark(t)
	})
}

// Lag returns how many records of a topic lie after the group's offsets.
func (c *Cluster) Lag(topic string) (lag int) {
	for _, l := range c.topics[topic].partitions {
		for _, e := range l.from(c.offsets.committed[l.place].offset) {
			if e.visible() {
				lag++
			}
		}
	}
	return lag
}

// Compact cleans some first part of each compacted log.
func (c *Cluster) Compact() {
	c.note("compacts")
	for _, name := range c.names {
		for _, l := range c.topics[name].partitions {
			if strings.Contains(c.topics[name].configs["cleanup.policy"], "compact") {
				delay, _ := time.ParseDuration(c.Config(name, "min.compaction.lag.ms") + "ms")
				l.compact(l.cleanable(delay)-int64(c.world.Random.IntN(4)), c.world.Now(), c.DeleteRetention)
			}
		}
	}
}

func (c *Cluster) metadata(r *kmsg.MetadataRequest) kmsg.Response {
	response := new(kmsg.MetadataResponse)
	for _, asked := range r.Topics {
		answer := kmsg.MetadataResponseTopic{Topic: asked.Topic, ErrorCode: kerr.UnknownTopicOrPartition.Code}
		if t := c.topics[*asked.Topic]; t != nil {
			answer.ErrorCode, answer.TopicID, answer.Partitions = 0, t.id, slices.Repeat([]kmsg.MetadataResponseTopicPartition{{Replicas: []int32{0, 1, 2}}}, len(t.partitions))
		}
		response.Topics = append(response.Topics, answer)
	}
	return response
}

func (c *Cluster) listOffsets(r *kmsg.ListOffsetsRequest) kmsg.Response {
	response := new(kmsg.ListOffsetsResponse)
	for _, t := range r.Topics {
		answer := kmsg.ListOffsetsResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			l := c.log(place{t.Topic, p.Partition})
			found := kmsg.ListOffsetsResponseTopicPartition{Partition: p.Partition, Offset: l.end}
			switch {
			case p.Timestamp == -2:
				found.Offset = l.start
			case p.Timestamp != -1:
				found.Offset = -1
				if i := slices.IndexFunc(l.entries, func(e entry) bool { return e.Offset >= l.start && e.Time >= p.Timestamp }); i >= 0 {
					found.Offset = l.entries[i].Offset
				}
			case r.IsolationLevel == 1:
				found.Offset = l.stable()
			}
			answer.Partitions = append(answer.Partitions, found)
		}
		response.Topics = append(response.Topics, answer)
	}
	return response
}

func (c *Cluster) deleteRecords(r *kmsg.DeleteRecordsRequest) kmsg.Response {
	for _, t := range r.Topics {
		for _, p := range t.Partitions {
			c.Expire(t.Topic, p.Partition, p.Offset)
		}
	}
	return new(kmsg.DeleteRecordsResponse)
}
