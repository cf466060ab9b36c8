package state

import (
	"bytes"
	"iter"

	"github.com/weirstream/weir/internal/state/keyorder"
)

// A backlog's keys are known before its records are processed. Pebble finds many keys in order
// twice as fast as each alone, so a store that is keyed as the records are can read ahead.

// A readAhead has values of the copy. No key of it is in the cache, and the copy changes only
// by way of the cache, so none is ever stale.
type readAhead struct {
	// wanted has the keys that are yet to be read, in order, and room the bytes that they may take.
	wanted []string
	room   int64
	// saved is as an entry's.
	saved map[string][]byte
	bytes int64
}

const (
	aheadOverhead = 80
	// keysAtOnce bounds a call of ReadAhead, even on a slow disk.
	keysAtOnce = 256
)

func aheadSize(key int, saved []byte) int64 { return int64(aheadOverhead + key + len(saved)) }

func (c *cache) keyFor(recordKey []byte) []byte {
	if c.store.KeyFor == nil {
		return recordKey
	}
	c.scratch = c.store.KeyFor(c.scratch[:0], recordKey)
	return c.scratch
}

// Missed reports whether the last key that had to be read from the copy was a record's.
func (s *Store) Missed(recordKey []byte) bool {
	return len(s.cache.missed) > 0 && bytes.Equal(s.Copy.keyIn(s.cache.missed), s.cache.keyFor(recordKey))
}

// Expect gives a store the keys of the next records. It takes as many as it may have room for.
func (s *Store) Expect(keys iter.Seq[[]byte], room int64) {
	c := &s.cache
	if c.ahead.bytes > room/2 { // those were not asked for after all
		s.DropAhead()
	}
	room -= c.ahead.bytes
	c.ahead.room, c.ahead.wanted = room, nil
	var absent []string
	for key := range keys {
		if room < 0 {
			break
		}
		if key = c.keyFor(key); c.entries[string(key)] == nil && string(key) < c.beyond {
			absent, room = append(absent, string(key)), room-aheadSize(len(key)+c.typicalSize, nil)
		}
	}
	for i := range keyorder.Of(len(absent), func(i int) string { return absent[i] }) {
		c.ahead.wanted = append(c.ahead.wanted, absent[i])
	}
}

// ReadAhead reads some of the keys that are expected, and reports whether there were any.
func (s *Store) ReadAhead() bool {
	c, a := &s.cache, &s.cache.ahead
	if len(a.wanted) == 0 {
		return false
	}
	if a.saved == nil {
		a.saved = make(map[string][]byte, len(a.wanted))
	}
	some := a.wanted[:min(len(a.wanted), keysAtOnce)]
	err := s.Copy.db.lsm.seek(c.absences > 0, func(get getter) error {
		for _, key := range some {
			if _, known := a.saved[key]; known || c.entries[key] != nil || a.room < 0 {
				continue
			}
			c.scratch = s.Copy.appendKey(c.scratch[:0], []byte(key))
			saved, err := get(c.scratch, changeHead)
			if err != nil {
				return err
			}
			c.noteFinding(saved)
			a.saved[key], a.room = saved, a.room-aheadSize(len(key), saved)
			c.countAhead(aheadSize(len(key), saved))
		}
		return nil
	})
	// A failure is left for the read that needs the key, which a step answers for.
	if a.wanted = a.wanted[len(some):]; err != nil || a.room < 0 || len(a.wanted) == 0 {
		a.wanted = nil
	}
	return true
}

func (c *cache) countAhead(bytes int64) {
	c.ahead.bytes += bytes
	c.owner.CachedBytes += bytes
}

// takeAhead removes a key that has been read ahead, and returns its value.
func (c *cache) takeAhead(key []byte) (saved []byte, known bool) {
	if saved, known = c.ahead.saved[string(key)]; known {
		delete(c.ahead.saved, string(key))
		c.countAhead(-aheadSize(len(key), saved))
	}
	if len(c.ahead.saved) == 0 {
		c.ahead.saved = nil
	}
	return saved, known
}

// DropAhead forgets what has been read ahead, which eviction leaves.
func (s *Store) DropAhead() {
	c := &s.cache
	c.countAhead(-c.ahead.bytes)
	c.ahead = readAhead{}
}
