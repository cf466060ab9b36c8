package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/record"
)

// A View is one partition's committed state, and its watermark.
type View struct {
	*state.Snapshot
	Watermark int64
}

// A query waits for a task to have nothing uncommitted. The task then writes back, and
// the query reads a snapshot beside it.
type query struct {
	ctx   context.Context
	store *plan.Store
	done  host.Signal

	mu        sync.Mutex
	view      View // empty if the task went first
	abandoned bool
}

// answer needs a task that has just been written back.
func (q *query) answer(t *task.Task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.abandoned {
		q.view.Snapshot, q.view.Watermark = t.Snapshot(q.ctx, q.store)
	}
	q.done.Send()
}

// take returns the view, if there is one by now.
func (q *query) take() View {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.abandoned = true
	return q.view
}

func (r *runner) refuseQueries() {
	for _, q := range r.queries {
		q.done.Send()
	}
	r.queries = nil
}

// Runs reports whether a task is assigned to this instance.
func (e *Engine) Runs(id plan.TaskID) bool { return slices.Contains(e.member.View().Active, id) }

// View returns a partition of a store, which must be closed. It fails unless the state
// here is the newest that is committed.
func (e *Engine) View(ctx context.Context, store *plan.Store, partition int32) (View, error) {
	before := e.member.View()
	if store.Stage == nil {
		if !before.Joined { // global stores are loaded before the first join
			return View{}, errors.New("the instance is not in the group")
		}
		return View{Snapshot: e.DB.Snapshot(ctx, store.Name, 0), Watermark: record.NoTime}, nil
	}
	id, q := plan.TaskID{Stage: store.Stage.Name, Partition: partition}, &query{ctx: ctx, store: store, done: host.NewSignal()}
	accepted, _ := ask(ctx, e, func() bool {
		if !e.core.Query(id) {
			return false
		}
		e.runners[id].queries = append(e.runners[id].queries, q)
		return true
	})
	if accepted {
		_ = e.Cluster.Wait(ctx, q.done, host.Forever)
	}
	view := q.take()
	switch after := e.member.View(); {
	case view.Snapshot == nil && ctx.Err() != nil:
		return View{}, fmt.Errorf("the task %s did not answer in time", id)
	case view.Snapshot == nil:
		return View{}, fmt.Errorf("the task %s is moving or being restored", id)
	case after.Tenure != before.Tenure || !e.inTouch(after):
		_ = view.Close()
		return View{}, errors.New("the instance has lost touch with its group")
	}
	return view, nil
}

// inTouch is false for an instance that was frozen, or cut off, and so may have been
// replaced without knowing.
func (e *Engine) inTouch(view group.View) bool {
	return view.Joined && e.Cluster.Now().Sub(view.Confirmed) <= e.member.SessionTimeout
}
