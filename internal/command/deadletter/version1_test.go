package deadletter_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/deadletter"
	"github.com/weirstream/weir/internal/command/scratch"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

var sentAt = time.UnixMilli(1_700_000_000_000)

func row(key, value string) *kgo.Record {
	return &kgo.Record{Key: []byte(key), Value: []byte(value), Timestamp: sentAt}
}

// leftByVersion1 returns an app that has read some records with the formats of version 1.
// Each that has a reason has a letter, and none has a result.
func leftByVersion1(t *testing.T, topology func(*processor.Topology), records []*kgo.Record, reasons map[int]string) *app {
	t.Parallel()
	brokers := testrig.Brokers(t)
	a := &app{t: t, App: livetest.New(t, brokers, topology)}
	for _, name := range []string{"dlq", "manifest", "resent"} {
		testrig.CreateTopic(t, brokers, a.Topic(name), 1)
	}
	a.Send("input", 0, records...)
	for offset, r := range records {
		if reasons[offset] == "" {
			continue
		}
		letter := &kgo.Record{Key: r.Key, Value: r.Value}
		for name, value := range map[string]string{
			"weir-reason": reasons[offset], "weir-topic": a.Topic("input"), "weir-partition": "0", "weir-offset": strconv.Itoa(offset), "weir-timestamp": "1700000000000",
		} {
			letter.Headers = append(letter.Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
		}
		a.Send("dlq", 0, letter)
	}
	manifest := fmt.Sprintf(`{"version":1,"inputs":{%q:{"id":"%x","stage":"input"}},"stores":{%s}}`, a.Topic("input"), a.idOf("input"), a.storesOfVersion1())
	a.Send("manifest", 0, kgo.KeyStringRecord("manifest", manifest))
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: a.Topic("input"), At: int64(len(records)), Metadata: "weir/1/me/AAAAAAAA"})
	a.Check(testrig.Admin(t, brokers).CommitAllOffsets(a.Context(), a.AppID, offsets))
	return a
}

func (a *app) storesOfVersion1() string {
	if a.Graph().Store("rows") == nil {
		return ""
	}
	testrig.CreateTopic(a.t, a.Brokers, a.Topic("rows-changelog"), 2, "cleanup.policy=compact")
	return fmt.Sprintf(`"rows":{"changelogId":"%x","inputs":[%q]}`, a.idOf("rows-changelog"), a.Topic("input"))
}

func (a *app) idOf(topic string) []byte {
	listed, err := testrig.Admin(a.t, a.Brokers).ListTopics(a.Context(), a.Topic(topic))
	a.Check(err)
	id := listed[a.Topic(topic)].ID
	return id[:]
}

func relay(t *processor.Topology) { text("input").Read(t).To(text("output")) }

func TestLettersOfVersion1AreResentBeforeTheAppIsUpgraded(t *testing.T) {
	a := leftByVersion1(t, relay, []*kgo.Record{row("k", "a"), row("k", "b")}, map[int]string{1: "map-values: no"})
	a.expect(resend, "b resent")
	a.expectOutput("b")
	a.expect(resend)
}

func TestLettersOfVersion1OutliveAMove(t *testing.T) {
	a := leftByVersion1(t, relay, []*kgo.Record{row("k", "a"), row("k", "b")}, map[int]string{1: "map-values: no"})
	a.Check(scratch.With(a.Context(), &a.Settings, func(ctx context.Context, s *cut.Scratch) error {
		unchanged := func(context.Context, *cut.Cut) error { return nil }
		planned, err := move.Mover{Cluster: a.Client(), Graph: a.Graph(), Scratch: s}.Prepare(ctx, move.Options{Edit: unchanged})
		if err != nil {
			return err
		}
		return planned.Execute(ctx)
	}))
	a.expect(resend, "b resent")
	a.expectOutput("b")
	a.expect(resend)
}

