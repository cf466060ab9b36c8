package move

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/wire/record"
)

// newest is how many records at the end of each partition show how an input's producers place keys.
const newest = 1000

// place pins the next generation's homes, and says which inputs are carried to them. The graph still
// has the cut's names for its topics.
func (p *Plan) place(ctx context.Context, next *manifest.Manifest, was *layout, app plan.App) error {
	p.guessed = map[*plan.Topic]bool{}
	inputOf := func(t *plan.Topic) *manifest.Input {
		if t.IsInternal() {
			return next.Inputs[app.TopicName(t.Role, t.Name)]
		}
		return next.Inputs[t.Kafka]
	}
	for _, t := range p.Graph.TopicsWhere(isRead) {
		if t.IsInput() {
			next.Uncarry(app, t)
		} else if p.Rescale {
			inputOf(t).Partitions = p.Partitions
		}
	}
	for _, s := range p.Graph.Stores {
		if stored := next.Stores[s.Name]; stored != nil { // all its keys will lie as the graph has them
			for name := range stored.Inputs {
				stored.Inputs[name] = manifest.Placement{}
			}
		}
	}
	for _, h := range p.Graph.Homes {
		pin, err := p.placeHome(ctx, h, next, was)
		if err != nil {
			return err
		}
		for _, t := range h.Topics {
			inputOf(t).Home.Width, inputOf(t).Home.Rules = pin.Width, pin.Rules
		}
	}
	for _, t := range p.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && t.Home == nil && p.Rescale }) {
		if input := inputOf(t); input.Carried != "" { // for a version whose state is no longer kept by it
			if err := p.planCarriage(ctx, t, input, was, sighting{}); err != nil {
				return err
			}
		}
	}
	return p.holdInputs(ctx, next)
}

func (p *Plan) placeHome(ctx context.Context, h *plan.Home, next *manifest.Manifest, was *layout) (pin manifest.Placement, _ error) {
	inputs := h.Inputs()
	pin = manifest.Placement{Width: h.Width, Rules: h.Rules()}
	afresh := p.Rescale || was.unplaced[h]
	switch {
	case len(inputs) == 0 && p.Rescale:
		pin.Width = p.Partitions // zero is as for a new app
	case len(inputs) > 0 && afresh:
		pin.Width = slices.MaxFunc(inputs, func(a, b *plan.Topic) int { return cmp.Compare(a.Partitions, b.Partitions) }).Partitions
	}
	for _, t := range h.Topics {
		pin.Width = cmp.Or(t.Width, pin.Width)
	}
	loose := slices.ContainsFunc(h.Stores, func(s *plan.Store) bool {
		return p.Source.Stores[s.Name] != nil && p.Source.Stores[s.Name].IsLoose()
	})
	replaced := slices.ContainsFunc(inputs, func(t *plan.Topic) bool { return p.replaced[t] })
	if len(inputs) == 0 || !afresh && !loose && !replaced && pin.Width == h.Width {
		return pin, nil
	}
	allowed := pin.Rules
	if afresh {
		allowed = partition.Any
	}
	rule, sightings, err := p.learnRule(ctx, inputs, pin, allowed, next)
	if err != nil {
		return pin, err
	}
	pin.Rules = partition.Only(rule)
	for _, t := range inputs {
		seen := sightings[t]
		seen.rule, seen.width = rule, pin.Width
		if err := p.planCarriage(ctx, t, next.Inputs[t.Kafka], was, seen); err != nil {
			return pin, err
		}
	}
	return pin, nil
}

// A sighting is what an input's newest records show of a placement.
type sighting struct {
	rule  config.Partitioner
	width int32
	// misplaced has, by rule, an unread record that the topic's growth does not account for.
	misplaced map[config.Partitioner]manifest.Stray
}

// grewSince reports whether a key was in its place when the topic had fewer partitions.
func grewSince(rule config.Partitioner, key []byte, in, width int32) bool {
	for narrower := in + 1; narrower < width; narrower++ {
		if partition.Of(rule, key, narrower) == in {
			return true
		}
	}
	return false
}

// learnRule returns the one that the producers have kept to for longest. It prefers the one that the
// state has.
func (p *Plan) learnRule(ctx context.Context, inputs []*plan.Topic, pin manifest.Placement, allowed partition.Rules, next *manifest.Manifest) (config.Partitioner, map[*plan.Topic]sighting, error) {
	var rules []config.Partitioner
	for _, set := range []partition.Rules{allowed & pin.Rules, allowed &^ pin.Rules} {
		for ; set != 0; set &^= partition.Only(set.First()) {
			rules = append(rules, set.First())
		}
	}
	// These have the Kafka timestamp of each rule's last record of a kind, from zero for none.
	misplaced, strayed := map[config.Partitioner]int64{}, map[config.Partitioner]int64{}
	sightings := map[*plan.Topic]sighting{}
	spread := false // or else the records may all be from when there was one partition, which any rule fits
	for _, t := range inputs {
		if t.Told && slices.Contains(rules, t.Partitioner) {
			rules = []config.Partitioner{t.Partitioner}
		}
		seen := sighting{misplaced: map[config.Partitioner]manifest.Stray{}}
		sightings[t] = seen
		if t.Partitions != pin.Width {
			continue
		}
		err := p.eachKey(ctx, t, func(_ int32, end int64) int64 { return end - newest }, func(in int32, raw *record.Raw, key []byte) bool {
			spread = spread || in > 0
			for _, rule := range rules {
				if partition.Of(rule, key, pin.Width) == in {
					continue
				}
				strayed[rule] = max(strayed[rule], raw.Time, 1)
				if grewSince(rule, key, in, pin.Width) {
					continue
				}
				misplaced[rule] = max(misplaced[rule], raw.Time, 1)
				if raw.Offset >= next.Inputs[t.Kafka].First(in, 0).Offset {
					seen.misplaced[rule] = manifest.Stray{Partition: in, Offset: raw.Offset}
				}
			}
			return true
		})
		if err != nil {
			return 0, nil, err
		}
	}
	if !spread {
		for _, t := range inputs {
			p.guessed[t] = len(rules) > 1 && t.Partitions > 1 && t.Home.Width == 1
		}
		return rules[0], sightings, nil
	}
	return slices.MinFunc(rules, func(a, b config.Partitioner) int {
		return cmp.Or(cmp.Compare(misplaced[a], misplaced[b]), cmp.Compare(strayed[a], strayed[b]))
	}), sightings, nil
}

