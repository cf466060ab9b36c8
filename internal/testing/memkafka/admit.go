package memkafka

import (
	"cmp"
	"crypto/md5"
	"errors"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// Admit binds a graph, reviews it against the manifest, and makes its topics. Partitions
// has the sizes of those that differ from the settings', by their names in the topology.
func (c *Cluster) Admit(g *plan.Graph, settings *config.Settings, partitions map[string]int) error {
	if err := g.Bind(settings); err != nil {
		return err
	}
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return !t.IsInternal() }) {
		t.Partitions = int32(cmp.Or(partitions[t.Name], settings.Partitions))
		c.Create(t)
	}
	applicant := manifest.Applicant{OnGap: settings.OnGap, Abandon: settings.Abandon}
	err := c.admit(g, applicant)
	if !errors.Is(err, manifest.ErrMigrationDue) {
		return err
	}
	next, err := c.migrated(g, applicant)
	if err == nil {
		err = next.admit(g, applicant)
	}
	if err == nil {
		*c = *next
	}
	return err
}

func (c *Cluster) admit(g *plan.Graph, applicant manifest.Applicant) error {
	m, err := manifest.Review(c.Manifest, g, logs{c}, applicant)
	if err != nil {
		return err
	}
	for _, t := range g.Topics {
		c.Create(t)
	}
	m.NoteIDs(g)
	c.Manifest, c.Stale, c.watcher.Graph, c.admitted = m, false, nil, g
	return c.noteHandovers(g)
}

func (c *Cluster) noteHandovers(g *plan.Graph) error {
	positions, err := c.Snapshot(g)
	if err != nil {
		return err
	}
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return t.Carrier != nil }) {
		direct := map[int32]wire.Position{}
		for partition := range t.Partitions {
			if c.Manifest.AwaitsHandover(t, partition) {
				direct[partition] = positions[t][partition]
			}
		}
		handovers, err := manifest.FindHandovers(logs{c}, g, t, direct, c.Now(), func() (*manifest.Manifest, error) { return c.Manifest, nil })
		if err != nil {
			return err
		}
		c.Manifest.NoteHandovers(t, handovers)
	}
	return nil
}

// Create makes a topic of its size, and gives it the facts that a real cluster would.
func (c *Cluster) Create(t *plan.Topic) {
	t.ID, t.MaxRecordBytes, t.DeleteRetention = md5.Sum([]byte(t.Kafka)), 1<<20, 24*time.Hour
	if t.IsInternal() {
		t.ID[0] += byte(c.Migrations)
	}
	c.topics[t.Kafka] = &plan.Topic{Kafka: t.Kafka, ID: t.ID, Partitions: t.Partitions}
}

type logs struct{ *Cluster }

func (l logs) Find(name string) (*plan.Topic, error) {
	return cmp.Or(l.topics[name], &plan.Topic{Kafka: name}), nil
}

func (l logs) Bounds(topic *plan.Topic) (starts, ends []int64, _ error) {
	for partition := range topic.Partitions {
		starts, ends = append(starts, 0), append(ends, l.End(topic, partition))
	}
	return starts, ends, nil
}

func (l logs) StableEnds(topic *plan.Topic) ([]int64, error) {
	_, ends, err := l.Bounds(topic)
	return ends, err
}

func (l logs) Records(topic *plan.Topic, partition int32, from, to int64) iter.Seq2[*record.Raw, error] {
	return func(yield func(*record.Raw, error) bool) {
		for _, raw := range (*l.log(place{topic.Kafka, partition}))[from:to] {
			if !yield(&raw, nil) {
				return
			}
		}
	}
}

func (l logs) After(topic *plan.Topic, at time.Time) (offsets []int64, _ error) {
	for partition := range topic.Partitions {
		log := *l.log(place{topic.Kafka, partition})
		first := slices.IndexFunc(append(slices.Clip(log), record.Raw{Time: math.MaxInt64}), func(r record.Raw) bool { return r.Time >= at.UnixMilli() })
		offsets = append(offsets, int64(first))
	}
	return offsets, nil
}

func (l logs) Sample(topic *plan.Topic, spans []kafka.Span, visit func(int32, *record.Raw) bool) error {
	for i, span := range spans {
		for raw := range l.Records(topic, int32(i), min(span.From, span.To), span.To) {
			if !visit(int32(i), raw) {
				return nil
			}
		}
	}
	return nil
}

func (l logs) Positions() (all map[string]map[int32]wire.Position, err error) {
	all = map[string]map[int32]wire.Position{}
	for at, c := range l.offsets {
		if all[at.topic] == nil {
			all[at.topic] = map[int32]wire.Position{}
		}
		if all[at.topic][at.partition], err = wire.ParsePosition(c.offset, c.metadata); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (logs) Members() ([]group.Described, error) { return nil, nil }
