package task

import (
	"bytes"
	"time"

	"github.com/weirstream/weir/internal/state"
)

// A key's changes to a table are in the order in which they were written, as long as they
// lie in one partition. Those of a carried input may lie in several, and then come home in
// order of event time, which an update may leave as it is or take back. So where event time
// is not the Kafka timestamp, the table keeps that of each key's last change, and passes
// over an older one from another partition.
//
// Nothing is kept while an input is direct. The few strays that their homes have overtaken
// by the switch are looked for once, and come as Input.Overtaken.

const (
	// A key's last write is kept as a changeID, under this tag. Its source is the partition,
	// its time the Kafka timestamp, and its offset the wall clock at which the row was deleted.
	lastWriteTag = 2
	// A deleted row is remembered for so long, and each deletion looks at so many others.
	deletionMemory = int64(24 * time.Hour / time.Millisecond)
	sweepStride    = 4
)

// Guards reports whether the step's change must pass IsNewest.
func (o *Order) Guards() bool {
	in := o.op.task.step.input
	return o.op.node.TakesCarriedRows && in != nil && !in.returns && (in.carried.writtenAt > 0 || in.isOvertaken())
}

// IsNewest reports false for a carried change that was written before its key's last.
func (o *Order) IsNewest(key []byte, deletes bool) bool {
	in, now := o.op.task.step.input, o.op.task.clock.now
	write := changeID{source: uint64(in.carried.id.Partition), time: in.carried.writtenAt}
	o.key = append(append(o.key[:0], lastWriteTag), key...)
	last, _ := o.cache.Get(o.key)
	if in.isOvertaken() || last.time > write.time && last.source != write.source {
		o.op.Count(Ignored, "superseded")
		return false
	}
	if write.time = max(write.time, last.time); deletes {
		write.offset = now
	}
	o.cache.Put(o.key, write)
	if deletes {
		o.forgetDeleted(now - deletionMemory)
	}
	return true
}

// forgetDeleted goes round the keys, a few at a time.
func (o *Order) forgetDeleted(before int64) {
	span, left := state.Span{From: o.swept, To: []byte{lastWriteTag + 1}}, sweepStride
	if o.swept == nil {
		span.From = []byte{lastWriteTag}
	}
	o.swept = nil
	o.cache.Scan(span, func(key []byte, last changeID) bool {
		if left--; left < 0 {
			o.swept = bytes.Clone(key)
		} else if deletedAt := last.offset; deletedAt > 0 && deletedAt < before {
			o.cache.Delete(key)
		}
		return left >= 0
	})
}
