package engine

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/clearance"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// The time between polls grows from the first of these to the second while nothing moves.
const (
	clearInterval    = 2 * time.Millisecond
	maxClearInterval = 200 * time.Millisecond
)

// clearLanes tells the tasks that wait for others upstream which of those have nothing to
// give. Package clearance says how it knows.
func (e *Engine) clearLanes(ctx context.Context) error {
	watcher := clearance.Watcher{Graph: e.Graph, StopAt: e.stopAt}
	read := e.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() || t.IsQueue() })
	asking := host.Attempt{Action: "learn how far the tasks upstream have come"}
	// Each poll asks about every partition.
	least := clearInterval + time.Duration(len(e.Graph.Tasks()))*time.Millisecond/4
	for still := e.Cluster.Now(); ; {
		if !e.waiting.Take() {
			e.Cluster.Troubles().Note(asking, nil, still)
			if e.Cluster.Wait(ctx, e.waiting, host.Forever) != nil {
				return nil
			}
			still = e.Cluster.Now()
		}
		positions, err := group.Committed(ctx, e.Cluster, e.Graph)
		var ends kafka.Offsets
		if err == nil {
			ends, err = kafka.Ends(ctx, e.Cluster, read)
		}
		e.Cluster.Troubles().Note(asking, err, e.Cluster.Now())
		if err == nil { // otherwise the records wait, as they do for the fetches
			clearances, moved := watcher.Observe(positions, ends)
			e.mailbox.post(func() { e.core.Clear(clearances) })
			if moved {
				still = e.Cluster.Now()
			}
		}
		if e.Cluster.Sleep(ctx, least+min(e.Cluster.Now().Sub(still)/4, maxClearInterval)) != nil {
			return nil
		}
	}
}
