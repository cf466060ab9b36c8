//go:build integration

package testrig_test

import (
	"errors"
	"net"
	"reflect"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/testing/testrig"
)

func TestKcatAgreesWithReadTopic(t *testing.T) {
	brokers, topic := testrig.Kafka(t), testrig.AppID(t)
	testrig.CreateTopic(t, brokers, topic, 3)
	testrig.Produce(t, brokers, topic,
		&kgo.Record{Key: []byte("\n\x00\xff"), Value: []byte(" 1 2\n\x00")},
		&kgo.Record{Key: []byte("tombstone")},
		&kgo.Record{Value: []byte{}})
	producer := transactional(t, brokers, topic)
	begin(t, producer, "aborted")
	must(t, testrig.EndTransaction(t.Context(), producer, kgo.TryAbort))

	got, want := testrig.Kcat(t, brokers, topic), testrig.ReadTopic(t, brokers, topic)
	if len(got) != 3 || len(want) != 3 {
		t.Fatalf("kcat read %d records and franz-go %d, want 3", len(got), len(want))
	}
	for i, w := range want {
		g := got[i]
		if !reflect.DeepEqual([][]byte{g.Key, g.Value}, [][]byte{w.Key, w.Value}) || g.Offset != w.Offset || !g.Timestamp.Equal(w.Timestamp) {
			t.Errorf("kcat read %+v, want %+v", g, w)
		}
	}
}

func TestProxyFaults(t *testing.T) {
	cluster := testrig.StartCluster(t, testrig.ClusterOptions{Proxied: true})
	proxy, direct := cluster.Proxy(), cluster.DirectAddrs()
	// commit starts to commit one record through the proxy, and reports the one attempt.
	commit := func(t *testing.T) (topic string, outcome <-chan error) {
		topic = testrig.AppID(t)
		testrig.CreateTopic(t, direct, topic, 1)
		producer := transactional(t, cluster.Addrs(), topic)
		begin(t, producer, "once")
		id, epoch, err := producer.ProducerID(t.Context())
		must(t, err)
		request := kmsg.NewPtrEndTxnRequest()
		request.TransactionalID = producer.OptValue(kgo.TransactionalID).(string)
		request.ProducerID, request.ProducerEpoch, request.Commit = id, epoch, true
		done := make(chan error, 1)
		go func() {
			_, err := request.RequestWith(t.Context(), producer.Broker(0))
			done <- err
		}()
		return topic, done
	}

	t.Run("a dropped response hides a commit", func(t *testing.T) {
		trap := proxy.DropResponse(kmsg.EndTxn)
		topic, outcome := commit(t)
		trap.Wait(t)
		if <-outcome == nil {
			t.Error("the client saw the response")
		}
		expectValues(t, testrig.ReadTopic(t, direct, topic), "once")
	})
	t.Run("a held response follows the commit", func(t *testing.T) {
		trap := proxy.HoldResponse(kmsg.EndTxn)
		topic, outcome := commit(t)
		trap.Wait(t)
		expectValues(t, testrig.ReadTopic(t, direct, topic), "once")
		if len(outcome) > 0 {
			t.Error("the client saw the response")
		}
		trap.Release()
		must(t, <-outcome)
	})
	t.Run("a held request delays the commit", func(t *testing.T) {
		trap := proxy.HoldRequest(kmsg.EndTxn)
		topic, outcome := commit(t)
		trap.Wait(t)
		time.Sleep(300 * time.Millisecond)
		stable, err := testrig.Admin(t, direct).ListCommittedOffsets(t.Context(), topic)
		must(t, errors.Join(err, stable.Error()))
		if stable[topic][0].Offset != 0 {
			t.Error("the broker saw the request")
		}
		trap.Release()
		must(t, <-outcome)
		expectValues(t, testrig.ReadTopic(t, direct, topic), "once")
	})
	t.Run("a cut lasts until it is healed", func(t *testing.T) {
		client := testrig.Client(t, cluster.Addrs())
		ping := func() error { return client.Ping(t.Context()) }
		must(t, ping())
		proxy.Cut()
		if ping() == nil {
			t.Error("reached the broker through the cut")
		}
		expectRefused(t, cluster.Addrs()[0])
		proxy.Heal(t)
		testrig.Eventually(t, time.Minute, ping)
	})
	t.Run("a killed broker refuses connections", func(t *testing.T) {
		cluster.Kill(0)
		expectRefused(t, cluster.Addrs()[0])
	})
}

func expectRefused(t *testing.T, addr string) {
	t.Helper()
	if _, err := net.Dial("tcp", addr); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("dialling %s gave %v, want a refusal", addr, err)
	}
}

func TestRedisRestartsOnItsData(t *testing.T) {
	server := testrig.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always")
	client := redis.NewClient(&redis.Options{Addr: server.Addr(), MaxRetries: -1})
	defer client.Close()
	must(t, client.Set(t.Context(), "key", "kept", 0).Err())
	server.Kill()
	if client.Ping(t.Context()).Err() == nil {
		t.Fatal("a killed server answered")
	}
	server.Restart()
	if value, err := client.Get(t.Context(), "key").Result(); value != "kept" {
		t.Fatalf("read %q, %v after the restart", value, err)
	}
}
