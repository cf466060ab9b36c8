package replay

import (
	"context"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/command/deadletter"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/plan"
)

// A sink's store does not go back. It has an offset under the app's ID and its topic's, and skips
// what it has. So a rollback is exact if the store has had just what the topic holds from the
// savepoint on, and nothing else says what it should have.

func (r *Rollback) planSinks(ctx context.Context) error {
	sinks := slices.DeleteFunc(slices.Clone(r.Graph.Nodes), func(n *plan.Node) bool { return !n.Commits })
	if len(sinks) > 0 && r.answers.Sinks == SinksCleared {
		r.Next.SinkGeneration, r.Next.Sinks = r.Next.Generation, map[string]bool{}
		r.note("Sinks begin afresh, and get only what the app reads for them from the savepoint on.")
	}
	for _, n := range sinks {
		name, t := n.Stores[0].Name, n.Parents[0].Topic
		if r.answers.Sinks == SinksCleared {
			r.Next.Sinks[name], r.Next.Inputs[t.Kafka].Began = !t.IsReadBack(), nil
			continue
		}
		why, err := r.doubtSink(ctx, name, t)
		switch {
		case err != nil:
			return err
		case why == "":
			if r.hasRun() {
				began := make([]int64, t.Partitions)
				copy(began, r.Stored.Input(t).Beginning())
				r.Next.Inputs[t.Kafka].Began = began
			}
		case r.answers.Sinks == "":
			return refuse("the store of the sink %q cannot go back to the savepoint, and %s: give --sinks kept to write on top of what it has, "+
				"or empty the sinks' stores and give --sinks cleared, and they get only what comes after the savepoint", name, why)
		default:
			r.Next.Sinks[name] = false
			r.note("The store of the sink %q keeps what it has, and %s.", name, why)
		}
	}
	return nil
}

// doubtSink says why a store would not be as after an unbroken run, if it might not.
func (r *Rollback) doubtSink(ctx context.Context, name string, t *plan.Topic) (why string, _ error) {
	_, same := r.Cut.EndsOf(t)
	switch {
	case !r.isSameID():
		return "its offsets are under the ID " + r.Cut.App + ", so it gets again whatever it has had since", nil
	case !same && r.Cut.Topics[t.Name].Kafka != "":
		return "its offsets are those of another topic than " + t.Kafka, nil
	case t.IsReadBack():
		return "it takes the app's own results, which will be written again", nil
	case !r.hasRun():
		return "", nil
	}
	positions, err := group.AllPositions(ctx, r.Cluster, r.Graph.App.ID)
	if err != nil {
		return "", err
	}
	for _, entry := range entriesToSinks(t) {
		undoing, err := deadletter.UndoneBy(ctx, r.Cluster, r.Graph, r.Stored, r.Next, entry, positions)
		switch {
		case err != nil:
			return "", err
		case undoing.Voids:
			return "", refuseLetters(name, t)
		case undoing.Reopens:
			why = "it has had dead letters that will be open again, so it gets them twice if they are resent"
		}
	}
	isGone := func(other string) bool { return r.Graph.Store(other) == nil }
	switch whole, known := r.Stored.Sinks[name]; {
	case known && !whole, above(r.Stored.Input(t).Beginning(), r.Next.Input(t).Start):
		return "it may lack records of " + t.Kafka + " that it has gone past, and will not get them", nil
	case !known && slices.ContainsFunc(slices.Collect(maps.Keys(r.Stored.Sinks)), isGone):
		return "it may have had records since then under another name, and would get them again", nil
	}
	return why, nil
}
