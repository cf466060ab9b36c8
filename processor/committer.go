package processor

import (
	"context"
	"fmt"
	"time"
)

// A Committer is a store outside Kafka that can change data and an offset together.
// All of an instance's tasks call it at once. Its calls must end with their context.
//
// Any error but a [Reject] holds the partition, and is tried again for as long as it takes.
// A Committer may also be a [Limiter] and a [Rejecter].
type Committer[W any] interface {
	// Offset returns the cursor's offset, or 0 if the store has none.
	Offset(ctx context.Context, cursor Cursor) (int64, error)
	// Commit does three things atomically: it fails unless the cursor's offset is
	// batch.From, it applies the writes, and it sets the offset to batch.To. The
	// check is what stops a zombie, and a call that arrives late or twice.
	Commit(ctx context.Context, batch Batch[W]) error
}

// A Cursor names one sink's place in one partition. A topic that is deleted and made
// again has another ID, and so starts from offset 0. After `replay --sinks cleared`,
// Sink has a suffix.
type Cursor struct {
	App, Sink string
	TopicID   [16]byte
	Partition int32
}

// String returns a key for the cursor, which no release will change.
func (c Cursor) String() string {
	return fmt.Sprintf("%s:%s:%x:%d", c.App, c.Sink, c.TopicID, c.Partition)
}

// A Batch is the writes of the records from offset From up to but not including To,
// in order. Writes may be empty. Its slices are valid only during the call.
type Batch[W any] struct {
	Cursor   Cursor
	From, To int64
	Writes   []W
	// Origins has one for each write, in any batch that [Commit] makes.
	Origins []Origin
	// Rejected has the records of this batch that a [Rejecter] has refused. They have no writes.
	Rejected []Rejection
	// Settled is the offset below which a Rejecter is to forget the cursor's rejections. A
	// batch that has only this to say has From equal to To.
	Settled int64
}

// An Origin says where a write's record was first read. A dead letter that is resent comes
// later and under another cursor, so this is how a store can tell that it has a newer write.
type Origin struct {
	// TopicID is zero for a letter that is known to be from before its topic was made again.
	TopicID   [16]byte
	Partition int32
	Offset    int64
	// Time is the Kafka timestamp.
	Time int64
}

// A Limiter is a [Committer] that says how much it is given at once. It is asked once.
type Limiter interface{ Limits() Limits }

// Limits bound a Committer's calls. A field that is zero has its default.
type Limits struct {
	// Writes is the most in a batch: by default 500.
	Writes int
	// Timeout ends a call: by default after 3 s.
	Timeout time.Duration
}

// A Rejecter is a [Committer] that may return [Reject]. Its Commit also keeps
// batch.Rejected, atomically with the rest, since a crash may yet undo their dead letters.
type Rejecter interface {
	// Rejections returns those that are kept for a cursor, from one offset up to but not
	// including another, in any order.
	Rejections(ctx context.Context, cursor Cursor, from, to int64) ([]Rejection, error)
}

// A Rejection is a record that a store has passed over.
type Rejection struct {
	Offset int64
	// Reason is UTF-8 with no NUL, of at most 1 KiB.
	Reason string
}

// Reject is the error by which a [Rejecter]'s Commit, having changed nothing, blames
// batch.Writes[i]. The error policy applies to that record, and the other writes come again.
// Several can be returned at once with [errors.Join].
func Reject(i int, reason error) error { return rejectedWrite{i, reason} }

type rejectedWrite struct {
	index  int
	reason error
}

func (r rejectedWrite) Error() string {
	return fmt.Sprintf("write %d is rejected: %v", r.index, r.reason)
}
func (r rejectedWrite) Unwrap() error { return r.reason }
