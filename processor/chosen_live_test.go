package processor_test

import (
	"fmt"
	"hash/crc32"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
)

// tenantsApp sends each record to the app's topic that its value begins with.
func tenantsApp(t *testing.T, brokers []string) (a *livetest.App) {
	a = livetest.New(t, brokers, func(t *processor.Topology) {
		input.Read(t).ToChosen(tenants, func(r text) (string, error) { return a.Topic(r.Value[:1]), nil })
	})
	return a
}

func awaitRecords(t *testing.T, a *livetest.App, topic string, want int) {
	t.Helper()
	admin := testrig.Admin(t, a.Brokers)
	testrig.Eventually(t, livetest.Patience, func() error {
		if found, err := admin.ListTopics(t.Context()); !found.Has(a.Topic(topic)) {
			return fmt.Errorf("there is no topic %s: %w", topic, err)
		}
		if got := len(a.Read(topic)); got != want {
			return fmt.Errorf("%s has %d records, not %d", topic, got, want)
		}
		return nil
	})
}

func TestChosenTopicsAreCreatedOrTakenAsTheyAre(t *testing.T) {
	t.Parallel()
	a := tenantsApp(t, testrig.Brokers(t))
	a.Partitioners = map[string]config.Partitioner{"tenants": config.CRC32}
	testrig.CreateTopic(t, a.Brokers, a.Topic("w"), 5)
	testrig.CreateTopic(t, a.Brokers, a.Topic("s"), 1, "max.message.bytes=2000")
	var records []*kgo.Record
	for n := range 20 {
		for _, tenant := range "wns" {
			records = append(records, kgo.KeyStringRecord(fmt.Sprint("k", n), string(tenant)+strings.Repeat("-", n/19*5000)))
		}
	}
	testrig.Produce(t, a.Brokers, a.Topic("input"), records...)
	a.Check(a.Run(config.UntilEnd))
	for topic, want := range map[string]struct{ partitions, records int }{"w": {5, 20}, "n": {2, 20}, "s": {1, 19}} {
		written := a.Read(topic)
		if len(written) != want.records {
			t.Errorf("%s has %d records", topic, len(written))
		}
		for _, r := range written {
			if home := crc32.ChecksumIEEE(r.Key) % uint32(want.partitions); r.Partition != int32(home) {
				t.Errorf("%s has %s in partition %d, not %d", topic, r.Key, r.Partition, home)
			}
		}
	}
	if dead := a.Read("dlq"); len(dead) != 1 || dead[0].Value[0] != 's' {
		t.Errorf("there are %d dead letters", len(dead))
	}
}

func TestAChosenTopicThatCannotBeCreatedHoldsOnlyItsPartition(t *testing.T) {
	t.Parallel()
	cluster := testrig.Fake(t)
	a := tenantsApp(t, cluster.ListenAddrs())
	var denials atomic.Int64
	cluster.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		asked := request.(*kmsg.CreateTopicsRequest)
		if !asked.ValidateOnly || asked.Topics[0].Topic != a.Topic("x") {
			return nil, nil, false
		}
		denials.Add(1)
		response := asked.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: a.Topic("x"), ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return response, nil, true
	})
	a.Send("input", 0, kgo.KeyStringRecord("k", "x"), kgo.KeyStringRecord("k", "z"))
	a.Start()
	testrig.Eventually(t, livetest.Patience, func() error {
		if denials.Load() < 3 {
			return fmt.Errorf("the app has asked for the topic %d times", denials.Load())
		}
		return nil
	})
	a.Send("input", 1, kgo.KeyStringRecord("k", "y"))
	awaitRecords(t, a, "y", 1)
	testrig.CreateTopic(t, a.Brokers, a.Topic("x"), 3)
	awaitRecords(t, a, "z", 1)
	awaitRecords(t, a, "x", 1)
	awaitRecords(t, a, "dlq", 0)
}

func TestAChosenTopicThatIsDeletedDoesNotStopTheApp(t *testing.T) {
	t.Parallel()
	a := tenantsApp(t, testrig.Brokers(t))
	var starts atomic.Int64
	a.Hooks.OnRebalance = func(_, _ []config.Task) { starts.Add(1) }
	a.Send("input", 0, kgo.KeyStringRecord("k", "x"))
	a.Start()
	awaitRecords(t, a, "x", 1)
	before := starts.Load()
	_, err := testrig.Admin(t, a.Brokers).DeleteTopic(t.Context(), a.Topic("x"))
	a.Check(err)
	testrig.Eventually(t, livetest.Patience, func() error {
		if starts.Load() == before {
			return fmt.Errorf("the instance has not noticed, after %d assignments", before)
		}
		return nil
	})
	a.Send("input", 0, kgo.KeyStringRecord("k", "x"), kgo.KeyStringRecord("k", "x"))
	awaitRecords(t, a, "x", 2)
}
