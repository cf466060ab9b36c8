// Package combine holds one value for each encoded key, for the length of an epoch.
package combine

import (
	"hash/maphash"
	"iter"
	"unsafe"
)

// A Table is a hash table that allocates nothing once it has grown, and keeps its
// keys in the order first seen. That makes flushing repeatable, and puts the hot
// keys of a skewed stream side by side in the processor's cache.
type Table[V any] struct {
	// slots holds the top bits of a hash and an entry's number, from 1.
	slots   []uint32
	entries []entry[V]
	keys    []byte
	seed    maphash.Seed
}

type entry[V any] struct {
	start, end uint32 // of the key in keys
	value      V
}

const (
	numberBits = 26
	numberMask = 1<<numberBits - 1
	minSlots   = 64
)

// New returns an empty table.
func New[V any]() *Table[V] {
	return &Table[V]{slots: make([]uint32, minSlots), seed: maphash.MakeSeed()}
}

// Find returns the place of a key's value, which is valid until the next call.
// If the key is new, it also returns about how many bytes that took.
func (t *Table[V]) Find(key []byte) (value *V, added int) {
	hash := maphash.Bytes(t.seed, key)
	tag, mask := uint32(hash>>32)&^numberMask, uint32(len(t.slots)-1)
	i := uint32(hash) & mask
	for ; t.slots[i] != 0; i = (i + 1) & mask {
		if slot := t.slots[i]; slot&^numberMask == tag {
			if e := &t.entries[slot&numberMask-1]; string(t.keys[e.start:e.end]) == string(key) {
				return &e.value, 0
			}
		}
	}
	start := len(t.keys)
	t.keys = append(t.keys, key...)
	t.entries = append(t.entries, entry[V]{start: uint32(start), end: uint32(len(t.keys))})
	t.slots[i] = tag | uint32(len(t.entries))
	if 2*len(t.entries) > len(t.slots) {
		t.grow()
	}
	e := &t.entries[len(t.entries)-1]
	return &e.value, int(unsafe.Sizeof(*e)) + 12 + len(key)
}

func (t *Table[V]) grow() {
	t.slots = make([]uint32, 2*len(t.slots))
	mask := uint32(len(t.slots) - 1)
	for n := range t.entries {
		hash := maphash.Bytes(t.seed, t.keys[t.entries[n].start:t.entries[n].end])
		i := uint32(hash) & mask
		for t.slots[i] != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = uint32(hash>>32)&^numberMask | uint32(n+1)
	}
}

// Drain yields every key and value, and empties the table.
func (t *Table[V]) Drain() iter.Seq2[[]byte, *V] {
	return func(yield func([]byte, *V) bool) {
		if len(t.entries) == 0 {
			return
		}
		for n := range t.entries {
			if e := &t.entries[n]; !yield(t.keys[e.start:e.end:e.end], &e.value) {
				break
			}
		}
		// Emptying must cost what the epoch did, not what the largest one did.
		if len(t.slots) > minSlots && len(t.slots) > 32*len(t.entries) {
			t.slots, t.entries, t.keys = make([]uint32, len(t.slots)/2), nil, nil
		}
		clear(t.slots)
		clear(t.entries)
		t.entries, t.keys = t.entries[:0], t.keys[:0]
	}
}
