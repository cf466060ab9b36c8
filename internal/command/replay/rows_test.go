package replay_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/replay"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/tables"
)

type texts = processor.Stream[string, string]

func tableOf(s texts, name string) processor.Table[string, string] {
	return s.ToTable(kstore.Define(name, codec.String, codec.String))
}

// mirroring writes the input's rows whose values have a prefix.
func mirroring(prefix string) func(*processor.Topology) {
	return func(t *processor.Topology) {
		rows := tableOf(text("input").Read(t), "rows")
		tables.Filter(rows, func(_, value string) bool { return strings.HasPrefix(value, prefix) }).Changes().To(text("output"))
	}
}

// put writes rows given as key=value, each to the partition where Weir would.
func (a app) put(topic string, rows ...string) {
	a.t.Helper()
	byPartition, partitioner := map[int32][]*kgo.Record{}, kgo.StickyKeyPartitioner(nil).ForTopic(topic)
	for _, row := range rows {
		key, value, _ := strings.Cut(row, "=")
		r := kgo.KeyStringRecord(key, value)
		partition := int32(partitioner.Partition(r, 2))
		byPartition[partition] = append(byPartition[partition], r)
	}
	for partition, records := range byPartition {
		a.Send(topic, partition, records...)
	}
}

// expectRows reads each partition as compaction would leave it.
func (a app) expectRows(topic string, want ...string) {
	a.t.Helper()
	rows := map[string]string{}
	for _, r := range a.Read(topic) {
		place := fmt.Sprintf("%d/%s", r.Partition, r.Key)
		if rows[place] = fmt.Sprintf("%s=%s", r.Key, r.Value); r.Value == nil {
			delete(rows, place)
		}
	}
	if got := slices.Sorted(maps.Values(rows)); !slices.Equal(got, want) {
		a.t.Fatalf("%s has the rows %q, and should have %q", topic, got, want)
	}
}

func (a app) tombstones(topic string) int {
	return len(slices.DeleteFunc(a.Read(topic), func(r *kgo.Record) bool { return r.Value != nil }))
}

// tightened has run with all rows, and is left with a filter that drops b.
func (a app) tightened() app {
	a.put("input", "a=yes", "b=no")
	a.run()
	a.Topology = mirroring("yes")
	return a
}

func says(p *replay.Plan, phrase string) bool {
	return strings.Contains(strings.Join(p.Effects(), "\n"), phrase)
}

func TestAReplayWithdrawsTheOldRowsOfATable(t *testing.T) {
	a := newApp(t, mirroring("")).tightened()
	for partition := range int32(2) { // as an earlier partitioner might have left them
		a.Send("output", partition, kgo.KeyStringRecord("c", "old"))
	}
	p, err := a.prepare("earliest", false)
	a.Check(err)
	if len(p.Withdrawals) != 2 || !says(p, "tombstones in "+a.Topic("output")) {
		t.Errorf("the plan has %v, and says %q", p.Withdrawals, p.Effects())
	}
	a.expectRows("output", "a=yes", "b=no", "c=old", "c=old")
	a.Check(p.Execute(a.Context()))
	a.expectRows("output")
	a.run()
	a.expectRows("output", "a=yes")

	_, err = a.tryReplay(a.Context(), "earliest", true)
	a.Check(err)
	a.expectRows("output", "a=yes")
}

