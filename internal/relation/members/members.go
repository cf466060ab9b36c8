// Package members keeps sorted sets in a store, two under each group's key.
//
// Most groups are small, and a scan for each would miss the cache. So a group has one entry,
// its head, with the first members of both its sets. The rest are spilled: each is an entry
// of its own, so no value grows with its group, and a change costs the same in any.
//
// Every member in the head is below the set's floor, and every spilled one lies from there to
// its ceiling. Scans keep to those bounds, which close in as members are found at either end.
// So they do not cross the deletions of all the members that have been first or last.
package members

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// headBytes bounds one set's share of a head, which is written again for each change.
const headBytes = 1024

// A Group is a view of one group at a time. Bytes that it is given must not change until it
// is saved, and those that it returns never do.
type Group struct {
	// Time is the owner's to keep.
	Time int64
	Sets [2]Set

	store   *state.Store
	cache   state.Cache[[]byte]
	key     []byte // the head's, and room for a member's
	headLen int
	existed bool
}

// A Set maps members' keys to their values.
type Set struct {
	group          *Group
	number         byte
	first          []member
	spilled        int64
	floor, ceiling []byte
	drained        bool // it has lost its first member
}

type member struct{ key, value []byte }

func (m member) size() int { return len(m.key) + len(m.value) + 2 }

// Open returns a view of a store's groups.
func Open(store *state.Store) *Group {
	store.Unscanned, store.KeyFor = isHead, wire.AppendSized[[]byte]
	g := &Group{store: store, cache: state.BytesOf(store)}
	for i := range g.Sets {
		g.Sets[i] = Set{group: g, number: byte(i)}
	}
	return g
}

func isHead(key string) bool {
	size, n := binary.Uvarint([]byte(key[:min(len(key), binary.MaxVarintLen64)]))
	return uint64(len(key)-n) == size
}

// Load turns to a group, and forgets what was not saved of the last.
func (g *Group) Load(key []byte) {
	g.key = wire.AppendSized(g.key[:0], key)
	g.headLen = len(g.key)
	var c wire.Cursor // with no head, all reads as zero
	c.Rest, g.existed = g.cache.Get(g.key)
	g.Time = c.Varint()
	for i := range g.Sets {
		g.Sets[i].read(&c)
	}
	if g.existed && c.Broken {
		g.store.Fail(c.Err())
	}
}

// IsNew reports whether the group had no members when it was loaded.
func (g *Group) IsNew() bool { return !g.existed }

// Save writes the head, or deletes it if both sets are empty.
func (g *Group) Save() {
	if g.Sets[0].Len()+g.Sets[1].Len() == 0 {
		g.cache.Delete(g.key[:g.headLen])
		return
	}
	size := 4 * binary.MaxVarintLen64
	for i := range g.Sets {
		size += g.Sets[i].balance()
	}
	head := binary.AppendVarint(make([]byte, 0, size), g.Time)
	for i := range g.Sets {
		head = g.Sets[i].append(head)
	}
	g.cache.Put(g.key[:g.headLen], head)
}

// ClearSome removes a group's members, or some if it has many, and reports whether they have all gone.
func (g *Group) ClearSome(key []byte) (done bool) {
	const atOnce = 256
	g.Load(key)
	for i := range g.Sets {
		var keys [][]byte
		for key := range g.Sets[i].From(nil) {
			keys = append(keys, bytes.Clone(key))
			if len(keys) == atOnce {
				break
			}
		}
		for _, key := range keys {
			g.Sets[i].Remove(key)
		}
	}
	g.Save()
	return g.Sets[0].Len()+g.Sets[1].Len() == 0
}

func (s *Set) read(c *wire.Cursor) {
	s.first, s.floor, s.ceiling, s.drained = s.first[:0], nil, nil, false
	if s.spilled = c.Varint(); s.spilled > 0 {
		s.floor = c.Nullable()
		s.ceiling = c.Nullable()
	}
	for key := c.Nullable(); key != nil; key = c.Nullable() {
		s.first = append(s.first, member{key, c.Nullable()})
	}
}

func (s *Set) append(dst []byte) []byte {
	dst = binary.AppendVarint(dst, s.spilled)
	if s.spilled > 0 {
		dst = wire.AppendNullable(wire.AppendNullable(dst, s.floor), s.ceiling)
	}
	for _, m := range s.first {
		dst = wire.AppendNullable(wire.AppendNullable(dst, m.key), m.value)
	}
	return wire.AppendNullable(dst, nil)
}

