package engine

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/grouptime"
)

// An idle partition's time trails the group's by up to this much.
const followInterval = 200 * time.Millisecond

// followGroup moves this instance's idle partitions on with the group's time. Package
// grouptime says why.
func (e *Engine) followGroup(ctx context.Context) error {
	idler := grouptime.Idler{Advance: e.config.IdleAdvance}
	for e.Cluster.Sleep(ctx, followInterval) == nil {
		if anyIdle, _ := ask(ctx, e, e.core.AnyIdle); !anyIdle {
			idler = grouptime.Idler{Advance: idler.Advance}
			continue
		}
		snapshot, err := group.Committed(ctx, e.Cluster, e.Graph)
		if err != nil {
			continue // time waits, as it does for the fetches
		}
		clocks := idler.Targets(snapshot, e.Cluster.Now())
		e.mailbox.post(func() { e.core.Follow(clocks) })
	}
	return nil
}
