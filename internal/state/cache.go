package state

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// An entry is a key, and is followed in memory by its value if that is decoded.
type entry struct {
	key string
	// saved is the changelog value as of the last undo point, or nil if the key had
	// none. It is never changed in place: records in flight share it.
	saved []byte
	place int // in the cache's ring

	blind     bool // written without being read, so saved says nothing
	present   bool // the key has a value now
	decoded   bool
	touched   bool // read or written since the last undo point
	dirty     bool
	onlyLent  bool // dirty, though not written
	notInCopy bool // the copy is known not to have the key
	unwritten bool // saved is newer than the copy
	used      bool // since the last eviction
}

// A cache holds decoded values over a copy, so that a hot key is encoded once an
// epoch and written to Pebble once a flush.
type cache struct {
	store  *Store
	owner  *Owner
	values values // nil until the store is first opened
	// raw means that a value is its saved bytes, once it has been saved.
	raw     bool
	entries map[string]*entry
	// ring has the same entries, in an order that follows only from what was done to
	// them. Eviction goes round it from hand downwards.
	ring []*entry
	hand int
	// complete means that every key of the store is here, so Pebble is never
	// read. It holds until the first eviction.
	complete bool
	// beyond is above every key of the copy, once it is known, so that a new key in a rising
	// series needs no read.
	beyond string
	// absences is above zero while over a quarter of the reads of the copy find nothing.
	absences int
	// missed is the last key of those reads, as Pebble has it.
	missed []byte
	ahead  readAhead
	// ordered indexes the entries that have values, once the store has been scanned.
	ordered   index
	stretches []*stretch
	// passing holds a value of the copy while a scan hands it on.
	passing *entry

	touched  []*entry
	prepared [][]byte // for the dirty ones of touched, in turn
	pending  []*entry
	spilled  bool // the copy is ahead of its mark

	overhead    int64 // of each entry
	typicalSize int   // of the values last encoded
	unsampled   int   // keys to write before a value is next weighed
	scratch     []byte
}

var changeHead = wire.BeginChange(nil)

// absencesSpan is about how many reads it takes to notice a change.
const absencesSpan = 32

// A store this small is read whole when it is opened.
const preloadBytes = 128 << 10

func (c *cache) open(values values) {
	const mapAndIndex = 64
	c.values, c.overhead, c.entries = values, values.entrySize()+mapAndIndex, map[string]*entry{}
	if c.store.ReadOnly {
		return
	}
	limit := c.owner.CachedBytes + preloadBytes
	err := c.store.Copy.Scan(Span{}, func(key, value []byte) bool {
		c.add(key, append(wire.BeginChange(nil), value...))
		return c.owner.CachedBytes < limit
	})
	c.complete = c.check(err) && c.owner.CachedBytes < limit
	c.beyond = "\x00"
	c.check(c.store.Copy.Scan(Span{Backward: true}, func(last, _ []byte) bool {
		c.beyond = string(last) + "\x00"
		return false
	}))
}

func (c *cache) check(err error) bool {
	if err != nil {
		c.store.Fail(err)
	}
	return err == nil
}

// sizeOf guesses that a decoded value takes twice its encoding.
func (c *cache) sizeOf(e *entry) int64 {
	if c.raw {
		return c.overhead + int64(len(e.key)+len(e.saved))
	}
	return c.overhead + int64(len(e.key)+3*len(e.saved))
}

func (c *cache) add(key, saved []byte) *entry {
	c.takeAhead(key)
	e := c.values.newEntry()
	e.key, e.saved, e.present = string(key), saved, saved != nil
	c.entries[e.key] = e
	e.place, c.ring = len(c.ring), append(c.ring, e)
	c.owner.CachedBytes += c.sizeOf(e)
	c.owner.AddedBytes += c.sizeOf(e)
	c.index(e)
	return e
}

func (c *cache) remove(e *entry) {
	delete(c.entries, e.key)
	last := len(c.ring) - 1
	c.ring[last].place, c.ring[e.place] = e.place, c.ring[last]
	c.ring[last], c.ring = nil, c.ring[:last]
	c.owner.CachedBytes -= c.sizeOf(e)
	if c.indexes(e) {
		c.ordered.Delete(e.key)
	}
	c.noteLeaving(e)
}

func (c *cache) indexes(e *entry) bool {
	return c.ordered != nil && (c.store.Unscanned == nil || !c.store.Unscanned(e.key))
}

func (c *cache) index(e *entry) {
	switch {
	case !c.indexes(e):
	case e.present:
		c.ordered.Insert(e.key)
	default:
		c.ordered.Delete(e.key)
	}
}

func (c *cache) setPresent(e *entry, present bool) {
	if e.present != present {
		e.present = present
		c.index(e)
	}
}

func (c *cache) touch(e *entry) {
	*c.owner.Touches++
	if !e.touched {
		e.touched, e.used = true, true
		c.touched = append(c.touched, e)
	}
}

