package manifest

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/names"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Topic is where an app's manifest is kept.
type Topic struct {
	cluster kafka.Cluster
	topic   *plan.Topic
}

func newTopic(cluster kafka.Cluster, app plan.App) *Topic {
	return &Topic{cluster: cluster, topic: &plan.Topic{Kafka: app.Manifest, Partitions: 1}}
}

// Open creates the app's manifest topic if it is missing.
func Open(ctx context.Context, cluster kafka.Cluster, app plan.App) (*Topic, error) {
	t := newTopic(cluster, app)
	return t, kafka.Ensure(ctx, cluster, t.topic, map[string]string{"cleanup.policy": "compact"})
}

// Latest returns an app's manifest, or nil if it has none, and creates nothing.
func Latest(ctx context.Context, cluster kafka.Cluster, app plan.App) (*Manifest, error) {
	t := newTopic(cluster, app)
	if err := kafka.Find(ctx, cluster, t.topic); err != nil || !kafka.Exists(t.topic) {
		return nil, err
	}
	return t.Read(ctx)
}

// Read returns the latest manifest, or nil if there is none.
func (t *Topic) Read(ctx context.Context) (*Manifest, error) {
	bounds, err := kafka.AwaitBounds(ctx, t.cluster, []*plan.Topic{t.topic})
	if err != nil || bounds.Starts[t.topic][0] == bounds.Ends[t.topic][0] {
		return nil, err
	}
	end := bounds.Ends[t.topic][0]
	value, err := firstValue(ctx, t.cluster, t.topic, 0, end-1, end)
	if err != nil {
		return nil, err
	}
	return Decode(value)
}

// firstValue returns that of the first committed record from one offset up to another,
// or nil if there is none.
func firstValue(ctx context.Context, cluster kafka.Cluster, topic *plan.Topic, partition int32, from, to int64) ([]byte, error) {
	if from >= to {
		return nil, nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	fork, err := cluster.Fork(ctx) // the tasks may be fetching
	if err != nil {
		return nil, err
	}
	arrived := host.NewSignal()
	stream := fork.Fetcher(ctx, 1<<20).Open(topic, partition, from, arrived.Send)
	defer stream.Close()
	for {
		switch raw, err := stream.Next(); {
		case raw != nil:
			return append([]byte{}, raw.Value...), nil
		case err != nil, stream.Position() >= to:
			return nil, err
		}
		if err := cluster.Wait(ctx, arrived, host.Forever); err != nil {
			return nil, err
		}
	}
}

// Write makes a manifest the latest.
func (t *Topic) Write(ctx context.Context, m *Manifest) error {
	encoded, err := json.Marshal(m)
	if err != nil {
		return err
	}
	out := plan.Out{Topic: t.topic, Raw: record.Raw{Key: []byte(names.Manifest), Value: encoded, Time: record.NoTime}}
	return kafka.Persist(ctx, t.cluster, "write the manifest", func() error {
		producer, err := t.cluster.Producer(ctx, kafka.ProducerOptions{Topics: []*plan.Topic{t.topic}})
		if err != nil {
			return err
		}
		defer producer.Close()
		return producer.Write(ctx, [][]plan.Out{{out}})
	})
}

// ErrReplayed means that a replay has begun since an instance was admitted.
var ErrReplayed = errors.New("a replay has cleared the app's state")

// Confirm returns ErrReplayed unless the manifest's state is still the app's. A
// replay looks for members after it has marked the manifest, and a member confirms
// after it has joined, so one always sees the other. That covers an instance that
// was starting, or frozen, while the replay ran.
func (m *Manifest) Confirm(ctx context.Context, cluster kafka.Cluster, app plan.App) error {
	latest, err := Latest(ctx, cluster, app)
	if latest != nil && (latest.Replaying || latest.Replays != m.Replays) {
		return ErrReplayed
	}
	return err
}
