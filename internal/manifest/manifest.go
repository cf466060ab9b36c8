// Package manifest keeps, in a topic of its own, what an app's stored data
// means, and refuses a start that would misread it.
package manifest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group/offsets"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/fetch"
	"github.com/weirstream/weir/internal/kafka/topics"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/names"
)

// Version is the newest version of the manifest.
const Version = 1

// A Manifest describes what an app has read and stored, over all its versions.
type Manifest struct {
	Version int `json:"version"`
	// Replaying is set while a replay is half done.
	Replaying bool `json:"replaying,omitempty"`
	// Replays counts the times that the state has been cleared.
	Replays int `json:"replays,omitempty"`
	// Rewound says that a replay chose the inputs' starts, and that the app has not
	// yet run from them. They hold even if the group's offsets expire first.
	Rewound bool `json:"rewound,omitempty"`
	// Retired has the repartition topics of earlier versions, for a replay to delete.
	Retired []string `json:"retired,omitempty"`

	Inputs map[string]Input `json:"inputs"` // by Kafka's name; repartitions too
	Stores map[string]Store `json:"stores"`
}

// An Input is a topic that the app reads.
type Input struct {
	ID          string `json:"id"`
	Stage       string `json:"stage"`
	Repartition bool   `json:"repartition,omitempty"`
	// Start has the offsets to begin from where the group has none. A partition
	// that is not listed begins from its earliest.
	Start []int64 `json:"start,omitempty"`
}

// A Store is a store with a changelog.
type Store struct {
	ChangelogID string `json:"changelogId"`
	Settings    string `json:"settings,omitempty"`
	// Inputs are the topics whose partitioning the store's keys follow.
	Inputs []string `json:"inputs"`
}

// Of describes a graph whose topics exist.
func Of(g *plan.Graph) *Manifest {
	m := &Manifest{Version: Version, Inputs: map[string]Input{}, Stores: map[string]Store{}}
	for _, stage := range g.Stages {
		var inputs []string
		for _, topic := range stage.Inputs {
			inputs = append(inputs, topic.Kafka)
			m.Inputs[topic.Kafka] = Input{ID: hex.EncodeToString(topic.ID[:]), Stage: stage.Name, Repartition: topic.Role == plan.Repartition}
		}
		for _, store := range stage.Stores {
			m.Stores[store.Name] = Store{ChangelogID: hex.EncodeToString(store.Changelog.ID[:]), Settings: store.Settings, Inputs: inputs}
		}
	}
	return m
}

// InternalTopics returns the repartitions and changelogs of every version of the app.
func (m *Manifest) InternalTopics(appID string) []string {
	internal := m.repartitions()
	for store := range m.Stores {
		internal = append(internal, names.Changelog(appID, store))
	}
	return internal
}

func (m *Manifest) repartitions() []string {
	repartitions := slices.Clone(m.Retired)
	for name, input := range m.Inputs {
		if input.Repartition {
			repartitions = append(repartitions, name)
		}
	}
	slices.Sort(repartitions)
	return repartitions
}

// ErrReplayed means that a replay has begun since an instance was admitted.
var ErrReplayed = errors.New("a replay has cleared the app's state")

// Confirm returns ErrReplayed unless the manifest's state is still the app's. A
// replay looks for members after it has marked the manifest, and a member confirms
// after it has joined, so one always sees the other. That covers an instance that
// was starting, or frozen, while the replay ran.
func (m *Manifest) Confirm(ctx context.Context, settings *config.Settings) error {
	client, err := kafka.NewClient(settings)
	if err != nil {
		return err
	}
	defer client.Close()
	latest, err := Latest(ctx, client, settings)
	if latest != nil && (latest.Replaying || latest.Replays != m.Replays) {
		return ErrReplayed
	}
	return err
}

// Fingerprint is the same for two graphs if they have the same tasks and stores.
func Fingerprint(g *plan.Graph) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(Of(g))
	_ = json.NewEncoder(hash).Encode(g.Tasks())
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// A Topic is where an app's manifest is kept.
type Topic struct {
	client   *kgo.Client
	settings *config.Settings
	topic    *plan.Topic
}

// Open creates the app's manifest topic if it is missing. The client must not be
// in use for fetching.
func Open(ctx context.Context, client *kgo.Client, settings *config.Settings) (*Topic, error) {
	t := newTopic(client, settings)
	return t, topics.Ensure(ctx, client, settings, t.topic, map[string]string{"cleanup.policy": "compact"})
}

func newTopic(client *kgo.Client, settings *config.Settings) *Topic {
	return &Topic{client: client, settings: settings, topic: &plan.Topic{Kafka: settings.Topic(names.Manifest), Partitions: 1}}
}

// Latest returns an app's manifest, or nil if it has none, and creates nothing.
// The client must not be in use for fetching.
func Latest(ctx context.Context, client *kgo.Client, settings *config.Settings) (*Manifest, error) {
	t := newTopic(client, settings)
	if err := topics.Find(ctx, client, settings, t.topic); err != nil || !topics.Exists(t.topic) {
		return nil, err
	}
	return t.Read(ctx)
}

// Read returns the latest manifest, or nil if there is none.
func (t *Topic) Read(ctx context.Context) (*Manifest, error) {
	bounds, err := kafka.Retry(ctx, t.settings.Log(), "read the manifest", func() (offsets.Bounds, error) {
		return offsets.BoundsOf(ctx, t.client, []*plan.Topic{t.topic})
	})
	if err != nil || bounds.Starts[t.topic][0] == bounds.Ends[t.topic][0] {
		return nil, err
	}
	fetching, stop := context.WithCancel(ctx)
	defer stop()
	arrived := fetch.NewSignal()
	stream := fetch.New(fetching, t.client, t.settings.Log(), 1<<20).Open(t.topic, 0, bounds.Ends[t.topic][0]-1, arrived.Send)
	defer stream.Close()
	for {
		switch raw, err := stream.Next(); {
		case err != nil:
			return nil, err
		case raw != nil:
			return Decode(raw.Value)
		case stream.AtEnd():
			return nil, fmt.Errorf("%s is %w", t.topic.Kafka, wire.ErrMalformed)
		}
		if err := arrived.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

// Decode reads a manifest.
func Decode(encoded []byte) (*Manifest, error) {
	const what = "the app's manifest"
	var m Manifest
	err := json.Unmarshal(encoded, &m)
	if err := wire.CheckVersion(what, m.Version, Version); err != nil {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%s is %w", what, wire.ErrMalformed)
	}
	return &m, nil
}

// Write makes a manifest the latest.
func (t *Topic) Write(ctx context.Context, m *Manifest) error {
	encoded, err := json.Marshal(m)
	if err != nil {
		return err
	}
	producer, err := kafka.NewClient(t.settings, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer producer.Close()
	if err := producer.ProduceSync(ctx, &kgo.Record{Topic: t.topic.Kafka, Key: []byte(names.Manifest), Value: encoded}).FirstErr(); err != nil {
		return fmt.Errorf("writing to %s: %w", t.topic.Kafka, err)
	}
	return nil
}
