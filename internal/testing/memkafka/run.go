package memkafka

import (
	"sync/atomic"

	"github.com/weirstream/weir/internal/group/clearance"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// Run has a task do all that it can, with what an engine would give it meanwhile: the rules
// that its keys teach, and clearances. It stops at a stray that has made the graph Stale.
func (c *Cluster) Run(g *plan.Graph, t *task.Task, quota int64) (task.Status, error) {
	slice := &task.Slice{Now: c.Now(), Yield: new(atomic.Bool), Quota: quota}
	for cleared := false; ; {
		switch status, err := t.Run(slice); {
		case err != nil:
			return status, err
		case status.Stray != nil && !c.Stale:
			c.Place(g, status.Stray)
		case status.Waiting && !cleared:
			clearances, err := c.clearances(g)
			if err != nil {
				return status, err
			}
			t.Clear(clearances)
			cleared = true
		default:
			return status, nil
		}
	}
}

// Place lets a task go on past a stray, or else makes the graph Stale.
func (c *Cluster) Place(g *plan.Graph, stray *plan.Stray) {
	before := c.Manifest.Arrangement
	c.Manifest.Place(stray)
	c.Stale = c.Stale || !c.Manifest.Teach(g) || c.Manifest.Arrangement != before
}

// clearances takes the two polls that the first of them needs.
func (c *Cluster) clearances(g *plan.Graph) (task.Clearances, error) {
	positions, err := c.Snapshot(g)
	if err != nil {
		return nil, err
	}
	ends := clearance.Ends{}
	for topic := range positions {
		ends[topic], _ = logs{c}.StableEnds(topic)
	}
	if c.watcher.Graph != g {
		c.watcher = clearance.Watcher{Graph: g}
	}
	c.watcher.Observe(positions, ends)
	clearances, _ := c.watcher.Observe(positions, ends)
	return clearances, nil
}
