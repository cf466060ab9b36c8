package state

import (
	"slices"

	"github.com/weirstream/weir/internal/state/keyorder"
)

func (c *cache) unwritten() bool { return len(c.pending) > 0 }

func (c *cache) writeBack(w *Writer) {
	// A key that came and went since the last time needs no tombstone.
	c.pending = slices.DeleteFunc(c.pending, func(e *entry) bool {
		if e.saved != nil || !e.notInCopy {
			return false
		}
		e.unwritten = false
		c.dropIfEmpty(e)
		return true
	})
	// A memtable takes sorted keys much faster.
	for i := range keyorder.Of(len(c.pending), func(i int) string { return c.pending[i].key }) {
		e := c.pending[i]
		var value []byte
		if e.saved != nil {
			value = e.saved[len(changeHead):]
		}
		c.scratch = append(c.scratch[:0], e.key...)
		w.Set(c.scratch, value)
		e.unwritten, e.notInCopy = false, value == nil
		c.dropIfEmpty(e)
	}
	clear(c.pending)
	c.pending = c.pending[:0]
}
