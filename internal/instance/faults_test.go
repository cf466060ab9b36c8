//go:build integration

package instance_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
)

// TestBrokerFaults takes its cases one at a time, as a trap springs for any client.
// The cluster has the transactions of Kafka 3, which the other tests' does not.
func TestBrokerFaults(t *testing.T) {
	t.Parallel()
	cluster := testrig.StartCluster(t, testrig.ClusterOptions{Proxied: true, QuickCleanup: true, OldTransactions: true})
	for name, test := range map[string]func(*app, *testrig.Proxy){
		"the answer to a commit is lost":           lostCommitAnswer,
		"a commit times out, having succeeded":     timedOutCommit,
		"a crash follows an uncommitted write":     crashAfterUncommittedWrite,
		"an abort meets a rebalance":               abortDuringRebalance,
		"a commit of offsets alone comes late":     lateOffsetCommit,
		"a frozen instance writes its state late":  lateChangelogWrite,
		"every connection is cut":                  cutConnections,
		"compaction leaves gaps":                   compactedLogs,
		"an old copy has missed a purged deletion": missedTombstone,
	} {
		t.Run(name, func(t *testing.T) {
			a := newAppOn(t, cluster.DirectAddrs())
			a.settings.Brokers = cluster.Addrs()
			test(a, cluster.Proxy())
		})
	}
}

// warmUp returns once the instance has committed some lines, and is idle.
func (a *app) warmUp() {
	a.send("a b c d", "a b")
	a.awaitExact()
}

func lostCommitAnswer(a *app, proxy *testrig.Proxy) {
	a.start()
	a.warmUp()
	for range 3 {
		trap := proxy.DropResponse(kmsg.EndTxn)
		a.send("a b", "c a")
		trap.Wait(a.t)
	}
	a.awaitExact()
}

func timedOutCommit(a *app, proxy *testrig.Proxy) {
	a.start()
	a.warmUp()
	trap := proxy.HoldResponse(kmsg.EndTxn)
	defer trap.Release()
	a.send("a b", "c a")
	trap.Wait(a.t)
	a.awaitExact()
	a.send("a b")
	a.awaitExact()
}

func crashAfterUncommittedWrite(a *app, proxy *testrig.Proxy) {
	a.settings.CheckpointInterval = 20 * time.Millisecond
	disk := onDisk(a.t.TempDir())
	victim := a.spawn("wordCount", disk)
	a.warmUp()
	// The first commit is the shuffle's, and the second has the changelog's records.
	shuffled, counted := proxy.HoldRequest(kmsg.EndTxn), proxy.HoldRequest(kmsg.EndTxn)
	time.Sleep(500 * time.Millisecond) // for checkpoints of what is committed
	a.send("a b c d")
	shuffled.Wait(a.t)
	shuffled.Release()
	counted.Wait(a.t)
	time.Sleep(500 * time.Millisecond) // and for some that must not have the write
	victim.Kill()

	expectNoPhrase(a.t, a.runToEnd(disk), "rebuilding")
	counted.Release()
	a.expectExact()
}

func abortDuringRebalance(a *app, proxy *testrig.Proxy) {
	stopLoad := a.load()
	first := a.start()
	a.awaitProgress()
	trap := proxy.HoldRequest(kmsg.TxnOffsetCommit)
	trap.Wait(a.t)
	a.awaitPhrase(a.start().logged, "assigned")
	a.abortTransactions()
	trap.Release()
	a.awaitPhrase(first.logged, "going back to the last one")
	a.awaitBalance(2)
	stopLoad()
	a.awaitExact()
}

func cutConnections(a *app, proxy *testrig.Proxy) {
	a.settings.SessionTimeout = 2 * time.Second
	stopLoad := a.load()
	a.start()
	a.start()
	for _, outage := range []time.Duration{100 * time.Millisecond, 3 * time.Second} {
		a.awaitProgress()
		proxy.CutFor(a.t, outage)
	}
	a.awaitProgress()
	stopLoad()
	a.awaitExact()
}

