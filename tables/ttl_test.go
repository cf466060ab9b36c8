package tables_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/tables"
)

func TestARowThatExpiresLeavesItsGroupAndItsTopic(t *testing.T) {
	counts := numberStore("counts")
	d := processortest.New(t, func(t *processor.Topology) {
		rows := tableOf(t, "rows", kstore.TTL(time.Minute))
		tables.Count(tables.GroupBy(rows, groupOf), counts)
		rows.Changes().To(textTopic("copy"))
	})
	send(d, "rows", "x=a", "y=a")
	d.Advance(40 * time.Second)
	send(d, "rows", "y=a")
	processortest.Read(d, textTopic("copy"))
	d.Crash()
	d.Advance(40 * time.Second)
	left, copied := processortest.Contents(d, counts), processortest.Read(d, textTopic("copy"))
	if len(left) != 1 || left[0].Value != 1 || len(copied) != 1 || copied[0].Key != "x" || !copied[0].NullValue {
		t.Fatalf("the counts are %v, and the copy has %v", left, copied)
	}
	d.Advance(time.Minute)
	if n := d.StoredEntries(); n != 0 {
		t.Errorf("%d entries are left", n)
	}
}

func TestARowThatIsPutAgainBeforeItsExpiryIsNoticedCountsOnce(t *testing.T) {
	for seed := range uint64(20) {
		counts := numberStore("counts")
		d := processortest.New(t, func(t *processor.Topology) {
			rows := textTopic("rows").Read(t).Repartition("moved", codec.String, codec.String).ToTable(textStore("rows", kstore.EventTTL(10*time.Millisecond)))
			tables.Count(tables.GroupBy(rows, groupOf), counts)
		}, processortest.Partitions(2), processortest.Shuffled(seed))
		send(d, "rows", "x=a@1", "x=a@100", "x=a@200")
		if got := processortest.Contents(d, counts); len(got) != 1 || got[0].Value != 1 {
			t.Fatalf("seed %d: %v", seed, got)
		}
	}
}

func TestAGroupOfEventsBeginsAfreshOnceItHasExpired(t *testing.T) {
	for seed := range uint64(20) {
		d := processortest.New(t, func(t *processor.Topology) {
			write(tables.CountDistinct(eventsOf(t), numberStore("distinct", kstore.EventTTL(10*time.Millisecond)), codec.Int64, numberOf))
		}, processortest.Partitions(2), processortest.Shuffled(seed))
		send(d, "rows", "k=a:1@1", "k=a:2@2", "k=a:2@11", "k=a:3@20", "k=a:1@50")
		got := written(d)
		if len(got) != 5 || fmt.Sprint(got[:3], got[4]) != "[a=1@1 a=2@2 a=3@20]a=1@50" || got[3][:2] != "a@" {
			t.Fatalf("seed %d: %q", seed, got)
		}
	}
}

func TestAGroupLargerThanAStepExpiresWhole(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		tables.CountDistinct(eventsOf(t), numberStore("distinct", kstore.TTL(time.Minute)), codec.Int64, numberOf)
	}, processortest.Partitions(1), processortest.Settings(func(s *config.Settings) { s.Memory = 32 << 20 }))
	var events []string
	for n := range 20_000 {
		events = append(events, fmt.Sprint("k=a:", n))
	}
	send(d, "rows", events...)
	d.Advance(2 * time.Minute)
	if n := d.StoredEntries(); n != 0 {
		t.Errorf("%d entries are left", n)
	}
}

func TestAnEventThatDoesNotRankKeepsItsGroupAlive(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		write(tables.TopN(eventsOf(t), topStore(kstore.EventTTL(10*time.Millisecond)), 1, tables.Descending(numberOf)))
	})
	send(d, "rows", "k=a:9@1", "k=a:1@8", "k=a:2@15", "k=b:0@24")
	expectWritten(t, d, "a=[{k a:9}]@1", "b=[{k b:0}]@24")
	send(d, "rows", "k=a:3@30")
	expectWritten(t, d, "a@25", "a=[{k a:3}]@30")
}
