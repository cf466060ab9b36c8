package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/command/deadletter"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/plan"
)

// A Rollback is a move to a savepoint's state that also puts right what lies around the state.
// It has changed nothing until its plan is executed.
type Rollback struct {
	*move.Plan
	// Reverts has the outputs whose rows will be put back as they were.
	Reverts []Revert

	answers Options
	mirrors []*mirror
	notes   []string
}

// Restore works out how an app goes to the cut in the options, or says why it cannot. Of the
// answers, From and KeepState are not used.
func Restore(ctx context.Context, mover move.Mover, options move.Options, answers Options) (*Rollback, error) {
	if err := answers.checkNamedOutputs(mover.Graph); err != nil {
		return nil, err
	}
	planned, err := mover.Prepare(ctx, options)
	if err != nil {
		return nil, err
	}
	r := &Rollback{Plan: planned, answers: answers}
	if err := errors.Join(r.planUnmarked(), r.planSinks(ctx)); err != nil {
		return nil, err
	}
	if err := errors.Join(r.planCopies(ctx), r.planRows(ctx)); err != nil {
		return nil, err
	}
	if r.hasRun() || len(r.mirrors) > 0 {
		r.AfterSwitch = r.settle
	}
	return r, nil
}

func (r *Rollback) hasRun() bool { return !r.Stored.IsBlank() }

func (r *Rollback) isSameID() bool { return r.Cut.App == r.Graph.App.ID }

func (r *Rollback) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// endsAtCut has one for each partition, which is zero if the savepoint does not know it.
func (r *Rollback) endsAtCut(t *plan.Topic) (ends []int64, same bool) {
	saved, same := r.Cut.EndsOf(t)
	ends = make([]int64, t.Partitions)
	copy(ends, saved)
	return ends, same
}

// planUnmarked asks about later records of a topic that is read back, if they do not say who wrote them.
func (r *Rollback) planUnmarked() error {
	for _, t := range r.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && t.IsReadBack() }) {
		input := r.Next.Inputs[t.Kafka]
		from, same := r.endsAtCut(t)
		switch {
		case input.Unmarked == nil, !above(input.Unmarked.Below, from), !same && !r.hasRun():
		case r.answers.Unmarked == UnmarkedOwn:
			input.Leftovers.Undone = append(input.Leftovers.Undone, plan.Undone{Before: r.Next.Generation, From: from, Below: input.Unmarked.Below})
		case r.answers.Unmarked == "":
			return refuse("the app both writes and reads %s, whose records from the offsets %v to %v came after the savepoint and do not say who wrote them: "+
				"give --unmarked own to pass over them, as the app will write its own again, or --unmarked others to read them", t.Kafka, from, input.Unmarked.Below)
		}
	}
	return nil
}

// planCopies passes over the letters that the first release has resent to an input, if their
// records will be read again.
func (r *Rollback) planCopies(ctx context.Context) error {
	if !r.isSameID() || r.Graph.DeadLetters.ID == [16]byte{} {
		return nil
	}
	starts := kafka.Offsets{}
	for _, t := range r.Graph.TopicsWhere((*plan.Topic).IsInput) {
		if _, same := r.Cut.EndsOf(t); same {
			starts[t] = r.Next.Input(t).Start
		}
	}
	copies, err := deadletter.Copies(ctx, r.Cluster, r.Graph, r.Stored, starts)
	for t, partitions := range copies {
		for partition, offsets := range partitions {
			for _, offset := range offsets {
				r.Next.PassOver(t, partition, offset)
			}
		}
	}
	return err
}

// settle comes once no instance can start, and until then the old ones may have written.
func (r *Rollback) settle(ctx context.Context) error {
	both := *r.Graph // their transactions are known by the topics of their generation
	both.Topics = slices.Clone(both.Topics)
	for _, name := range r.Next.Retired {
		both.Topics = append(both.Topics, &plan.Topic{Role: plan.Changelog, Kafka: name})
	}
	err := kafka.Persist(ctx, r.Cluster, "end the app's open transactions", func() error {
		commit.AbortOrphans(ctx, r.Cluster, &both)
		_, err := group.AllStable(ctx, r.Cluster, r.Graph.App.ID)
		return err
	})
	if err != nil {
		return err
	}
	return r.revertAll(ctx)
}

// Consequences says in words what going back does, beside the move's own effects.
func (r *Rollback) Consequences() []string {
	effects := []string{
		"Results that have been written since then stay, and the app writes its own after them.",
		"Dead letters from since then are closed, as their records are read again. Earlier ones are as they were then, even if they have been resent or discarded since.",
	}
	if !r.isSameID() {
		effects = []string{fmt.Sprintf("Dead letters of %s stay with that app, and this one never gets them: to keep them, resend them there and take a new savepoint.", r.Cut.App)}
	}
	return slices.Concat(effects, undoneLoads(r.Stored.LoadsSince(r.Cut.Manifest)), r.notes)
}

func undoneLoads(loads []manifest.Load) (effects []string) {
	for _, l := range loads {
		effects = append(effects, fmt.Sprintf("The load of %q at %s is undone: run it again if the app needs those keys.", l.Store, l.At.Format(time.RFC3339)))
	}
	return effects
}
