package physical

import (
	"bytes"
	"encoding/binary"
	"unsafe"

	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/combine"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/sql/internal/aggregate"
	"github.com/weirstream/weir/sql/internal/types"
)

// An entry of an aggregate is what one task's changes add to one group until a flush: the rows,
// those of them that have expired, the cells, and then the sets' members. It is one entry, so an
// update that stays in its group never dips. Only members that would not fit go ahead of it.
const membersPerEntry = 64 << 10

// bytesPerEntry is where a list that grows is sent early. One that outgrew a record would have the
// task send every row alone, and each would then cost as much as the whole list at its home.
const bytesPerEntry = 256 << 10

// A combiner makes those entries.
type combiner struct {
	*totals
	keys, inputs *tuple
	write        func(relation.Entry)
	// due has a flush come. It is nil if entries go at once.
	due     *task.Buffer[struct{}]
	groups  *combine.Map[partial]
	members *combine.Map[int64]
	full    bool // a group has more than bytesPerEntry

	group, member, entry []byte
	nothing              []byte // the entry that adds nothing
}

type partial struct {
	rows, expired, time int64
	cells               []aggregate.Cell
	members             []byte
}

func openCombiner(t *totals, keys, inputs *tuple, write func(relation.Entry)) *combiner {
	c := &combiner{totals: t, keys: keys, inputs: inputs, write: write, groups: task.NewMap[partial](keys.op), members: task.NewMap[int64](keys.op)}
	c.nothing = t.appendCells(wire.AppendVarints(nil, 0, 0), t.newCells())
	if !keys.op.Node().Eager {
		c.due = new(task.NewBuffer(keys.op, func([]byte, *struct{}) { c.flush() }))
	}
	return c
}

func (c *combiner) take(ch change) {
	if c.due != nil {
		c.due.Find(nil)
	}
	if ch.Has {
		c.add(ch.New, 1, ch.Time)
	}
	switch {
	case ch.Had && ch.Expired: // it still counts
		c.partialOf(ch.Old, ch.Time).expired++
	case ch.Had:
		c.add(ch.Old, -1, ch.Time)
	}
	if c.due == nil || c.full {
		c.flush()
	}
}

func (c *combiner) partialOf(row types.Row, time int64) *partial {
	c.keys.turnTo(row)
	c.group = c.keys.appendKey(c.group[:0])
	p, added := c.groups.Find(c.group)
	if added > 0 {
		*p = partial{time: time, cells: c.newCells()}
		c.keys.op.Reserve(added + len(p.cells)*int(unsafe.Sizeof(aggregate.Cell{})))
	}
	p.time = max(p.time, time)
	return p
}

func (c *combiner) add(row types.Row, weight, time int64) {
	p, op := c.partialOf(row, time), c.keys.op
	values, held := c.inputs.read(), heldBy(p.cells)
	p.rows += weight
	op.Fail(c.totals.add(p.cells, values, weight))
	holds := heldBy(p.cells)
	op.Reserve(max(holds-held, 0))
	c.full = c.full || holds > bytesPerEntry
	for i := range c.sets {
		set := &c.sets[i]
		if mask := set.mask(values); mask != 0 {
			c.member = binary.AppendUvarint(binary.AppendUvarint(wire.AppendSized(c.member[:0], c.group), uint64(i)), mask)
			c.member = set.t.AppendKey(c.member, values[set.value])
			total, added := c.members.Find(c.member)
			*total += weight
			op.Reserve(added)
		}
	}
}

func heldBy(cells []aggregate.Cell) (size int) {
	for i := range cells {
		size += cells[i].Bytes()
	}
	return size
}

func (c *combiner) flush() {
	c.full = false
	for key, weight := range c.members.Drain() {
		if *weight == 0 {
			continue
		}
		in := wire.Cursor{Rest: key}
		group := in.Take(in.Uvarint())
		p, _ := c.groups.Find(group)
		if len(p.members) > membersPerEntry {
			c.send(group, append(c.entry[:0], c.nothing...), p)
		}
		p.members = wire.AppendSized(binary.AppendVarint(p.members, *weight), in.Rest)
	}
	for group, p := range c.groups.Drain() {
		c.send(group, c.appendCells(wire.AppendVarints(c.entry[:0], p.rows, p.expired), p.cells), p)
	}
}

func (c *combiner) send(group, head []byte, p *partial) {
	c.entry, p.members = append(head, p.members...), p.members[:0]
	if !bytes.Equal(c.entry, c.nothing) {
		c.write(relation.Entry{Key: group, Value: c.entry, Time: p.time})
	}
}
