package restore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/record"
)

// ErrReload means that a global store must be loaded afresh, which takes a new engine, as
// the tasks of this one are reading it.
var ErrReload = errors.New("it must be loaded afresh")

// maxLoads bounds the tries of a load that its topic keeps outrunning.
const maxLoads = 4

// FollowGlobal keeps a global store up to date with its topic until the context ends.
// It calls loaded whenever the store holds all that the topic did at the start.
func FollowGlobal(ctx context.Context, cluster kafka.Cluster, env *task.Env, topic *plan.Topic, budget int64, loaded func()) error {
	for loads := 1; ; loads++ {
		inUse := false
		err := followGlobal(ctx, cluster, env, topic, budget, func() {
			inUse = true
			loaded()
		})
		switch {
		case !errors.Is(err, errMissed) && !kafka.IsOutOfRange(err):
			return err
		case inUse: // the next load will meet the same, before any task is open
			return fmt.Errorf("%w: %w", ErrReload, err)
		case loads == maxLoads:
			return kafka.Permanent{Err: fmt.Errorf("%s loses records faster than it can be loaded: raise its delete.retention.ms, and any retention, "+
				"above the time that a load takes: %w", topic.Kafka, err)}
		}
		cluster.Log().Warn("loading a global store afresh", "store", topic.Feeds.Name, "reason", err)
		local, err := env.DB.Copy(topic.Feeds.Name, 0)
		if err == nil {
			err = local.Wipe() // its notes go when it is opened with no mark
		}
		if err != nil {
			return err
		}
	}
}

func followGlobal(ctx context.Context, cluster kafka.Cluster, env *task.Env, topic *plan.Topic, budget int64, loaded func()) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	fork, err := cluster.Fork(ctx) // a task may be reading the same partitions
	if err != nil {
		return err
	}
	bounds, err := kafka.AwaitBounds(ctx, cluster, []*plan.Topic{topic})
	if err != nil {
		return err
	}
	var vigils []*vigil
	fetcher, arrived, life := fork.Fetcher(ctx, budget), host.NewSignal(), tombstoneLife(topic)
	global, err := OpenGlobal(env, topic.Feeds, bounds.Starts[topic], bounds.Ends[topic], func(partition int32, offset int64) record.Reader {
		vigils = append(vigils, &vigil{Stream: fetcher.Open(topic, partition, offset, arrived.Send), life: life, next: offset, missed: errMissed})
		return vigils[partition]
	})
	for _, v := range vigils {
		defer v.Close()
	}
	if err != nil {
		return err
	}
	global.keepVigils(vigils, bounds.At)
	for {
		wait, err := global.Load()
		if err != nil {
			return err
		}
		if global.Reached(bounds.Ends[topic]) {
			loaded()
		}
		if wait == host.Forever { // the vigils must hear that a quiet topic is still quiet
			_ = cluster.Wait(ctx, arrived, life/4)
		} else {
			_ = cluster.Sleep(ctx, wait)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// keepVigils has the copy's mark say how current it is. An empty one is so from the start.
func (g *Global) keepVigils(vigils []*vigil, now time.Time) {
	if !g.resumed {
		g.asOf = now
	}
	for p, v := range vigils {
		v.currentAt, g.sources[p].currentAt = g.asOf, g.asOf
	}
	g.vigils = vigils
}

// currentAt returns a time by which the copy had missed no deletion in any partition.
func (g *Global) currentAt() time.Time {
	oldest := g.asOf
	for p, v := range g.vigils {
		if g.sources[p].head == nil { // else the vigil is a record ahead of the copy
			v.look()
			g.sources[p].currentAt = v.currentAt
		}
		if at := g.sources[p].currentAt; p == 0 || at.Before(oldest) {
			oldest = at
		}
	}
	return oldest
}
