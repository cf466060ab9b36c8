package state

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tidwall/btree"
)

// A scan reads a few keys at a time and holds no iterator in between, so its
// caller may write the store as it goes. Most scans want only the first keys,
// so the chunks start small.
const (
	firstChunk     = 4
	maxChunk       = 512
	maxChunkBytes  = 256 << 10
	chunkExpansion = 4
)

// firstSize is one going backward. That is how the key before another is found, and beyond it
// are often only deletions.
func firstSize(span Span) int {
	if span.Backward {
		return 1
	}
	return firstChunk
}

type found struct {
	key    string
	stored []byte // the copy's value; nil for a key that the cache offered
}

// An index is a btree.Set. As with lsm, the interface spares importers its code.
type index interface {
	Insert(key string)
	Delete(key string)
	Ascend(from string, yield func(string) bool)
	Descend(from string, yield func(string) bool)
	Reverse(yield func(string) bool)
}

func (c *cache) scan(span Span, yield func(key []byte, e *entry) bool) {
	c.walk(span, func(key []byte, f found) bool {
		if c.hidden(key) {
			return true
		}
		e := c.resolve(f)
		return e == nil || yield(key, e)
	})
}

// walk visits the keys that have values. One may have been deleted by an earlier visit.
func (c *cache) walk(span Span, visit func(key []byte, f found) bool) {
	if c.ordered == nil {
		c.ordered, c.passing = new(btree.Set[string]), c.values.newEntry()
		for _, e := range c.ring {
			c.index(e)
		}
	}
	var (
		chunk []found
		key   []byte
	)
	for size, more := firstSize(span), true; more; size = min(size*chunkExpansion, maxChunk) {
		if span.To != nil && bytes.Compare(span.From, span.To) >= 0 {
			return
		}
		chunk, more = c.gather(chunk[:0], span, size)
		for _, f := range chunk {
			if c.owner.Meter.Spent {
				return
			}
			key = append(key[:0], f.key...)
			if !visit(key, f) {
				return
			}
		}
		if more && span.Backward {
			span.To = append([]byte{}, key...)
		} else if more {
			span.From = append(slices.Clone(key), 0)
		}
	}
}

// resolve leaves the copy's entries out of the cache, so that a scan of a store
// larger than memory takes none.
func (c *cache) resolve(f found) *entry {
	if e := c.entries[f.key]; e != nil || f.stored == nil {
		return c.read(e)
	}
	if !c.decode(f.stored, c.passing) {
		return nil
	}
	return c.passing
}

// gather returns the first keys of a span from the cache and the copy, and
// whether there may be more.
func (c *cache) gather(chunk []found, span Span, size int) (_ []found, more bool) {
	chunk = c.gatherCached(chunk, span, size)
	cached := len(chunk)
	more = cached == size
	if c.complete {
		return chunk, more
	}
	// A stretch that is in use reads ahead. Otherwise the copy is not read beyond the last of these.
	if more && c.stretchAt(c.clamp(span)) == nil {
		if last := []byte(chunk[cached-1].key); span.Backward {
			span.From = last
		} else {
			span.To = append(last, 0)
		}
	}
	var cut bool
	if c.beyond != "" {
		chunk, cut = c.gatherStored(chunk, span, size)
	} else {
		chunk, cut = c.readCopy(chunk, span, size)
	}
	if len(chunk) == cached {
		return chunk, more
	}
	order := func(a, b found) int { return strings.Compare(a.key, b.key) }
	if span.Backward {
		order = func(a, b found) int { return strings.Compare(b.key, a.key) }
	}
	// Where one of the two has more, the other's keys beyond its last must wait their turn.
	last := chunk[len(chunk)-1]
	if more && (!cut || order(chunk[cached-1], last) < 0) {
		last = chunk[cached-1]
	}
	if more || cut {
		chunk = slices.DeleteFunc(chunk, func(f found) bool { return order(f, last) > 0 })
	}
	slices.SortFunc(chunk, order) // of two with one key either will do: resolve asks the cache first
	return slices.CompactFunc(chunk, func(a, b found) bool { return a.key == b.key }), more || cut
}

func (c *cache) readCopy(chunk []found, span Span, size int) (_ []found, more bool) {
	chunk, more, err := c.scanCopy(chunk, span, size, maxChunkBytes)
	return chunk, c.check(err) && more
}

// scanCopy adds the first keys of a span that the copy has and the cache has not deleted, and
// reports whether there may be more.
func (c *cache) scanCopy(chunk []found, span Span, keys, bytes int) (_ []found, more bool, err error) {
	err = c.store.Copy.Scan(span, func(key, value []byte) bool {
		if !deleted(c.entries[string(key)]) {
			chunk = append(chunk, found{string(key), append([]byte{}, value...)})
			keys, bytes = keys-1, bytes-len(key)-len(value)
			more = keys == 0 || bytes < 0
		}
		return !more
	})
	return chunk, more, err
}

func deleted(e *entry) bool { return e != nil && !e.present }

func (c *cache) gatherCached(chunk []found, span Span, size int) []found {
	take := func(key string) bool {
		if span.To != nil && key >= string(span.To) {
			return span.Backward // going down, the pivot itself is passed over
		}
		if key < string(span.From) {
			return false
		}
		chunk = append(chunk, found{key: key})
		return len(chunk) < size
	}
	switch {
	case !span.Backward:
		c.ordered.Ascend(string(span.From), take)
	case span.To == nil:
		c.ordered.Reverse(take)
	default:
		c.ordered.Descend(string(span.To), take)
	}
	return chunk
}
