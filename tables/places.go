package tables

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/capture"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/kstore"
)

// The tags that begin the keys of places.
const (
	truncateTag = iota
	omissionTag
	rowTag
	// A deletion's tag goes round these, by its week. Those of two weeks before are cleared.
	firstDeletionTag
	deletionTags = 3
)

const (
	week = 7 * 24 * time.Hour
	// clearStride is how many old deletions each new one clears.
	clearStride = 4
)

// A place is where in the log a row last changed.
type place struct {
	capture.Position
	// loans has the long values which that change left out.
	loans []loan
}

// A loan is a field whose value a row has from an earlier change.
type loan struct {
	field string
	from  capture.Position
}

// lender returns the position of the change that gave a field its value.
func (p place) lender(field string) capture.Position {
	for _, l := range p.loans {
		if l.field == field {
			return l.from
		}
	}
	return p.Position
}

// places has the positions in the database's log of one task's captured rows.
type places struct {
	store *kstore.Store[[]byte, place]
	key   []byte

	// truncates has the last of each table.
	truncates map[uint32]capture.Position
	// omits is set once a change has omitted a column. Deletions are kept only from then on.
	omits bool
}

func definePlaces(table string) *kstore.Definition[[]byte, place] {
	return kstore.Define(table+"-positions", codec.Bytes, encoding.Attach(encoding.Compose("log-position"), codec.Func(appendPlace, decodePlace)))
}

func appendPlace(dst []byte, p place) ([]byte, error) {
	dst = appendPosition(dst, p.Position)
	for _, l := range p.loans {
		dst = wire.AppendSized(appendPosition(dst, l.from), []byte(l.field))
	}
	return dst, nil
}

func decodePlace(src []byte) (p place, err error) {
	p.Position, src, err = cutPosition(src)
	for len(src) > 0 && err == nil {
		var l loan
		l.from, src, err = cutPosition(src)
		c := wire.Cursor{Rest: src}
		l.field = string(c.Take(c.Uvarint()))
		p.loans, src, err = append(p.loans, l), c.Rest, cmp.Or(err, c.Err())
	}
	return p, err
}

func appendPosition(dst []byte, p capture.Position) []byte {
	return wire.AppendSized(wire.AppendVarints(dst, p.Seen, int64(p.Table)), p.Log)
}

func cutPosition(src []byte) (p capture.Position, rest []byte, _ error) {
	c := wire.Cursor{Rest: src}
	p.Seen = c.Varint()
	p.Table = uint32(c.Varint())
	p.Log = bytes.Clone(c.Take(c.Uvarint()))
	return p, c.Rest, c.Err()
}

// ownerOfPlace returns a row's key. Truncates and omissions are for every task.
func ownerOfPlace(key []byte) (_ []byte, owned bool, _ error) {
	c := wire.Cursor{Rest: key}
	tag := c.Byte()
	return c.Rest, tag >= rowTag, c.Err()
}

// laterPlace is for a truncate that some tasks have had, and that is on its way to the others.
func laterPlace(a, b []byte) ([]byte, error) {
	first, _, firstErr := cutPosition(a)
	second, _, secondErr := cutPosition(b)
	if first.Compare(second) < 0 {
		a = b
	}
	return a, cmp.Or(firstErr, secondErr)
}

func openPlaces(store *kstore.Store[[]byte, place]) *places {
	p := &places{store: store, truncates: map[uint32]capture.Position{}}
	for _, last := range store.Range([]byte{truncateTag}, []byte{truncateTag + 1}) {
		p.truncates[last.Table] = last.Position
	}
	_, p.omits = store.Get(p.tagged(omissionTag, nil))
	return p
}

func (p *places) tagged(tag byte, key []byte) []byte {
	p.key = append(append(p.key[:0], tag), key...)
	return p.key
}

// of returns the zero position, which is no later than any, for a row that has none.
func (p *places) of(key []byte) place {
	at, _ := p.store.Get(p.tagged(rowTag, key))
	return at
}

func (p *places) put(key []byte, at place) { p.store.Put(p.tagged(rowTag, key), at) }

func (p *places) forget(key []byte) { p.store.Delete(p.tagged(rowTag, key)) }

func (p *places) noteTruncate(at capture.Position) {
	if last, found := p.truncates[at.Table]; !found || at.Compare(last) >= 0 {
		p.truncates[at.Table] = at
		p.store.Put(p.tagged(truncateTag, binary.BigEndian.AppendUint32(nil, at.Table)), place{Position: at})
	}
}

func (p *places) isTruncated(at capture.Position) bool {
	last, found := p.lastTruncate(at)
	return found && at.Compare(last) < 0
}

// lastTruncate returns that of a change's table.
func (p *places) lastTruncate(at capture.Position) (last capture.Position, found bool) {
	last, found = p.truncates[at.Table]
	if !found {
		last, found = p.truncates[0]
	}
	return last, found
}

func (p *places) noteOmission() {
	if !p.omits {
		p.omits = true
		p.store.Put(p.tagged(omissionTag, nil), place{})
	}
}

func (p *places) noteDeletion(key []byte, at capture.Position) {
	p.forget(key)
	if !p.omits || len(at.Log) == 0 || p.repeatsDeleted(key, at) {
		return
	}
	number := uint64(at.Seen / week.Microseconds())
	p.store.Put(p.tagged(firstDeletionTag+byte(number%deletionTags), key), place{Position: at})
	oldest, left := firstDeletionTag+byte((number+1)%deletionTags), clearStride
	for old := range p.store.Range([]byte{oldest}, []byte{oldest + 1}) {
		p.store.Delete(old)
		left--
		if left == 0 {
			break
		}
	}
}

// repeats reports whether a change may be one that the connector has sent again, so that
// later ones will follow it: the row has one that is later in the log.
func (p *places) repeats(key []byte, at capture.Position) bool {
	return len(at.Log) > 0 && bytes.Compare(at.Log, p.of(key).Log) < 0
}

// repeatsDeleted reports whether the log has a change before a deletion or a truncate that
// has been applied. It must then be one that the connector has sent again.
func (p *places) repeatsDeleted(key []byte, at capture.Position) bool {
	precedes := func(other capture.Position) bool { return len(at.Log) > 0 && bytes.Compare(at.Log, other.Log) < 0 }
	for i := range byte(deletionTags) {
		if deletion, kept := p.store.Get(p.tagged(firstDeletionTag+i, key)); kept && precedes(deletion.Position) {
			return true
		}
	}
	truncate, _ := p.lastTruncate(at)
	return precedes(truncate)
}