// balance moves members between the head and the rest, and returns the bytes that stay.
func (s *Set) balance() (size int) {
	if s.drained && len(s.first) == 0 && s.spilled > 0 {
		s.refill()
	}
	for _, m := range s.first {
		size += m.size()
	}
	for size > headBytes {
		last := s.first[len(s.first)-1]
		s.spill(last)
		s.first, s.floor, size = s.first[:len(s.first)-1], last.key, size-last.size()
	}
	return size + len(s.floor) + len(s.ceiling)
}

func (s *Set) spill(m member) {
	s.group.cache.Put(s.storeKey(m.key), bytes.Clone(m.value))
	if s.spilled == 0 || bytes.Compare(m.key, s.ceiling) > 0 {
		s.ceiling = m.key
	}
	s.spilled++
}

func (s *Set) refill() {
	room := headBytes / 2
	for key, value := range s.scan(s.floor, false) {
		m := member{bytes.Clone(key), value}
		s.floor = m.key
		if room -= m.size(); room < 0 {
			return
		}
		s.group.cache.Delete(s.storeKey(key))
		s.first, s.spilled = append(s.first, m), s.spilled-1
	}
}

func (s *Set) storeKey(member []byte) []byte {
	g := s.group
	g.key = append(append(g.key[:g.headLen], s.number), member...)
	return g.key
}

func (s *Set) isSpilled(key []byte) bool { return s.spilled > 0 && bytes.Compare(key, s.floor) >= 0 }

func (s *Set) search(key []byte) (at int, found bool) {
	return slices.BinarySearchFunc(s.first, key, func(m member, key []byte) int { return bytes.Compare(m.key, key) })
}

// Len returns the number of members.
func (s *Set) Len() int64 { return int64(len(s.first)) + s.spilled }

// Get returns a member's value.
func (s *Set) Get(key []byte) (value []byte, found bool) {
	if s.isSpilled(key) {
		return s.group.cache.Get(s.storeKey(key))
	}
	if at, found := s.search(key); found {
		return s.first[at].value, true
	}
	return nil, false
}

// Add adds a member that is not there. Neither its key nor its value may be nil.
func (s *Set) Add(key, value []byte) {
	if s.isSpilled(key) {
		s.spill(member{key, value})
		return
	}
	at, _ := s.search(key)
	s.first = slices.Insert(s.first, at, member{key, value})
}

// Replace sets the value of a member that is there.
func (s *Set) Replace(key, value []byte) {
	if s.isSpilled(key) {
		s.group.cache.Put(s.storeKey(key), bytes.Clone(value))
		return
	}
	at, _ := s.search(key)
	s.first[at].value = value
}

// Remove removes a member that is there.
func (s *Set) Remove(key []byte) {
	if s.isSpilled(key) {
		s.group.cache.Delete(s.storeKey(key))
		s.spilled, s.drained = s.spilled-1, s.drained || bytes.Equal(key, s.floor)
		return
	}
	at, _ := s.search(key)
	s.first, s.drained = slices.Delete(s.first, at, at+1), true
}

// From yields the members from a key on, in order. A key is valid until the next is yielded.
// The set must not change meanwhile.
func (s *Set) From(key []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		at, _ := s.search(key)
		for _, m := range s.first[at:] {
			if !yield(m.key, m.value) {
				return
			}
		}
		if s.isSpilled(key) {
			s.scan(key, false)(yield)
		} else if s.spilled > 0 {
			s.scan(s.floor, false)(yield)
		}
	}
}

// Last returns the highest key of a set that is not empty.
func (s *Set) Last() []byte {
	if s.spilled == 0 {
		return s.first[len(s.first)-1].key
	}
	if _, found := s.Get(s.ceiling); !found {
		for key := range s.scan(s.floor, true) {
			s.ceiling = bytes.Clone(key)
			break
		}
	}
	return s.ceiling
}

func (s *Set) scan(from []byte, backward bool) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		start := s.group.headLen + 1
		span := state.Span{From: bytes.Clone(s.storeKey(from)), Backward: backward}
		span.To = append(bytes.Clone(s.storeKey(s.ceiling)), 0)
		s.group.cache.Scan(span, func(key, value []byte) bool { return yield(key[start:], value) })
	}
}
