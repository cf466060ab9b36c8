package state

import (
	"bytes"
	"fmt"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// RecordOverhead is about what a record costs in memory, beyond its bytes, on
// its way to Kafka.
const RecordOverhead = 256

func (c *cache) prepare() error {
	c.prepared = c.prepared[:0]
	for _, e := range c.touched {
		if !e.dirty {
			continue
		}
		change, err := c.encode(e)
		if err != nil {
			return fmt.Errorf("store %s, key %.100q: %w", c.store.Copy.Store, e.key, err)
		}
		c.prepared = append(c.prepared, change)
	}
	return nil
}

func (c *cache) encode(e *entry) (change []byte, err error) {
	switch {
	case !e.present:
	case c.raw:
		change = joined(changeHead, *valueIn[[]byte](e))
	default:
		if c.scratch, err = c.values.encode(wire.BeginChange(c.scratch[:0]), e); err != nil {
			return nil, err
		}
		change, c.scratch = bytes.Clone(c.scratch), record.Reusable(c.scratch)
	}
	if e.present {
		c.typicalSize += (len(change) - c.typicalSize) / 4
	}
	if size, limit := len(e.key)+len(change), c.store.MaxBytes; limit > 0 && size > limit {
		return nil, fmt.Errorf("the entry takes %d bytes, and its changelog topic allows %d: keep less under one key, or raise the topic's max.message.bytes", size, limit)
	}
	return change, nil
}

func (c *cache) save(log func(key string, change []byte)) {
	changes := c.prepared
	for _, e := range c.touched {
		e.touched = false
		if !e.dirty {
			continue
		}
		change := changes[0]
		changes, e.dirty = changes[1:], false
		if e.blind || !bytes.Equal(change, e.saved) {
			log(e.key, change)
			c.replaceSaved(e, change)
		}
		if c.raw {
			c.values.clear(e)
			e.decoded = false
		}
		c.dropIfEmpty(e)
	}
	clear(c.prepared)
	c.clearTouched()
}

func (c *cache) replaceSaved(e *entry, change []byte) {
	c.owner.CachedBytes -= c.sizeOf(e)
	e.saved, e.blind = change, false
	c.owner.CachedBytes += c.sizeOf(e)
	if !e.unwritten {
		e.unwritten = true
		c.pending = append(c.pending, e)
	}
}

// dropIfEmpty removes an entry that neither holds a value nor hides one.
func (c *cache) dropIfEmpty(e *entry) {
	if e.saved == nil && !e.unwritten && !e.touched {
		c.remove(e)
	}
}

func (c *cache) rollback() {
	for _, e := range c.touched {
		c.values.clear(e)
		e.decoded, e.touched, e.dirty = false, false, false
		c.setPresent(e, e.saved != nil)
		c.dropIfEmpty(e)
	}
	c.clearTouched()
}

func (c *cache) clearTouched() {
	clear(c.touched)
	c.touched = c.touched[:0]
}
