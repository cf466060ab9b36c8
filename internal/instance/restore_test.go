package instance_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/processor"
)

const changelog = "counts-changelog"

// beginJunk leaves a transaction open that sets the count of "a" to a million, in
// every partition of a topic.
func (a *app) beginJunk(topic, transactionalID string, timeout time.Duration) *kgo.Client {
	a.t.Helper()
	client := testrig.Client(a.t, a.brokers, kgo.TransactionalID(transactionalID), kgo.TransactionTimeout(timeout), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	value, err := codec.Int64.Append(wire.BeginChange(nil), 1_000_000)
	a.check(err)
	a.check(client.BeginTransaction())
	for partition := range int32(2) {
		a.check(client.ProduceSync(a.t.Context(), &kgo.Record{Topic: topic, Partition: partition, Key: []byte("a"), Value: value}).FirstErr())
	}
	return client
}

func (a *app) configure(topic, name, value string) {
	a.t.Helper()
	altered, err := a.admin.AlterTopicConfigs(a.t.Context(), []kadm.AlterConfig{{Name: name, Value: &value}}, a.topic(topic))
	a.check(err)
	a.check(altered[0].Err)
	a.await("the broker to show "+name, func() bool { return strings.TrimSuffix(a.config(topic, name), ".0") == value })
}

func (a *app) config(topic, name string) string {
	a.t.Helper()
	described, err := a.admin.DescribeTopicConfigs(a.t.Context(), a.topic(topic))
	a.check(err)
	for _, c := range described[0].Configs {
		if c.Key == name {
			return c.MaybeValue()
		}
	}
	return ""
}

// expire does what retention would to all that a topic holds, and then mends its policy.
func (a *app) expire(topic string) {
	a.t.Helper()
	defer a.configure(topic, "cleanup.policy", a.config(topic, "cleanup.policy"))
	a.configure(topic, "cleanup.policy", "delete")
	ends, err := a.admin.ListEndOffsets(a.t.Context(), a.topic(topic))
	a.check(err)
	testrig.Eventually(a.t, patience, func() error {
		deleted, err := a.admin.DeleteRecords(a.t.Context(), ends.Offsets())
		if err != nil {
			return err
		}
		return deleted.Error()
	})
}

func (a *app) deleteTopics(names ...string) {
	a.t.Helper()
	for _, name := range names {
		_, err := a.admin.DeleteTopic(a.t.Context(), a.topic(name))
		a.check(err)
		a.await("the deletion of "+name, func() bool {
			_, err := a.admin.ValidateCreateTopics(a.t.Context(), 1, -1, nil, a.topic(name))
			listed, listErr := a.admin.ListTopics(a.t.Context())
			return err == nil && listErr == nil && !listed.Has(a.topic(name))
		})
	}
}

func (a *app) deleteGroup() {
	a.t.Helper()
	testrig.Eventually(a.t, patience, func() error {
		_, err := a.admin.DeleteGroup(a.t.Context(), a.settings.AppID)
		return err
	})
}

func TestRestoreEndsAfterAbortedRecords(t *testing.T) {
	a := newApp(t)
	a.send("a b a")
	a.runToEnd()
	a.check(a.beginJunk(a.topic(changelog), testrig.AppID(t), patience).EndTransaction(t.Context(), kgo.TryAbort))
	a.send("a b")
	a.runToEnd()
	a.expectExact()
}

func TestRestoreOfAnEmptiedChangelogEndsAtOnce(t *testing.T) {
	a := newApp(t)
	a.send("a b c d")
	a.runToEnd()
	a.expire(changelog)
	a.send("e f g h")
	a.expectRefusal([]string{a.topic(changelog), "cannot be rebuilt", "replay --from earliest", "--abandon counts"})
	expectNoPhrase(t, a.runToEnd(abandoningCounts), "restored")
	a.expectExact()
}

func abandoningCounts(s *config.Settings) { s.Abandon = []string{"counts"} }

func TestACopyOutlivesItsChangelogsHead(t *testing.T) {
	a := newApp(t)
	disk := onDisk(t.TempDir())
	a.send("a b c d", "a b c d")
	a.runToEnd(disk)
	a.expire(changelog)
	for range 2 {
		a.send("a b c d")
		a.runToEnd(disk)
		a.expectExact()
	}
	a.send("a b c d")
	a.expectRefusal([]string{a.topic(changelog), "cannot be rebuilt"})
}

func TestCompactionThatMovesTheStartIsNoLoss(t *testing.T) {
	t.Parallel()
	cluster := testrig.Fake(t, kfake.ClusterID("kfake"))
	a := newAppOn(t, cluster.ListenAddrs())
	for range 2 {
		a.send("a b c d")
		a.runToEnd()
	}
	cluster.Compact()
	if cluster.PartitionInfo(a.topic(changelog), 0).LogStartOffset == 0 {
		t.Fatal("the start has not moved")
	}
	a.send("a b c d")
	a.runToEnd()
	a.expectExact()
}

func TestRestoreKeepsTheLastOfPutDeletePut(t *testing.T) {
	a := newApp(t)
	a.define = func(t *processor.Topology) {
		processor.Process(input.Read(t), "edit", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, string], error) {
			store := counts.Open(c)
			return func(r processor.Record[string, string]) error {
				switch value, found := store.Get(r.Key); {
				case r.NullValue:
					store.Delete(r.Key)
				case r.Value != "?":
					store.Put(r.Key, int64(len(r.Value)))
				case found:
					emit(processor.WithValue(r, value))
				}
				return nil
			}, nil
		}, counts).To(output)
	}
	edit := func(kept, deleted []byte) {
		testrig.Produce(t, a.brokers, a.topic("input"), kgo.KeySliceRecord([]byte("kept"), kept), kgo.KeySliceRecord([]byte("deleted"), deleted))
		a.runToEnd()
	}
	edit([]byte("1"), []byte("1"))
	edit(nil, []byte("22"))
	edit([]byte("333"), nil)
	edit([]byte("?"), []byte("?"))
	a.expectCounts(map[string]int64{"kept": 3})
}

