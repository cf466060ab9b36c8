//go:build integration

package instance_test

import (
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

var (
	orderTopic = processor.NewTopic("orders", codec.String, codec.String)
	rowTopic   = processor.NewTopic("rows", codec.String, codec.String)
	rowStore   = kstore.Define("rows", codec.String, codec.String)
)

// liveAndLate runs a test with its input written to an app that is running, and before one starts.
func liveAndLate(t *testing.T, define func(*processor.Topology), write func(*app), check func(*app, string)) {
	for _, live := range []bool{true, false} {
		t.Run(fmt.Sprint("live=", live), func(t *testing.T) {
			a := newApp(t)
			a.define, a.settings.Partitions = define, 4
			for _, name := range []string{"orders", "rows"} {
				testrig.CreateTopic(t, a.brokers, a.topic(name), 4)
			}
			var logged string
			if live {
				first, second := a.start(), a.start()
				a.awaitBalance(2)
				write(a)
				a.await("the input to be committed", func() bool {
					lags, _ := a.admin.Lag(t.Context(), a.settings.AppID)
					return len(lags[a.settings.AppID].Lag) > 0 && lags[a.settings.AppID].Lag.Total() == 0
				})
				first.stop()
				second.stop()
				logged = first.logged() + second.logged()
			} else {
				write(a)
			}
			check(a, logged+a.runToEnd())
		})
	}
}

func keyed(n int, value string) (records []*kgo.Record) {
	for i := range n {
		records = append(records, kgo.KeyStringRecord(fmt.Sprint("key-", i), value))
	}
	return records
}

// kcat writes records as librdkafka places them.
func (a *app) kcat(topic string, records []*kgo.Record) {
	var lines strings.Builder
	for _, r := range records {
		fmt.Fprintf(&lines, "%s:%s\n", r.Key, r.Value)
	}
	cmd := exec.CommandContext(a.t.Context(), "kcat", "-P", "-b", strings.Join(a.brokers, ","), "-t", a.topic(topic), "-K", ":")
	cmd.Stdin = strings.NewReader(lines.String())
	a.check(cmd.Run())
}

func (a *app) lastResults() map[string]string {
	last := map[string]string{}
	for _, r := range testrig.ReadTopic(a.t, a.brokers, a.topic("echo")) {
		last[string(r.Key)] = string(r.Value)
	}
	return last
}

func (a *app) expectEach(n int, value string) {
	a.t.Helper()
	got, want := a.lastResults(), map[string]string{}
	for _, r := range keyed(n, value) {
		want[string(r.Key)] = value
	}
	if !maps.Equal(got, want) {
		a.t.Errorf("the last results are %v, want %q for each of %d keys", got, value, n)
	}
}

func foldOrders(t *processor.Topology) {
	processor.Fold(orderTopic.Read(t), rowStore, func(all, value string) (string, error) { return all + value, nil }).To(echo)
}

func TestATopicThatJavaAndLibrdkafkaBothWriteIsFoldedInOrder(t *testing.T) {
	liveAndLate(t, foldOrders, func(a *app) {
		testrig.Produce(a.t, a.brokers, a.topic("orders"), keyed(40, "java,")...)
		a.kcat("orders", keyed(40, "kcat"))
	}, func(a *app, logged string) {
		a.expectEach(40, "java,kcat")
		expectPhrases(a.t, logged, "carrying an input", "is not where")
	})
}

func TestAKeysOldPartitionComesFirstAfterAnInputHasGrown(t *testing.T) {
	liveAndLate(t, foldOrders, func(a *app) {
		testrig.Produce(a.t, a.brokers, a.topic("orders"), keyed(40, "old,")...)
		_, err := a.admin.UpdatePartitions(a.t.Context(), 7, a.topic("orders"))
		a.check(err)
		a.await("the new partitions", func() bool {
			ends, err := testrig.Admin(a.t, a.brokers).ListEndOffsets(a.t.Context(), a.topic("orders"))
			return err == nil && ends.Error() == nil && len(ends[a.topic("orders")]) == 7
		})
		testrig.Produce(a.t, a.brokers, a.topic("orders"), keyed(40, "new")...)
	}, func(a *app, _ string) { a.expectEach(40, "old,new") })
}

func joinOrders(orders processor.Stream[string, string]) {
	processor.JoinTable(orders, rowTopic.Read(orders.Topology()).ToTable(rowStore), func(_, order, row string) (string, error) { return order + "+" + row, nil }).To(echo)
}

func TestTopicsThatKcatWritesAreJoinedWithNoHop(t *testing.T) {
	liveAndLate(t, func(t *processor.Topology) { joinOrders(orderTopic.Read(t)) }, func(a *app) {
		a.kcat("rows", keyed(40, "row"))
		a.kcat("orders", keyed(40, "order"))
	}, func(a *app, logged string) {
		a.expectEach(40, "order+row")
		expectNoPhrase(a.t, logged, "carrying")
	})
}

func TestAnAppsOwnOutputMeetsWhatKcatWrote(t *testing.T) {
	liveAndLate(t, func(t *processor.Topology) {
		all := orderTopic.Read(t)
		processor.MapValues(all.Filter(func(_, value string) bool { return value == "order," }), func(_, _ string) (string, error) { return "timeout", nil }).To(orderTopic)
		processor.Fold(all, rowStore, func(all, value string) (string, error) { return all + value, nil }).To(echo)
	}, func(a *app) { a.kcat("orders", keyed(20, "order,")) }, func(a *app, _ string) { a.expectEach(20, "order,timeout") })
}
