package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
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
	case after.Tenure != before.Tenure || !e.inTouch(after) || after.Overdue(e.Cluster.Now()):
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

// ViewCopy returns a partition of a store as this instance's disk has it, whoever runs the task.
// It must be closed. At most lag offsets of the changelog are missing from it.
func (e *Engine) ViewCopy(ctx context.Context, store *plan.Store, partition int32) (_ View, lag int64, _ error) {
	if store.Changelog == nil || partition < 0 || partition >= store.Partitions() {
		return View{}, 0, fmt.Errorf("%s has no standbys of partition %d", store.Name, partition)
	}
	snapshot := e.DB.Snapshot(ctx, store.Name, partition)
	lag, err := e.lagOf(ctx, snapshot, store.Changelog)
	if err != nil {
		_ = snapshot.Close()
		return View{}, 0, err
	}
	return View{Snapshot: snapshot, Watermark: record.NoTime}, lag, nil
}

// lagOf asks the broker, since a standby that is cut off cannot know what it has missed. It goes
// by the high watermark: a transaction may have committed that does not yet show as stable.
func (e *Engine) lagOf(ctx context.Context, snapshot *state.Snapshot, changelog *plan.Topic) (int64, error) {
	mark, err := snapshot.ReadMark()
	if err != nil || mark.TopicID != changelog.ID {
		return 0, cmp.Or(err, errors.New("the instance has no copy"))
	}
	ends, err := kafka.Ends(ctx, e.Cluster, []*plan.Topic{changelog})
	if err != nil {
		return 0, err
	}
	lag := ends[changelog][snapshot.Partition] - mark.Offset
	if lag < 0 {
		return 0, errors.New("the instance's copy is ahead of its changelog")
	}
	return lag, nil
}

// KeysAtHome reports whether each key of a store was at its home, when the manifest was last read.
func (e *Engine) KeysAtHome(store *plan.Store) bool { return e.admission.Latest().KeysAtHome(store) }

// confirmPatience leaves a query the time to ask every partition instead.
const confirmPatience = 3 * time.Second

// ConfirmKeysAtHome reports whether that is known to be so now.
func (e *Engine) ConfirmKeysAtHome(ctx context.Context, store *plan.Store) bool {
	ctx, cancel := e.Cluster.WithTimeout(ctx, confirmPatience)
	defer cancel()
	return e.admission.ConfirmKeysAtHome(ctx, store)
}

// commitEpochs first tells the manifest of any key that is not at its home.
func (e *Engine) commitEpochs(ctx context.Context, writer *commit.Writer, epochs []*task.Epoch) error {
	changes := make([][]plan.Out, len(epochs))
	for i, epoch := range epochs {
		changes[i] = epoch.Changes
	}
	if err := e.admission.NoteKeys(ctx, changes); err != nil {
		return err
	}
	return commit.Epochs(ctx, writer, e.order, epochs)
}
