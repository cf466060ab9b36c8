package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/plan"
)

// Kafka's defaults, for a broker that does not give a topic's own.
const (
	defaultMaxRecordBytes  = 1048588
	defaultDeleteRetention = 24 * time.Hour
)

// Exists reports whether Find has found a topic.
func Exists(t *plan.Topic) bool { return t.Partitions > 0 }

// Find fills in the facts about topics, and creates none. One that is missing has
// no partitions.
func Find(ctx context.Context, cluster Cluster, topics ...*plan.Topic) error {
	for _, t := range topics {
		err := Persist(ctx, cluster, "find the topic "+t.Kafka, func() error {
			err := describe(ctx, cluster, t)
			if errors.Is(err, kerr.UnknownTopicOrPartition) {
				t.Partitions, t.ID, err = 0, [16]byte{}, nil
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("topic %s: %w", t.Kafka, err)
		}
	}
	return nil
}

// FindExternal finds a bound graph's inputs and outputs. One that is missing gets the size
// that it would be created with.
func FindExternal(ctx context.Context, cluster Cluster, g *plan.Graph) error {
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return !t.IsInternal() }) {
		if err := Find(ctx, cluster, t); err != nil {
			return err
		}
		if !Exists(t) && t.UsersOwn && t.IsInput() {
			return fmt.Errorf("topic %s: %w", t.Kafka, errMissing)
		}
		t.Partitions = cmp.Or(t.Partitions, g.App.Partitions)
	}
	return nil
}

func describe(ctx context.Context, cluster Cluster, t *plan.Topic) error {
	found, err := Metadata(ctx, cluster, t.Kafka)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(found[0].ErrorCode); err != nil {
		return err
	}
	if lacksID(found[0]) {
		return errNoTopicIDs
	}
	described, err := describeAll(ctx, cluster, []string{t.Kafka})
	d := described[t.Kafka]
	if err := cmp.Or(err, d.err); err != nil {
		return err
	}
	t.Partitions, t.ID = int32(len(found[0].Partitions)), found[0].TopicID
	t.Limits, t.Expires, t.DeleteRetention = d.onRecords(), d.cleansBy("delete"), defaultDeleteRetention
	if life, given := d.number(deleteRetention); given {
		t.DeleteRetention = time.Duration(min(life, 1<<42)) * time.Millisecond
	}
	return nil
}
