package metrics

import (
	"time"

	"github.com/weirstream/weir/internal/plan"
)

// A Standing is an instance at one moment.
type Standing struct {
	// Unready says why the instance is not ready, or is empty.
	Unready        string
	Tasks          []TaskStanding
	LastCheckpoint time.Time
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

// Publish replaces the standing, which must not be changed afterwards.
func (m *Meter) Publish(s *Standing) { m.standing.Store(s) }

// Standing returns the last that was published.
func (m *Meter) Standing() *Standing { return m.standing.Load() }
