package lookup

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/serve/spool"
)

// # Queries and memory
//
// What a query has read is kept in spools, so none of it is in memory while the query
// waits for a task, a peer or its caller. It is there only for a step that waits for none
// of those: to scan one partition, to run a function on one, to take a peer's answer apart
// or to merge. Each step first reserves what it may take. One that is larger than all
// there is runs alone.
//
// Functions are the user's code and may be slow, so they reserve apart from scans. Nothing
// tells how large a part will be. A function therefore takes a small reservation, and adds
// a large one once it says that it has gathered much, or from the start unless its parts
// have all been small.
//
// Smaller pages were turned down, as they would change answers with the budget. So was
// writing to the caller as the store is read: a caller that stops would hold its memory,
// and a failure could no longer be a 503.

const (
	// copies is how many times a value is in memory at most: as read, decoded and written.
	copies = 4
	// unreserved is what any request may hold. The server bounds how many there are.
	unreserved = 32 << 10
	// smallPart is the most that a function gathers on a small reservation.
	smallPart = 256 << 10
	// minCalls is how many functions may run at once, whatever the budget.
	minCalls = 4
)

// A Room is the memory and the disk that an instance's queries share.
type Room struct {
	spools               *spool.Dir
	reads, calls, larger pool
}

// NewRoom returns a room of that much memory.
func NewRoom(bytes int64, spools *spool.Dir) *Room {
	return &Room{spools, newPool(bytes), newPool(max(bytes/copies, minCalls*smallPart)), newPool(max(bytes, plan.MaxPartBytes))}
}

type pool struct {
	free *semaphore.Weighted
	size int64
}

func newPool(size int64) pool { return pool{semaphore.NewWeighted(size), size} }

// reserve waits for that much of the pool, or for all of it.
func (p pool) reserve(ctx context.Context, bytes int64) (release func(), err error) {
	if bytes <= unreserved {
		return func() {}, nil
	}
	bytes = min(bytes, p.size)
	if p.free.Acquire(ctx, bytes) != nil {
		return nil, api.Unavailable("the instance is busy with other queries, which have its share of --memory")
	}
	return func() { p.free.Release(bytes) }, nil
}

// holding does a step under a reservation.
func (p pool) holding(ctx context.Context, bytes int64, step func() error) error {
	release, err := p.reserve(ctx, bytes)
	if err != nil {
		return err
	}
	defer release()
	return step()
}

// largestEntry returns the most that a store's key and value take together.
func largestEntry(store *plan.Store) int64 {
	if store.Changelog != nil {
		return int64(store.Changelog.MaxRecordBytes)
	}
	return int64(store.Source.MaxRecordBytes)
}
