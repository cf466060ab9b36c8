package patterns

import (
	"slices"

	"github.com/weirstream/weir/internal/timeorder"
	"github.com/weirstream/weir/internal/wire"
)

// The kinds of a key's entries.
const (
	headEntry = iota
	pageEntry
	linkEntry
	recordEntry
	usersEntry // how many links have a record, apart from it so that it is written only once
)

// A link says that a step has taken a record. Links form trees: partial matches that began
// alike share those links, and each is known by its last, its tip. Links and records are
// numbered from 1, and 0 is none.
type link struct {
	parent, record, step int64
	// count and firstRecord are of the step so far, and before is the last link of the step
	// before it. They let a condition reach any step without walking a repeat.
	count, firstRecord, before int64
	// users counts its children, and the partial matches whose tip it is.
	users int64
}

// trails are one key's links, and the records that they have.
type trails struct{ state *timeorder.State }

func (t trails) link(id int64) link {
	if id == 0 {
		return link{}
	}
	in := wire.Cursor{Rest: t.state.Get(timeorder.Address{Kind: linkEntry, Number: id})}
	return link{in.Varint(), in.Varint(), in.Varint(), in.Varint(), in.Varint(), in.Varint(), in.Varint()}
}

func (t trails) put(id int64, l link) {
	entry := wire.AppendVarints(nil, l.parent, l.record, l.step, l.count, l.firstRecord, l.before, l.users)
	t.state.Put(timeorder.Address{Kind: linkEntry, Number: id}, entry)
}

func (t trails) record(number int64) []byte {
	return t.state.Get(timeorder.Address{Kind: recordEntry, Number: number})
}

// extend adds a link with one user, and returns how many records its step then has. Encode
// is called if the record is not yet stored.
func (t trails) extend(id, parent int64, step int, record int64, encode func() []byte) (count int64) {
	l := link{parent: parent, record: record, step: int64(step), count: 1, firstRecord: record, before: parent, users: 1}
	if parent != 0 {
		last := t.retain(parent)
		if last.step == l.step {
			l.count, l.firstRecord, l.before = last.count+1, last.firstRecord, last.before
		}
	}
	t.put(id, l)
	if users := t.useRecord(record, 1); users == 1 {
		t.state.Put(timeorder.Address{Kind: recordEntry, Number: record}, encode())
	}
	return l.count
}

func (t trails) retain(id int64) link {
	l := t.link(id)
	l.users++
	t.put(id, l)
	return l
}

// release takes one user from a link, and deletes all that is then unused.
func (t trails) release(id int64) {
	for id != 0 {
		l := t.link(id)
		l.users--
		if l.users > 0 {
			t.put(id, l)
			return
		}
		t.state.Delete(timeorder.Address{Kind: linkEntry, Number: id})
		t.useRecord(l.record, -1)
		id = l.parent
	}
}

// useRecord changes how many links have a record, and deletes one that none has.
func (t trails) useRecord(number, change int64) (users int64) {
	at := timeorder.Address{Kind: usersEntry, Number: number}
	in := wire.Cursor{Rest: t.state.Get(at)}
	users = in.Varint() + change
	if users > 0 {
		t.state.Put(at, wire.AppendVarints(nil, users))
	} else {
		t.state.Delete(at)
		t.state.Delete(timeorder.Address{Kind: recordEntry, Number: number})
	}
	return users
}

// lastOf returns a step's last link on the way to a tip, or the zero link.
func (t trails) lastOf(tip int64, step int) link {
	l := t.link(tip)
	for l.step > int64(step) {
		l = t.link(l.before)
	}
	if l.step < int64(step) {
		return link{}
	}
	return l
}

// path returns the links that lead to a tip, in order.
func (t trails) path(tip int64) (links []link) {
	for id := tip; id != 0; id = links[len(links)-1].parent {
		links = append(links, t.link(id))
	}
	slices.Reverse(links)
	return links
}
