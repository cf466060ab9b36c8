package patterns

import (
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/timeorder"
	"github.com/weirstream/weir/internal/wire"
)

// A partial is a partial match or, if it has no ways, a complete one that waits for its turn.
type partial struct {
	start, startTime int64 // the number and the time of its first record
	tip, length      int64
	step             int // that of its tip
	ways             ways
	// completed is 0 until it has been a match, and then rises with the moment at which it was.
	completed int64
}

func (p partial) isMatch() bool { return p.ways == 0 }

// pageSize is how many partial matches a page has, or up to twice that after they branch.
const pageSize = 64

// A page is what a key's head knows of some partial matches: enough to leave them unread
// when a record cannot change them.
type page struct {
	id, size         int64
	start, startTime int64 // of its first
	ways             ways  // of all together
}

// An index is pages of a fixed width, so that a record decodes only those that it needs.
type index []byte

const pageWidth = 5 * 8

func (x index) len() int { return len(x) / pageWidth }

func (x index) at(i int) page {
	field := func(n int) int64 { return int64(binary.BigEndian.Uint64(x[i*pageWidth+8*n:])) }
	return page{field(0), field(1), field(2), field(3), ways(field(4))}
}

func (x index) with(p page) index {
	for _, field := range [...]int64{p.id, p.size, p.start, p.startTime, int64(p.ways)} {
		x = binary.BigEndian.AppendUint64(x, uint64(field))
	}
	return x
}

// pages are one key's partial matches, in the order that they began, and its head.
type pages struct {
	state *timeorder.State
	index index
	// lastID numbers the records, links and pages. It starts again when the key has none.
	lastID int64
	// size counts the partials, and waiting those that are matches.
	size, waiting int64
	ways          ways // has those of every page, and perhaps more
	stored        bool // the key had a head
	scratch       []byte
}

func (ps *pages) newID() int64 {
	ps.lastID++
	return ps.lastID
}

func (ps *pages) load() {
	in := wire.Cursor{Rest: ps.state.Get(timeorder.Address{Kind: headEntry})}
	ps.stored = len(in.Rest) > 0
	ps.lastID, ps.size, ps.waiting, ps.ways = in.Varint(), in.Varint(), in.Varint(), ways(in.Varint())
	ps.index = in.Rest
}

func (ps *pages) save() {
	switch head := (timeorder.Address{Kind: headEntry}); {
	case ps.size > 0:
		ps.scratch = append(wire.AppendVarints(ps.scratch[:0], ps.lastID, ps.size, ps.waiting, int64(ps.ways)), ps.index...)
		ps.state.Put(head, ps.scratch)
	case ps.stored:
		ps.state.Delete(head)
	}
}

func (ps *pages) read(i int) []partial {
	p := ps.index.at(i)
	in := wire.Cursor{Rest: ps.state.Get(timeorder.Address{Kind: pageEntry, Number: p.id})}
	partials := make([]partial, 0, p.size+1)
	for len(in.Rest) > 0 {
		partials = append(partials, partial{in.Varint(), in.Varint(), in.Varint(), in.Varint(), int(in.Varint()), ways(in.Varint()), in.Varint()})
	}
	return partials
}

func (ps *pages) write(id int64, partials []partial) page {
	summary := page{id: id, size: int64(len(partials)), start: partials[0].start, startTime: partials[0].startTime}
	ps.scratch = ps.scratch[:0]
	for _, p := range partials {
		ps.scratch = wire.AppendVarints(ps.scratch, p.start, p.startTime, p.tip, p.length, int64(p.step), int64(p.ways), p.completed)
		summary.ways |= p.ways
	}
	ps.state.Put(timeorder.Address{Kind: pageEntry, Number: id}, ps.scratch)
	ps.size, ps.ways = ps.size+summary.size, ps.ways|summary.ways
	return summary
}

// replace gives a page other partials, and returns how many pages they take.
func (ps *pages) replace(i int, partials []partial) int {
	old := ps.index.at(i)
	ps.size -= old.size
	if len(partials) == 0 {
		ps.state.Delete(timeorder.Address{Kind: pageEntry, Number: old.id})
		ps.index = slices.Delete(ps.index, i*pageWidth, (i+1)*pageWidth)
		return 0
	}
	kept := len(partials)
	if kept > 2*pageSize {
		kept = pageSize
	}
	copy(ps.index[i*pageWidth:], index{}.with(ps.write(old.id, partials[:kept])))
	return 1 + ps.insert(i+1, partials[kept:])
}

// insert adds pages before the i'th, and returns how many.
func (ps *pages) insert(i int, partials []partial) int {
	var added index
	for chunk := range slices.Chunk(partials, pageSize) {
		added = added.with(ps.write(ps.newID(), chunk))
	}
	ps.index = slices.Insert(ps.index, i*pageWidth, added...)
	return added.len()
}

// pushBack adds partials that began after all others, and pushFront ones that began before.
func (ps *pages) pushBack(partials []partial) {
	if last := ps.index.len() - 1; last >= 0 && len(partials) > 0 && ps.index.at(last).size < pageSize {
		ps.replace(last, append(ps.read(last), partials...))
	} else {
		ps.insert(last+1, partials)
	}
}

func (ps *pages) pushFront(partials []partial) {
	if ps.size > 0 && len(partials) > 0 && ps.index.at(0).size < pageSize {
		ps.replace(0, slices.Concat(partials, ps.read(0)))
	} else {
		ps.insert(0, partials)
	}
}

// popBefore removes the partials that began before a record.
func (ps *pages) popBefore(record int64) (popped []partial) {
	for ps.size > 0 && ps.index.at(0).start < record {
		partials := ps.read(0)
		n := slices.IndexFunc(partials, func(p partial) bool { return p.start >= record })
		if n < 0 {
			n = len(partials)
		}
		popped = append(popped, partials[:n]...)
		ps.replace(0, partials[n:])
	}
	return popped
}

// popOldest removes the partials that began with the same record as the first.
func (ps *pages) popOldest() []partial { return ps.popBefore(ps.index.at(0).start + 1) }
