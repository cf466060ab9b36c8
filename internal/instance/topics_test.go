//go:build integration

package instance_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

func newAppOnKafka(t *testing.T) *app {
	t.Parallel()
	return newAppOn(t, testrig.Kafka(t))
}

func TestAGlobalRowThatLeftTheLogWithItsTombstoneIsGone(t *testing.T) {
	for name, remove := range map[string]func(*app){
		"DeleteRecords": func(a *app) { a.expire("rows") },
		"retention": func(a *app) {
			a.configure("rows", "retention.ms", "100")
			a.await("retention", func() bool {
				starts, err := a.admin.ListStartOffsets(a.t.Context(), a.topic("rows"))
				return err == nil && starts[a.topic("rows")][0].Offset == 2
			})
		},
		"compaction": func(a *app) {
			a.await("compaction", func() bool {
				testrig.Produce(a.t, a.brokers, a.topic("rows"), kgo.KeyStringRecord("padding", "1"))
				time.Sleep(200 * time.Millisecond)
				return a.countKey("rows", "k") == 0
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAppOnKafka(t)
			testrig.CreateTopic(t, a.brokers, a.topic("rows"), 1)
			if name == "compaction" {
				a.compactEagerly("rows")
			}
			a.define = joinRows
			disk := onDisk(t.TempDir())
			testrig.Produce(t, a.brokers, a.topic("rows"), kgo.KeyStringRecord("k", "row"))
			a.send("k")
			a.runToEnd(disk)
			testrig.Produce(t, a.brokers, a.topic("rows"), &kgo.Record{Key: []byte("k")})
			a.runToEnd() // another instance goes on meanwhile
			remove(a)
			a.send("k")
			a.runToEnd(disk)
			if joined := len(a.read("echo")); joined != 1 {
				t.Errorf("%d records found the row, and only the first should", joined)
			}
		})
	}
}

func TestATableThatMayHaveMissedADeletionStopsTheApp(t *testing.T) {
	a := newAppOnKafka(t)
	testrig.CreateTopic(t, a.brokers, a.topic("rows"), 1)
	a.compactEagerly("rows")
	a.define = func(t *processor.Topology) {
		processor.NewTopic("rows", codec.String, codec.String).Read(t).ToTable(kstore.Define("rows", codec.String, codec.String))
	}
	testrig.Produce(t, a.brokers, a.topic("rows"), kgo.KeyStringRecord("k", "row"))
	a.runToEnd()
	time.Sleep(2 * time.Second)
	testrig.Produce(t, a.brokers, a.topic("rows"), kgo.KeyStringRecord("k", "newer"))
	a.runToEnd() // it has been away for longer, and nothing is missing
	testrig.Produce(t, a.brokers, a.topic("rows"), &kgo.Record{Key: []byte("k")})
	a.await("compaction", func() bool {
		testrig.Produce(t, a.brokers, a.topic("rows"), kgo.KeyStringRecord("padding", "1"))
		time.Sleep(200 * time.Millisecond)
		return a.countKey("rows", "k") == 0
	})
	time.Sleep(time.Second)
	a.expectRefusal([]string{"may have missed a deletion", "replay"})
	a.runToEnd(func(s *config.Settings) { s.OnGap = config.SkipGap })
}

func TestACompactedChangelogIsWhole(t *testing.T) {
	a := newAppOnKafka(t)
	a.settings.TopicConfigs = map[string]string{"segment.ms": "100", "min.cleanable.dirty.ratio": "0"}
	running := a.start()
	a.warmUp()
	a.awaitCompaction(func() bool { return a.read(changelog)[0].Offset > 4 })
	a.awaitExact()
	running.stop()
	a.send("a b c d")
	a.runToEnd()
	a.expectExact()
}

func TestWhatKafkaWillNotCreateLeavesNoTopic(t *testing.T) {
	a := newAppOnKafka(t)
	a.expectRefusal([]string{a.topic("output"), a.topic(changelog), "--replication-factor", "INVALID_REPLICATION_FACTOR"}, func(s *config.Settings) { s.ReplicationFactor = 9 })
	a.expectRefusal([]string{"--topic-config", "no.such.config"}, func(s *config.Settings) { s.TopicConfigs = map[string]string{"no.such.config": "1"} })
	a.expectTopics("input")

	a.settings.ReplicationFactor, a.settings.TopicConfigs = 1, map[string]string{"segment.bytes": "2000000"}
	a.runToEnd()
	for _, topic := range []string{"output", changelog, "manifest"} {
		if got := a.config(topic, "segment.bytes"); got != "2000000" {
			t.Errorf("%s has segment.bytes=%s", topic, got)
		}
	}
}

func TestMoreInSyncReplicasThanThereAreMeansAll(t *testing.T) {
	a := newAppOnKafka(t)
	testrig.CreateTopic(t, a.brokers, a.topic("output"), 2, "min.insync.replicas=5")
	a.send("a b a")
	a.runToEnd()
	a.expectExact()
}