func TestOnlyATablesChangesWithTheirKeysAreWithdrawn(t *testing.T) {
	same := func(_, value string) (string, error) { return value, nil }
	join := func(_, left, _ string) (string, error) { return left, nil }
	a := newApp(t, func(t *processor.Topology) {
		in := text("input").Read(t)
		left, right := tableOf(in, "left"), tableOf(text("other").Read(t), "right")
		changes := left.Changes()
		changes.To(text("yes-changes"))
		processor.MapValues(changes, same).Repartition("moved", codec.String, codec.String).To(text("yes-mapped"))
		changes.Merge(right.Changes()).To(text("yes-merged"))
		processor.JoinTables(left, right, join).To(text("yes-joined"))
		processor.JoinForeignKey("linked", left, right, func(key, _ string) (string, bool) { return key, true }, join).To(text("yes-linked"))
		text("yes-changes").Read(t).To(text("yes-copied"))

		in.To(text("plain"))
		changes.EveryVersion().To(text("told-history"))
		processor.KeyBy(changes, func(_, value string) string { return value }).To(text("told-rekeyed"))
		changes.To(text("told-mixed"))
		in.To(text("told-mixed"))
		counts := processor.Count(in, kstore.Define("counts", codec.String, codec.Int64))
		processor.MapValues(counts, func(string, int64) (string, error) { return "", nil }).To(text("counted"))
	})
	for _, topic := range a.Graph().TopicsWhere(func(t *plan.Topic) bool { return !t.IsInternal() }) {
		mirrors, told := strings.HasPrefix(topic.Name, "yes-"), strings.HasPrefix(topic.Name, "told-")
		if topic.MirrorsTable() != mirrors || topic.TakesChanges() != (mirrors || told) {
			t.Errorf("%s mirrors a table: %v; takes its changes: %v", topic.Name, topic.MirrorsTable(), topic.TakesChanges())
		}
	}
}

func TestAReplaySaysWhereATablesOldRowsStay(t *testing.T) {
	a := newApp(t, func(t *processor.Topology) {
		in := text("input").Read(t)
		tableOf(in, "rows").Changes().EveryVersion().To(text("output"))
		in.To(text("plain"))
	})
	a.put("input", "a=1")
	a.run()
	if p := a.replay("earliest"); !says(p, "--rows output=withdraw") || says(p, "plain") {
		t.Errorf("the plan says %q", p.Effects())
	}
	a.expectRows("output", "a=1")
	_, err := a.replayWith(a.Client(), replay.Options{Rows: map[string]string{"output": replay.RowsWithdraw}})
	a.Check(err)
	a.expectRows("output")
	a.expectRows("plain", "a=1")
}

func TestAReplayAsksBeforeItWithdrawsFromTheUsersTopic(t *testing.T) {
	a := newApp(t, mirroring(""))
	a.Topics = map[string]string{"output": a.AppID + ".theirs"}
	testrig.CreateTopic(t, a.Brokers, a.Topic("output"), 2)
	a.tightened()
	_, err := a.prepare("earliest", false)
	a.Refused(err, a.Topic("output"), "--rows output=withdraw", "--rows output=keep")
	_, err = a.replayWith(a.Client(), replay.Options{Rows: map[string]string{"input": replay.RowsWithdraw}})
	a.Refused(err, `--rows names "input"`, "output")

	p, err := a.replayWith(a.Client(), replay.Options{Rows: map[string]string{"output": replay.RowsKeep}})
	a.Check(err)
	if len(p.Withdrawals) > 0 || !says(p, "Old rows stay in "+a.Topic("output")) {
		t.Errorf("the plan has %v, and says %q", p.Withdrawals, p.Effects())
	}
	a.expectRows("output", "a=yes", "b=no")
	_, err = a.replayWith(a.Client(), replay.Options{Rows: map[string]string{"output": replay.RowsWithdraw}})
	a.Check(err)
	a.run()
	a.expectRows("output", "a=yes")
}

func TestAReplayAsksBeforeItWithdrawsFromAFormerInput(t *testing.T) {
	a := newApp(t, func(t *processor.Topology) { text("output").Read(t).To(text("input")) })
	a.put("output", "theirs=1")
	a.run()
	a.Topology = mirroring("")
	for range 2 {
		_, err := a.prepare("earliest", false)
		a.Refused(err, "--rows output=keep")
		_, err = a.replayWith(a.Client(), replay.Options{Rows: map[string]string{"output": replay.RowsKeep}})
		a.Check(err)
		a.run()
	}
}

