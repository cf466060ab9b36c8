package engine

import (
	"context"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/plan"
)

const (
	// An idle partition's time trails the group's by up to this much.
	followInterval = 200 * time.Millisecond
	// While none is idle here, the group's time is read only to date the silences.
	silenceInterval = time.Second
)

func (e *Engine) mayIdle() bool {
	return slices.ContainsFunc(e.Graph.Topics, func(t *plan.Topic) bool { return t.IdleTimeoutUnder(e.config.Policy.IdleTimeout) != 0 })
}

// followGroup moves this instance's idle partitions on with the group's time. Package
// grouptime says why.
func (e *Engine) followGroup(ctx context.Context) error {
	idler := grouptime.Idler{Timeout: e.config.Policy.IdleTimeout, Advance: e.config.IdleAdvance}
	var readAt time.Time
	for e.Cluster.Sleep(ctx, followInterval) == nil {
		anyIdle, _ := ask(ctx, e, e.core.AnyIdle)
		if !anyIdle && e.Cluster.Now().Sub(readAt) < silenceInterval {
			continue
		}
		snapshot, err := group.Committed(ctx, e.Cluster, e.Graph)
		if e.Cluster.Troubles().Note(host.Attempt{Action: "read the group's time"}, err, e.Cluster.Now()); err != nil {
			continue // time waits, as it does for the fetches
		}
		readAt = e.Cluster.Now()
		targets := idler.Targets(snapshot, readAt)
		e.mailbox.post(func() { e.core.Follow(targets) })
	}
	return nil
}
