package state

import (
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// compactionDelay leaves the cores to the restore and the first commits.
const compactionDelay = time.Second

// A compactor runs one compaction at a time, as Pebble's own scheduler does, but none
// until the DB has been open for a moment. Open waits for any that has begun, which
// would make a restart slower the larger the state.
type compactor struct {
	db                 pebble.DBForCompaction
	wanted, done, stop chan struct{}
	running            sync.WaitGroup
}

func newCompactor() *compactor {
	return &compactor{wanted: make(chan struct{}, 1), done: make(chan struct{}, 1), stop: make(chan struct{})}
}

func (c *compactor) start() {
	c.running.Go(func() {
		for alive := await(time.After(compactionDelay), c.stop); alive; {
			next := c.wanted
			if waiting, _ := c.db.GetWaitingCompaction(); waiting && c.db.Schedule(c) {
				next = c.done
			}
			alive = await(next, c.stop)
		}
	})
}

func await[T any](event <-chan T, stop <-chan struct{}) bool {
	select {
	case <-event:
		return true
	case <-stop:
		return false
	}
}

func (c *compactor) Register(_ int, db pebble.DBForCompaction) { c.db = db }

func (c *compactor) Unregister() {
	close(c.stop)
	c.running.Wait()
}

// TrySchedule leaves it to the compactor's goroutine, which calls back.
func (c *compactor) TrySchedule() (bool, pebble.CompactionGrantHandle) {
	select {
	case c.wanted <- struct{}{}:
	default:
	}
	return false, nil
}

func (c *compactor) Done() { c.done <- struct{}{} }

func (*compactor) UpdateGetAllowedWithoutPermission()                {}
func (*compactor) Started()                                          {}
func (*compactor) MeasureCPU(pebble.CompactionGoroutineKind)         {}
func (*compactor) CumulativeStats(pebble.CompactionGrantHandleStats) {}
