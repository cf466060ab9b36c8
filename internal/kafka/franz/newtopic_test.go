package franz_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/testing/testrig"
)

const (
	newTopic = "new"
	// heldFor is ample for a call that does not wait to have gone ahead.
	heldFor = 300 * time.Millisecond
)

// A holdup stops franz-go after it has handed a topic's first record to its partition, and
// before it lists that partition, as a busy machine may. It does so in the partitioning of a
// second record, which then fails.
type holdup struct {
	t       *testing.T
	ctx     context.Context
	cluster *kfake.Cluster
	config.Settings

	buffered, reached, released chan struct{}
	release                     func()
}

func newHoldup(t *testing.T, options ...kfake.Opt) *holdup {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	h := &holdup{t: t, ctx: ctx, cluster: testrig.Fake(t, append(options, kfake.SeedTopics(1, newTopic))...), Settings: config.Default("app")}
	h.buffered, h.reached, h.released = make(chan struct{}), make(chan struct{}), make(chan struct{})
	h.release = sync.OnceFunc(func() { close(h.released) })
	h.Brokers = h.cluster.ListenAddrs()
	return h
}

// partition runs in the goroutine that is to list the partition.
func (h *holdup) partition(r *kgo.Record, _ int) int {
	if r.Value != nil {
		return 0
	}
	close(h.reached)
	select {
	case <-h.released:
	case <-h.ctx.Done():
	}
	return -1
}

func (h *holdup) client(extra ...kgo.Opt) *franz.Client {
	partitioner := kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int { return h.partition })
	client, err := franz.NewClient(&h.Settings, append(extra, kgo.RecordPartitioner(partitioner))...)
	h.check(err)
	h.t.Cleanup(client.Close)
	h.t.Cleanup(h.release)
	return client
}

// produce returns once franz-go is held, with a channel for the first record's outcome.
func (h *holdup) produce(client *franz.Client) <-chan error {
	h.cluster.ControlKey(kmsg.Metadata.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		h.cluster.SleepControl(func() { <-h.buffered }) // so that both records wait for the topic
		return nil, nil, false
	})
	outcome := make(chan error, 1)
	client.Produce(h.ctx, &kgo.Record{Topic: newTopic, Value: []byte("first")}, func(_ *kgo.Record, err error) { outcome <- err })
	client.Produce(h.ctx, &kgo.Record{Topic: newTopic}, nil)
	close(h.buffered)
	select {
	case <-h.reached:
	case <-h.ctx.Done():
		h.t.Fatal("franz-go was not held")
	}
	return outcome
}

func (h *holdup) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *holdup) expectFirst() {
	h.t.Helper()
	if got := testrig.ReadTopic(h.t, h.Brokers, newTopic); len(got) != 1 {
		h.t.Fatalf("the topic has %d committed records, and should have 1", len(got))
	}
}

func TestACommitJustAfterATopicsFirstRecordIsMade(t *testing.T) {
	t.Parallel()
	for name, versions := range map[string]*kversion.Versions{"an epoch for each transaction": kversion.Stable(), "one epoch": kversion.V3_9_0()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHoldup(t, kfake.MaxVersions(versions))
			client := h.client(kgo.TransactionalID("app"), kgo.TransactionTimeout(20*time.Second))
			_, _, err := client.ProducerID(h.ctx)
			h.check(err)
			h.check(client.BeginTransaction())
			h.check(<-h.produce(client))
			time.AfterFunc(heldFor, h.release)
			h.check(client.EndTransaction(h.ctx, kgo.TryCommit))
			h.expectFirst()
		})
	}
}

func TestAFlushJustAfterATopicsFirstRecordSendsIt(t *testing.T) {
	t.Parallel()
	h := newHoldup(t)
	client := h.client(kgo.ManualFlushing(), kgo.ProducerLinger(0))
	outcome := h.produce(client)
	time.AfterFunc(heldFor, h.release)
	h.check(client.Flush(h.ctx))
	h.check(<-outcome)
	h.expectFirst()
}
