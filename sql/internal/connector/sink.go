package connector

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/spelling"
	"github.com/weirstream/weir/sql/internal/types"
)

type change = relation.Change[types.Key, types.Row]

// Write sends rows of the type Written to the table, and returns its topic, or nil for a blackhole.
// It may be called several times. The changes must be of the kind that the table Takes, and each
// key's must come in order from one task. With no primary key, a change's Key and Version identify its row.
func (t *Table) Write(rows relation.Table[types.Key, types.Row]) *plan.Topic {
	g, from := rows.Graph(), rows.Outlet
	if t.connector == blackhole {
		relation.Step(g, "discard "+t.ownName, func(*task.Op) func(change) { return func(change) {} }, from)
		return nil
	}
	t = t.in(g)
	t.isSink = true
	topic := g.UseTopic(plan.External, t.topicName())
	if topic.Reader == nil { // an input is known by the codecs that read it
		t.show(topic)
	}
	if m := t.metadatum(timestampKey); m != nil && !m.Virtual {
		topic.Stamped = true
	}
	// A replay withdraws a topic's old rows with tombstones if its writer gives revisions. A
	// changelog's readers would ignore those, so there a step before it does, and the replay warns.
	revisions := plan.GivesEvents
	switch {
	case t.takes == Upserts, t.takes == Anything:
		revisions = plan.GivesRevisions
	case t.takes == Changelog && !rows.Appends():
		node := relation.Step(g, "changes", func(op *task.Op) func(change) { return relation.Next[types.Key, types.Row](op, "", false) }, from)
		node.Revisions, from = plan.GivesRevisions, relation.Outlet{Node: node}
	}
	writer := relation.Step(g, "write "+topic.Name, func(op *task.Op) func(change) { return newSink(t, op).take }, from)
	writer.Kind, writer.Topic, writer.Revisions = plan.Sink, topic, revisions
	topic.Writers = append(topic.Writers, writer)
	t.noteUse(g, writer)
	return topic
}

// A sink writes a table in one task.
type sink struct {
	*encoder
	op *task.Op
	// layout has a slot for each of the written columns.
	layout            *types.Layout
	written           []int
	keyColumns        []int
	fixed, roundRobin bool
	// constrained has the columns with fields that are NOT NULL.
	constrained []int

	oldRow, newRow  []types.Value
	identity, asHex []byte
}

func newSink(t *Table, op *task.Op) *sink {
	return &sink{
		encoder: newEncoder(t, op.Node().Topic.Kafka, func(m *metadatum) bool { return !m.Virtual }), op: op,
		layout: t.Written().Layout, written: t.written(), keyColumns: t.keyColumns(),
		fixed: t.word(sinkPartitioner) == "fixed", roundRobin: t.word(sinkPartitioner) == "round-robin",
		constrained: t.columnsWhere(func(c Column) bool { return !c.Virtual && constrains(c.Type) }),
		oldRow:      make([]types.Value, len(t.Columns)), newRow: make([]types.Value, len(t.Columns)),
	}
}

func (s *sink) take(c change) {
	var before, after []types.Value
	if c.Had && !c.Expired {
		before = s.unpack(s.oldRow, c.Old)
	}
	if c.Has {
		after = s.unpack(s.newRow, c.New)
		if err := s.checkConstraints(after); err != nil {
			s.op.Fail(err)
			return
		}
	}
	switch {
	case before == nil && after == nil:
	case before == nil || after == nil:
		s.write(&c, before, after)
	case differ(before, after, s.keyColumns):
		s.write(&c, before, nil)
		s.write(&c, nil, after)
	case c.Old != c.New:
		s.write(&c, before, after)
	}
}

func (s *sink) unpack(into []types.Value, row types.Row) []types.Value {
	for i, column := range s.written {
		into[column] = s.layout.Slots[i].Get(row)
	}
	return into
}

func (s *sink) write(c *change, before, after []types.Value) {
	raw, err := s.encode(before, after)
	if err != nil {
		s.op.Fail(err)
		return
	}
	if s.table.takes == Anything {
		s.identity = binary.BigEndian.AppendUint64(append(s.identity[:0], c.Key...), c.Version)
		s.asHex = hex.AppendEncode(s.asHex[:0], s.identity)
		raw.Key = s.asHex
	}
	s.op.Write(s.partitionOf(raw.Key), raw)
	raw.Key, raw.Value = nil, nil // they may be too large to keep
}

func (s *sink) partitionOf(key []byte) int32 {
	switch {
	case s.fixed:
		key = nil
	case s.roundRobin && key == nil:
		return int32(s.op.Turn() % uint64(s.op.Node().Topic.Partitions))
	}
	return spelling.PartitionOf(s.op, key)
}