// get returns a key's entry, decoded, or nil if it has no value. Unless it must be kept,
// that may be one outside the cache.
func (c *cache) get(key []byte, keep bool) *entry {
	if c.hidden(key) {
		return nil
	}
	e := c.entries[string(key)]
	if e != nil || c.complete {
		c.owner.Hits++
		return c.read(e)
	}
	saved, err := c.load(key)
	if !c.check(err) {
		return nil
	}
	if c.store.Uncached || (!keep || saved == nil) && !c.owner.Meter.keepsReads() {
		return c.readPast(saved)
	}
	e = c.add(key, saved)
	e.notInCopy = saved == nil
	c.owner.Meter.loadable -= c.sizeOf(e)
	return c.read(e)
}

func (c *cache) load(key []byte) (saved []byte, _ error) {
	if c.beyond != "" && string(key) >= c.beyond {
		c.owner.Hits++
		return nil, nil
	}
	if stored, known := c.recall(key); known {
		if c.owner.Hits++; stored != nil {
			saved = slices.Concat(changeHead, stored)
		}
		return saved, nil
	}
	c.owner.Misses++
	if saved, known := c.takeAhead(key); known {
		return saved, nil
	}
	c.missed = c.store.Copy.appendKey(record.Reusable(c.missed)[:0], key)
	saved, err := c.store.Copy.reader.get(c.missed, changeHead, c.absences > 0)
	c.noteFinding(saved)
	return saved, err
}

func (c *cache) noteFinding(saved []byte) {
	if saved == nil {
		c.absences = min(c.absences+3, absencesSpan)
	} else {
		c.absences = max(c.absences-1, -absencesSpan)
	}
}

func (c *cache) readPast(saved []byte) *entry {
	if saved == nil {
		return nil
	}
	e := c.values.newEntry()
	if !c.decode(saved[len(changeHead):], e) {
		return nil
	}
	return e
}

// lend returns a key's entry, which is encoded again at the next undo point.
func (c *cache) lend(key []byte) *entry {
	m := &c.owner.Meter
	e := c.get(key, !m.Spent)
	if e != nil && !e.dirty && !m.Spent {
		e.dirty, e.onlyLent = true, true
		c.owner.DirtyBytes += int64(len(e.saved))
		m.Charge(int64(len(key) + len(e.saved)))
	}
	return e
}

func (c *cache) hidden(key []byte) bool { return c.store.Hides != nil && c.store.Hides(key) }

func (c *cache) read(e *entry) *entry {
	if e == nil || !e.present {
		return nil
	}
	c.touch(e)
	if e.decoded = e.decoded || c.decode(e.saved[len(changeHead):], e); !e.decoded {
		return nil
	}
	return e
}

func (c *cache) decode(encoded []byte, into *entry) bool {
	err := c.values.decode(encoded, into)
	if err != nil {
		c.store.Fail(fmt.Errorf("decoding a stored value: %w", err))
	}
	return err == nil
}

func (c *cache) delete(key []byte) {
	if c.values == nil {
		return
	}
	if e := c.writable(key); e != nil {
		c.values.clear(e)
		c.written(e, key, false)
	}
}

// writable returns the entry to put a key's value in, which must then be written.
func (c *cache) writable(key []byte) *entry {
	if c.store.ReadOnly {
		c.store.Fail(errors.New("it is read-only here: a query cannot write, and a global store is written only from its topic"))
		return nil
	}
	if c.store.Guard != nil {
		c.store.Fail(c.store.Guard)
		return nil
	}
	e := c.entries[string(key)]
	if c.owner.Meter.Spent && (e == nil || !e.dirty) {
		return nil
	}
	if e == nil {
		e = c.add(key, nil)
		e.blind, e.notInCopy = !c.complete, c.complete
	}
	c.touch(e)
	return e
}

func (c *cache) written(e *entry, key []byte, present bool) {
	if !e.dirty || e.onlyLent {
		c.count(e, present)
	}
	e.decoded = present
	c.setPresent(e, present)
	if c.store.OnWrite != nil {
		c.store.OnWrite(key, !present)
	}
}

// count takes note of a key's first write since the last undo point.
func (c *cache) count(e *entry, present bool) {
	size := 0
	if present {
		size = c.weigh(e)
	}
	if e.dirty { // it was counted when it was lent
		grown := int64(max(size-len(e.saved), 0))
		c.owner.DirtyBytes += grown
		c.owner.Meter.Charge(RecordOverhead + grown)
	} else {
		if present {
			c.sample(e)
		}
		c.owner.DirtyBytes += int64(RecordOverhead + len(e.key) + max(c.typicalSize, len(e.saved), size))
		c.owner.Meter.Charge(int64(RecordOverhead + len(e.key) + size))
	}
	e.dirty, e.onlyLent = true, false
}

// sample weighs a value now and then. Values are encoded only at an undo point, and
// large ones must not outgrow the budget before the first.
func (c *cache) sample(e *entry) {
	c.unsampled--
	if c.unsampled >= 0 {
		return
	}
	c.unsampled = 100
	if encoded, err := c.values.encode(c.scratch[:0], e); err == nil {
		c.scratch, c.typicalSize = record.Reusable(encoded), max(c.typicalSize, len(encoded))
	}
}
