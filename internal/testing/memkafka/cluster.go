// Package memkafka stands in for Kafka where tasks are driven synchronously. It
// has logs, transactions and a group's offsets, and no goroutine or network.
package memkafka

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Cluster holds the topics of one app.
type Cluster struct {
	// Now stamps the records that are written with no time.
	Now     func() time.Time
	logs    map[place]*[]entry
	offsets map[place]committed
}

type place struct {
	topic     string
	partition int32
}

type committed struct {
	offset   int64
	metadata string
}

type entry struct {
	record.Raw
	txn    *transaction // nil if it was written outside one
	marker bool
}

type transaction struct {
	open, aborted bool
	wrote         map[place]bool
	offsets       map[place]committed
}

// New returns an empty cluster.
func New(now func() time.Time) *Cluster {
	return &Cluster{Now: now, logs: map[place]*[]entry{}, offsets: map[place]committed{}}
}

func (c *Cluster) log(at place) *[]entry {
	if c.logs[at] == nil {
		c.logs[at] = new([]entry)
	}
	return c.logs[at]
}

func (c *Cluster) append(at place, e entry) int64 {
	log := c.log(at)
	if e.Offset = int64(len(*log)); e.Time == record.NoTime {
		e.Time = c.Now().UnixMilli()
	}
	*log = append(*log, e)
	return e.Offset
}

// Append adds a record outside any transaction.
func (c *Cluster) Append(topic *plan.Topic, partition int32, r record.Raw) {
	c.append(place{topic.Kafka, partition}, entry{Raw: r})
}

// End returns a partition's high watermark.
func (c *Cluster) End(topic *plan.Topic, partition int32) int64 {
	return int64(len(*c.log(place{topic.Kafka, partition})))
}

// Position returns a partition's committed position, or its start.
func (c *Cluster) Position(topic *plan.Topic, partition int32) (wire.Position, error) {
	at := c.offsets[place{topic.Kafka, partition}]
	return wire.ParsePosition(at.offset, at.metadata)
}

// Snapshot returns the committed positions of all that a graph reads.
func (c *Cluster) Snapshot(g *plan.Graph) (grouptime.Snapshot, error) {
	snapshot := grouptime.Snapshot{}
	for _, topic := range g.TopicsWhere(func(t *plan.Topic) bool { return t.Reader != nil }) {
		for partition := range topic.Partitions {
			position, err := c.Position(topic, partition)
			if err != nil {
				return nil, err
			}
			snapshot[topic] = append(snapshot[topic], position)
		}
	}
	return snapshot, nil
}

// Read returns a reader of a partition's committed records.
func (c *Cluster) Read(topic *plan.Topic, partition int32, offset int64) record.Reader {
	return &reader{log: c.log(place{topic.Kafka, partition}), position: offset}
}

type reader struct {
	log      *[]entry
	position int64
}

func (r *reader) Next() (*record.Raw, error) {
	for !r.AtEnd() {
		e := (*r.log)[r.position]
		if r.position++; !e.marker && (e.txn == nil || !e.txn.aborted) {
			return &e.Raw, nil
		}
	}
	return nil, nil
}

func (r *reader) AtEnd() bool {
	if r.position >= int64(len(*r.log)) {
		return true
	}
	txn := (*r.log)[r.position].txn
	return txn != nil && txn.open
}

func (r *reader) Position() int64     { return r.position }
func (r *reader) Rewind(offset int64) { r.position = offset }

// A Producer is one instance's way to commit. It is a commit.Log.
type Producer struct {
	cluster *Cluster
	txn     *transaction
}

// Producer returns a new producer.
func (c *Cluster) Producer() *Producer { return &Producer{cluster: c} }

// Begin opens a transaction.
func (p *Producer) Begin() error {
	p.txn = &transaction{open: true, wrote: map[place]bool{}, offsets: map[place]committed{}}
	return nil
}

// Write appends records.
func (p *Producer) Write(_ context.Context, batches [][]plan.Out) error {
	for _, batch := range batches {
		for i, out := range batch {
			at := place{out.Topic.Kafka, out.Partition}
			if batch[i].Offset = p.cluster.append(at, entry{Raw: out.Raw, txn: p.txn}); p.txn != nil {
				p.txn.wrote[at] = true
			}
		}
	}
	return nil
}

// Offsets commits positions, with the transaction if one is open.
func (p *Producer) Offsets(_ context.Context, epochs []*task.Epoch) error {
	offsets := p.cluster.offsets
	if p.txn != nil {
		offsets = p.txn.offsets
	}
	for _, epoch := range epochs {
		for _, position := range epoch.Positions {
			offsets[place{position.Topic.Kafka, epoch.Task.Partition}] = committed{position.Offset, position.Metadata()}
		}
	}
	return nil
}

// End commits the transaction.
func (p *Producer) End(context.Context) error {
	for at, offset := range p.txn.offsets {
		p.cluster.offsets[at] = offset
	}
	p.finish()
	return nil
}

// Abort aborts the transaction, and reports whether one was open.
func (p *Producer) Abort() bool {
	if p.txn == nil {
		return false
	}
	p.txn.aborted = true
	p.finish()
	return true
}

func (p *Producer) finish() {
	for at := range p.txn.wrote {
		p.cluster.append(at, entry{marker: true})
	}
	p.txn.open, p.txn = false, nil
}
