package manifest

import (
	"context"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// Erasures returns those that the manifest had when it was last read.
func (a *Admission) Erasures() *plan.Erasures { return &a.Latest().Erasures }

// BeginRound is called once every task has halted for the round after one.
func (a *Admission) BeginRound(ctx context.Context, after int) error {
	repartitions := a.graph.TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.Repartition })
	listed, err := kafka.Ends(ctx, a.cluster, repartitions)
	if err != nil {
		return err
	}
	ends := map[string][]int64{}
	for _, t := range repartitions {
		ends[t.Entry().String()] = listed[t]
	}
	return a.update(ctx, func(m *Manifest) {
		if m.Erasures.Begun == after { // else the tasks may have gone on
			m.Erasures.Begin(ends)
		}
	})
}

// FinishRounds is called once every task has finished the rounds up to one.
func (a *Admission) FinishRounds(ctx context.Context, through int) error {
	return a.update(ctx, func(m *Manifest) { m.Erasures.Finish(through, a.cluster.Now()) })
}

// SweptRounds is called once they are out of every store.
func (a *Admission) SweptRounds(ctx context.Context, through int) error {
	return a.update(ctx, func(m *Manifest) { m.Erasures.Sweep(through, a.cluster.Now()) })
}
