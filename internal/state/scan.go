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

type found struct {
	key    string
	stored []byte // the copy's value; nil for a key that the cache offered
}

// Scan visits a span in order until visit returns false. The key is valid only
// during the call. A key that is deleted before the scan reaches it is not seen;
// one that is added may or may not be.
func (c *Cache[V]) Scan(span Span, visit func(key []byte, value V) bool) {
	if c.ordered == nil {
		c.ordered = new(btree.Map[string, *entry[V]])
		for _, e := range c.entries {
			c.index(e)
		}
	}
	var (
		chunk []found
		key   []byte
	)
	for size, more := firstChunk, true; more; size = min(size*chunkExpansion, maxChunk) {
		if span.To != nil && bytes.Compare(span.From, span.To) >= 0 {
			return
		}
		chunk, more = c.gather(chunk[:0], span, size)
		for _, f := range chunk {
			key = append(key[:0], f.key...)
			if value, ok := c.resolve(f); ok && !visit(key, value) {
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
func (c *Cache[V]) resolve(f found) (value V, ok bool) {
	if e := c.entries[f.key]; e != nil || f.stored == nil {
		return c.valueOf(e)
	}
	return c.decode(f.stored)
}

// gather returns the first keys of a span from the cache and the copy, and
// whether there may be more.
func (c *Cache[V]) gather(chunk []found, span Span, size int) (_ []found, more bool) {
	chunk = c.gatherCached(chunk, span, size)
	cached := len(chunk)
	if more = cached == size; c.complete {
		return chunk, more
	}
	if more { // the copy's keys beyond the last of these must wait their turn
		if last := []byte(chunk[cached-1].key); span.Backward {
			span.From = last
		} else {
			span.To = append(last, 0)
		}
	}
	held, cut := 0, false
	if !c.check(c.table.Copy.Scan(span, func(key, value []byte) bool {
		chunk = append(chunk, found{string(key), append([]byte{}, value...)})
		held += len(value)
		cut = len(chunk)-cached == size || held > maxChunkBytes
		return !cut
	})) {
		return nil, false
	}
	if len(chunk) == cached {
		return chunk, more
	}
	order := func(a, b found) int { return strings.Compare(a.key, b.key) }
	if span.Backward {
		order = func(a, b found) int { return strings.Compare(b.key, a.key) }
	}
	if last := chunk[len(chunk)-1]; cut {
		chunk = slices.DeleteFunc(chunk, func(f found) bool { return order(f, last) > 0 })
	}
	slices.SortFunc(chunk, order) // of two with one key either will do: resolve asks the cache first
	return slices.CompactFunc(chunk, func(a, b found) bool { return a.key == b.key }), more || cut
}

func (c *Cache[V]) gatherCached(chunk []found, span Span, size int) []found {
	take := func(key string, _ *entry[V]) bool {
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