func TestAReplayPassesOverWhatVersion1ResentToTheInput(t *testing.T) {
	// The same bad record came twice. One letter was resent, and is the fourth record.
	a := leftByVersion1(t, relay, []*kgo.Record{row("k", "bad"), row("k", "a"), row("k", "bad"), row("k", "bad")}, map[int]string{0: "no", 2: "no"})
	a.Send("resent", 0, kgo.KeyStringRecord(fmt.Sprintf("%x", a.idOf("dlq")), `{"version":1,"next":{"0":1},"replayed":{}}`))
	a.expect(list, "bad resent", "bad waiting")
	a.replay()
	a.expectOutput("a", "bad", "bad")
	a.expect(list, "bad replayed", "bad replayed")
}

func TestAnOffsetOfVersion1CannotBeMovedBack(t *testing.T) {
	a := leftByVersion1(t, func(t *processor.Topology) {
		text("input").Read(t).ToTable(kstore.Define("rows", codec.String, codec.String))
	}, []*kgo.Record{row("a", "1"), row("a", "2")}, nil)
	a.Check(a.Run(config.UntilEnd))
	moveTo := func(offset int64) {
		var moved kadm.Offsets
		moved.AddOffset(a.Topic("input"), 0, offset, -1)
		a.Check(testrig.Admin(t, a.Brokers).CommitAllOffsets(a.Context(), a.AppID, moved))
	}
	moveTo(1)
	a.Refused(a.Run(config.UntilEnd), "was moved back to 1", "move it to 2 again")
	moveTo(2)
	a.Check(a.Run(config.UntilEnd))
}

func TestAChangeOfVersion1NeverOverwritesANewerOne(t *testing.T) {
	rows := kstore.Define("rows", codec.String, codec.String)
	records := func() []*kgo.Record { return []*kgo.Record{row("a", "old"), row("b", "only"), row("a", "new")} }
	reasons := map[int]string{0: "no", 1: "no"}
	t.Run("by its key", func(t *testing.T) {
		a := leftByVersion1(t, func(t *processor.Topology) { text("input").Read(t).ToTable(rows).Changes().To(text("output")) }, records(), reasons)
		a.expect(resend, "old resent", "only resent")
		a.expectOutput("only")
	})
	t.Run("by a key that is made on the way", func(t *testing.T) {
		a := leftByVersion1(t, func(t *processor.Topology) {
			processor.KeyBy(text("input").Read(t), func(key, _ string) string { return key }).Local().ToTable(rows).Changes().To(text("output"))
		}, records(), reasons)
		a.expect(resend, "old unordered", "only unordered")
		a.expect(deadletter.Repair{Filter: withKey("b"), Value: typed("sure")}.Do, "sure resent")
		a.expectOutput("sure")
	})
}

func TestALetterOfVersion1ForOneOfManyCallsNeedsMending(t *testing.T) {
	calling := func(before func(processor.Stream[string, string]) processor.Stream[string, string]) func(*processor.Topology) {
		return func(t *processor.Topology) {
			processor.Async(before(text("input").Read(t)), processor.AsyncStep[string, string]{Name: "calls", Keys: codec.String, Values: codec.String},
				func(_ context.Context, _, value string) (string, error) { return value, nil }).To(text("output"))
		}
	}
	reasons := map[int]string{0: "async calls: attempt 16 of 16: no"}
	t.Run("one call", func(t *testing.T) {
		a := leftByVersion1(t, calling(func(s processor.Stream[string, string]) processor.Stream[string, string] { return s }), []*kgo.Record{row("k", "a b")}, reasons)
		a.expect(resend, "a b resent")
		a.expectOutput("a b")
	})
	t.Run("many", func(t *testing.T) {
		a := leftByVersion1(t, calling(func(s processor.Stream[string, string]) processor.Stream[string, string] {
			return processor.FlatMap(s, func(key, line string, emit func(string, string)) error {
				for word := range strings.FieldsSeq(line) {
					emit(key, word)
				}
				return nil
			})
		}), []*kgo.Record{row("k", "a b")}, reasons)
		a.expect(resend, "a b partial")
		a.expect(deadletter.Repair{Value: typed("b")}.Do, "b resent")
		a.expectOutput("b")
	})
}
