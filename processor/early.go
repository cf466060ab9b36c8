package processor

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

type earlyTimers struct {
	timers *task.Timers
	keys   plan.Codec
}

// firingEarly has each record first fire the timers of its key that its own watermark has
// passed. Timers with keys of another type are no record's, unless they have owners.
func firingEarly[K, V any](c *Context, handle Handler[K, V]) Handler[K, V] {
	var (
		sets   []*task.Timers
		codecs []codec.Codec[K]
		buffer []byte
	)
	for _, e := range c.early {
		if keys, same := e.keys.Typed.(codec.Codec[K]); same {
			sets, codecs = append(sets, e.timers), append(codecs, keys)
		}
	}
	if handle == nil || len(sets) == 0 {
		return handle
	}
	return func(r Record[K, V]) error {
		if !r.NullKey {
			c.op.FireFor(sets, func(set int) []byte { return appendOrFail(c.op, &buffer, codecs[set], r.Key) })
		}
		if c.op.Failed() {
			return nil
		}
		return handle(r)
	}
}
