package engine

import (
	"context"
	"sync/atomic"

	"github.com/weirstream/weir/internal/kafka/fetch"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// A runner is the loop's record of one task that is active or a standby here.
type runner struct {
	id      plan.TaskID
	standby bool
	// cancel stops the restore, or the standby's tailing.
	cancel context.CancelFunc
	// lent is set while a goroutine has the task, or is restoring its stores.
	lent bool
	fate fate

	task    *task.Task // nil until it is restored
	streams []*fetch.Stream
	status  task.Status
	// errands are done on the task before it next runs.
	errands  []func(*task.Task)
	lastTurn int64
	woken    atomic.Bool
	yield    atomic.Bool

	// left of total changelog offsets are still to be restored.
	left, total atomic.Int64
	// visits wait for the task to be settled. Unsettled means that it will not be
	// until its next commit.
	visits    []visit
	unsettled bool

	sealWanted, checkpointWanted bool
	// epoch is sealed, and not yet known to be committed.
	epoch *task.Epoch
	// committed has the positions of the last epoch that was.
	committed []task.Position
}

// A fate only ever rises.
type fate int

const (
	staying fate = iota
	leaving      // once its work is committed
	flushed      // leaving, and sealed for the last time
	dropped      // at once: its work will never commit
)

func (r *runner) doom(f fate) {
	r.fate = max(r.fate, f)
	r.yield.Store(true)
	r.cancel()
}

// running reports whether the task is open and its work may still be committed.
func (r *runner) running() bool { return r.task != nil && r.fate != dropped }

func (r *runner) send(errand func(*task.Task)) { r.errands = append(r.errands, errand) }

func (r *runner) release() {
	if r.task != nil {
		r.task.Close()
	}
	for _, stream := range r.streams {
		stream.Close()
	}
}
