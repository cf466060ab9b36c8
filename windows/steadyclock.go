package windows

import (
	"math"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// On the wall clock, the task that has a key's windows also chooses them. Were they chosen
// before a repartition, a record could arrive after they had closed, and nothing says how
// long to wait for another machine's clock.
//
// That task's clock may go back, or it may move to a machine that is behind, and a window
// that has closed must not open again. So it stores its reading whenever the windows change,
// and takes no lower one.

// A steadyClock is the wall clock as one task's windows see it.
type steadyClock struct {
	c        *processor.Context
	grid     *grid
	readings *kstore.Store[string, int64]
	reached  int64
	current  stretch
}

const highestReading = "reached"

func openSteadyClock(c *processor.Context, g *grid, readings *kstore.Store[string, int64]) *steadyClock {
	reached, _ := readings.Get(highestReading)
	return &steadyClock{c: c, grid: g, readings: readings, reached: reached}
}

// windows returns those that hold this moment.
func (s *steadyClock) windows() span {
	now := max(s.c.Now(), s.reached)
	if !s.current.has(now) {
		s.current = s.grid.stretchOf(now)
		s.reach(now)
	}
	return s.current.windows
}

func (s *steadyClock) reach(reading int64) {
	if reading > s.reached {
		s.reached = reading
		s.readings.Put(highestReading, reading)
	}
}

// tasksOwnNote describes a store that has nothing of any record's.
func tasksOwnNote(store string) processor.Resource {
	return plan.About(store, func(s *plan.Store) {
		s.Kind, s.Split, s.Dealing = plan.Upkeep, plan.ByTask, plan.Dealing{Copied: true, Merge: plan.Highest}
	})
}

// firstOpenOnWall is for a query, which sees neither the clock nor its store. All windows
// before a pane's first had ended when it was listed, and a window that closes lists an
// empty pane for the next. Panes that are not shared go with their windows.
func firstOpenOnWall[A any](p panes[A]) int64 {
	newest, _, found := first(p.Backward(slot{area: byFirst, window: math.MinInt64}, slot{area: byLast, window: math.MinInt64}))
	if !found {
		return math.MinInt64
	}
	return newest.window
}
