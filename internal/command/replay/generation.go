package replay

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/deadletter"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// planGeneration works out the manifest that the replay will switch to.
func (p *Plan) planGeneration(ctx context.Context) error {
	g := p.graph
	positions, err := group.AllPositions(ctx, p.cluster, g.App.ID)
	if err != nil {
		return err
	}
	copies, err := deadletter.Copies(ctx, p.cluster, g, p.stored, p.starts)
	if err != nil {
		return err
	}
	p.next = p.stored.Next(g, positions)
	if p.stored.Manifest != nil {
		p.next.Erasures = p.stored.Erasures.AfterReplay(p.cluster.Now())
	}
	hasRun := p.stored.Manifest != nil || len(positions) > 0
	for _, t := range g.TopicsWhere((*plan.Topic).IsInput) {
		input := p.next.Inputs[t.Kafka]
		input.Start, input.Leftovers.Offsets = p.starts[t], copies[t]
		if !hasRun {
			input.Unmarked = nil
		} else if err := cmp.Or(p.checkRows(t), p.checkSinks(ctx, t, positions), p.planUnmarked(t, input)); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.next.Sinks)) {
		if hasRun && p.Sinks == "" && !p.next.Sinks[name] {
			return refuseSink(name)
		}
	}
	if p.Sinks == SinksCleared {
		p.next.SinkGeneration, p.next.Sinks = p.next.Generation, nil
	}
	if err := p.planRows(ctx, hasRun); err != nil {
		return err
	}
	return p.planRebuilds(ctx)
}

func above(offsets, others []int64) bool {
	for i := range min(len(offsets), len(others)) {
		if offsets[i] > others[i] {
			return true
		}
	}
	return false
}

// checkRows refuses to rebuild a table from less than it was made of.
func (p *Plan) checkRows(t *plan.Topic) error {
	if t.Reader.FeedsTable && t.Expires && slices.Max(p.bounds.Starts[t]) > 0 && p.settings.OnGap == config.StopOnGap {
		return refuse("retention has removed the start of %s, so its table would come back without the rows that were there: "+
			"write those to the topic again if they are wanted, and give --on-gap skip", t.Kafka)
	}
	return nil
}

func refuseSink(name string) error {
	return refuse("a replay would not leave the store of the sink %q as a new app would, since it takes the app's own results "+
		"or has not had all of its topic: empty the sinks' stores and give --sinks cleared, or give --sinks kept to write on top of them", name)
}

func refuseLetters(sink string, t *plan.Topic) error {
	return refuse("the sink %q has gone past records of %s that are dead letters, and would never get them: "+
		"resend them and run the app, or discard them, or empty its store and give --sinks cleared", sink, t.Kafka)
}

// entriesToSinks returns those by which letters come back to an input's sinks.
func entriesToSinks(t *plan.Topic) []plan.Entry {
	entries := []plan.Entry{t.Entry()}
	for _, e := range t.Reader.Edges {
		if e.To.Commits { // what its store has rejected
			entries = append(entries, e.To.SinkEntry())
		}
	}
	return entries
}

// checkSinks looks for records that a sink has gone past without getting them. It skips the
// offsets that it has, so it never would.
func (p *Plan) checkSinks(ctx context.Context, t *plan.Topic, positions map[string]map[int32]wire.Position) error {
	i := slices.IndexFunc(t.Reader.Edges, func(e plan.Edge) bool { return e.To.Commits })
	if i < 0 || slices.Max(p.bounds.Ends[t]) == 0 || p.Sinks == SinksCleared {
		return nil
	}
	sink := t.Reader.Edges[i].To.Label
	if above(p.stored.Input(t).Beginning(), p.starts[t]) && p.Sinks == "" {
		return refuseSink(sink)
	}
	for _, entry := range entriesToSinks(t) {
		open, err := deadletter.AnyOpen(ctx, p.cluster, p.graph, p.stored, entry, positions)
		if open {
			return refuseLetters(cmp.Or(entry.Output, sink), t)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) planUnmarked(t *plan.Topic, input *manifest.Input) error {
	if input.Unmarked == nil {
		return nil
	}
	if input.Unmarked.Below == nil { // no instance is running
		input.Unmarked = &manifest.Unmarked{Below: p.bounds.Ends[t]}
	}
	from := p.starts[t]
	if p.withdraws(t) {
		from = p.bounds.Starts[t]
	}
	switch {
	case !t.IsReadBack() || !above(input.Unmarked.Below, from):
	case p.Unmarked == UnmarkedOwn:
		input.Leftovers.Below = input.Unmarked.Below
	case p.Unmarked == "":
		return refuse("the app both writes and reads %s, whose records below the offsets %v do not say who wrote them: "+
			"give --unmarked own to pass over them, as the app will write its own again, or --unmarked others to read them", t.Kafka, input.Unmarked.Below)
	}
	return nil
}

func (p *Plan) planRebuilds(ctx context.Context) error {
	retired, err := manifest.Deletable(ctx, p.cluster, p.graph.App, p.next.Retired)
	if err != nil {
		return err
	}
	p.next.Retired, p.Rebuilds = retired, nil
	manifest.FitAfresh(p.graph)
	remade := map[string]Rebuild{}
	for _, name := range retired {
		remade[name] = Rebuild{Action: "delete", Topic: name}
	}
	for _, t := range p.graph.TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.Changelog || t.Role == plan.Repartition }) {
		remade[t.Kafka] = Rebuild{"recreate", t.Kafka, t.Partitions}
	}
	for _, name := range slices.Sorted(maps.Keys(remade)) {
		p.Rebuilds = append(p.Rebuilds, remade[name])
	}
	return nil
}
