package move

import (
	"context"
	"math"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
)

// goBack is for a savepoint's state. It has the next manifest say what has been undone, and keep
// what cannot be. Package replay sees to the outputs and the sinks, about which the user may be asked.
func (p *Plan) goBack(ctx context.Context, next *manifest.Manifest) error {
	from, g := p.Cut, p.Graph
	if from == nil || from.Manifest == nil {
		return nil
	}
	own, notes := &plan.Topic{Kafka: g.App.Manifest}, &plan.Topic{Kafka: g.App.Resent()}
	if err := kafka.Find(ctx, p.Cluster, own, notes); err != nil {
		return err
	}
	if from.App == g.App.ID {
		next.Rollbacks = append(next.Rollbacks, p.rollback(next.Generation, own, notes))
	} else { // nothing that this ID has done is the state's
		next.Moved, next.Rollbacks, next.SinkGeneration, next.Savepoints = 0, nil, 0, ""
	}
	next.KeepFacts(p.Stored.Manifest, g)
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && t.IsReadBack() }) {
		if err := p.undoLaterWrites(ctx, t, &next.Inputs[t.Kafka].Leftovers, next.Generation); err != nil {
			return err
		}
	}
	return p.eraseAgain(ctx, next, own)
}

func (p *Plan) rollback(before int, own, notes *plan.Topic) manifest.Rollback {
	r := manifest.Rollback{Before: before, Generation: manifest.NoGeneration, At: p.Cut.At}
	if _, same := p.Cut.EndsOf(own); same {
		r.Generation = p.Cut.Manifest.Generation
	}
	r.Letters, _ = p.Cut.EndsOf(p.Graph.DeadLetters)
	if ends, _ := p.Cut.EndsOf(notes); len(ends) > 0 {
		r.Notes = ends[0]
	}
	return r
}

// undoLaterWrites has the app pass over what was written to its own input after the savepoint, as
// it will write that again.
func (p *Plan) undoLaterWrites(ctx context.Context, t *plan.Topic, left *plan.Leftovers, generation int) error {
	from, id := p.Cut, p.Graph.App.ID
	ends, same := from.EndsOf(t)
	if p.replaced[t] && t.ID != [16]byte{} { // the user has said which of its records are to be read
		now, err := kafka.Ends(ctx, p.Cluster, []*plan.Topic{t})
		if err != nil {
			return err
		}
		ends = now[t]
	}
	for i, u := range left.Undone { // the state may be on its way back to an ID that it has come from
		if u.App == id {
			left.Undone[i].Before = min(u.Before, generation)
		}
	}
	if same && from.App != id {
		left.Undone = append(left.Undone,
			plan.Undone{App: from.App, Before: from.Manifest.Generation - from.Manifest.Moved},
			plan.Undone{App: from.App, Before: math.MaxInt32, From: ends})
	}
	left.Undone = append(left.Undone, plan.Undone{App: id, Before: generation, From: ends})
	return nil
}

// noteChanges tells dead letters that the tasks which they name may no longer have their keys,
// and a replay what the savepoints so far lack.
func (p *Plan) noteChanges() {
	for _, t := range p.Graph.TopicsWhere(isRead) {
		if p.change.Moves(t) {
			p.Next.Inputs[t.Kafka].Placed = p.Next.Generation
		}
		if p.replaced[t] {
			p.Next.Inputs[t.Kafka].Replaced = p.Next.Generation
		}
	}
	if p.Loads != "" {
		p.Next.Loads = append(p.Next.Loads, manifest.Load{Store: p.Loads, Generation: p.Next.Generation, At: p.Cluster.Now().UTC()})
	}
}
