package deadletter

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/tail"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/names"
)

const progressVersion = 1

// progress says which letters have been dealt with. It is kept in a compacted
// topic, keyed by the ID of the letters' topic. A group's offsets would not do:
// they expire, and the letters may outlive them.
type progress struct {
	Version int `json:"version"`
	// Next has, by partition, the offset after the last letter dealt with.
	Next map[int32]int64 `json:"next"`
	// Replayed has the partitions' ends at the last replay.
	Replayed map[int32]int64 `json:"replayed"`

	topic, key string
}

func progressTopic(settings *config.Settings) *plan.Topic {
	return &plan.Topic{Kafka: settings.Topic(names.Resent), Partitions: 1}
}

func readProgress(ctx context.Context, client *franz.Client, settings *config.Settings, letters *plan.Topic) (*progress, error) {
	topic := progressTopic(settings)
	p := &progress{Version: progressVersion, Next: map[int32]int64{}, Replayed: map[int32]int64{}, topic: topic.Kafka, key: hex.EncodeToString(letters.ID[:])}
	if err := kafka.Find(ctx, client, topic); err != nil || !kafka.Exists(topic) {
		return p, err
	}
	return p, tail.Read(ctx, settings, tail.Options{Topic: topic.Kafka, UntilEnd: true}, func(records []*kgo.Record) error {
		for _, r := range records {
			if string(r.Key) != p.key {
				continue
			}
			malformed := json.Unmarshal(r.Value, p) != nil || p.Next == nil || p.Replayed == nil
			if err := wire.CheckVersion(topic.Kafka, p.Version, progressVersion); err != nil {
				return err
			}
			if malformed {
				return fmt.Errorf("%s is %w", topic.Kafka, wire.ErrMalformed)
			}
		}
		return nil
	})
}

func (p *progress) record() *kgo.Record {
	value, _ := json.Marshal(p) // it has no type that can fail
	return &kgo.Record{Topic: p.topic, Key: []byte(p.key), Value: value}
}

// stateOf returns a letter's state, given the one that it would have if new.
func (p *progress) stateOf(letter *kgo.Record, fresh State) State {
	switch {
	case letter.Offset < p.Replayed[letter.Partition]:
		return Replayed
	case letter.Offset < p.Next[letter.Partition] && fresh == Waiting:
		return Resent
	}
	return fresh
}
