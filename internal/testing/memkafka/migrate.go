package memkafka

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/move/deal"
	"github.com/weirstream/weir/internal/move/migrate"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/internal/wire/record"
)

// A migration here is converted, reviewed and dealt by the code that a move has. But no crash can
// come between, so it needs no next generation: a copy of the cluster takes the place of this one.

// migrated returns that copy.
func (c *Cluster) migrated(g *plan.Graph, applicant manifest.Applicant) (*Cluster, error) {
	db := new(state.MemoryDisk).Open()
	defer func() { _ = db.Close() }()
	scratch, err := cut.NewScratch(db)
	if err != nil {
		return nil, err
	}
	source := c.cut(g.App)
	if _, err := (migrate.Migrator{Graph: g, Cut: source, Scratch: scratch}).Apply(context.Background()); err != nil {
		return nil, err
	}
	next := &Cluster{Now: c.Now, Migrations: c.Migrations + 1, topics: maps.Clone(c.topics), logs: maps.Clone(c.logs), offsets: maps.Clone(c.offsets)}
	for _, topic := range c.Manifest.InternalTopics(g.App.ID) {
		next.delete(topic)
	}
	if err := next.write(g.App, source); err != nil {
		return nil, err
	}
	reviewed, unplaced, err := manifest.ReviewToMove(source.Manifest, g, logs{next}, applicant)
	if err != nil {
		return nil, err
	}
	next.Manifest = reviewed
	change := next.pinHomes(g, source, unplaced)
	for _, s := range slices.SortedStableFunc(slices.Values(g.Stores), deal.Compare) {
		if log := source.Stores[s.Name]; log != nil && s.Changelog != nil {
			if err := next.deal(change.Store(s, log.Partitions(), log.Rekeyed), s, log, scratch); err != nil {
				return nil, err
			}
		}
	}
	return next, nil
}

func (c *Cluster) cut(app plan.App) *cut.Cut {
	logOf := func(name string) *cut.Log {
		topic := c.topics[name]
		_, ends, _ := logs{c}.Bounds(topic)
		return &cut.Log{Ends: ends, Read: func(_ context.Context, partition int32) cut.Records {
			return logs{c}.Records(topic, partition, 0, ends[partition])
		}}
	}
	taken := &cut.Cut{App: app.ID, Manifest: c.Manifest.Renamed(nil), Stores: map[string]*cut.Log{}, Queues: map[string]*cut.Log{}}
	taken.Positions, _ = logs{c}.Positions() // tasks have written them
	for name := range c.Manifest.Stores {
		taken.Stores[name] = logOf(app.TopicName(plan.Changelog, name))
	}
	for name, input := range c.Manifest.Inputs {
		if input.Queue != nil {
			taken.Queues[name] = logOf(name)
		}
	}
	for _, s := range c.admitted.Stores {
		if taken.Manifest.KeysAtHome(s) && !c.keepsKeysHome(s) { // an engine notes that as it commits
			taken.Manifest.Stores[s.Name].Whereabouts = ""
		}
	}
	return taken
}

func (c *Cluster) keepsKeysHome(s *plan.Store) bool {
	locator := c.admitted.Locator(s)
	for task := range s.Partitions() {
		isAway := func(raw record.Raw) bool { return raw.Value != nil && !locator.IsHome(raw.Key, task) }
		if !s.KeepsKeysHome() && slices.ContainsFunc(*c.log(place{s.Changelog.Kafka, task}), isAway) {
			return false
		}
	}
	return true
}

func (c *Cluster) delete(topic string) {
	delete(c.topics, topic)
	maps.DeleteFunc(c.logs, func(at place, _ *[]record.Raw) bool { return at.topic == topic })
	maps.DeleteFunc(c.offsets, func(at place, _ committed) bool { return at.topic == topic })
}

// write makes a cut's topics. Records in flight keep their offsets, and so are left as they are.
func (c *Cluster) write(app plan.App, source *cut.Cut) error {
	all := maps.Clone(source.Queues)
	for name, log := range source.Stores {
		all[app.TopicName(plan.Changelog, name)], source.Manifest.Stores[name].ChangelogID = log, ""
	}
	for name, log := range source.Queues {
		input := source.Manifest.Inputs[name]
		input.ID = ""
		if log.Recode != nil { // the review will refuse any that is unread
			input.Queue.Values = encoding.Compose("those from before the migration")
		}
		for partition, position := range source.Positions[name] {
			c.offsets[place{name, partition}] = committed{position.Offset, position.Metadata()}
		}
	}
	for name, log := range all {
		c.Create(&plan.Topic{Kafka: name, Role: plan.Changelog, Partitions: log.Partitions()})
		for partition := range log.Partitions() {
			for raw, err := range log.Read(context.Background(), partition) {
				if err != nil {
					return err
				}
				c.append(place{name, partition}, record.Raw{Key: bytes.Clone(raw.Key), Value: bytes.Clone(raw.Value), Time: raw.Time})
			}
		}
	}
	return nil
}

// pinHomes settles the rule of each home whose keys are dealt anew.
func (c *Cluster) pinHomes(g *plan.Graph, source *cut.Cut, unplaced map[*plan.Home]bool) deal.Change {
	change := deal.Change{Graph: g, Was: map[*plan.Topic]deal.Placement{}}
	for _, t := range g.Topics {
		change.Was[t] = deal.Placement{Width: t.Partitions}
	}
	for _, h := range g.Homes {
		was := deal.Placement{Width: h.Width, Rules: h.Rules()}
		if unplaced[h] {
			was.Rules = 0
		}
		if unplaced[h] || slices.ContainsFunc(h.Stores, func(s *plan.Store) bool { return source.Stores[s.Name] != nil && source.Stores[s.Name].Rekeyed }) {
			h.Narrow(partition.Only(h.Rules().First()))
		}
		for _, t := range h.Topics {
			change.Was[t], c.Manifest.Inputs[t.Kafka].Home.Rules = was, h.Rules()
		}
	}
	return change
}

// deal takes a nil dealer for a store whose entries stay where they are.
func (c *Cluster) deal(dealer deal.Dealer, s *plan.Store, log *cut.Log, scratch *cut.Scratch) error {
	if dealer == nil {
		return nil
	}
	dealt := map[int32][]deal.Entry{}
	for task := range log.Partitions() {
		from := log.Origin(task)
		give := func(to int32, key, value []byte) {
			dealt[to] = append(dealt[to], deal.Entry{From: from, Key: bytes.Clone(key), Value: bytes.Clone(value)})
		}
		for raw, err := range scratch.Entries(context.Background(), log, task) {
			if err == nil {
				err = dealer.Deal(deal.Entry{From: from, Key: raw.Key, Value: raw.Value[1:]}, give)
			}
			if err != nil {
				return unmovable(s, err)
			}
		}
		delete(c.logs, place{s.Changelog.Kafka, task})
	}
	for task := range s.Partitions() {
		slices.SortStableFunc(dealt[task], func(a, b deal.Entry) int { return bytes.Compare(a.Key, b.Key) })
		err := dealer.Gather(task, slices.Values(dealt[task]), func(key, value []byte) {
			c.Append(s.Changelog, task, record.Raw{Key: bytes.Clone(key), Value: append(wire.BeginChange(nil), value...), Time: record.NoTime})
		})
		if err != nil {
			return unmovable(s, err)
		}
	}
	return nil
}

func unmovable(s *plan.Store, why error) error {
	return fmt.Errorf("the store %q cannot be moved, as %w", s.Name, why)
}
