//go:build integration

package instance_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
)

func stamped(records []*kgo.Record, at int64) []*kgo.Record {
	for _, r := range records {
		r.Timestamp = time.UnixMilli(at)
	}
	return records
}

func TestAnOldStrayOverwritesNoRowOfARunningTable(t *testing.T) {
	const keys, partitions = 40, 4
	a := newApp(t)
	a.define = func(t *processor.Topology) { rowTopic.Read(t).ToTable(rowStore).Changes().To(echo) }
	testrig.CreateTopic(t, a.brokers, a.topic("rows"), partitions)
	first, second := a.start(), a.start()
	a.awaitBalance(2)
	newer := stamped(keyed(keys, "newer"), 3000)
	testrig.Produce(t, a.brokers, a.topic("rows"), newer...)
	a.await("the newer rows", func() bool { return len(testrig.ReadTopic(t, a.brokers, a.topic("echo"))) == keys })

	strays := map[int32][]*kgo.Record{}
	for i, r := range stamped(keyed(keys, "older"), 2000) {
		away := (newer[i].Partition + 1) % partitions
		strays[away] = append(strays[away], r)
	}
	for partition, records := range strays {
		testrig.ProduceTo(t, a.brokers, a.topic("rows"), partition, records...)
	}
	a.awaitPhrase(func() string { return first.logged() + second.logged() }, "carrying an input")
	first.stop()
	second.stop()
	a.runToEnd()
	a.expectEach(keys, "newer")
}

func TestDebitsMeetTheirReKeyedCreditsInOrderOnTwoInstances(t *testing.T) {
	a := newApp(t)
	a.define = func(t *processor.Topology) {
		transfers := orderTopic.Read(t)
		debits := processor.MapValues(transfers, func(_, to string) (string, error) { return "-" + to, nil })
		credits := processor.Map(transfers, func(from, to string) (string, string, error) { return to, "+" + from, nil })
		entries := debits.Merge(credits.Repartition("credits", codec.String, codec.String))
		processor.Fold(entries, rowStore, func(all, entry string) (string, error) { return all + entry, nil }).To(echo)
	}
	const accounts = 200
	var (
		random    = rand.New(rand.NewPCG(1, 2))
		transfers []*kgo.Record
		want      = map[string]string{}
	)
	for i := range 5000 {
		payer := random.IntN(accounts)
		from, to := fmt.Sprint(payer), fmt.Sprint((payer+1+random.IntN(accounts-1))%accounts)
		transfers = append(transfers, &kgo.Record{Key: []byte(from), Value: []byte(to), Timestamp: time.UnixMilli(int64(1000 + i))})
		want[from] += "-" + to
		want[to] += "+" + from
	}
	testrig.CreateTopic(t, a.brokers, a.topic("orders"), 3)
	testrig.Produce(t, a.brokers, a.topic("orders"), transfers...)
	first, second := a.start(untilEnd), a.start(untilEnd)
	a.check(first.wait())
	a.check(second.wait())
	if got := a.lastResults(); !maps.Equal(got, want) {
		t.Errorf("the accounts are %v, want %v", got, want)
	}
}

func TestAReKeyedBacklogMeetsItsRatesOnTwoInstances(t *testing.T) {
	a := newApp(t)
	a.define = func(t *processor.Topology) {
		joinOrders(processor.KeyBy(orderTopic.Read(t), func(_, _ string) string { return "EUR" }).Repartition("by-currency", codec.String, codec.String))
	}
	var (
		rates, orders []*kgo.Record
		want          []string
	)
	for i := range 5000 {
		value := []byte(fmt.Sprint(i))
		rates = append(rates, &kgo.Record{Key: []byte("EUR"), Value: value, Timestamp: time.UnixMilli(int64(1000 + 1000*i))})
		orders = append(orders, &kgo.Record{Key: value, Value: value, Timestamp: time.UnixMilli(int64(1500 + 1000*i))})
		want = append(want, fmt.Sprintf("%d+%[1]d", i))
	}
	for name, records := range map[string][]*kgo.Record{"rows": rates, "orders": orders} {
		testrig.CreateTopic(t, a.brokers, a.topic(name), 3)
		testrig.Produce(t, a.brokers, a.topic(name), records...)
	}
	first, second := a.start(untilEnd), a.start(untilEnd)
	a.check(first.wait())
	a.check(second.wait())
	var got []string
	for _, r := range testrig.ReadTopic(t, a.brokers, a.topic("echo")) {
		got = append(got, string(r.Value))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %d results that begin %q, want %d that begin %q", len(got), got[:min(5, len(got))], len(want), want[:5])
	}
}