// eachKey visits an input's records from some offsets on, with their keys as its home spells them.
func (p *Plan) eachKey(ctx context.Context, t *plan.Topic, from func(partition int32, end int64) int64, visit func(int32, *record.Raw, []byte) bool) error {
	if t.ID == [16]byte{} {
		return nil
	}
	starts, err := kafka.Starts(ctx, p.Cluster, []*plan.Topic{t})
	if err != nil {
		return err
	}
	ends, err := kafka.StableEnds(ctx, p.Cluster, []*plan.Topic{t})
	if err != nil {
		return err
	}
	spans := make([]kafka.Span, t.Partitions)
	for i, end := range ends[t] {
		spans[i] = kafka.Span{From: max(from(int32(i), end), starts[t][i]), To: end}
	}
	return kafka.Sample(ctx, p.Cluster, t, spans, func(in int32, raw *record.Raw) bool {
		if raw.Key == nil {
			return true
		}
		key, err := t.Spell(raw.Key)
		return err != nil || visit(in, raw, key)
	})
}

// planCarriage has an input direct, unless records that are yet to be processed lie elsewhere than
// their homes. It stays carried only if its producers seem to go on like that.
func (p *Plan) planCarriage(ctx context.Context, t *plan.Topic, input *manifest.Input, was *layout, seen sighting) (err error) {
	input.Carried, input.Stray, input.Lapses, input.Until = "", nil, false, nil
	if t.Home != nil && t.Partitions != seen.width { // the review will say why it is carried
		return nil
	}
	if stray, found := seen.misplaced[seen.rule]; found {
		input.Carried = fmt.Sprintf("the key at offset %d of partition %d is not where %v puts it", stray.Offset, stray.Partition, seen.rule)
		input.Stray = &stray
		return nil
	}
	input.Lapses, err = p.hasUnread(ctx, was.app.TopicName(plan.Repartition, t.CarrierName()))
	placed := t.Home != nil && seen.width > 1
	if err == nil && !input.Lapses && placed && (was.placements[t].Width != seen.width || was.manifest.Input(t).Carried != "") {
		input.Lapses, err = p.hidesRecords(ctx, t)
	}
	if err == nil && !input.Lapses && placed {
		err = p.eachKey(ctx, t, func(in int32, _ int64) int64 { return input.First(in, math.MinInt64).Offset }, func(in int32, _ *record.Raw, key []byte) bool {
			input.Lapses = partition.Of(seen.rule, key, seen.width) != in
			return !input.Lapses
		})
	}
	if input.Lapses {
		input.Carried = "records from before its state was moved are yet to be read; it will then be direct"
	}
	return err
}

// hidesRecords reports whether a producer's open transaction keeps some of an input from being read.
func (p *Plan) hidesRecords(ctx context.Context, t *plan.Topic) (bool, error) {
	if t.ID == [16]byte{} {
		return false, nil
	}
	ends, err := kafka.Ends(ctx, p.Cluster, []*plan.Topic{t})
	if err != nil {
		return false, err
	}
	stable, err := kafka.StableEnds(ctx, p.Cluster, []*plan.Topic{t})
	return !slices.EqualFunc(stable[t], ends[t], func(stable, end int64) bool { return stable >= end }), err
}

// holdInputs notes where the inputs end, if a carriage is to lapse there. That is past any open
// transaction, as the records behind one are as old as those in other partitions.
func (p *Plan) holdInputs(ctx context.Context, next *manifest.Manifest) error {
	lapses := func(t *plan.Topic) bool { return next.Input(t).Lapses }
	if !slices.ContainsFunc(p.Graph.Topics, lapses) {
		for _, input := range next.Inputs {
			input.Until = nil
		}
		return nil
	}
	held := p.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && (lapses(t) || !t.IsReadBack() && t.Feeds == nil) })
	ends, err := kafka.Ends(ctx, p.Cluster, slices.DeleteFunc(slices.Clone(held), func(t *plan.Topic) bool { return t.ID == [16]byte{} }))
	for _, t := range held {
		next.Inputs[t.Kafka].Until = make([]int64, t.Partitions)
		copy(next.Inputs[t.Kafka].Until, ends[t])
	}
	return err
}
