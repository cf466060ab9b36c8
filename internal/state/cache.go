package state

import (
	"bytes"
	"errors"
	"fmt"
	"unsafe"

	"github.com/tidwall/btree"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/wire"
)

type entry[V any] struct {
	key string
	// staged is the changelog value as of the last stage, or nil if the key had
	// none. It is never changed in place: records in flight share it.
	staged []byte
	value  V // meaningful if decoded

	blind     bool // written without being read, so staged says nothing
	present   bool // the key has a value now
	decoded   bool
	touched   bool // read or written since the last stage
	dirty     bool
	unwritten bool // staged is newer than the copy
	used      bool // since the last eviction
}

// A Cache holds decoded values over a copy, so that a hot key is encoded once an
// epoch and written to Pebble once a checkpoint.
type Cache[V any] struct {
	table   *Table
	owner   *Owner
	values  codec.Codec[V]
	entries map[string]*entry[V]
	// complete means that every key of the store is here, so Pebble is never
	// read. It holds until the first eviction.
	complete bool
	// ordered indexes the entries once the store has been scanned. Absent keys
	// are in it only while they must hide a key of the copy.
	ordered *btree.Map[string, *entry[V]]

	touched  []*entry[V]
	prepared [][]byte // for the dirty ones of touched, in turn
	pending  []*entry[V]

	typicalSize int // of the values last encoded
	unsampled   int // keys to write before a value is next weighed
	scratch     []byte
}

var changeHead = wire.BeginChange(nil)

// A store this small is read whole when it is opened.
const preloadBytes = 128 << 10

func newCache[V any](t *Table, values codec.Codec[V]) *Cache[V] {
	c := &Cache[V]{table: t, owner: t.owner, values: values, entries: map[string]*entry[V]{}}
	if t.ReadOnly {
		return c
	}
	limit := c.owner.CachedBytes + preloadBytes
	err := t.Copy.Scan(Span{}, func(key, value []byte) bool {
		c.add(key, append(wire.BeginChange(nil), value...))
		return c.owner.CachedBytes < limit
	})
	c.complete = c.check(err) && c.owner.CachedBytes < limit
	return c
}

func (c *Cache[V]) check(err error) bool {
	if err != nil {
		c.table.Fail(err)
	}
	return err == nil
}

// size guesses that a decoded value takes twice its encoding.
func (e *entry[V]) size() int64 {
	const mapAndIndex = 64
	return int64(unsafe.Sizeof(*e)) + mapAndIndex + int64(len(e.key)+3*len(e.staged))
}

func (c *Cache[V]) add(key, staged []byte) *entry[V] {
	e := &entry[V]{key: string(key), staged: staged, present: staged != nil}
	c.entries[e.key] = e
	c.owner.CachedBytes += e.size()
	c.index(e)
	return e
}

func (c *Cache[V]) remove(e *entry[V]) {
	delete(c.entries, e.key)
	c.owner.CachedBytes -= e.size()
	if c.ordered != nil {
		c.ordered.Delete(e.key)
	}
}

func (c *Cache[V]) index(e *entry[V]) {
	switch {
	case c.ordered == nil:
	case e.present || !c.complete:
		c.ordered.Set(e.key, e)
	default:
		c.ordered.Delete(e.key)
	}
}

func (c *Cache[V]) setPresent(e *entry[V], present bool) {
	if e.present != present {
		e.present = present
		c.index(e)
	}
}

func (c *Cache[V]) touch(e *entry[V]) {
	if !e.touched {
		e.touched, e.used = true, true
		c.touched = append(c.touched, e)
	}
}

// Get returns a key's value.
func (c *Cache[V]) Get(key []byte) (value V, ok bool) {
	e := c.entries[string(key)]
	if e != nil || c.complete {
		c.owner.Hits++
		return c.valueOf(e)
	}
	c.owner.Misses++
	c.scratch = c.table.Copy.appendKey(c.scratch[:0], key)
	staged, err := c.table.Copy.read(c.scratch, changeHead)
	if !c.check(err) {
		return value, false
	}
	return c.valueOf(c.add(key, staged))
}

func (c *Cache[V]) valueOf(e *entry[V]) (value V, ok bool) {
	if e == nil || !e.present {
		return value, false
	}
	c.touch(e)
	if !e.decoded {
		e.value, e.decoded = c.decode(e.staged[len(changeHead):])
	}
	return e.value, e.decoded
}

