package move

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/move/deal"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

// A parcel is what one topic of the next generation is to be given.
type parcel struct {
	// topic is Kafka's name for it there, and source that in the cut.
	topic, source string
	// store is empty for a repartition, which may have a shelf.
	store      string
	log, shelf *cut.Log

	// These are set once it has been dealt.
	to    *plan.Topic
	write func(ctx context.Context, put func(partition int32, raw record.Raw) error) error
}

// parcelsOf leaves out the shelves, whose records go back into their repartitions.
func (p *Plan) parcelsOf(reviewed *manifest.Manifest, app plan.App) (parcels []*parcel) {
	names := reviewed.InternalRenaming(p.Graph.App, app)
	for _, name := range slices.Sorted(maps.Keys(p.Source.Queues)) {
		parcels = append(parcels, &parcel{topic: names.Of(name), source: name, log: p.Source.Queues[name], shelf: p.shelfOf(name)})
	}
	stores := slices.Sorted(maps.Keys(p.Source.Stores))
	slices.SortStableFunc(stores, func(a, b string) int { return deal.Compare(p.Graph.Store(a), p.Graph.Store(b)) })
	for _, name := range stores {
		if stored := reviewed.Stores[name]; stored != nil && stored.Kind != plan.Shelf {
			parcels = append(parcels, &parcel{topic: app.TopicName(plan.Changelog, name), store: name, log: p.Source.Stores[name]})
		}
	}
	return parcels
}

func (p *Plan) shelfOf(repartition string) *cut.Log {
	return p.Source.Stores[p.Source.Manifest.Inputs[repartition].Queue.Shelf]
}

// dealAll sorts the cut onto the scratch disk as it will be written. A store or a repartition that
// this version lacks stays as it is, for one that has it.
func (p *Plan) dealAll(ctx context.Context) error {
	p.parcels = slices.DeleteFunc(p.parcels, func(pc *parcel) bool { return pc.store == "" && p.Next.Inputs[pc.topic] == nil }) // an input is direct again
	for _, pc := range p.parcels {
		role, dealOut := plan.Changelog, p.dealStore
		if pc.store == "" {
			role, dealOut = plan.Repartition, p.dealQueue
		}
		pc.to = &plan.Topic{Name: pc.store, Role: role, Kafka: pc.topic, Partitions: pc.log.Partitions()}
		if i := slices.IndexFunc(p.Graph.Topics, func(t *plan.Topic) bool { return t.Kafka == pc.topic }); i >= 0 {
			pc.to = p.Graph.Topics[i]
		}
		copied, err := dealOut(ctx, pc)
		if err != nil {
			return err
		}
		copied.Topic, copied.From, copied.To = pc.topic, pc.log.Partitions(), pc.to.Partitions
		p.Copies = append(p.Copies, copied)
	}
	return nil
}

// prepareTopics has the cluster accept the next generation's topics in a dry run.
func (p *Plan) prepareTopics(ctx context.Context) (err error) {
	all, largest := *p.Graph, map[*plan.Topic]int{}
	all.Topics = slices.Clone(all.Topics)
	for _, pc := range p.parcels {
		if largest[pc.to] = pc.log.MaxRecordBytes; !slices.Contains(all.Topics, pc.to) {
			all.Topics = append(all.Topics, pc.to)
		}
	}
	needs := kafka.NeedsOf(&all, func(*plan.Topic) bool { return true })
	for i, need := range needs {
		needs[i] = need.Holding(largest[need.Topic()])
	}
	if p.setup, err = kafka.Prepare(ctx, p.Cluster, p.Graph.App, needs...); err != nil {
		return fmt.Errorf("the next generation's topics: %w", err)
	}
	return manifest.CheckTopic(ctx, p.Cluster, p.Graph.App, p.Next)
}

// A counter tells of a step's progress.
type counter struct {
	progress func(step string, done int64)
	step     string
	done     int64
}

func (p *Plan) counter(step string) *counter { return &counter{progress: p.Progress, step: step} }

func (c *counter) add() {
	if c.done++; c.progress != nil && c.done%4096 == 1 {
		c.progress(c.step, c.done)
	}
}