func TestTopicsMadeAgainVoidTheLocalState(t *testing.T) {
	a := newApp(t)
	stale := onDisk(t.TempDir())
	a.send("a b c d")
	a.runToEnd(stale)

	a.deleteGroup()
	a.deleteTopics("input", "echo", "output", changelog, "counts-repartition", "manifest")
	a.ledger = ledger{}
	a.createTopic(a.topic("input"))
	a.send(distinct(100)...) // so that the new log is the longer
	a.runToEnd()

	a.send("a b c d")
	expectPhrases(t, a.runToEnd(stale), "deleted and made again")
	a.expectExact()
}

func TestDamagedLocalStateIsRebuilt(t *testing.T) {
	for _, pattern := range []string{"*.sst", "MANIFEST-*"} {
		t.Run(pattern, func(t *testing.T) {
			a := newApp(t)
			dir := t.TempDir()
			a.send(distinct(1000)...)
			a.runToEnd(onDisk(dir))
			files, _ := filepath.Glob(filepath.Join(dir, "*", "0", "pebble", pattern))
			for _, file := range files {
				content, err := os.ReadFile(file)
				a.check(err)
				content[len(content)/8] ^= 0xff
				a.check(os.WriteFile(file, content, 0o600))
			}
			a.send(distinct(1000)...)
			expectPhrases(t, a.runToEnd(onDisk(dir)), "the local state is damaged")
			a.expectExact()
		})
	}
}

// A stall lets a restore have its first fetch of the changelog, and no more.
type stall struct {
	released, holding atomic.Bool
}

