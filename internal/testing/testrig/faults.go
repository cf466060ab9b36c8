package testrig

import (
	"context"
	"encoding/binary"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// CutShort has the in-memory broker say that its present leaders' logs of a topic ended at an
// offset, as after the election of a replica that was not in sync.
func CutShort(cluster *kfake.Cluster, topic string, at int64) {
	epoch := cluster.PartitionInfo(topic, 0).Epoch
	cluster.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		for _, t := range request.(*kmsg.OffsetForLeaderEpochRequest).Topics {
			answer := kmsg.OffsetForLeaderEpochResponseTopic{Topic: t.Topic}
			for _, p := range t.Partitions {
				end := kmsg.OffsetForLeaderEpochResponseTopicPartition{Partition: p.Partition, LeaderEpoch: -1, EndOffset: -1}
				if t.Topic == topic && p.LeaderEpoch <= epoch {
					end.LeaderEpoch, end.EndOffset = p.LeaderEpoch, at
				}
				answer.Partitions = append(answer.Partitions, end)
			}
			response.Topics = append(response.Topics, answer)
		}
		return response, nil, true
	})
}

// A Stall holds the answers to fetches back while it is on, and lets all other requests through.
type Stall struct{ on sync.RWMutex }

// For sleeps while the stall is on.
func (s *Stall) For(d time.Duration) {
	s.on.Lock()
	defer s.on.Unlock()
	time.Sleep(d)
}

// Option subjects a client to the stall.
func (s *Stall) Option() kgo.Opt {
	return kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &stalled{Conn: conn, stall: s}, nil
	})
}

type stalled struct {
	net.Conn
	stall   *Stall
	fetches atomic.Bool
}

// Write takes a request, which starts with its size and its API key.
func (c *stalled) Write(frame []byte) (int, error) {
	if len(frame) >= 6 && kmsg.Key(binary.BigEndian.Uint16(frame[4:])) == kmsg.Fetch {
		c.fetches.Store(true)
	}
	return c.Conn.Write(frame)
}

// Read is where it stalls, since a client that cannot write sends nothing else to that broker.
func (c *stalled) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	if c.fetches.Load() {
		c.stall.on.RLock()
		defer c.stall.on.RUnlock()
	}
	return n, err
}

// Begin writes records to their partitions in a transaction, and leaves that open until the
// function that it returns is called.
func Begin(t testing.TB, brokers []string, topic string, records ...*kgo.Record) (end func(kgo.TransactionEndTry)) {
	t.Helper()
	client := Client(t, brokers, kgo.TransactionalID(AppID(t)), kgo.TransactionTimeout(patience),
		kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	check(t, "begin a transaction", client.BeginTransaction())
	check(t, "produce to "+topic, client.ProduceSync(t.Context(), records...).FirstErr())
	return func(how kgo.TransactionEndTry) {
		t.Helper()
		defer client.Close()
		check(t, "end a transaction", EndTransaction(t.Context(), client, how))
	}
}

// EndTransaction ends a transaction whose records have been acknowledged. It first waits for
// the lock under which franz-go lists a new topic's partitions: with none listed, the client's
// own method would not commit, and would return nil.
func EndTransaction(ctx context.Context, client *kgo.Client, how kgo.TransactionEndTry) error {
	if err := client.AbortBufferedRecords(ctx); err != nil {
		return err
	}
	return client.EndTransaction(ctx, how)
}
