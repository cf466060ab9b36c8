package processor

import (
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/retryable"
)

type (
	stores = state.Stores
	handle = task.Handle
)

// A Context is a processor's view of its task. It is for that processor's
// handlers and hooks alone, not for other goroutines.
type Context struct {
	stores
	handle
	op    *task.Op
	hooks task.Hooks
	// early has the sets of timers that records may fire.
	early []earlyTimers

	onRecord []func()
}

// A MessageID says where a task read a record.
type MessageID struct {
	Topic     string
	Partition int32
	Offset    int64
	// Index tells apart records that crossed a repartition in one Kafka record and, in
	// a [CallID], the calls that one record leads to.
	Index int
}

// MessageID returns the ID of the input record being handled. A timer has none.
func (c *Context) MessageID() (id MessageID, ok bool) {
	read, ok := c.op.MessageID()
	return MessageID(read), ok
}

// Task returns the task's number, and how many tasks its stage has.
func (c *Context) Task() (number, of int) {
	return int(c.op.Partition()), int(c.op.Node().Stage.Partitions)
}

// Now returns the wall clock, which the test driver can move.
func (c *Context) Now() int64 { return c.op.Now() }

// Watermark returns how far event time has come at this processor: the lowest
// watermark of everything upstream, or [NoTime]. Timers fire by it. It moves only
// if this processor, or one downstream, has timers on event time.
func (c *Context) Watermark() int64 { return c.op.Watermark() }

// RecordWatermark returns the watermark to judge the current record by: that of
// the input partition it came from, even across repartitions. A record is late if
// its window had closed by then. It is never below [Context.Watermark], and unlike
// that it is the same in every replay.
func (c *Context) RecordWatermark() int64 { return c.op.RecordWatermark() }

// Late counts the input record being handled as late and sends it, as it was
// read, to the late topic.
func (c *Context) Late() { c.op.Late() }

// Ignore counts a record that the processor passes over by definition. The reason
// becomes a metric's label, so it must be one of a few fixed strings.
func (c *Context) Ignore(reason string) { c.op.Count(task.Ignored, reason) }

// Hold keeps the outgoing watermark back, so that what the processor emits is
// never late downstream. The function is given a watermark whose timers have all
// fired, and returns the oldest event time that may still be emitted.
//
// A processor with a hold counts as a window: a drain goes on until it has no
// timers on event time left.
func (c *Context) Hold(oldest func(watermark int64) int64) { c.op.Hold = oldest }

// OnFlush adds a hook that runs before work is committed, at least once for each
// commit. A processor that keeps records in variables must emit or store them there.
func (c *Context) OnFlush(flush func() error) { c.hooks.OnFlush(flush) }

// Reserve counts memory that the processor holds in variables until its next flush, so
// that the task commits before it outgrows the budget.
func (c *Context) Reserve(bytes int) { c.op.Reserve(bytes) }

// OnClose adds a hook that runs when the processor is closed. It can neither emit
// nor write to a store.
func (c *Context) OnClose(hook func()) { c.hooks.OnClose(hook) }

// Retry marks an error as one that may pass, such as an outside service being
// down. The record is undone and tried again, at once and then with backoff, for
// as long as it takes. Its partition waits, and what keeps order behind it. From an
// [Async] call it lifts the limit on attempts, and only that record's key waits, unless
// the results must keep their order.
func Retry(err error) error {
	if err == nil {
		return nil
	}
	return retryable.Error{Err: err}
}
