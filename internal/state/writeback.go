package state

import (
	"slices"

	"github.com/weirstream/weir/internal/state/keyorder"
)

func (c *cache) unwritten() bool { return len(c.pending) > 0 || c.spilled }

func (c *cache) writeBack(w *Writer) {
	c.write(w, slices.Clone(c.pending))
	for _, e := range c.pending {
		e.unwritten, e.notInCopy = false, e.saved == nil
		c.dropIfEmpty(e)
	}
	clear(c.pending)
	c.pending, c.spilled = c.pending[:0], false
}

// write takes the slice for its own.
func (c *cache) write(w *Writer, entries []*entry) {
	// A key that came and went since the last time needs no tombstone.
	entries = slices.DeleteFunc(entries, func(e *entry) bool { return e.saved == nil && e.notInCopy })
	// A memtable takes sorted keys much faster.
	for i := range keyorder.Of(len(entries), func(i int) string { return entries[i].key }) {
		e := entries[i]
		var value []byte
		if e.saved != nil {
			value = e.saved[len(changeHead):]
		}
		c.scratch = append(c.scratch[:0], e.key...)
		w.Set(c.scratch, value)
		if c.beyond != "" && e.key >= c.beyond {
			c.beyond = e.key + "\x00"
		}
	}
}
