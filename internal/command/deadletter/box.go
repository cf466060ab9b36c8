package deadletter

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move/deal"
	"github.com/weirstream/weir/internal/plan"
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
		b.progress, err = readProgress(ctx, cluster, g, stored.Manifest)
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
	moved := h.Writer.Generation < app.Generation
	if moved && h.Node != nil && h.Task >= 0 {
		h.Task = b.taskOf(h, entry)
	}
	switch done := b.progress.stateOf(h); {
	case !h.version1 && h.Writer.App != app.ID:
		return Foreign
	case h.Partition >= 0 && h.isVoidIn(b.manifest.Manifest):
		return Replayed
	case done != "":
		return done
	case state != Waiting:
		return state
	case h.Node == nil || h.Partition < 0:
		return Foreign
	case h.Task < 0 || h.Task >= h.Node.Stage.Partitions: // not Partition, as a carried input may be wider than its homes
		return Foreign
	case entry.Kind == plan.InputEntry && h.Topic != h.Node.Topic.Kafka && !moved: // a move can put another topic in its place
		return Foreign
	case h.Letter.Encoding != "" && h.Letter.Encoding != h.Entrance.Encoding():
		return Foreign
	case h.Truncated:
		return Truncated
	}
	return Waiting
}

// taskOf returns the task that a letter of an earlier generation now belongs to.
func (b *box) taskOf(h *held, entry plan.Entry) int32 {
	stage := h.Node.Stage
	switch {
	case entry.Kind == plan.InputEntry && entry.Output != "": // a sink stays with its partition
	case entry.Kind == plan.InputEntry && h.Node.Topic.Carrier != nil && !b.manifest.Input(h.Node.Topic).Lapses:
	case h.Node.Kind == plan.Source, slices.ContainsFunc(stage.Inputs, func(t *plan.Topic) bool { return b.manifest.Input(t.Carried()).Placed > h.Writer.Generation }):
		if task, found := deal.Letter(b.graph, entry, h.Task, h.Key); found && task < stage.Partitions {
			return task
		}
	}
	return h.Task % max(stage.Partitions, 1)
}

// batchSize is how many letters are shown, or sent in one transaction, at a time.
const batchSize = 500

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
