package patterns

import (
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

// pages are one key's partial matches, in the order that they began, and its head.
type pages struct {
	state *timeorder.State
	list  []page
	// lastID numbers the records, links and pages. It starts again when the key has none.
	lastID int64
	// waiting is how many of the partials are matches.
	waiting int64
	stored  bool // the key had a head
}

func (ps *pages) newID() int64 {
	ps.lastID++
	return ps.lastID
}

func (ps *pages) load() {
	in := wire.Cursor{Rest: ps.state.Get(timeorder.Address{Kind: headEntry})}
	ps.stored = len(in.Rest) > 0
	ps.lastID, ps.waiting, ps.list = in.Varint(), in.Varint(), ps.list[:0]
	for len(in.Rest) > 0 {
		ps.list = append(ps.list, page{in.Varint(), in.Varint(), in.Varint(), in.Varint(), ways(in.Varint())})
	}
}

func (ps *pages) save() {
	if len(ps.list) == 0 {
		if ps.stored {
			ps.state.Delete(timeorder.Address{Kind: headEntry})
		}
		return
	}
	entry := timeorder.AppendNumbers(make([]byte, 0, 16+16*len(ps.list)), ps.lastID, ps.waiting)
	for _, p := range ps.list {
		entry = timeorder.AppendNumbers(entry, p.id, p.size, p.start, p.startTime, int64(p.ways))
	}
	ps.state.Put(timeorder.Address{Kind: headEntry}, entry)
}

func (ps *pages) size() (n int64) {
	for _, p := range ps.list {
		n += p.size
	}
	return n
}

func (ps *pages) read(i int) []partial {
	in := wire.Cursor{Rest: ps.state.Get(timeorder.Address{Kind: pageEntry, Number: ps.list[i].id})}
	partials := make([]partial, 0, ps.list[i].size+1)
	for len(in.Rest) > 0 {
		partials = append(partials, partial{in.Varint(), in.Varint(), in.Varint(), in.Varint(), int(in.Varint()), ways(in.Varint()), in.Varint()})
	}
	return partials
}

func (ps *pages) write(id int64, partials []partial) page {
	summary := page{id: id, size: int64(len(partials)), start: partials[0].start, startTime: partials[0].startTime}
	entry := make([]byte, 0, 24*len(partials))
	for _, p := range partials {
		entry = timeorder.AppendNumbers(entry, p.start, p.startTime, p.tip, p.length, int64(p.step), int64(p.ways), p.completed)
		summary.ways |= p.ways
	}
	ps.state.Put(timeorder.Address{Kind: pageEntry, Number: id}, entry)
	return summary
}

// replace gives a page other partials, and returns how many pages they take.
func (ps *pages) replace(i int, partials []partial) int {
	switch id := ps.list[i].id; {
	case len(partials) == 0:
		ps.state.Delete(timeorder.Address{Kind: pageEntry, Number: id})
		ps.list = slices.Delete(ps.list, i, i+1)
		return 0
	case len(partials) <= 2*pageSize:
		ps.list[i] = ps.write(id, partials)
		return 1
	default:
		ps.list[i] = ps.write(id, partials[:pageSize])
		return 1 + ps.insert(i+1, partials[pageSize:])
	}
}

// insert adds pages before the i'th, and returns how many.
func (ps *pages) insert(i int, partials []partial) int {
	var added []page
	for chunk := range slices.Chunk(partials, pageSize) {
		added = append(added, ps.write(ps.newID(), chunk))
	}
	ps.list = slices.Insert(ps.list, i, added...)
	return len(added)
}

// pushBack adds partials that began after all others, and pushFront ones that began before.
func (ps *pages) pushBack(partials []partial) {
	if last := len(ps.list) - 1; last >= 0 && len(partials) > 0 && ps.list[last].size < pageSize {
		ps.replace(last, append(ps.read(last), partials...))
	} else {
		ps.insert(last+1, partials)
	}
}

func (ps *pages) pushFront(partials []partial) {
	if len(ps.list) > 0 && len(partials) > 0 && ps.list[0].size < pageSize {
		ps.replace(0, slices.Concat(partials, ps.read(0)))
	} else {
		ps.insert(0, partials)
	}
}

// popBefore removes the partials that began before a record.
func (ps *pages) popBefore(record int64) (popped []partial) {
	for len(ps.list) > 0 && ps.list[0].start < record {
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
func (ps *pages) popOldest() []partial { return ps.popBefore(ps.list[0].start + 1) }
