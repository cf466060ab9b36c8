package simkafka

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/wire/record"
)

// A Period lasts from one time until another.
type Period struct{ From, To time.Time }

func (p Period) has(e *entry) bool {
	committed := e.appendedAt
	if e.transaction != nil {
		committed = e.transaction.endedAt
	}
	return committed.After(p.From) && !e.appendedAt.After(p.To) // a zombie may end its transaction much later
}

// Records returns what a read_committed consumer finds in a topic, partition by partition, but
// for what was written by the end of some period, and committed after its start.
func (c *Cluster) Records(topic string, except ...Period) (records []record.Raw) {
	if t := c.topics[topic]; t != nil {
		for _, l := range t.partitions {
			for _, e := range l.entries {
				if e.Offset < l.stable() && e.visible() && !slices.ContainsFunc(except, func(p Period) bool { return p.has(&e) }) {
					records = append(records, e.Raw)
				}
			}
		}
	}
	return records
}

// InTransaction reports whether any producer is.
func (c *Cluster) InTransaction() bool {
	return slices.ContainsFunc(c.producers, func(p *producerState) bool { return p.current != nil })
}

// Identify gives a topic the ID that stored data knows it by.
func (c *Cluster) Identify(topic string, id [16]byte) { c.topics[topic].id = id }

// SetOffset commits one for the group.
func (c *Cluster) SetOffset(topic string, partition int32, at int64, metadata string) {
	c.writeOffset(offset{place: place{topic, partition}, offset: at, metadata: &metadata})
}

// ChangeGroup has the model's one group, which must be empty, stand for another that has no offsets yet.
func (c *Cluster) ChangeGroup() { c.offsets = offsets{committed: map[place]offset{}} }
