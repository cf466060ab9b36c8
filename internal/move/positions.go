package move

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move/deal"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A layout is how the cut lay, as its review has shown.
type layout struct {
	// app has the cut's generation, and manifest is the one that the review gave.
	app        plan.App
	manifest   *manifest.Manifest
	unplaced   map[*plan.Home]bool
	placements map[*plan.Topic]deal.Placement
	// watermarks has, for each input and repartition, that of each task which had its keys' state.
	watermarks map[*plan.Topic][]int64
}

func isRead(t *plan.Topic) bool { return t.IsInput() || t.Role == plan.Repartition && t.Carries == nil }

func (p *Plan) survey(reviewed *manifest.Manifest, unplaced map[*plan.Home]bool) *layout {
	was := &layout{p.Graph.App, reviewed, unplaced, map[*plan.Topic]deal.Placement{}, map[*plan.Topic][]int64{}}
	for _, t := range p.Graph.TopicsWhere(isRead) {
		placement := deal.Placement{Width: cmp.Or(p.Source.Manifest.Input(t).Partitions, t.Partitions), Rules: partition.Only(t.Partitioner)}
		switch {
		case unplaced[t.Home]:
			placement.Rules = 0
			for _, s := range t.Home.Stores {
				if log := p.Source.Stores[s.Name]; log != nil {
					placement.Width = max(placement.Width, log.Partitions())
				}
			}
		case t.Home != nil:
			placement = deal.Placement{Width: t.Home.Width, Rules: t.Home.Rules()}
		}
		was.placements[t] = placement
		for task := range placement.Width {
			was.watermarks[t] = append(was.watermarks[t], p.watermarkAtHome(was, t, task))
		}
	}
	return was
}

func (p *Plan) position(was *layout, topic string, partition int32) wire.Position {
	return positionIn(cmp.Or(was.manifest.Inputs[topic], new(manifest.Input)), p.Source.Positions[topic], partition, 0)
}

func (p *Plan) watermarkAtHome(was *layout, t *plan.Topic, task int32) int64 {
	own := p.position(was, t.Kafka, task).Watermark
	if !t.IsInput() {
		return own
	}
	if h, carried := was.manifest.Input(t).Handover[task]; carried {
		own = h.Watermark
	}
	return max(own, p.position(was, was.app.TopicName(plan.Repartition, t.CarrierName()), task).Watermark)
}

