package instance_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Each partition has several times the fetcher's budget, and the last must be read first.
func TestAGlobalStoreMergesPartitionsThatOverfillItsBuffers(t *testing.T) {
	const partitions, each = 4, 300
	a := newApp(t)
	a.settings.Memory = 32 << 20
	testrig.CreateTopic(t, a.brokers, a.topic("rows"), partitions)
	value, start := make([]byte, 8<<10), time.Now().Add(-time.Hour)
	_, _ = rand.NewChaCha8([32]byte{}).Read(value)
	for partition := range int32(partitions) {
		var records []*kgo.Record
		for i := range int32(each) {
			at := start.Add(time.Duration((partitions-partition)*each/2+i) * time.Millisecond)
			records = append(records, &kgo.Record{Value: value, Timestamp: at})
		}
		testrig.ProduceTo(t, a.brokers, a.topic("rows"), partition, records...)
	}
	var applied []int64
	a.define = func(t *processor.Topology) {
		processor.NewGlobalStore(t, processor.NewTopic("rows", codec.String, codec.Bytes), counts, func(_ *kstore.Store[string, int64], r processor.Record[string, []byte]) error {
			applied = append(applied, r.Time)
			return nil
		})
	}
	a.runToEnd()
	if len(applied) != partitions*each || !slices.IsSorted(applied) {
		t.Errorf("%d records were applied; in order: %v", len(applied), slices.IsSorted(applied))
	}
}

// joinRows echoes the row that each line names, if there is one.
func joinRows(t *processor.Topology) {
	rows := processor.NewGlobalTable(t, processor.NewTopic("rows", codec.String, codec.String))
	processor.JoinGlobal(input.Read(t), rows, func(_, line string) (string, bool) { return line, true },
		func(_, _, row string) (string, error) { return row, nil }).To(echo)
}

func TestARunningInstanceReloadsAGlobalStoreThatItsTopicHasOutrun(t *testing.T) {
	t.Parallel()
	cluster := testrig.Fake(t)
	a := newAppOn(t, cluster.ListenAddrs())
	a.define, a.settings.OnGap = joinRows, config.SkipGap // the task that reads the topic is outrun too
	testrig.CreateTopic(t, a.brokers, a.topic("rows"), 1)
	a.createTopic(a.topic("echo"))
	testrig.Produce(t, a.brokers, a.topic("rows"), kgo.KeyStringRecord("k", "deleted"))
	a.send("k")
	i := a.start()
	a.await("the first result", func() bool { return len(a.read("echo")) == 1 })

	away := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: a.topic("rows"), Err: kerr.NotLeaderForPartition, Count: -1})
	testrig.Produce(t, a.brokers, a.topic("rows"), &kgo.Record{Key: []byte("k")}, kgo.KeyStringRecord("other", "kept"))
	a.check(cluster.DeleteRecords(a.topic("rows"), 0, 2))
	away.Remove()
	a.awaitPhrase(i.logged, "starting again")
	a.send("k", "other")
	a.await("the second result", func() bool { return a.countValue("echo", "kept") == 1 })
	i.stop()
	a.runToEnd()
	if joined := a.countValue("echo", "deleted"); joined != 1 {
		t.Errorf("%d records found the row, and only the first should", joined)
	}
}

func (a *app) countValue(topic, value string) int {
	return len(slices.DeleteFunc(a.read(topic), func(r *kgo.Record) bool { return string(r.Value) != value }))
}
