package task

import (
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// output is what the open epoch has produced.
type output struct {
	records []plan.Out
	changes []plan.Out // only ever saved
	// packs has the destinations that have been written to, and places each one's number
	// there, from 1. That is kept from epoch to epoch, as most go to few of many.
	packs  []*packs
	places map[*plan.Topic][]int32
	// open lists the destinations with entries that are not saved.
	open  []*packs
	arena []byte

	bytes    int64
	reserved int64 // by operators, until they flush

	meter *state.Meter

	savedRecords int
	savedBytes   int64
}

// packs holds the entries for one partition of a repartition topic.
type packs struct {
	topic     *plan.Topic
	partition int32

	bytes  []byte
	starts []int // of each pack in bytes
	packer wire.Packer

	saved struct {
		bytes, starts int
		packer        wire.Packer
	}
}

const (
	packBytes     = 128 << 10
	minArenaBytes = 1 << 10
	maxArenaBytes = 64 << 10
)

func (o *output) size() int64 { return o.bytes + o.reserved }

// own copies bytes into memory that lives as long as the epoch, keeping nil.
func own[B []byte | string](o *output, b B) []byte {
	if o.arena == nil || len(b) > cap(o.arena)-len(o.arena) {
		o.arena = make([]byte, 0, max(len(b), min(2*cap(o.arena), maxArenaBytes), minArenaBytes))
	}
	start := len(o.arena)
	o.arena = append(o.arena, b...)
	return o.arena[start:len(o.arena):len(o.arena)]
}

func (o *output) add(topic *plan.Topic, partition int32, r *record.Raw) {
	if o.meter.Spent {
		return
	}
	out := plan.Out{Topic: topic, Partition: partition, Raw: record.Raw{Headers: record.CloneHeaders(r.Headers), Time: r.Time}}
	if r.Key != nil {
		out.Key = own(o, r.Key)
	}
	if r.Value != nil {
		out.Value = own(o, r.Value)
	}
	o.records = append(o.records, out)
	o.grow(r.Size() + state.RecordOverhead/2)
}

func (o *output) grow(bytes int) {
	o.bytes += int64(bytes)
	o.meter.Charge(int64(bytes))
}

func (o *output) addChange(topic *plan.Topic, partition int32, key string, change []byte) {
	o.changes = append(o.changes, plan.Out{Topic: topic, Partition: partition, Raw: record.Raw{Key: own(o, key), Value: change, Time: record.NoTime}})
	o.bytes += int64(state.RecordOverhead + len(key) + len(change))
}

// Write sends a record to a partition of the node's topic. Its bytes are copied.
func (op *Op) Write(partition int32, r *record.Raw) {
	t, topic := op.task, op.node.Topic
	if op.node.FeedsTable {
		r = op.WithChangeID(r)
	}
	if topic.Role == plan.External && topic.Reader != nil {
		r = r.WithHeader(wire.WriterHeader, []byte(t.env.Graph.App.Writer().String()))
	}
	if op.node.LeadsToTies {
		r = op.WithBirth(r)
	}
	size := r.Size()
	if err := t.check(topic, r, size); err != nil {
		op.Fail(err)
		return
	}
	op.Out++
	t.step.effects++
	if topic.Role == plan.Repartition {
		t.pack(topic, partition, r, size)
	} else {
		t.work.out.add(topic, partition, r)
	}
}

func (t *Task) pack(topic *plan.Topic, partition int32, r *record.Raw, size int) {
	o := &t.work.out
	p, before := o.packFor(topic, partition, size, t.ID.Partition)
	if topic.Shelf == nil {
		p.bytes = p.packer.AppendRecord(p.bytes, r, t.step.origin)
	} else {
		p.bytes = p.packer.AppendCaused(p.bytes, r, t.step.origin, t.merge.current.Cause)
		t.announcer.setBack(topic, t.merge.current.Cause)
	}
	o.grow(len(p.bytes) - before)
}

// announce adds an announcement to the packs of every partition.
func (o *output) announce(topic *plan.Topic, a wire.Announcement) {
	for partition := range topic.Partitions {
		p, before := o.packFor(topic, partition, new(record.Raw).Size(), a.Task)
		p.bytes = p.packer.AppendAnnouncement(p.bytes, a)
		o.bytes += int64(len(p.bytes) - before)
	}
}

// packFor returns packs whose last has room for an entry, and the size that they had.
func (o *output) packFor(topic *plan.Topic, partition int32, size int, lane int32) (p *packs, before int) {
	places := o.places[topic]
	if places == nil {
		places = make([]int32, topic.Partitions)
		o.places[topic] = places
	}
	if places[partition] == 0 {
		o.packs = append(o.packs, &packs{topic: topic, partition: partition})
		places[partition] = int32(len(o.packs))
	}
	p = o.packs[places[partition]-1]
	before = len(p.bytes)
	if before == p.saved.bytes {
		o.open = append(o.open, p)
	}
	switch {
	case before > 0 && before-p.starts[len(p.starts)-1]+size <= min(packBytes, topic.MaxRecordBytes):
	case topic.Shelf == nil:
		p.starts, p.bytes = append(p.starts, before), p.packer.Begin(p.bytes)
	default:
		p.starts, p.bytes = append(p.starts, before), p.packer.BeginLane(p.bytes, lane)
	}
	return p, before
}

func (o *output) save() {
	for _, p := range o.open {
		p.saved.bytes, p.saved.starts, p.saved.packer = len(p.bytes), len(p.starts), p.packer
	}
	o.open, o.savedRecords, o.savedBytes, o.reserved = o.open[:0], len(o.records), o.bytes, 0
}

// rollback lets go of the memory of a large step, or every task could keep that of one.
func (o *output) rollback() {
	large := o.bytes-o.savedBytes > portionBytes
	for _, p := range o.open {
		p.bytes, p.starts, p.packer = p.bytes[:p.saved.bytes], p.starts[:p.saved.starts], p.saved.packer
		if large {
			p.bytes = slices.Clone(p.bytes)
		}
	}
	clear(o.records[o.savedRecords:])
	o.open, o.records, o.bytes, o.reserved = o.open[:0], o.records[:o.savedRecords], o.savedBytes, 0
	if large {
		o.records = slices.Clone(o.records)
	}
}

// take hands over all that is saved, which must be all there is.
func (o *output) take() (records, changes []plan.Out) {
	records, changes = o.records, o.changes
	// The next epoch is likely to be as large, and growing a slice copies it.
	next := output{meter: o.meter, places: o.places, records: make([]plan.Out, 0, len(records)), changes: make([]plan.Out, 0, len(changes))}
	for _, p := range o.packs {
		o.places[p.topic][p.partition] = 0
		ends := append(p.starts, len(p.bytes))[1:]
		for i, start := range p.starts {
			records = append(records, plan.Out{Topic: p.topic, Partition: p.partition, Raw: record.Raw{Value: p.bytes[start:ends[i]], Time: record.NoTime}})
		}
	}
	*o = next
	return records, changes
}
