package state

import (
	"cmp"
	"slices"
	"strings"
)

// Timers, buffers and users' queues all ask for the first key of a span, delete it, and ask
// again. Each time Pebble would open an iterator, and pass every deletion so far. So the cache
// remembers the stretches of the copy in which its last scans began.
//
// A stretch lists each of its keys that has a value and is not in the cache. It may list
// others, since the cache is asked first. Only a key that leaves the cache can make that untrue.

const (
	maxStretches    = 4
	maxStretchBytes = 32 << 10
	// A stretch that has been used again outlasts this many that are not.
	stretchCredit = 64
)

// A stretch is the keys from one up to but not including another.
type stretch struct {
	from, to string
	backward bool
	listed   []found // in the order of its scans
	reach    int     // keys to list when it next grows
	credit   int
}

func (s *stretch) has(key string) bool { return s.from <= key && key < s.to }

// find returns where a key is listed, or would be.
func (s *stretch) find(key string) (i int, listed bool) {
	return slices.BinarySearchFunc(s.listed, key, func(f found, key string) int {
		if s.backward {
			return strings.Compare(key, f.key)
		}
		return strings.Compare(f.key, key)
	})
}

// gatherStored is readCopy for a store that only this cache writes.
func (c *cache) gatherStored(chunk []found, span Span, size int) (_ []found, more bool) {
	from, to, backward := c.clamp(span)
	first := size == firstSize(span)
	if from >= to {
		return chunk, false
	}
	s := c.stretchAt(from, to, backward)
	if s == nil && first {
		s = c.beginStretch(from, to, backward)
		s.reach = size
	}
	for before := len(chunk); s != nil; {
		chunk, more = c.gatherListed(chunk, s, from, to, size)
		if more = more || from < s.from || s.to < to; !more || len(chunk) > before {
			return chunk, more
		}
		// A long scan leaves the stretch where the next is likely to begin.
		if !first || !c.grow(s, from, to) {
			break
		}
	}
	return c.readCopy(chunk, span, size)
}

// clamp returns the part of a span in which the copy may have keys.
func (c *cache) clamp(span Span) (from, to string, backward bool) {
	if to = c.beyond; span.To != nil {
		to = min(to, string(span.To))
	}
	return string(span.From), to, span.Backward
}

// stretchAt returns one in which a scan begins, or at whose end.
func (c *cache) stretchAt(from, to string, backward bool) *stretch {
	start := from
	if backward {
		start = to
	}
	for _, s := range c.stretches {
		if s.backward == backward && s.from <= start && start <= s.to {
			s.credit = stretchCredit
			return s
		}
	}
	return nil
}

func (c *cache) beginStretch(from, to string, backward bool) *stretch {
	if len(c.stretches) < maxStretches {
		c.stretches = append(c.stretches, &stretch{credit: -stretchCredit})
	}
	for _, s := range c.stretches {
		s.credit = max(s.credit-1, -stretchCredit)
	}
	s := slices.MinFunc(c.stretches, func(a, b *stretch) int { return cmp.Compare(a.credit, b.credit) })
	c.unlist(s, 0, len(s.listed))
	if backward {
		from = to
	}
	*s = stretch{from: from, to: from, backward: backward}
	return s
}

// gatherListed also strikes out the keys that it finds deleted.
func (c *cache) gatherListed(chunk []found, s *stretch, from, to string, size int) (_ []found, more bool) {
	i, _ := s.find(from)
	if s.backward {
		var listed bool
		if i, listed = s.find(to); listed {
			i++
		}
	}
	for taken := 0; i < len(s.listed) && from <= s.listed[i].key && s.listed[i].key < to; {
		switch {
		case deleted(c.entries[s.listed[i].key]):
			c.unlist(s, i, i+1)
		case taken == size:
			return chunk, true
		default:
			chunk, i, taken = append(chunk, s.listed[i]), i+1, taken+1
		}
	}
	return chunk, false
}

// grow has a stretch list the next keys of a scan that has come past all that it had.
func (c *cache) grow(s *stretch, from, to string) (ok bool) {
	passed := slices.ContainsFunc(s.listed, func(f found) bool { return !deleted(c.entries[f.key]) })
	c.unlist(s, 0, len(s.listed))
	unread := Span{From: []byte(s.to), To: []byte(to)}
	switch {
	case s.backward:
		if unread = (Span{From: []byte(from), To: []byte(s.from), Backward: true}); passed {
			s.to = to
		}
	case passed:
		s.from = from
	}
	listed, more, err := c.scanCopy(nil, unread, s.reach, maxStretchBytes)
	if !c.check(err) {
		return false
	}
	switch {
	case s.backward && more:
		s.from = listed[len(listed)-1].key
	case s.backward:
		s.from = from
	case more:
		s.to = listed[len(listed)-1].key + "\x00"
	default:
		s.to = to
	}
	s.listed, s.reach = listed, min(2*s.reach, maxChunk)
	c.owner.CachedBytes += sizeOfListed(listed)
	return true
}

func sizeOfListed(listed []found) (bytes int64) {
	const overhead = 64
	for _, f := range listed {
		bytes += int64(overhead + len(f.key) + len(f.stored))
	}
	return bytes
}

func (c *cache) unlist(s *stretch, i, j int) {
	c.owner.CachedBytes -= sizeOfListed(s.listed[i:j])
	switch {
	case j-i == len(s.listed):
		s.listed = nil
	case i == 0: // as for a queue, in no time
		clear(s.listed[:j])
		s.listed = s.listed[j:]
	default:
		s.listed = slices.Delete(s.listed, i, j)
	}
}

// cutAt ends a stretch just short of one of its keys.
func (c *cache) cutAt(s *stretch, key string) {
	i, _ := s.find(key)
	c.unlist(s, i, len(s.listed))
	if s.backward {
		s.from = key + "\x00"
	} else {
		s.to = key
	}
}

// noteLeaving keeps the stretches true though the cache no longer speaks for a key.
func (c *cache) noteLeaving(e *entry) {
	for _, s := range c.stretches {
		if !s.has(e.key) {
			continue
		}
		if e.present || e.blind {
			c.cutAt(s, e.key)
		} else if i, listed := s.find(e.key); listed {
			c.unlist(s, i, i+1)
		}
	}
}

// shedStretches keeps only what takes no memory: that each begins with no key.
func (c *cache) shedStretches() {
	for _, s := range c.stretches {
		if len(s.listed) > 0 {
			c.cutAt(s, s.listed[0].key)
			s.reach = firstChunk
		}
	}
}

// recall returns the copy's value of a key that is not in the cache, if a stretch has the key.
func (c *cache) recall(key []byte) (stored []byte, known bool) {
	for _, s := range c.stretches {
		if s.from <= string(key) && string(key) < s.to {
			if i, listed := s.find(string(key)); listed {
				stored = s.listed[i].stored
			}
			return stored, true
		}
	}
	return nil, false
}
