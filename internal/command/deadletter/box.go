package deadletter

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/letter"
)

// A box is an app's dead letters, up to where they ended when it was opened.
type box struct {
	cluster  kafka.Cluster
	graph    *plan.Graph
	manifest *manifest.Snapshot
	bounds   kafka.Bounds
	progress *progress
}

// openBox takes a graph that has been located. It leaves the progress unread.
func openBox(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, stored *manifest.Snapshot) (b *box, err error) {
	b = &box{cluster: cluster, graph: g, manifest: stored}
	b.bounds, err = kafka.AwaitBounds(ctx, cluster, []*plan.Topic{g.DeadLetters})
	return b, err
}

// readBox is openBox for a reader, who fences no one.
func readBox(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, stored *manifest.Snapshot) (*box, error) {
	b, err := openBox(ctx, cluster, g, stored)
	if err == nil {
		b.progress, err = readProgress(ctx, cluster, g)
	}
	return b, err
}

func (b *box) letters(ctx context.Context, filter Filter) iter.Seq2[*held, error] {
	return func(yield func(*held, error) bool) {
		topic := b.graph.DeadLetters
		for partition := range topic.Partitions {
			for raw, err := range kafka.Records(ctx, b.cluster, topic, partition, b.bounds.Starts[topic][partition], b.bounds.Ends[topic][partition]) {
				if err != nil {
					yield(nil, err)
					return
				}
				h := &held{Letter: letter.Parse(raw), at: place{partition, raw.Offset}, written: time.UnixMilli(raw.Time).UTC()}
				h.state = b.judge(h)
				if filter.matches(h) && !yield(h, nil) {
					return
				}
			}
		}
	}
}

// judge finds a letter's entrance, and returns its state.
func (b *box) judge(h *held) State {
	app, state := b.graph.App, Waiting
	if h.version1 = h.Writer.App == ""; h.version1 {
		state = placeVersion1(b.graph, &h.Letter)
	}
	entry := plan.ParseEntry(h.Step)
	h.Entrance = b.graph.Entrance(entry)
	switch done := b.progress.stateOf(h); {
	case !h.version1 && h.Writer.App != app.ID:
		return Foreign
	case h.Writer.Generation < app.Generation && h.Partition >= 0:
		return Replayed
	case done != "":
		return done
	case state != Waiting:
		return state
	case h.Node == nil || h.Partition < 0:
		return Foreign
	case h.Task < 0 || h.Task >= h.Node.Stage.Partitions: // not Partition, as a carried input may be wider than its homes
		return Foreign
	case entry.Kind == plan.InputEntry && h.Topic != h.Node.Topic.Kafka:
		return Foreign
	case h.Letter.Encoding != "" && h.Letter.Encoding != h.Entrance.Encoding():
		return Foreign
	case h.Truncated:
		return Truncated
	}
	return Waiting
}

// batchSize is how many letters are shown, or sent in one transaction, at a time.
const batchSize = 500

var errReplaying = errors.New("a replay of this app did not finish: run the same `replay` command again")

// List hands over the letters that a filter picks, in batches, and changes nothing.
func List(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, filter Filter, show func([]Letter) error) error {
	stored, err := manifest.Locate(ctx, cluster, g, nil)
	if err != nil || !kafka.Exists(g.DeadLetters) {
		return err
	}
	b, err := readBox(ctx, cluster, g, stored)
	if err != nil {
		return err
	}
	var batch []Letter
	for h, err := range b.letters(ctx, filter) {
		if err != nil {
			return err
		}
		if batch = append(batch, h.shown()); len(batch) < batchSize {
			continue
		}
		if err := show(batch); err != nil {
			return err
		}
		batch = nil
	}
	return show(batch)
}

// AnyOpen reports whether an entry has a letter that is yet to be dealt with, or that is
// still on its way back. The graph must be located.
func AnyOpen(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, stored *manifest.Snapshot, entry plan.Entry, positions map[string]map[int32]wire.Position) (bool, error) {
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
	ways := g.TopicsWhere(func(t *plan.Topic) bool {
		return t.Role == plan.Resend && slices.Contains(stored.Returns, plan.Return{Name: t.Name, Entry: entry.String(), Partitions: t.Partitions})
	})
	bounds, err := kafka.AwaitBounds(ctx, cluster, ways)
	for _, t := range ways {
		for partition, end := range bounds.Ends[t] {
			from := max(bounds.Starts[t][partition], positions[t.Kafka][int32(partition)].Offset)
			for _, err := range kafka.Records(ctx, cluster, t, int32(partition), from, end) {
				return err == nil, err
			}
		}
	}
	return false, err
}