// newStalledApp returns an app whose changelog takes several fetches to restore.
func newStalledApp(t *testing.T) (*app, *stall) {
	t.Parallel()
	cluster := testrig.Fake(t)
	a := newAppOn(t, cluster.ListenAddrs())
	a.settings.Memory = 32 << 20
	for _, lines := range [][]string{distinct(500), distinct(1000)} {
		a.send(strings.Join(lines, " "))
		a.runToEnd()
	}
	listed, err := a.admin.ListTopics(t.Context(), a.topic(changelog))
	a.check(err)
	s := new(stall)
	cluster.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		s.limit(cluster, request.(*kmsg.FetchRequest), listed[a.topic(changelog)].ID)
		return nil, nil, false
	})
	return a, s
}

func (s *stall) limit(cluster *kfake.Cluster, request *kmsg.FetchRequest, changelog [16]byte) {
	for _, topic := range request.Topics {
		for i, partition := range topic.Partitions {
			switch {
			case topic.TopicID != changelog || s.released.Load():
			case partition.FetchOffset == 0:
				topic.Partitions[i].PartitionMaxBytes = 1 // one batch
			default:
				s.holding.Store(true)
				cluster.SleepControl(func() {
					for deadline := time.Now().Add(patience); !s.released.Load() && time.Now().Before(deadline); {
						time.Sleep(time.Millisecond)
					}
				})
			}
		}
	}
}

func TestARestoreThatLosesItsChangelogsHeadStops(t *testing.T) {
	a, stall := newStalledApp(t)
	a.send("w0")
	i := a.start(untilEnd)
	a.await("the restore to stall", stall.holding.Load)
	a.expire(changelog)
	stall.released.Store(true)
	expectPhrases(t, fmt.Sprint(i.wait()), a.topic(changelog), "cannot be rebuilt", "replay")
	if last := a.lastCounts()["w0"]; last != 2 {
		t.Errorf("the count has gone from 2 to %d", last)
	}
}

func TestTheLogStartOvertakesARestore(t *testing.T) {
	a, stall := newStalledApp(t)
	a.send("w0") // whose count, 2, is in the first batch and is then lost with the rest
	i := a.start(untilEnd, abandoningCounts)
	a.await("the restore to stall", stall.holding.Load)
	a.expire(changelog)
	stall.released.Store(true)
	a.check(i.wait())
	expectPhrases(t, i.logged(), kerr.OffsetOutOfRange.Message, "no longer reaches back")
	if last := a.lastCounts()["w0"]; last != 1 {
		t.Errorf("the count is %d, so part of a state that the changelog no longer has was kept", last)
	}
}

func TestAStopMidRestoreSavesTheRestoredOffset(t *testing.T) {
	a, stall := newStalledApp(t)
	dir := t.TempDir()
	i := a.start(onDisk(dir))
	a.await("the restore to stall", stall.holding.Load)
	time.Sleep(100 * time.Millisecond) // the test holds whether or not the batch is applied by then
	i.cancel()
	a.awaitPhrase(i.logged, "stopping")
	time.Sleep(100 * time.Millisecond)
	stall.released.Store(true)
	i.stop()

	db, err := state.Open(filepath.Join(dir, a.settings.AppID, "0", "pebble"), state.Options{Memory: 8 << 20, Log: a.settings.Log()})
	a.check(err)
	copies, err := db.Copies()
	a.check(err)
	records, partial := a.read(changelog), false
	for _, c := range copies {
		want, got := map[string]bool{}, 0
		for _, r := range records {
			if r.Partition == c.Partition && r.Offset < c.Mark().Offset {
				want[string(r.Key)] = true
			} else if r.Partition == c.Partition {
				partial = true
			}
		}
		a.check(c.Scan(state.Span{}, func(_, _ []byte) bool { got++; return true }))
		if got != len(want) {
			t.Errorf("partition %d is marked at offset %d, before which lie %d keys, but has %d", c.Partition, c.Mark().Offset, len(want), got)
		}
	}
	a.check(db.Close())
	if !partial {
		t.Fatal("the restore had finished")
	}

	a.send(distinct(1000)...)
	expectNoPhrase(t, a.runToEnd(onDisk(dir)), "rebuilding")
	a.expectExact()
}
