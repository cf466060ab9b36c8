package kstore

import (
	"bytes"
	"fmt"
	"iter"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/value"
)

// A MapDefinition describes a store with a map under each key, from members to values.
type MapDefinition[K, M, V any] struct {
	collectionDefinition[K, V]
	members codec.Codec[M]
}

// DefineMap is [Define] for maps. Each member is an entry of its own, so a map may have any
// size. A TTL clears a whole map, that long after it was last changed.
func DefineMap[K, M, V any](name string, keys codec.Codec[K], members codec.Codec[M], values codec.Codec[V], options ...Option) *MapDefinition[K, M, V] {
	return &MapDefinition[K, M, V]{defineCollection("map", name, keys, members, values, options), members}
}

// Open returns the task's maps, as [Definition.Open] does a store.
func (d *MapDefinition[K, M, V]) Open(scope Scope) *Maps[K, M, V] {
	return &Maps[K, M, V]{d.open(scope), value.Audited(d.members)}
}

// Maps are one task's maps.
type Maps[K, M, V any] struct {
	all     collections[K, V]
	members codec.Codec[M]
}

// Of returns a key's map, which is empty until something is put.
func (m *Maps[K, M, V]) Of(key K) Map[M, V] { return Map[M, V]{m.all.of(key), m.all.items, m.members} }

// A Map stands for one key's map. It fails, and copies its values, as a [Store] does.
//
// Iterations go in the order of the encoded members. The map may be changed during one,
// which sees all that happens ahead of it, and ends if the map is emptied.
type Map[M, V any] struct {
	c       collection
	items   *Store[[]byte, V]
	members codec.Codec[M]
}

// keyOf returns a member's key in the store, and the part of that which is the member.
// Both are valid until the next call.
func (m Map[M, V]) keyOf(h head, member M) (key, encoded []byte, ok bool) {
	start := m.c.start(h)
	key, err := m.members.Append(start, member)
	if err != nil {
		m.c.heads.Fail(fmt.Errorf("encoding a member: %w", err))
		return nil, nil, false
	}
	return key, key[len(start):], true
}

// Len returns the number of members.
func (m Map[M, V]) Len() int { return int(m.c.head().length) }

// Get returns a member's value, and whether it has one.
func (m Map[M, V]) Get(member M) (value V, ok bool) {
	h := m.c.head()
	key, _, ok := m.keyOf(h, member)
	if !ok || h.length == 0 {
		return value, false
	}
	return m.items.Get(key)
}

// Put sets a member's value.
func (m Map[M, V]) Put(member M, value V) { m.put(member, value) }

func (m Map[M, V]) put(member M, value V) (isNew bool) {
	h := m.c.headToGrow()
	key, encoded, ok := m.keyOf(h, member)
	if !ok {
		return false
	}
	if h.length == 0 || string(encoded) < h.first {
		h.first = string(encoded)
	}
	if h.length == 0 || string(encoded) > h.last {
		h.last = string(encoded)
	}
	if isNew = !m.has(h, key); isNew {
		h.added, h.length = h.added+1, h.length+1
	}
	m.items.Put(key, value)
	m.c.save(h)
	return isNew
}

func (m Map[M, V]) has(h head, key []byte) (found bool) {
	if h.length > 0 {
		_, found = m.items.cache.Get(key)
	}
	return found
}

// Delete removes a member, and reports whether it was there.
func (m Map[M, V]) Delete(member M) bool {
	h := m.c.head()
	key, encoded, ok := m.keyOf(h, member)
	if !ok || !m.has(h, key) {
		return false
	}
	m.items.Delete(key)
	h.length--
	switch {
	case h.length == 0:
	case string(encoded) == h.first:
		h.first = m.outermost(h, false)
	case string(encoded) == h.last:
		h.last = m.outermost(h, true)
	}
	m.c.save(h)
	return true
}

// span returns the keys from the first member's to the last's, and where the member is in each.
func (m Map[M, V]) span(h head, backward bool) (_ state.Span, memberAt int) {
	start := m.c.start(h)
	return state.Span{From: append(bytes.Clone(start), h.first...), To: append(append(bytes.Clone(start), h.last...), 0), Backward: backward}, len(start)
}

func (m Map[M, V]) outermost(h head, backward bool) (member string) {
	span, memberAt := m.span(h, backward)
	m.items.cache.Scan(span, func(key []byte, _ V) bool {
		member = string(key[memberAt:])
		return false
	})
	return member
}

// Clear removes all the members at once. Later steps delete them from the store.
func (m Map[M, V]) Clear() { m.c.clear(m.c.head()) }

// All yields the members in order, with their values.
func (m Map[M, V]) All() iter.Seq2[M, V] { return m.each(false) }

// Backward is [Map.All] from the last member to the first.
func (m Map[M, V]) Backward() iter.Seq2[M, V] { return m.each(true) }

// each scans afresh whenever a member has been added. Whether a scan that is under way sees
// one depends on what is cached, and no result may.
func (m Map[M, V]) each(backward bool) iter.Seq2[M, V] {
	return func(yield func(M, V) bool) {
		h := m.c.head()
		span, memberAt := m.span(h, backward)
		for grown := h.length > 0; grown; {
			grown = false
			for key, value := range m.items.scan(span, true) {
				member, err := m.members.Decode(key[memberAt:])
				if !m.items.passes(err) || !yield(member, value) {
					return
				}
				now := m.c.head()
				if now.generation != h.generation {
					return
				}
				if grown = now.added != h.added; grown {
					h = now
					span, _ = m.span(h, backward)
					span = after(key, span)
					break
				}
			}
		}
	}
}

// after returns what is left of a span once a scan has come to a key.
func after(key []byte, span state.Span) state.Span {
	if span.Backward {
		span.To = key
	} else {
		span.From = slices.Concat(key, []byte{0})
	}
	return span
}
