package move

import (
	"cmp"
	"context"
	"encoding/hex"
	"maps"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// adopt gives a cut the names that the graph has for its topics, in the cut's own generation.
func (p *Plan) adopt(ctx context.Context, from *cut.Cut) error {
	g := p.Graph
	if err := p.findExternal(ctx, from); err != nil {
		return err
	}
	p.replaced = map[*plan.Topic]bool{}
	p.Source = &cut.Cut{App: g.App.ID, At: from.At, Topics: from.Topics, Stores: map[string]*cut.Log{}, Queues: map[string]*cut.Log{}}
	if from.Manifest == nil {
		return nil
	}
	if from.Manifest.CheckName(g, p.Applicant.Abandon) != nil {
		return refuse("this is the state of the app %s, and not of %s: if the app has been renamed, give --abandon %[1]s", from.Manifest.App, g.App.Name)
	}
	generation := from.Manifest.Generation
	names := from.Manifest.InternalRenaming(plan.App{ID: from.App, Generation: generation}, plan.App{ID: g.App.ID, Generation: generation})
	for name, saved := range from.Topics {
		if t := g.Topic(plan.External, name); t != nil {
			names[saved.Kafka] = t.Kafka
		}
	}
	m := from.Manifest.Renamed(names)
	m.Move, p.Source.Manifest = nil, m
	p.Source.Positions = manifest.RenamedKeys(names, from.Positions)
	maps.Copy(p.Source.Stores, from.Stores)
	maps.Copy(p.Source.Queues, manifest.RenamedKeys(names, from.Queues))
	for name := range p.Source.Stores {
		m.Stores[name].ChangelogID = ""
	}
	for name := range p.Source.Queues {
		m.Inputs[name].ID = ""
	}
	for _, way := range m.Returns { // they have nothing unread
		delete(m.Inputs, plan.App{ID: g.App.ID, Generation: generation}.TopicName(plan.Resend, way.Name))
	}
	m.Returns = nil
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && m.Inputs[t.Kafka] != nil }) {
		if input := m.Inputs[t.Kafka]; input.ID != "" && input.ID != hex.EncodeToString(t.ID[:]) {
			if err := p.replace(ctx, t, input, from); err != nil {
				return err
			}
		}
	}
	return nil
}

// isForeign reports whether a savepoint has nothing for the graph. Its app's name cannot tell, as
// all SQL files have the same, and a review would take it for a version whose queries are all removed.
func (p *Plan) isForeign() bool {
	m := p.Source.Manifest
	if p.Cut == nil || m == nil || len(p.migrated) > 0 {
		return false
	}
	return !slices.ContainsFunc(p.Graph.Stores, func(s *plan.Store) bool { return m.Stores[s.Name] != nil }) &&
		!slices.ContainsFunc(p.Graph.Topics, func(t *plan.Topic) bool { return t.IsInput() && m.Inputs[t.Kafka] != nil })
}

// findExternal has an input that is missing made as wide as the one in the cut.
func (p *Plan) findExternal(ctx context.Context, from *cut.Cut) error {
	if err := kafka.FindExternal(ctx, p.Cluster, p.Graph); err != nil {
		return err
	}
	for _, t := range p.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && t.ID == [16]byte{} && !p.Rescale }) {
		t.Partitions = cmp.Or(int32(len(from.Topics[t.Name].Ends)), t.Partitions)
	}
	return nil
}

// replace has an input go on in another topic than the cut has read.
func (p *Plan) replace(ctx context.Context, t *plan.Topic, input *manifest.Input, from *cut.Cut) error {
	saved, positions := from.Topics[t.Name], p.Source.Positions[t.Kafka]
	offsets, lowest, unread := make([]int64, len(saved.Ends)), int64(math.MaxInt64), false
	for i := range offsets {
		position := positionIn(input, positions, int32(i), 0)
		offsets[i], lowest, unread = position.Offset, min(lowest, position.Watermark), unread || position.Offset < saved.Ends[i]-1
	}
	if t.IsReadBack() && unread && p.Starts == nil {
		return refuse("the app reads what it writes to %s, which had records unread, and %s is another topic: give --topics %s=%[1]s, or say with --offsets where to read",
			saved.Kafka, t.Kafka, t.Name)
	}
	starts, err := p.startsIn(ctx, t, saved, offsets)
	if err != nil {
		return err
	}
	if len(offsets) == 0 {
		lowest = record.NoTime
	}
	if input.Home != nil && input.Carried == "" && input.Home.Rules != 0 { // its keys may now come by any partition
		former := plan.Former{Rules: input.Home.Rules}
		for task := range input.Home.Width {
			former.Watermarks = append(former.Watermarks, positionIn(input, positions, task, 0).Watermark)
		}
		input.Formers = append(input.Formers, former)
	}
	*input = manifest.Input{
		Stage: input.Stage, Home: input.Home, Formers: input.Formers, Partitions: t.Partitions,
		Start: starts, Floors: slices.Repeat([]int64{lowest}, int(t.Partitions)),
	}
	p.Source.Positions[t.Kafka], p.replaced[t] = map[int32]wire.Position{}, true
	for i, start := range starts { // so the review sees an app that has run
		p.Source.Positions[t.Kafka][int32(i)] = wire.Position{Offset: start, Watermark: lowest, Generation: from.Manifest.Generation}
	}
	return nil
}

func (p *Plan) startsIn(ctx context.Context, t *plan.Topic, saved cut.Topic, offsets []int64) ([]int64, error) {
	if t.ID == [16]byte{} {
		return make([]int64, t.Partitions), nil
	}
	bounds, err := kafka.BoundsOf(ctx, p.Cluster, []*plan.Topic{t})
	switch {
	case err != nil, t.Feeds != nil, slices.Equal(bounds.Starts[t], bounds.Ends[t]):
		return bounds.Starts[t], err
	case p.Starts != nil:
		return p.Starts(ctx, t, offsets)
	case saved.Kafka == t.Kafka:
		return nil, refuse("%s is not the topic that the state was made from, though it has its name, so nothing says which of its records the state holds: "+
			"give --offsets with earliest, latest, a time, or saved if it is a copy with the same offsets", t.Kafka)
	}
	return nil, refuse("the state was made from %[1]s, so nothing says which records of %[2]s it holds: give --topics %[3]s=%[1]s to go on there, "+
		"or --offsets with earliest, latest, a time, or saved if %[2]s is a copy with the same offsets", saved.Kafka, t.Kafka, t.Name)
}

// positionIn returns where a task would go on in a partition, given its log's start.
func positionIn(input *manifest.Input, committed map[int32]wire.Position, partition int32, earliest int64) wire.Position {
	position, ok := committed[partition]
	if !ok {
		position = input.First(partition, earliest)
	}
	position.Upstream = slices.Clone(position.Upstream)
	position.Raise(input.Floor(partition))
	return position
}
