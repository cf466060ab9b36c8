package testrig_test

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testrig"
)

func TestReadTopicStepsOverMarkersAndAbortedRecords(t *testing.T) {
	brokers, topic := testrig.Brokers(t), testrig.AppID(t)
	testrig.CreateTopic(t, brokers, topic, 3)
	expectValues(t, testrig.ReadTopic(t, brokers, topic))

	testrig.ProduceTo(t, brokers, topic, 1, kgo.StringRecord("plain"))
	producer := transactional(t, brokers, topic)
	begin(t, producer, "committed")
	must(t, testrig.EndTransaction(t.Context(), producer, kgo.TryCommit))
	begin(t, producer, "aborted")
	must(t, testrig.EndTransaction(t.Context(), producer, kgo.TryAbort))
	expectValues(t, testrig.ReadTopic(t, brokers, topic), "committed", "plain")
}

// transactional returns a producer to partition 0 of topic.
func transactional(t *testing.T, brokers []string, topic string) *kgo.Client {
	return testrig.Client(t, brokers, kgo.TransactionalID(testrig.AppID(t)),
		kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
}

func begin(t *testing.T, producer *kgo.Client, value string) {
	t.Helper()
	must(t, producer.BeginTransaction())
	must(t, producer.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
}

func expectValues(t *testing.T, records []*kgo.Record, want ...string) {
	t.Helper()
	var got []string
	for _, record := range records {
		got = append(got, string(record.Value))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("read %q, want %q", got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
