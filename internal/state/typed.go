package state

import (
	"slices"
	"unsafe"

	"github.com/weirstream/weir/codec"
)

// A Cache is a store's typed face. It is compiled anew for each type of value, so
// all that does not need the type is in cache.
type Cache[V any] struct{ cache *cache }

// CacheOf opens a store. A store has one definition, so every call has the same V.
func CacheOf[V any](s *Store, values codec.Codec[V]) Cache[V] {
	if s.cache.values == nil {
		s.cache.open(typedValues[V]{values})
	}
	return Cache[V]{&s.cache}
}

// BytesOf is CacheOf for bytes that are never changed in place, so that it need hold them only once.
func BytesOf(s *Store) Cache[[]byte] {
	s.cache.raw = true
	return CacheOf(s, sharedBytes)
}

var sharedBytes = codec.Func(codec.Bytes.Append, func(src []byte) ([]byte, error) { return slices.Clip(src), nil })

// Get returns a key's value.
func (c Cache[V]) Get(key []byte) (value V, ok bool) {
	if e := c.cache.get(key, false); e != nil {
		return *valueIn[V](e), true
	}
	return value, false
}

// Lend is Get for a caller that may change the value in place. The value is encoded again
// at the next undo point, and saved if it differs.
func (c Cache[V]) Lend(key []byte) (value V, ok bool) {
	if e := c.cache.lend(key); e != nil {
		return *valueIn[V](e), true
	}
	return value, false
}

// Cached returns a key's value if that is in memory and decoded, and else the zero value.
func (c Cache[V]) Cached(key []byte) (value V) {
	if e := c.cache.entries[string(key)]; e != nil && e.decoded {
		return *valueIn[V](e)
	}
	return value
}

// Put sets a key's value.
func (c Cache[V]) Put(key []byte, value V) {
	if e := c.cache.writable(key); e != nil {
		*valueIn[V](e) = value
		c.cache.written(e, key, true)
	}
}

// Delete removes a key.
func (c Cache[V]) Delete(key []byte) { c.cache.delete(key) }

// Scan yields a span in order until yield returns false. The key is valid only
// during the call. A key that is deleted before the scan reaches it is not seen;
// one that is added may or may not be.
func (c Cache[V]) Scan(span Span, yield func(key []byte, value V) bool) {
	c.cache.scan(span, func(key []byte, e *entry) bool { return yield(key, *valueIn[V](e)) })
}

// values is what a cache needs to know of its values' type.
type values interface {
	newEntry() *entry
	entrySize() int64
	encode(dst []byte, e *entry) ([]byte, error)
	decode(src []byte, e *entry) error
	clear(e *entry)
}

type typedEntry[V any] struct {
	entry entry
	value V
}

// valueIn relies on every entry being the first field of a typedEntry[V]. That
// spares each key a second allocation, and each read a second cache miss.
func valueIn[V any](e *entry) *V { return &(*typedEntry[V])(unsafe.Pointer(e)).value }

type typedValues[V any] struct{ codec codec.Codec[V] }

func (typedValues[V]) newEntry() *entry { return &new(typedEntry[V]).entry }
func (typedValues[V]) entrySize() int64 { return int64(unsafe.Sizeof(typedEntry[V]{})) }
func (typedValues[V]) clear(e *entry)   { *valueIn[V](e) = *new(V) }

func (v typedValues[V]) encode(dst []byte, e *entry) ([]byte, error) {
	return v.codec.Append(dst, *valueIn[V](e))
}

func (v typedValues[V]) decode(src []byte, e *entry) (err error) {
	*valueIn[V](e), err = v.codec.Decode(src)
	return err
}