func readingBack(prefix string) func(*processor.Topology) {
	return func(t *processor.Topology) {
		mirroring(prefix)(t)
		tableOf(text("output").Read(t), "again").Changes().To(text("copy"))
	}
}

func TestUnmarkedRowsAreWithdrawnOnlyIfTheyAreTheApps(t *testing.T) {
	a := newApp(t, mirroring("")).tightened()
	a.Topology = readingBack("yes")
	_, err := a.prepare("latest", false)
	a.Refused(err, "--unmarked own")
	_, err = a.replayWith(a.Client(), replay.Options{Unmarked: replay.UnmarkedOthers})
	a.Check(err)
	a.expectRows("output", "a=yes", "b=no")
	_, err = a.replayWith(a.Client(), replay.Options{Unmarked: replay.UnmarkedOwn})
	a.Check(err)
	a.run()
	a.expectRows("output", "a=yes")
}

func TestAReplayWithdrawsOnlyItsOwnRowsFromATopicThatItReads(t *testing.T) {
	a := newApp(t, readingBack(""))
	a.put("input", "a=yes", "b=no", "c=no")
	a.run()
	a.put("output", "c=theirs", "d=theirs")
	a.Topology = readingBack("yes")
	a.replay("earliest")
	a.run()
	a.expectRows("output", "a=yes", "c=theirs", "d=theirs")
	a.expectRows("copy", "a=yes", "c=theirs", "d=theirs")
	if n := a.tombstones("copy"); n != 3 {
		t.Errorf("the copy has %d tombstones for its 3 old rows, so the app has read those of the replay", n)
	}
}

func TestRowsThatDoNotFitInMemoryGetOneTombstoneEach(t *testing.T) {
	a := newApp(t, mirroring("")).tightened()
	var rows []string
	for i := range 60 {
		rows = append(rows, fmt.Sprintf("%d=old", i*7%30))
	}
	a.put("output", append(rows, "=empty key")...)
	a.Send("output", 0, kgo.StringRecord("no key"))
	a.Memory = 1 << 10
	a.replay("earliest")
	if n := a.tombstones("output"); n != 33 {
		t.Errorf("33 rows have %d tombstones", n)
	}
	a.replay("earliest")
	if n := a.tombstones("output"); n != 33 {
		t.Errorf("a second replay brings the tombstones to %d", n)
	}
}

// A stalling cluster calls a function before a transaction commits.
type stalling struct {
	kafka.Cluster
	before func() error
}

type stallingProducer struct {
	kafka.Producer
	before func() error
}

func (s stalling) Producer(ctx context.Context, options kafka.ProducerOptions) (kafka.Producer, error) {
	producer, err := s.Cluster.Producer(ctx, options)
	return stallingProducer{producer, s.before}, err
}

func (s stallingProducer) Commit(ctx context.Context) error {
	if err := s.before(); err != nil {
		return err
	}
	return s.Producer.Commit(ctx)
}

func TestAReplayThatDiesAmongItsTombstonesHoldsTheAppBack(t *testing.T) {
	a := newApp(t, mirroring("")).tightened()
	_, err := a.replayWith(stalling{a.Client(), func() error { return errDied }}, replay.Options{})
	a.Refused(err, "run the same `replay` command again")
	a.Refused(a.Run(config.UntilEnd), "did not finish")
	_, err = a.prepare("earliest", true)
	a.Refused(err, "--keep-state is refused")
	a.replay("earliest")
	a.run()
	a.expectRows("output", "a=yes")
}

func TestAReplayThatStallsCannotEraseTheRowsOfALaterOne(t *testing.T) {
	a := newApp(t, mirroring("")).tightened()
	_, err := a.replayWith(stalling{a.Client(), func() error {
		a.replay("earliest")
		a.run()
		return nil
	}}, replay.Options{})
	a.Refused(err, "run the same `replay` command again")
	a.expectRows("output", "a=yes")
}
