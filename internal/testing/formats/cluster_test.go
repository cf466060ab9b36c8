package formats

import (
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/move/savepoint"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/wire/record"
)

// A cluster is the simulator's Kafka with one app on it, where commands and whole engines can run.
type cluster struct {
	*simrig.Rig
	of subject
	// place is the producers' partitioner.
	place func(key []byte, partitions int32) int32
	sent  int32
}

func murmur2(key []byte, partitions int32) int32 {
	return partition.Of(config.Murmur2, key, partitions)
}

func newCluster(t *testing.T, of subject) *cluster {
	c := &cluster{Rig: simrig.New(t), of: of, place: murmur2}
	c.Settings.AppID, c.Settings.IdleTimeout = of.Name, 0
	return c
}

func (c *cluster) input() string { return c.of.Name + "-" + feed.Input }

// load gives the cluster all that a sample has, as the release that made it left it.
func (c *cluster) load(stored *sample) {
	for _, name := range slices.Sorted(maps.Keys(stored.Topics)) {
		c.Kafka.Create(name, int32(len(stored.Topics[name])), strings.HasSuffix(name, "-changelog"))
		for p, part := range stored.Topics[name] {
			for _, r := range part.Records {
				c.Kafka.Append(name, int32(p), r)
			}
		}
	}
	old, err := manifest.Decode(stored.Manifest)
	c.Check(err)
	for _, name := range slices.Sorted(maps.Keys(old.Inputs)) {
		c.identify(name, old.Inputs[name].ID)
		for p, part := range stored.Topics[name] {
			c.Kafka.SetOffset(name, int32(p), part.Offset, part.Metadata)
		}
	}
	for name, store := range old.Stores {
		c.identify(plan.App{ID: c.of.Name}.TopicName(plan.Changelog, name), store.ChangelogID)
	}
	c.Kafka.Create(c.of.Name+"-manifest", 1, true)
	c.Kafka.Append(c.of.Name+"-manifest", 0, record.Raw{Key: []byte("manifest"), Value: stored.Manifest})
}

func (c *cluster) identify(topic, id string) {
	raw, err := hex.DecodeString(id)
	c.Check(err)
	c.Kafka.Identify(topic, [16]byte(raw))
}

// send passes over a global store's changes, which have no one answer.
func (c *cluster) send(records []feed.Record) {
	for _, r := range records {
		if r.Topic == "" {
			c.produce(c.input(), r)
		}
	}
}

func (c *cluster) produce(topic string, r feed.Record) {
	c.sent++
	to := c.sent % c.Kafka.Partitions(topic)
	if r.Key != nil {
		to = c.place(r.Key, c.Kafka.Partitions(topic))
	}
	c.Kafka.Append(topic, to, record.Raw{Key: r.Key, Value: r.Value, Time: c.Now().UnixMilli()})
}

func (c *cluster) rescale(partitions int32) (*move.Plan, error) {
	return c.Move(c.of.Topology, move.Options{Rescale: true, Partitions: partitions})
}

// save returns the cut as it is read back from a savepoint.
func (c *cluster) save() *cut.Cut {
	client, mover := c.Mover(c.of.Topology)
	var saved *cut.Cut
	c.Check(c.Do(client, func(ctx context.Context) error {
		if _, err := manifest.Locate(ctx, client, mover.Graph, nil); err != nil {
			return err
		}
		taken, _, err := cut.Taker{Cluster: client, Graph: mover.Graph, Scratch: mover.Scratch}.Take(ctx)
		if err != nil {
			return err
		}
		storage := simrig.Storage{}
		info, err := savepoint.Write(ctx, storage, taken, mover.Scratch, nil)
		if err == nil {
			saved, err = savepoint.Open(ctx, storage, info.Name)
		}
		return err
	}))
	return saved
}

// takeOver has another ID use the app's inputs and outputs.
func (c *cluster) takeOver(id string) {
	topics := map[string]string{}
	for _, t := range c.Bound(c.of.Topology).TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.External }) {
		topics[t.Name] = t.Kafka
	}
	c.Settings.AppID, c.Settings.Topics = id, topics
	c.Kafka.ChangeGroup()
}

// drain returns all that the app has written for its users. A key's last result is known by its
// place in one partition, as the outputs never grow.
func (c *cluster) drain() []string {
	c.T.Helper()
	c.Check(c.RunApp(c.of.Topology, config.UntilDrained))
	rows := map[string]string{}
	for _, t := range c.Bound(c.of.Topology).TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.External && !t.IsInput() && t.Feeds == nil }) {
		for _, r := range c.Kafka.Records(t.Kafka) {
			place := fmt.Sprint(len(rows))
			if c.of.LastPerKey {
				place = t.Name + string(r.Key)
			}
			rows[place] = fmt.Sprintf("%s %q %q", t.Name, r.Key, r.Value)
		}
	}
	return slices.Sorted(maps.Values(rows))
}