func (c *Cache[V]) decode(encoded []byte) (V, bool) {
	value, err := c.values.Decode(encoded)
	if err != nil {
		c.table.Fail(fmt.Errorf("decoding a stored value: %w", err))
	}
	return value, err == nil
}

// Put sets a key's value.
func (c *Cache[V]) Put(key []byte, value V) { c.write(key, value, true) }

// Delete removes a key.
func (c *Cache[V]) Delete(key []byte) {
	var none V
	c.write(key, none, false)
}

func (c *Cache[V]) write(key []byte, value V, present bool) {
	if c.table.ReadOnly {
		c.table.Fail(errors.New("a global store is written only from its topic"))
		return
	}
	e := c.entries[string(key)]
	if e == nil {
		e = c.add(key, nil)
		e.blind = !c.complete
	}
	c.touch(e)
	if !e.dirty {
		if e.dirty = true; present {
			c.sample(value)
		}
		c.owner.DirtyBytes += int64(RecordOverhead + len(key) + max(c.typicalSize, len(e.staged)))
	}
	e.value, e.decoded = value, present
	c.setPresent(e, present)
	if c.table.OnWrite != nil {
		c.table.OnWrite(key, !present)
	}
}

// sample weighs a value now and then. Values are encoded only at a stage, and
// large ones must not outgrow the budget before the first.
func (c *Cache[V]) sample(value V) {
	if c.unsampled--; c.unsampled >= 0 {
		return
	}
	c.unsampled = 100
	if encoded, err := c.values.Append(c.scratch[:0], value); err == nil {
		c.scratch, c.typicalSize = encoded, max(c.typicalSize, len(encoded))
	}
}

// RecordOverhead is about what a record costs in memory, beyond its bytes, on
// its way to Kafka.
const RecordOverhead = 256

func (c *Cache[V]) prepare() error {
	c.prepared = c.prepared[:0]
	for _, e := range c.touched {
		if !e.dirty {
			continue
		}
		change, err := c.encode(e)
		if err != nil {
			return fmt.Errorf("store %s, key %.100q: %w", c.table.Copy.Store, e.key, err)
		}
		c.prepared = append(c.prepared, change)
	}
	return nil
}

func (c *Cache[V]) encode(e *entry[V]) (change []byte, err error) {
	if e.present {
		if c.scratch, err = c.values.Append(wire.BeginChange(c.scratch[:0]), e.value); err != nil {
			return nil, err
		}
		change = bytes.Clone(c.scratch)
		c.typicalSize += (len(change) - c.typicalSize) / 4
	}
	if size, limit := len(e.key)+len(change), c.table.MaxBytes; limit > 0 && size > limit {
		return nil, fmt.Errorf("the entry takes %d bytes, and its changelog topic allows %d: keep less under one key, or raise the topic's max.message.bytes", size, limit)
	}
	return change, nil
}

func (c *Cache[V]) stage(log func(key string, change []byte)) {
	changes := c.prepared
	for _, e := range c.touched {
		e.touched = false
		if !e.dirty {
			continue
		}
		change := changes[0]
		changes, e.dirty = changes[1:], false
		if e.blind || !bytes.Equal(change, e.staged) {
			log(e.key, change)
			c.restage(e, change)
		}
		c.dropIfEmpty(e)
	}
	clear(c.prepared)
	c.clearTouched()
}

func (c *Cache[V]) restage(e *entry[V], change []byte) {
	c.owner.CachedBytes -= e.size()
	e.staged, e.blind = change, false
	c.owner.CachedBytes += e.size()
	if !e.unwritten {
		e.unwritten = true
		c.pending = append(c.pending, e)
	}
}

// dropIfEmpty removes an entry that neither holds a value nor hides one.
func (c *Cache[V]) dropIfEmpty(e *entry[V]) {
	if e.staged == nil && !e.unwritten && !e.touched {
		c.remove(e)
	}
}

func (c *Cache[V]) rollback() {
	var none V
	for _, e := range c.touched {
		e.value, e.decoded, e.touched, e.dirty = none, false, false, false
		c.setPresent(e, e.staged != nil)
		c.dropIfEmpty(e)
	}
	c.clearTouched()
}

func (c *Cache[V]) clearTouched() {
	clear(c.touched)
	c.touched = c.touched[:0]
}
