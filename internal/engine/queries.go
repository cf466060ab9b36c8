package engine

import (
	"context"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/serve/lookup"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/record"
)

// A visit is a query's wait for a task to have no commit in flight. The task then
// writes its committed changes back, and the query reads a snapshot beside it.
type visit struct {
	ctx   context.Context
	store *plan.Store
	// view is unbuffered, so a snapshot is either taken up or closed. It is closed if
	// the task goes first.
	view chan lookup.View
}

func (s *session) router() *lookup.Router {
	return &lookup.Router{
		Graph: s.graph, Log: s.log, View: s.viewOf,
		Runs: func(id plan.TaskID) bool { return slices.Contains(s.member.View().Active, id) },
	}
}

// viewOf runs outside the loop.
func (s *session) viewOf(ctx context.Context, store *plan.Store, partition int32) (lookup.View, error) {
	if store.Stage == nil {
		if !s.member.View().Joined { // global stores are loaded before the first join
			return lookup.View{}, api.Unavailable("the instance is not in the group")
		}
		return lookup.View{Snapshot: s.env.DB.Snapshot(ctx, store.Name, 0), Watermark: record.NoTime}, nil
	}
	id := plan.TaskID{Stage: store.Stage.Name, Partition: partition}
	v, before := visit{ctx, store, make(chan lookup.View)}, s.member.View()
	s.post(func() {
		if r := s.runners[id]; r != nil && r.running() && r.fate == staying && s.ctx.Err() == nil {
			r.visits = append(r.visits, v)
		} else {
			close(v.view)
		}
	})
	select {
	case <-ctx.Done():
		return lookup.View{}, api.Unavailable("the task %s did not answer in time", id)
	case view, open := <-v.view:
		if !open {
			return view, api.Unavailable("the task %s is moving or being restored", id)
		}
		// An instance that was frozen, or cut off, may have been replaced without knowing.
		if now := s.member.View(); now.Tenure != before.Tenure || time.Since(now.Confirmed) > s.settings.SessionTimeout {
			_ = view.Close()
			return view, api.Unavailable("the instance has lost touch with its group")
		}
		return view, nil
	}
}

// receive needs a task that is settled, and written back.
func (v visit) receive(t *task.Task) {
	view := lookup.View{}
	view.Snapshot, view.Watermark = t.Snapshot(v.ctx, v.store)
	select {
	case v.view <- view:
	case <-v.ctx.Done():
		_ = view.Close()
	}
}
