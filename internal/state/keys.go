package state

import "bytes"

// BeginningWith returns the span of the keys that have a prefix.
func BeginningWith(prefix []byte) Span {
	for last := len(prefix) - 1; last >= 0; last-- {
		if prefix[last] < 0xFF {
			return Span{From: prefix, To: append(bytes.Clone(prefix[:last]), prefix[last]+1)}
		}
	}
	return Span{From: prefix}
}

// These methods see a store's keys alone, whatever its types, and those that it Hides too.

// IsOpen reports whether the store has been given its type, as the others need.
func (s *Store) IsOpen() bool { return s.cache.values != nil }

// Has reports whether a key has a value.
func (s *Store) Has(key []byte) bool {
	c := &s.cache
	if e := c.entries[string(key)]; e != nil || c.complete {
		return e != nil && e.present
	}
	saved, err := c.load(key)
	return c.check(err) && saved != nil
}

// Keys is Cache.Scan without the values.
func (s *Store) Keys(span Span, yield func(key []byte) bool) {
	s.cache.walk(span, func(key []byte, f found) bool {
		present := f.stored != nil
		if e := s.cache.entries[f.key]; e != nil {
			present = e.present
		}
		return !present || yield(key)
	})
}
