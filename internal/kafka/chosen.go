package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

// OpenChosen does for a topic that a record has named what admission does for an output.
func OpenChosen(ctx context.Context, cluster Cluster, g *plan.Graph, t *plan.Topic) error {
	return Ensure(ctx, cluster, g.App, needOf(g, t))
}

// CheckChosen returns a permanent error if such topics are not as they were opened. One that
// has been deleted is only ErrAltered: the app may never choose it again.
func CheckChosen(ctx context.Context, cluster Cluster, g *plan.Graph, topics []*plan.Topic) error {
	topics = slices.SortedStableFunc(slices.Values(topics), func(a, b *plan.Topic) int { return cmp.Compare(a.Kafka, b.Kafka) })
	topics = slices.CompactFunc(topics, func(a, b *plan.Topic) bool { return a.Kafka == b.Kafka }) // families may share one
	switch err := CheckUnchanged(ctx, cluster, topics); {
	case errors.Is(err, ErrDeleted):
		return Permanent{Err: fmt.Errorf("%w: one that was chosen has been deleted", ErrAltered)}
	case err != nil:
		return err
	}
	opened := Setup{cluster: cluster}
	for _, t := range topics {
		opened.steps = append(opened.steps, step{Need: needOf(g, t)})
	}
	return opened.Recheck(ctx)
}
