package testrig

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Client returns a plain franz-go client that is closed when the test ends.
func Client(t testing.TB, brokers []string, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	defaults := []kgo.Opt{kgo.SeedBrokers(brokers...), kgo.MetadataMinAge(pollInterval)}
	client, err := kgo.NewClient(append(defaults, opts...)...)
	check(t, "create a Kafka client", err)
	t.Cleanup(client.Close)
	return client
}

// Admin returns an admin client that is closed when the test ends.
func Admin(t testing.TB, brokers []string) *kadm.Client {
	t.Helper()
	return kadm.NewClient(Client(t, brokers))
}

// CreateTopic creates a topic with the broker's default replication, and waits
// for its leaders. Each config reads "key=value". retention.ms is -1 unless
// given, or records with old timestamps would expire in the middle of a test.
func CreateTopic(t testing.TB, brokers []string, topic string, partitions int32, configs ...string) {
	t.Helper()
	settings := map[string]*string{"retention.ms": new("-1")}
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		settings[key] = &value
	}
	admin := Admin(t, brokers)
	defer admin.Close()
	_, err := admin.CreateTopic(t.Context(), partitions, -1, settings, topic)
	check(t, "create "+topic, err)
	awaitOffsets(t, topic, admin.ListEndOffsets)
}

// GrowTopic gives a topic that many partitions, and waits for their leaders.
func GrowTopic(t testing.TB, brokers []string, topic string, partitions int) {
	t.Helper()
	admin := Admin(t, brokers)
	defer admin.Close()
	grown, err := admin.UpdatePartitions(t.Context(), partitions, topic)
	check(t, "grow "+topic, cmp.Or(err, grown.Error()))
	Eventually(t, patience/4, func() error {
		if n := len(awaitOffsets(t, topic, admin.ListEndOffsets)); n < partitions {
			return fmt.Errorf("%s has %d partitions", topic, n)
		}
		return nil
	})
}

// Produce writes records to topic, placed by key as Java's client places them,
// and waits until all are acknowledged. It fills in their partitions and offsets.
func Produce(t testing.TB, brokers []string, topic string, records ...*kgo.Record) {
	t.Helper()
	produce(t, Client(t, brokers), topic, records)
}

// ProduceTo is [Produce] to one given partition.
func ProduceTo(t testing.TB, brokers []string, topic string, partition int32, records ...*kgo.Record) {
	t.Helper()
	for _, record := range records {
		record.Partition = partition
	}
	produce(t, Client(t, brokers, kgo.RecordPartitioner(kgo.ManualPartitioner())), topic, records)
}

func produce(t testing.TB, client *kgo.Client, topic string, records []*kgo.Record) {
	t.Helper()
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for _, record := range records {
		record.Topic = topic
		record.Context = ctx // an earlier call's has ended
	}
	check(t, "produce to "+topic, client.ProduceSync(ctx, records...).FirstErr())
}

// ReadTopic returns a topic's committed records, by partition and then offset.
//
// It reads up to the high watermarks at the time of the call, and so waits for
// transactions that are then open to end. Stopping at the last stable offset
// would miss a commit whose markers are still on their way.
func ReadTopic(t testing.TB, brokers []string, topic string) []*kgo.Record {
	t.Helper()
	records := slices.Collect(ScanTopic(t, brokers, topic))
	sortRecords(records)
	return records
}

// ScanTopic is [ReadTopic] for a topic too large to hold. Partitions are interleaved.
func ScanTopic(t testing.TB, brokers []string, topic string) iter.Seq[*kgo.Record] {
	return func(yield func(*kgo.Record) bool) { scanTopic(t, brokers, topic, yield) }
}

func scanTopic(t testing.TB, brokers []string, topic string, yield func(*kgo.Record) bool) {
	t.Helper()
	// Markers are kept because a partition often ends in one.
	client := Client(t, brokers, kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond))
	defer client.Close()
	admin := kadm.NewClient(client)
	ends := awaitOffsets(t, topic, admin.ListEndOffsets)
	unread := map[int32]kgo.Offset{}
	for partition, start := range awaitOffsets(t, topic, admin.ListStartOffsets) {
		if start.Offset < ends[partition].Offset {
			unread[partition] = kgo.NewOffset().AtStart()
		}
	}
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: maps.Clone(unread)})

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			t.Fatalf("read %s: partitions %v are unfinished (is a transaction still open?): %v", topic, slices.Sorted(maps.Keys(unread)), err)
		}
		for record := range fetches.RecordsAll() {
			end := ends[record.Partition].Offset
			if record.Offset < end && !record.Attrs.IsControl() {
				more := yield(record)
				if !more {
					return
				}
			}
			if record.Offset+1 >= end {
				delete(unread, record.Partition)
			}
		}
	}
}

func sortRecords(records []*kgo.Record) {
	slices.SortFunc(records, func(a, b *kgo.Record) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	})
}

// awaitOffsets calls one of kadm's offset listings until every partition
// answers, which they do not while the topic is new or a leader is moving.
func awaitOffsets(t testing.TB, topic string, list func(context.Context, ...string) (kadm.ListedOffsets, error)) map[int32]kadm.ListedOffset {
	t.Helper()
	var listed kadm.ListedOffsets
	Eventually(t, patience/4, func() (err error) {
		listed, err = list(t.Context(), topic)
		if err := cmp.Or(err, listed.Error()); err != nil {
			return fmt.Errorf("list the offsets of %s: %w", topic, err)
		}
		if len(listed[topic]) == 0 {
			return fmt.Errorf("topic %s does not exist", topic)
		}
		return nil
	})
	return listed[topic]
}
