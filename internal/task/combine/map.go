// Package combine holds one value for each encoded key, for the length of an epoch.
package combine

import (
	"encoding/binary"
	"hash/maphash"
	"iter"
	"math/bits"
	"math/rand/v2"
	"unsafe"

	"github.com/weirstream/weir/internal/state/keyorder"
	"github.com/weirstream/weir/internal/wire/spare"
)

// A Map is a hash table that allocates nothing once it has grown, and keeps its
// keys in the order first seen. That makes flushing repeatable, and puts the hot
// keys of a skewed stream side by side in the processor's cache.
type Map[V any] struct {
	index
	entries []entry[V]
	// Borrows, if set, says whether the memory is another's, and must go when the map is emptied.
	Borrows *bool
}

type entry[V any] struct {
	key   packedKey
	value V
}

// A packedKey holds a short key itself, and its length in the last byte, so that finding
// it reads no third place in memory. For a longer one it has its bounds in index.long.
type packedKey [16]byte

const (
	maxShort = 15
	isLong   = 0xff

	numberBits = 26
	numberMask = 1<<numberBits - 1
	minSlots   = 64
)

func (k *packedKey) words() (low, high uint64) {
	return binary.LittleEndian.Uint64(k[:]), binary.LittleEndian.Uint64(k[8:])
}

// shortWords returns the words of a short key once it is packed.
func shortWords(key []byte) (low, high uint64) {
	n := uint(len(key))
	switch {
	case n >= 8:
		low, high = binary.LittleEndian.Uint64(key), binary.LittleEndian.Uint64(key[n-8:])>>(8*(16-n))
	case n >= 4:
		low = uint64(binary.LittleEndian.Uint32(key)) | uint64(binary.LittleEndian.Uint32(key[n-4:]))<<(8*(n-4))
	case n > 0:
		low = uint64(key[0]) | uint64(key[n/2])<<(8*(n/2)) | uint64(key[n-1])<<(8*(n-1))
	}
	return low, high | uint64(n)<<56
}

// An index is the part of a map that does not depend on its values.
type index struct {
	// slots holds the top bits of a hash and an entry's number, from 1.
	slots []uint32
	long  []byte
	// The seeds are random, so that no input can be made to collide. They choose
	// only the slots: no order or size that a caller sees depends on them.
	seeds    [2]uint64
	longSeed maphash.Seed
}

func (x *index) hashShort(low, high uint64) uint64 {
	hi, lo := bits.Mul64(low^x.seeds[0], high^x.seeds[1])
	hi, lo = bits.Mul64(hi^lo, 0x9e3779b97f4a7c15)
	return hi ^ lo
}

func (x *index) bytesOf(k *packedKey) []byte {
	if n := k[maxShort]; n != isLong {
		return k[:n:n]
	}
	start, end := binary.LittleEndian.Uint32(k[:]), binary.LittleEndian.Uint32(k[4:])
	return x.long[start:end:end]
}

func (x *index) hashOf(k *packedKey) uint64 {
	if k[maxShort] == isLong {
		return maphash.Bytes(x.longSeed, x.bytesOf(k))
	}
	return x.hashShort(k.words())
}

func (x *index) pack(key []byte) (k packedKey) {
	if len(key) <= maxShort {
		k[maxShort] = byte(copy(k[:], key))
		return k
	}
	binary.LittleEndian.PutUint32(k[:], uint32(len(x.long)))
	x.long = append(x.long, key...)
	binary.LittleEndian.PutUint32(k[4:], uint32(len(x.long)))
	k[maxShort] = isLong
	return k
}

func tagOf(hash uint64) uint32 { return uint32(hash>>32) &^ numberMask }

func (x *index) insert(hash uint64, number int) {
	mask := uint32(len(x.slots) - 1)
	i := uint32(hash) & mask
	for x.slots[i] != 0 {
		i = (i + 1) & mask
	}
	x.slots[i] = tagOf(hash) | uint32(number)
}

// New returns an empty map.
func New[V any]() *Map[V] {
	return &Map[V]{index: index{slots: make([]uint32, minSlots), seeds: [2]uint64{rand.Uint64(), rand.Uint64()}, longSeed: maphash.MakeSeed()}}
}

// Find returns the place of a key's value, which is valid until the next call.
// If the key is new, it also returns about how many bytes that took.
func (m *Map[V]) Find(key []byte) (value *V, added int) {
	var low, high, hash uint64
	short := len(key) <= maxShort
	if short {
		low, high = shortWords(key)
		hash = m.hashShort(low, high)
	} else {
		hash = maphash.Bytes(m.longSeed, key)
	}
	tag, mask := tagOf(hash), uint32(len(m.slots)-1)
	for i := uint32(hash) & mask; m.slots[i] != 0; i = (i + 1) & mask {
		if slot := m.slots[i]; slot&^numberMask == tag {
			e := &m.entries[slot&numberMask-1]
			if l, h := e.key.words(); short && l == low && h == high || !short && string(m.bytesOf(&e.key)) == string(key) {
				return &e.value, 0
			}
		}
	}
	before := len(m.long)
	m.entries = append(spare.Doubled(m.entries), entry[V]{key: m.pack(key)})
	m.insert(hash, len(m.entries))
	if 2*len(m.entries) > len(m.slots) {
		m.slots = make([]uint32, 2*len(m.slots))
		for n := range m.entries {
			m.insert(m.hashOf(&m.entries[n].key), n+1)
		}
	}
	e := &m.entries[len(m.entries)-1]
	return &e.value, int(unsafe.Sizeof(*e)) + 12 + len(m.long) - before
}

// Drain yields every key and value, and empties the map. The keys stay as they are
// until the next Find.
func (m *Map[V]) Drain() iter.Seq2[[]byte, *V] {
	return func(yield func([]byte, *V) bool) {
		for n := range m.entries {
			if e := &m.entries[n]; !yield(m.bytesOf(&e.key), &e.value) {
				break
			}
		}
		m.Reset()
	}
}

// DrainSorted is Drain in the order of the keys.
func (m *Map[V]) DrainSorted() iter.Seq2[[]byte, *V] {
	return func(yield func([]byte, *V) bool) {
		key := func(n int) []byte { return m.bytesOf(&m.entries[n].key) }
		for n := range keyorder.Of(len(m.entries), key) {
			if !yield(key(n), &m.entries[n].value) {
				break
			}
		}
		m.Reset()
	}
}

// Reset empties the map.
func (m *Map[V]) Reset() {
	if len(m.entries) == 0 {
		return
	}
	if m.Borrows != nil && *m.Borrows && len(m.slots) > minSlots {
		m.slots, m.entries, m.long = make([]uint32, minSlots), nil, nil
		return
	}
	for n := range m.entries {
		m.entries[n].value = *new(V)
	}
	// Emptying must cost what the epoch did, not what the largest one did.
	if len(m.slots) > minSlots && len(m.slots) > 32*len(m.entries) {
		m.slots, m.entries, m.long = make([]uint32, len(m.slots)/2), nil, nil
	}
	clear(m.slots)
	m.entries, m.long = m.entries[:0], m.long[:0]
}
