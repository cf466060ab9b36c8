package task

import (
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/internal/wire/spare"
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
	open []*packs
	// arena is the last of the buffers, which have the records' bytes.
	arena   []byte
	buffers [][]byte

	bytes    int64
	reserved int64 // by operators, until they flush

	meter *state.Meter

	savedRecords, savedBuffers int
	savedBytes                 int64
}

const (
	minArenaBytes = 1 << 10
	maxArenaBytes = 64 << 10
)

func (o *output) size() int64 { return o.bytes + o.reserved }

// own copies bytes into memory that lives as long as the epoch, keeping nil.
func own[B []byte | string](o *output, b B) []byte {
	if o.arena == nil || len(b) > cap(o.arena)-len(o.arena) {
		o.arena = spare.Take(max(len(b), min(2*cap(o.arena), maxArenaBytes), minArenaBytes))
		o.buffers = append(o.buffers, o.arena)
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
	o.records = append(spare.Doubled(o.records), out)
	o.grow(r.Size() + state.RecordOverhead/2)
}

func (o *output) grow(bytes int) {
	o.bytes += int64(bytes)
	o.meter.Charge(int64(bytes))
}

func (o *output) addChange(topic *plan.Topic, partition int32, key string, change []byte) {
	o.changes = append(spare.Doubled(o.changes), plan.Out{Topic: topic, Partition: partition, Raw: record.Raw{Key: own(o, key), Value: change, Time: record.NoTime}})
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
	if !p.unsaved {
		p.unsaved, o.open = true, append(o.open, p)
	}
	return p, p.makeRoom(size, lane)
}

func (o *output) save() {
	for _, p := range o.open {
		p.save()
	}
	o.open, o.savedRecords, o.savedBuffers, o.savedBytes, o.reserved = o.open[:0], len(o.records), len(o.buffers), o.bytes, 0
}

// rollback lets go of the memory of a large step, or every task could keep that of one.
func (o *output) rollback() {
	large := o.bytes-o.savedBytes > portionBytes
	for _, p := range o.open {
		if p.rollback(); large {
			p.bytes = slices.Clone(p.bytes)
		}
	}
	if len(o.buffers) > o.savedBuffers {
		o.arena, o.buffers = nil, slices.Delete(o.buffers, o.savedBuffers, len(o.buffers))
	}
	clear(o.records[o.savedRecords:])
	o.open, o.records, o.bytes, o.reserved = o.open[:0], o.records[:o.savedRecords], o.savedBytes, 0
	if large {
		o.records = slices.Clone(o.records)
	}
}

// take hands over all that is saved, which must be all there is.
func (o *output) take(into *Epoch) {
	into.Records, into.Changes, into.buffers = o.records, o.changes, o.buffers
	for _, p := range o.packs {
		o.places[p.topic][p.partition] = 0
		for _, pack := range append(p.full, p.bytes) {
			if len(pack) > 0 {
				into.Records = append(into.Records, plan.Out{Topic: p.topic, Partition: p.partition, Raw: record.Raw{Value: slices.Clip(pack), Time: record.NoTime}})
				into.buffers = append(into.buffers, pack)
			}
		}
	}
	*o = output{meter: o.meter, places: o.places}
}

// prepareLike makes room for an epoch as large as another, since growing a slice copies it.
func (o *output) prepareLike(last *Epoch) {
	like := func(outs []plan.Out) []plan.Out { return make([]plan.Out, 0, len(outs)+len(outs)/16) }
	o.records, o.changes = like(last.Records), like(last.Changes)
}
