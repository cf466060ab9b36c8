package kstore

import (
	"fmt"
	"iter"
	"reflect"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// A Store is one task's partition of a store. It is for that task's handlers
// alone, not for other goroutines.
//
// Its methods return no errors. If one fails, say because a codec does, the
// record being handled fails with it, and all that it did is undone.
//
// Put keeps a copy of its value, and scans yield copies. Get returns the store's own
// value, so that a large one can be changed in place, and such a change is saved. From a
// table or a global store, Get returns a copy too.
//
// Scans go in the order of the encoded keys, and the store may be written during
// one: a key deleted before the scan reaches it is not seen, and a new key may or
// may not be.
type Store[K, V any] struct {
	store *state.Store
	cache state.Cache[V]
	keys  codec.Codec[K]
	key   []byte
	// keyAuditor sees only the keys that are put: a scan's bounds need not be real ones.
	keyAuditor *value.Auditor[K]
	unordered  *encoding.Name   // of the keys, if a part's bytes do not sort as it does
	copier     *value.Copier[V] // nil if values need no copying
	nests      bool
}

func open[K, V any](store *state.Store, keys codec.Codec[K], values codec.Codec[V]) *Store[K, V] {
	s := &Store[K, V]{store: store, cache: state.CacheOf[V](store, value.Audited(values)), keys: keys, keyAuditor: value.NewAuditor(keys)}
	if name := encoding.Of(keys); hasUnorderedPart(name) {
		s.unordered = &name
	}
	if _, guarded := any(*new(V)).(value.Guarded); !guarded {
		s.copier = value.NewCopier(values)
		s.nests = s.copier.Nests()
	}
	return s
}

func (s *Store[K, V]) passes(err error) bool {
	if err != nil {
		s.store.Fail(err)
	}
	return err == nil
}

func (s *Store[K, V]) encode(dst []byte, key K) ([]byte, bool) {
	dst, err := s.keys.Append(dst, key)
	if err != nil {
		s.store.Fail(fmt.Errorf("encoding a key: %w", err))
	}
	return dst, err == nil
}

// Get returns a key's value, and whether it has one.
func (s *Store[K, V]) Get(key K) (value V, ok bool) {
	if s.key, ok = s.encode(s.key[:0], key); !ok {
		return value, false
	}
	if s.copier == nil {
		return s.cache.Get(s.key)
	}
	if !s.store.ReadOnly && !s.store.Table {
		if s.nests {
			*s.store.Lent()++
		}
		return s.cache.Lend(s.key)
	}
	if value, ok = s.cache.Get(s.key); !ok {
		return value, false
	}
	value, err := s.copier.Copy(value)
	return value, s.passes(err)
}

// Put sets a key's value.
func (s *Store[K, V]) Put(key K, value V) {
	var ok bool
	if s.key, ok = s.encode(s.key[:0], key); !ok {
		return
	}
	err := s.keyAuditor.Check(key)
	switch {
	case s.copier == nil || err != nil:
	case s.nests && *s.store.Lent() > 1: // the handler may have put one thing inside two of them
		value, err = s.copier.Copy(value)
	default:
		value, err = s.copier.Replacement(s.cache.Cached(s.key), value)
	}
	if err != nil {
		s.store.Fail(err)
		return
	}
	s.cache.Put(s.key, value)
}

// Delete removes a key, if it is there.
func (s *Store[K, V]) Delete(key K) {
	var ok bool
	if s.key, ok = s.encode(s.key[:0], key); ok {
		s.cache.Delete(s.key)
	}
}

// All scans the whole store.
func (s *Store[K, V]) All() iter.Seq2[K, V] { return s.scan(state.Span{}, true) }

// From scans the keys from one on.
func (s *Store[K, V]) From(from K) iter.Seq2[K, V] {
	lower, ok := s.encode(nil, from)
	span, sorts := state.Span{From: lower}, true
	if s.unordered != nil {
		span.To, sorts = endAfter(*s.unordered, reflect.ValueOf(from))
	}
	if !sorts {
		s.store.Fail(errUnordered)
	}
	return s.scan(span, ok && sorts)
}

// Range scans the keys from one up to, but not including, another.
func (s *Store[K, V]) Range(from, to K) iter.Seq2[K, V] { return s.between(from, to, false) }

// Backward scans the same keys as [Store.Range], from the last to the first.
func (s *Store[K, V]) Backward(from, to K) iter.Seq2[K, V] { return s.between(from, to, true) }

func (s *Store[K, V]) between(from, to K, backward bool) iter.Seq2[K, V] {
	if s.unordered != nil && !sortsBetween(*s.unordered, reflect.ValueOf(from), reflect.ValueOf(to)) {
		s.store.Fail(errUnordered)
		return s.scan(state.Span{}, false)
	}
	lower, lowerOK := s.encode(nil, from)
	upper, upperOK := s.encode([]byte{}, to)
	return s.scan(state.Span{From: lower, To: upper, Backward: backward}, lowerOK && upperOK)
}

func (s *Store[K, V]) scan(span state.Span, ok bool) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if !ok {
			return
		}
		s.cache.Scan(span, func(encoded []byte, value V) bool {
			key, err := s.keys.Decode(encoded)
			if err != nil {
				s.store.Fail(fmt.Errorf("decoding a stored key: %w", err))
				return false
			}
			if s.copier != nil {
				value, err = s.copier.Copy(value)
			}
			return s.passes(err) && yield(key, value)
		})
	}
}
