package engine

import (
	"context"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// A rescale may find records that were written before their topic grew, and so are not at their
// new homes. It has the input carried until those are read. To switch back, no record may be left
// in the repartition, and so the inputs are held where they all ended at the time of the rescale.
// Whatever comes after that was written later, so the hold changes no order.

// lapseCarriage returns manifest.ErrNewTerm once the inputs can be direct.
func (e *Engine) lapseCarriage(ctx context.Context) error {
	stored := e.admission.Latest()
	lapses := func(t *plan.Topic) bool { return stored.Input(t.Carried()).Lapses }
	queues := e.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.Carries != nil && lapses(t) })
	awaitEnds := func(ends kafka.Offsets) error {
		return e.await(ctx, "", func(t *plan.Topic, partition int, p wire.Position) bool {
			return !lapses(t) || reached(ends, t, partition, p)
		})
	}
	if err := awaitEnds(e.stopAt); err != nil {
		return err
	}
	ends, err := e.ends(ctx, queues)
	if err == nil {
		err = awaitEnds(ends)
	}
	if err != nil {
		return err
	}
	e.log.Info("the records from before the rescale are read, so the inputs need no longer be carried")
	return kafka.Persist(ctx, e.Cluster, "make the inputs direct", func() error { return e.admission.Lapse(ctx, ends) })
}

// trimLapsed empties the repartitions that no task reads any more, and so none would trim. They
// have no retention, and may have keys that are to be erased.
func (e *Engine) trimLapsed(ctx context.Context) {
	ends := e.admission.Latest().Lapsed(e.Graph)
	if len(ends) == 0 {
		return
	}
	ctx, cancel := e.Cluster.WithTimeout(ctx, abandonAfter)
	defer cancel()
	if err := kafka.Trim(ctx, e.Cluster, ends); err != nil {
		e.log.Warn("could not trim a repartition that no longer carries its input; the next start will", "error", err)
	}
}
