package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/engine/core"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// watchTopics stops the engine when what it was admitted to has changed, or when there is
// work that it would leave undone.
func (e *Engine) watchTopics(ctx context.Context) error {
	// Each look asks about every partition.
	interval := max(e.config.WatchInterval, time.Duration(len(e.Graph.Tasks()))*10*time.Millisecond)
	owed := owedWatch{next: e.Cluster.Now().Add(e.config.TidyInterval)}
	var erasures erasureWatch
	erasures.hear(e)
	var pauses pauseWatch
	for {
		pauses.hear(e, 2*interval)
		_ = e.Cluster.Wait(ctx, e.judged, pauses.interval(e.Cluster.Now(), erasures.interval(interval)))
		if ctx.Err() != nil {
			return nil
		}
		err := e.admission.Confirm(ctx)
		if err == nil {
			err = cmp.Or(e.admission.ShareVerdicts(ctx, &e.env.Trials), owed.check(ctx, e), erasures.check(ctx, e))
		}
		if kafka.Refused(err) {
			return err
		}
		e.Cluster.Troubles().Note(host.Attempt{Action: "watch the manifest and the topics"}, err, e.Cluster.Now())
	}
}

// An owedWatch notices that the last member of another version has gone, and has left
// work that this version needs and cannot do.
type owedWatch struct {
	next    time.Time
	cleared int32 // the group's generation in which nothing was owed
	// suspected lets the other version be away for one interval, as in a restart.
	suspected bool
}

func (w *owedWatch) check(ctx context.Context, e *Engine) error {
	generation := e.member.View().Generation
	if generation == w.cleared || e.Cluster.Now().Before(w.next) {
		return nil
	}
	w.next = e.Cluster.Now().Add(e.config.TidyInterval)
	switch err := e.admission.CheckOwed(ctx); {
	case err == nil:
		w.cleared, w.suspected = generation, false
	case kafka.Refused(err) && w.suspected:
		return err
	case kafka.Refused(err):
		w.suspected = true
	}
	return nil
}

// tidyUp does, as the instance stops, what would otherwise wait for a longer run. It is
// no loss if it fails.
func (e *Engine) tidyUp(ctx context.Context) {
	ctx, cancel := e.Cluster.WithTimeout(ctx, abandonAfter)
	defer cancel()
	_ = e.admission.ShareVerdicts(ctx, &e.env.Trials)
	if !slices.ContainsFunc(e.Graph.Topics, (*plan.Topic).IsQueue) {
		return
	}
	committed, err := group.Committed(ctx, e.Cluster, e.Graph)
	if cuts := core.LastCuts(e.Graph, committed); err == nil && len(cuts) > 0 {
		_ = kafka.Trim(ctx, e.Cluster, cuts)
	}
}
