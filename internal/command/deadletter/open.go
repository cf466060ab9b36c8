package deadletter

import (
	"context"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// Positions are all that an app's group has.
type Positions = map[string]map[int32]wire.Position

// AnyOpen reports whether an entry has a letter that is yet to be dealt with, or that is
// still on its way back. The graph must be located.
func AnyOpen(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, stored *manifest.Snapshot, entry plan.Entry, positions Positions) (bool, error) {
	if stored.Manifest == nil {
		return false, nil
	}
	b, err := readBox(ctx, cluster, g, stored)
	if err != nil {
		return false, err
	}
	for h, err := range b.letters(ctx, Filter{Step: entry.String()}) {
		if err != nil || h.state.isOpen() && h.state != Foreign {
			return err == nil, err
		}
	}
	return b.anyOnItsWay(ctx, entry, positions)
}

// An Undoing is what a rollback does to one entry's letters.
type Undoing struct {
	// Voids means that one which is open, or on its way back, will be void.
	Voids bool
	// Reopens means that one which has been resent will be open again.
	Reopens bool
}

// UndoneBy says what going back to a next manifest would do. The graph's topics must have been found.
func UndoneBy(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, stored *manifest.Snapshot, next *manifest.Manifest, entry plan.Entry, positions Positions) (u Undoing, _ error) {
	if stored.Manifest == nil || g.DeadLetters.ID == [16]byte{} {
		return u, nil
	}
	b, err := readBox(ctx, cluster, g, stored)
	if err != nil {
		return u, err
	}
	then, err := readProgress(ctx, cluster, g, next)
	if err != nil {
		return u, err
	}
	for h, err := range b.letters(ctx, Filter{Step: entry.String()}) {
		switch {
		case err != nil:
			return u, err
		case h.isVoidIn(next):
			u.Voids = u.Voids || h.state.isOpen() && h.state != Foreign
		case h.state == Resent && then.stateOf(h) == "":
			u.Reopens = true
		}
	}
	if !u.Voids {
		u.Voids, err = b.anyOnItsWay(ctx, entry, positions)
	}
	return u, err
}

func (b *box) anyOnItsWay(ctx context.Context, entry plan.Entry, positions Positions) (bool, error) {
	app := plan.App{ID: b.graph.App.ID, Generation: b.manifest.Generation}
	for _, way := range b.manifest.Returns {
		if way.Entry != entry.String() {
			continue
		}
		t := &plan.Topic{Kafka: app.TopicName(plan.Resend, way.Name)}
		if err := kafka.Find(ctx, b.cluster, t); err != nil {
			return false, err
		}
		bounds, err := kafka.AwaitBounds(ctx, b.cluster, []*plan.Topic{t})
		if err != nil {
			return false, err
		}
		for partition, end := range bounds.Ends[t] {
			from := max(bounds.Starts[t][partition], positions[t.Kafka][int32(partition)].Offset)
			for _, err := range kafka.Records(ctx, b.cluster, t, int32(partition), from, end) {
				return err == nil, err
			}
		}
	}
	return false, nil
}