// carryOver has each input begin where the cut had come to.
func (p *Plan) carryOver(ctx context.Context, next *manifest.Manifest, was *layout) error {
	if p.Stored.Manifest != nil {
		asked := p.Stored.Erasures.Asked
		for _, round := range p.Stored.Erasures.Rounds { // the state of a savepoint has yet to lose those too
			asked = append(slices.Clip(asked), round.Keys...)
		}
		if p.own == nil {
			asked = slices.Concat(next.Erasures.Asked, asked)
		}
		next.Erasures = p.Stored.Erasures.AfterReplay(p.Cluster.Now())
		next.Erasures.Asked = asked
	}
	for _, name := range slices.Sorted(maps.Keys(next.Inputs)) {
		input := next.Inputs[name]
		if input.Queue != nil {
			input.Start = nil
			continue
		}
		if next.Unstarted || input.Partitions == 0 {
			continue
		}
		if err := p.carryOverInput(ctx, name, input, was); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) carryOverInput(ctx context.Context, name string, input *manifest.Input, was *layout) error {
	t := &plan.Topic{Kafka: name}
	if err := kafka.Find(ctx, p.Cluster, t); err != nil {
		return err
	}
	bounds, err := kafka.BoundsOf(ctx, p.Cluster, []*plan.Topic{t})
	if err != nil {
		return err
	}
	global := slices.ContainsFunc(p.Graph.Topics, func(t *plan.Topic) bool { return t.Kafka == name && t.Feeds != nil })
	input.Start, input.Floors, input.Tallies = nil, nil, nil
	for i := range input.Partitions {
		var first, end int64
		if i < t.Partitions {
			first, end = bounds.Starts[t][i], bounds.Ends[t][i]
		}
		at := positionIn(was.manifest.Inputs[name], p.Source.Positions[name], i, first)
		switch {
		case global:
			at.Offset = min(max(at.Offset, first), end)
		case input.Dropped, p.Applicant.OnGap != config.StopOnGap:
		case at.Offset < first:
			return refuse("the state holds %s, partition %d, up to offset %d, and retention has removed what follows up to %d: give --on-gap skip, here and to the app, to go on without those records",
				name, i, at.Offset, first)
		case at.Offset > end:
			return refuse("the state holds %s, partition %d, up to offset %d, but that ends at %d: give --on-gap skip, here and to the app, to go on from its end", name, i, at.Offset, end)
		}
		input.Start, input.Floors = append(input.Start, at.Offset), append(input.Floors, at.Watermark)
		input.Tallies = append(input.Tallies, manifest.Tally{Taken: at.Taken, Dead: at.Dead, Current: at.Current})
	}
	return nil
}

// setWatermarks comes once the graph is fitted to the next generation. A task whose keys come from
// several begins at the lowest of their watermarks, and plan.Former makes up the difference.
func (p *Plan) setWatermarks(was *layout) {
	for _, parcel := range p.parcels {
		if input := p.Next.Inputs[parcel.topic]; input != nil { // a repartition that this version lacks is as it was
			input.Floors = nil
			for i := range input.Partitions {
				input.Floors = append(input.Floors, p.position(was, parcel.source, i).Watermark)
			}
		}
	}
	for _, t := range p.Graph.TopicsWhere(isRead) {
		input, atHomes := p.Next.Inputs[t.Kafka], was.watermarks[t]
		moves, lowest := p.change.Moves(t), slices.Min(atHomes)
		switch {
		case t.Carrier != nil && (moves || p.replaced[t]):
			p.Next.Inputs[t.Carrier.Kafka].Floors = slices.Repeat([]int64{lowest}, int(t.Carrier.Partitions))
			input.Handover = handoversAt(input, was.manifest.Input(t))
		case t.Carrier != nil:
			p.Next.Inputs[t.Carrier.Kafka].Floors = atHomes
			input.Handover = was.manifest.Input(t).Handover
		case t.IsInput():
			input.Handover = nil
		case moves:
			input.Floors = slices.Repeat([]int64{lowest}, int(t.Partitions))
		}
		// Even where no key moves, one that was carried may now come by a partition that is behind its home.
		if rules := was.placements[t].Rules; rules != 0 && (t.Home != nil || !t.IsInput()) && (moves || was.manifest.Input(t).Carried != "" && t.Carrier == nil) {
			input.Formers = append(input.Formers, plan.Former{Rules: rules, Watermarks: atHomes})
		}
		if len(input.Floors) > 0 {
			lowest = min(lowest, slices.Min(input.Floors))
		}
		input.Formers = slices.DeleteFunc(input.Formers, func(f plan.Former) bool { return !t.Reader.Timed || slices.Max(f.Watermarks) <= lowest })
		t.Floors, t.Formers = input.Floors, input.Formers
	}
}

// handoversAt says that no partition has been read directly. A stray that was overtaken stays so,
// at whichever home it now has.
func handoversAt(input *manifest.Input, was manifest.Input) map[int32]manifest.Handover {
	var overtaken map[int32][]int64
	for _, h := range was.Handover {
		for in, offsets := range h.Overtaken {
			if overtaken == nil {
				overtaken = map[int32][]int64{}
			}
			overtaken[in] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(overtaken[in], offsets))))
		}
	}
	handovers := map[int32]manifest.Handover{}
	for i := range input.Partitions {
		handovers[i] = manifest.Handover{Offset: input.First(i, 0).Offset, Watermark: record.NoTime, Overtaken: overtaken}
	}
	return handovers
}
