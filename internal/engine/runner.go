package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/engine/core"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/task"
)

const (
	// A task runs this long at a time, so that others get their turn on the cores.
	sliceLength = 20 * time.Millisecond
	// A turn that has lasted this long is a trouble.
	hungAfter = 30 * time.Second
)

// A runner is the shell's part of one task that is active or a standby here.
type runner struct {
	id plan.TaskID
	// cancel ends the restore, or the standby's following.
	cancel   context.CancelFunc
	progress restore.Progress
	// woken is set when something arrives for the task, and yield to end its turn.
	woken, yield atomic.Bool

	// The loop's own.
	lent     bool
	queries  []*query
	lentAt   time.Time // zero between turns
	troubled bool

	// These belong to whoever has the task.
	task    *task.Task // nil until it is open
	streams []kafka.Stream
}

func (r *runner) close() {
	if r.task != nil {
		r.task.Close()
	}
	for _, stream := range r.streams {
		stream.Close()
	}
	r.cancel()
	r.task, r.streams = nil, nil
}

// borrow runs work on a task beside the loop.
func (s shell) borrow(r *runner, work func() (then func())) {
	r.lent = true
	s.spawnOr(func() func() {
		then := work()
		return func() {
			r.lent = false
			then()
		}
	}, r.close)
}

func (s shell) Interrupt(id plan.TaskID) { s.runners[id].yield.Store(true) }

func (s shell) Lend(turn core.Turn) {
	r := s.runners[turn.ID]
	var queries []*query
	if turn.Queries {
		queries, r.queries = r.queries, nil
	}
	if turn.Borrowed > 0 {
		s.log.Debug("a task has the memory of resting tasks", "task", r.id, "shares", turn.Borrowed)
	}
	r.woken.Store(false)
	r.yield.Store(turn.Seal || turn.Rests)
	r.lentAt = s.Cluster.Now()
	s.borrow(r, func() func() {
		outcome := s.take(r, turn, queries)
		return func() {
			r.lentAt = time.Time{}
			if !outcome.WroteBack {
				r.queries = append(r.queries, queries...)
			}
			s.noteFailure(r, outcome.Err)
			s.core.Returned(turn, outcome)
		}
	})
}

func (s shell) noteFailure(r *runner, err error) {
	if core.Reopens(err) {
		s.log.Warn("opening a task again", "task", r.id, "error", err)
	}
}

func (s shell) take(r *runner, turn core.Turn, queries []*query) (o core.Outcome) {
	if o.WroteBack, o.Err = prepare(r.task, turn); o.Err != nil {
		return o
	}
	if o.WroteBack {
		for _, q := range queries {
			q.answer(r.task)
		}
	}
	slice := task.Slice{Now: s.Cluster.Now(), Yield: &r.yield, Quota: turn.Quota, Borrowed: turn.Borrowed}
	if turn.Seal {
		if o.Epoch, o.Err = r.task.Seal(slice.Now); o.Err != nil {
			return o
		}
	} else {
		stop := s.Cluster.AfterFunc(sliceLength, func() { r.yield.Store(true) })
		defer stop()
	}
	o.Status, o.Err = r.task.Run(&slice)
	o.Taken = turn.Quota - slice.Quota
	return o
}

// prepare gives a task its notices, and writes it back if that is asked for and safe.
func prepare(t *task.Task, turn core.Turn) (wroteBack bool, err error) {
	if turn.Committed != nil {
		t.Committed(turn.Committed, turn.CommitBegan)
	}
	if turn.Drain {
		t.Drain(true)
	}
	if turn.Follow != nil {
		t.Follow(turn.Follow)
	}
	t.Clear(turn.Clear)
	if turn.Roll {
		t.Roll()
	}
	if turn.Repeat {
		t.Repeat()
	}
	if !turn.WriteBack || !t.Settled() {
		return false, nil
	}
	_, err = t.WriteBack()
	return err == nil, err
}

func (s shell) Close(id plan.TaskID, last *core.Turn) {
	r := s.runners[id]
	r.refuseQueries()
	s.borrow(r, func() func() {
		var err error
		if last != nil {
			_, err = prepare(r.task, *last)
		}
		r.close()
		return func() {
			delete(s.runners, id)
			s.Cluster.Troubles().Note(r.attempt(), nil, time.Time{})
			s.core.Closed(id, err)
		}
	})
}
