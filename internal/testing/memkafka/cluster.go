// Package memkafka stands in for Kafka where tasks are driven synchronously. It
// has logs and a group's offsets, and nothing in it fails or waits.
package memkafka

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/group/clearance"
	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Cluster holds the topics of one app.
type Cluster struct {
	// Now stamps the records that are written with no time.
	Now func() time.Time
	// Manifest is nil until a graph has been admitted.
	Manifest *manifest.Manifest
	// Stale means that the graph must be admitted again, as an input is to be carried.
	Stale bool
	// Migrations counts those that have made Weir's own topics anew.
	Migrations int

	watcher  clearance.Watcher
	topics   map[string]*plan.Topic
	logs     map[place]*[]record.Raw
	offsets  map[place]committed
	admitted *plan.Graph
}

type place struct {
	topic     string
	partition int32
}

type committed struct {
	offset   int64
	metadata string
}

// New returns an empty cluster.
func New(now func() time.Time) *Cluster {
	return &Cluster{Now: now, topics: map[string]*plan.Topic{}, logs: map[place]*[]record.Raw{}, offsets: map[place]committed{}}
}

func (c *Cluster) log(at place) *[]record.Raw {
	if c.logs[at] == nil {
		c.logs[at] = new([]record.Raw)
	}
	return c.logs[at]
}

func (c *Cluster) append(at place, e record.Raw) int64 {
	log := c.log(at)
	e.Offset = int64(len(*log))
	if e.Time == record.NoTime {
		e.Time = c.Now().UnixMilli()
	}
	*log = append(*log, e)
	return e.Offset
}

// Append adds a record.
func (c *Cluster) Append(topic *plan.Topic, partition int32, r record.Raw) {
	c.append(place{topic.Kafka, partition}, r)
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

// Read returns a reader of a partition.
func (c *Cluster) Read(topic *plan.Topic, partition int32, offset int64) record.Reader {
	return &reader{log: c.log(place{topic.Kafka, partition}), position: offset}
}

type reader struct {
	log      *[]record.Raw
	position int64
}

func (r *reader) Next() (*record.Raw, error) {
	if r.AtEnd() {
		return nil, nil
	}
	next := (*r.log)[r.position]
	r.position++
	return &next, nil
}

func (r *reader) AtEnd() bool         { return r.position >= int64(len(*r.log)) }
func (r *reader) Position() int64     { return r.position }
func (r *reader) Rewind(offset int64) { r.position = offset }
func (r *reader) Refresh()            {}
func (r *reader) Arrived() time.Time  { return time.Time{} }

func (r *reader) Preview(visit func(*record.Raw) bool) {
	for ahead := *r; !ahead.AtEnd(); {
		if next, _ := ahead.Next(); !visit(next) {
			return
		}
	}
}

// News is never stale, as the log is at hand.
func (r *reader) News() record.News {
	return record.News{At: time.Unix(1<<60, 0), End: int64(len(*r.log))}
}

// Commit writes an epoch's records and positions.
func (c *Cluster) Commit(epoch *task.Epoch) error {
	return commit.Epochs(context.Background(), commitLog{c}, commit.Atomic, []*task.Epoch{epoch})
}

// A commitLog needs no transactions, as no commit is cut short.
type commitLog struct{ *Cluster }

func (commitLog) Begin() error              { return nil }
func (commitLog) End(context.Context) error { return nil }

func (l commitLog) Write(_ context.Context, batches [][]plan.Out) error {
	for _, batch := range batches {
		for i, out := range batch {
			batch[i].Offset = l.append(place{out.Topic.Kafka, out.Partition}, out.Raw)
		}
	}
	return nil
}

func (l commitLog) Offsets(_ context.Context, epochs []*task.Epoch) error {
	for _, epoch := range epochs {
		for _, position := range epoch.Positions {
			l.offsets[place{position.Topic.Kafka, epoch.Task.Partition}] = committed{position.Offset, position.Metadata()}
		}
	}
	return nil
}
