package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/engine/core"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
)

const publishInterval = 100 * time.Millisecond

// A Standing is an instance at one moment.
type Standing struct {
	// Unready says why the instance is not ready, or is empty.
	Unready string
	Tasks   []TaskStanding
	// LastFlush has the name by which instances of any release report it to each other.
	LastFlush time.Time `json:"LastCheckpoint"`
	// Saving is nil unless the instance takes the savepoints.
	Saving *core.Saving `json:"-"`
}

// A TaskStanding is one of its tasks.
type TaskStanding struct {
	ID      plan.TaskID
	Standby bool
	// Restoring is set until an active task is open, or a standby is warm.
	Restoring bool
	// Left of Total changelog offsets are still to be replayed.
	Left, Total int64
}

func (e *Engine) publish(now time.Time, view group.View) {
	e.nextPublish = now.Add(publishInterval)
	e.backlog.Store(e.core.Backlog())
	e.noteCommits(nil)
	e.Cluster.Troubles().Lasting(now) // for its warnings
	standing := &Standing{LastFlush: e.core.LastFlush(), Saving: e.core.Saving()}
	for i, id := range slices.Concat(view.Active, view.Standby) {
		t := TaskStanding{ID: id, Standby: i >= len(view.Active)}
		t.Restoring = !e.core.Ready(id, t.Standby)
		if r := e.runners[id]; r != nil {
			t.Left, t.Total = r.progress.Left.Load(), r.progress.Total.Load()
			e.noteTask(r, now)
		}
		standing.Tasks = append(standing.Tasks, t)
	}
	switch {
	case e.core.Stopping():
		standing.Unready = "it is stopping"
	case !e.inTouch(view):
		standing.Unready = "it is not in the group"
	case slices.ContainsFunc(standing.Tasks, func(t TaskStanding) bool { return t.Restoring }):
		standing.Unready = "it is restoring state"
	case len(view.Warming) > 0:
		standing.Unready = "it is taking tasks over"
	}
	e.Observer.Publish(standing)
}

// report describes the instance to the group's leader. It runs beside the loop.
func (e *Engine) report() assign.Report {
	progress := map[plan.TaskID]int64{}
	copies, _ := e.DB.Copies() // without them the balance is only less good
	for _, c := range copies {
		id, known := core.CopyID{Store: c.Store, Partition: c.Partition}.Task(e.Graph)
		if known && c.Mark().TopicID == e.Graph.Store(c.Store).Changelog.ID {
			progress[id] += c.Mark().Offset
		}
	}
	report := assign.Report{
		Fingerprint: manifest.Fingerprint(e.Graph), Stages: assign.StagesOf(e.Graph), Stores: assign.StoresOf(e.Graph),
		Standbys: e.config.Standbys, URL: e.config.URL, Arranges: true, Posts: assign.PostsOf(e.Graph),
	}
	for _, id := range slices.SortedFunc(maps.Keys(progress), plan.TaskID.Compare) {
		_, warm := e.warm.Load(id)
		report.Copies = append(report.Copies, assign.Copy{Task: id, Offset: progress[id], Warm: warm})
	}
	return report
}

func (e *Engine) beat(ctx context.Context) error {
	e.member.Beat(ctx, e.Graph.App, func(id plan.TaskID) bool {
		_, warm := e.warm.Load(id)
		return warm
	})
	return nil
}
