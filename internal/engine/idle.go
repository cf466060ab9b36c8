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
	// The group's time is read this often for the idle partitions to follow.
	followInterval = 200 * time.Millisecond
	// While none is idle here, or nothing moves, the group's time is read this seldom.
	silenceInterval = time.Second
	// Each reading costs more the more partitions it has, so among many they wait in proportion.
	fewPartitions, manyPartitions = 100, 500
)

func (e *Engine) mayIdle() bool {
	return slices.ContainsFunc(e.Graph.Topics, func(t *plan.Topic) bool { return t.IdleTimeoutUnder(e.config.Policy.IdleTimeout) != 0 })
}

// followGroup moves this instance's idle partitions on with the group's time. Package
// grouptime says why.
func (e *Engine) followGroup(ctx context.Context) error {
	idler := grouptime.Idler{Timeout: e.config.Policy.IdleTimeout, Advance: e.config.IdleAdvance}
	inputs := e.Graph.TopicsWhere((*plan.Topic).HasClock)
	var partitions int32
	for _, topic := range inputs {
		partitions += topic.Partitions
	}
	partitions = min(max(partitions, fewPartitions), manyPartitions)
	often, seldom := followInterval/fewPartitions*time.Duration(partitions), silenceInterval/fewPartitions*time.Duration(partitions)
	var (
		readAt time.Time
		last   grouptime.Snapshot
		moving bool
	)
	for e.Cluster.Sleep(ctx, often) == nil {
		urgent, _ := ask(ctx, e, func() bool { return e.core.AnyIdle() && (moving || e.core.CommittedSince(readAt)) })
		if !urgent && e.Cluster.Now().Sub(readAt) < seldom {
			continue
		}
		asked := e.Cluster.Now()
		snapshot, err := group.CommittedIn(ctx, e.Cluster, e.Graph, inputs)
		if e.Cluster.Troubles().Note(host.Attempt{Action: "read the group's time"}, err, e.Cluster.Now()); err != nil {
			continue // time waits, as it does for the fetches
		}
		targets := idler.Targets(snapshot, e.Cluster.Now()).Beyond(snapshot)
		readAt, last, moving = asked, snapshot, len(targets) > 0 || !snapshot.Equal(last)
		if len(targets) > 0 {
			e.mailbox.post(func() { e.core.Follow(targets) })
		}
	}
	return nil
}