// abortTransactions ends the app's open transactions, as their timeouts would.
func (a *app) abortTransactions() {
	listed, err := a.admin.ListTransactions(a.t.Context(), nil, []string{"Ongoing"})
	a.check(err)
	for _, id := range listed.TransactionalIDs() {
		if strings.HasPrefix(id, a.settings.AppID) {
			_, _, err := testrig.Client(a.t, a.brokers, kgo.TransactionalID(id)).ProducerID(a.t.Context())
			a.check(err)
		}
	}
}

func (a *app) compactEagerly(topic string) {
	for name, value := range map[string]string{"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0", "delete.retention.ms": "100"} {
		a.configure(topic, name, value)
	}
}

func (a *app) countKey(topic, key string) int {
	return len(slices.DeleteFunc(a.read(topic), func(r *kgo.Record) bool { return string(r.Key) != key }))
}

// awaitCompaction sends lines, as only a segment that has been rolled is compacted.
func (a *app) awaitCompaction(done func() bool) {
	a.await("compaction", func() bool {
		a.send("a b c d")
		time.Sleep(200 * time.Millisecond)
		return done()
	})
}

func compactedLogs(a *app, _ *testrig.Proxy) {
	a.compactEagerly("input")
	for range 3 { // compaction takes these, as each line that is sent later has one of their keys
		testrig.Produce(a.t, a.brokers, a.topic("input"), kgo.KeyStringRecord("1", "superseded"), kgo.KeyStringRecord("2", "superseded"))
	}
	a.awaitCompaction(func() bool { return a.countKey("input", "1")+a.countKey("input", "2") == 2 })

	running := a.start()
	a.awaitExact()
	a.compactEagerly(changelog)
	a.awaitCompaction(func() bool { return a.read(changelog)[0].Offset > 2 })
	running.stop()
	a.send("a b c d")
	a.runToEnd()
	a.expectExact()
}

// forgetting counts lines by their text, and deletes the count of "gone" when told.
func forgetting(t *processor.Topology) {
	lines := processor.KeyBy(input.Read(t), func(_, line string) string { return line }).Route("all", input.Keys(), input.Values()).Global()
	processor.Process(lines, "count", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, string], error) {
		store := counts.Open(c)
		return func(r processor.Record[string, string]) error {
			if r.Key == "forget" {
				store.Delete("gone")
			}
			count, _ := store.Get(r.Key)
			store.Put(r.Key, count+1)
			emit(processor.WithValue(r, count+1))
			return nil
		}, nil
	}, counts).To(output)
}

func missedTombstone(a *app, _ *testrig.Proxy) {
	a.define = forgetting
	old := onDisk(a.t.TempDir())
	a.send("gone", "gone", "kept")
	a.runToEnd(old)

	a.compactEagerly(changelog)
	other := a.start()
	a.send("forget")
	a.awaitCompaction(func() bool { return a.countKey(changelog, "gone") == 0 })
	other.stop()

	a.send("gone", "kept")
	expectPhrases(a.t, a.runToEnd(old), "delete.retention.ms")
	if last := a.lastCounts(); last["gone"] != 1 || last["kept"] != 2 {
		a.t.Errorf("the deleted key's count is %d, not 1, or the other's is %d, not 2", last["gone"], last["kept"])
	}
}

func TestAbortsMeetLeaderMoves(t *testing.T) {
	t.Parallel()
	cluster := testrig.StartCluster(t, testrig.ClusterOptions{Brokers: 3})
	a := newAppOn(t, cluster.Addrs())
	stopLoad := a.load()
	running := a.start()
	for round := range int32(3) {
		a.awaitProgress()
		var moves kadm.AlterPartitionAssignmentsReq
		for _, topic := range []string{"input", "output", changelog, "counts-repartition"} {
			for partition := range int32(2) {
				moves.Assign(a.topic(topic), partition, []int32{(round + partition) % 3, (round + partition + 1) % 3, (round + partition + 2) % 3})
			}
		}
		_, err := a.admin.AlterPartitionAssignments(t.Context(), moves)
		a.check(err)
		_, err = a.admin.ElectLeaders(t.Context(), kadm.ElectPreferredReplica, nil)
		a.check(err)
		before := len(running.logged())
		a.await("an abort", func() bool {
			a.abortTransactions()
			return strings.Contains(running.logged()[before:], "going back to the last one")
		})
	}
	stopLoad()
	a.awaitExact()
}
