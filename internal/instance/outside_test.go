package instance_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

// moveOffsets does what Kafka's tool for resetting offsets does, which leaves no metadata.
func (a *app) moveOffsets(topic string, to func(committed int64) int64) {
	a.t.Helper()
	committed, err := a.admin.FetchOffsets(a.t.Context(), a.settings.AppID)
	a.check(err)
	var moved kadm.Offsets
	for partition, offset := range committed[a.topic(topic)] {
		moved.AddOffset(a.topic(topic), partition, to(offset.At), -1)
	}
	a.check(a.admin.CommitAllOffsets(a.t.Context(), a.settings.AppID, moved))
}

func (a *app) deleteTopic(name string) {
	a.t.Helper()
	_, err := a.admin.DeleteTopic(a.t.Context(), a.topic(name))
	a.check(err)
	a.await("the topic to go", func() bool {
		answer, err := kafka.Metadata(a.t.Context(), testrig.Client(a.t, a.brokers), a.topic(name))
		return err == nil && answer[0].ErrorCode != 0
	})
}

func TestOffsetsMovedBackFromOutsideAreRefused(t *testing.T) {
	a := newApp(t)
	testrig.ProduceTo(t, a.brokers, a.topic("input"), 0, a.enter("a"), a.enter("a"), a.enter("a"))
	a.runToEnd()
	for _, topic := range []string{"input", "counts-repartition"} {
		a.moveOffsets(topic, func(int64) int64 { return 0 })
	}
	a.expectRefusal([]string{a.topic("input"), "was moved back to 0", "move it to 3 again", "`replay`"})
	var back kadm.Offsets
	back.AddOffset(a.topic("input"), 0, 3, -1)
	a.check(a.admin.CommitAllOffsets(t.Context(), a.settings.AppID, back))
	a.send("a")
	a.runToEnd()
	a.expectExact()
}

func TestAnOffsetMovedForwardKeepsItsWatermark(t *testing.T) {
	a := newApp(t)
	a.settings.IdleTimeout = 0
	a.define = func(t *processor.Topology) {
		counted, _ := windows.Count(input.Read(t), counts, windows.Tumbling{Size: time.Second})
		processor.KeyBy(counted, func(k windows.Key[string], _ int64) string { return fmt.Sprint(k.Start) }).To(output)
	}
	sendAt := func(times ...int64) {
		for _, at := range times {
			testrig.ProduceTo(t, a.brokers, a.topic("input"), 0, &kgo.Record{Key: []byte("k"), Value: []byte("v"), Timestamp: time.UnixMilli(at)})
		}
	}
	sendAt(1100, 1200, 2500)
	a.runToEnd()
	sendAt(2600, 1300, 3000)
	a.moveOffsets("input", func(committed int64) int64 { return committed + min(committed, 1) })
	a.runToEnd()
	a.expectCounts(map[string]int64{"1000": 2, "2000": 1})
	if results, late := len(a.read("output")), len(a.read("late")); results != 2 || late != 1 {
		t.Errorf("there are %d results and %d late records", results, late)
	}
}

func TestATopicThatIsDeletedStopsTheApp(t *testing.T) {
	for name, remade := range map[string]bool{changelog: true, "counts-repartition": true, "output": false, "manifest": false} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			running := a.start()
			a.send("a", "a", "a")
			a.awaitExact()
			a.deleteTopic(name)
			if remade {
				a.createTopic(a.topic(name))
			}
			a.send("a")
			expectPhrases(t, fmt.Sprint(running.wait()), a.topic(name), "was deleted while the app was running")
			if name != "output" {
				a.expectRefusal([]string{a.topic(name), "`replay"})
			}
		})
	}
}

func TestAnInputThatIsMadeAgainUnderStateIsRefused(t *testing.T) {
	a := newApp(t)
	a.send("a")
	a.runToEnd()
	a.deleteTopic("input")
	a.deleteOffsets("input")
	a.createTopic(a.topic("input"))
	a.send("a")
	a.expectRefusal([]string{a.topic("input"), "was deleted", "--on-gap skip"})
	a.runToEnd(func(s *config.Settings) { s.OnGap = config.SkipGap })
	a.expectExact()
}

func TestAGlobalTablesInputThatIsMadeAgainIsRefused(t *testing.T) {
	a := newApp(t)
	a.define = func(t *processor.Topology) {
		processor.NewGlobalTable(t, processor.NewTopic("other", codec.String, codec.String))
		input.Read(t).To(echo)
	}
	a.runToEnd()
	testrig.ProduceTo(t, a.brokers, a.topic("other"), 0, kgo.KeyStringRecord("k", "row"))
	a.runToEnd()
	a.deleteTopic("other")
	a.expectRefusal([]string{a.topic("other"), "was deleted", "--on-gap skip"})
}

func TestDeletedBackupsLetNoOffsetMoveBack(t *testing.T) {
	a := newApp(t)
	testrig.ProduceTo(t, a.brokers, a.topic("input"), 0, a.enter("a"), a.enter("a"))
	a.runToEnd()
	a.deleteTopic("offset-backups")
	a.runToEnd()
	a.moveOffsets("input", func(int64) int64 { return 0 })
	a.expectRefusal([]string{a.topic("input"), "was moved back to 0"})
}

func (a *app) deleteOffsets(topic string) {
	a.t.Helper()
	_, err := a.admin.DeleteOffsets(a.t.Context(), a.settings.AppID, kadm.TopicsSet{a.topic(topic): {0: {}, 1: {}}})
	a.check(err)
}

func TestOffsetsThatHaveExpiredAreRefused(t *testing.T) {
	t.Run("with no state", func(t *testing.T) {
		a := newApp(t)
		a.define = func(t *processor.Topology) { input.Read(t).To(echo) }
		a.send("a")
		a.runToEnd()
		a.deleteGroup()
		a.expectRefusal([]string{a.topic("input"), "has no offsets", "`replay`"})
	})
	t.Run("of an input that a version did not read", func(t *testing.T) {
		a := newApp(t)
		both := func(t *processor.Topology) {
			processor.Count(input.Read(t).Merge(processor.NewTopic("other", codec.String, codec.String).Read(t)), counts)
		}
		a.define = both
		a.runToEnd()
		a.define = func(t *processor.Topology) { processor.Count(input.Read(t), counts) }
		a.deleteOffsets("other")
		a.runToEnd()
		a.define = both
		a.expectRefusal([]string{a.topic("other"), "has no offsets", "`replay`"})
	})
}

func TestAnotherAppsIDIsRefused(t *testing.T) {
	a := newApp(t)
	named := func(name string) option { return func(s *config.Settings) { s.AppName = name } }
	a.runToEnd(named("wordcount"))
	a.expectRefusal([]string{"belongs to the app wordcount", "--app-id"}, named("bargainindex"))
	a.runToEnd(named("words"), func(s *config.Settings) { s.Abandon = []string{"wordcount"} })
	a.runToEnd(named("words"))
}

func TestTwoAppsCannotShareAChangelog(t *testing.T) {
	counting := func(store string) func(*processor.Topology) {
		return func(t *processor.Topology) {
			processor.Count(input.Read(t), kstore.Define(store, codec.String, codec.Int64))
		}
	}
	for _, longerFirst := range []bool{false, true} {
		t.Run(fmt.Sprint("the longer ID first: ", longerFirst), func(t *testing.T) {
			first := newApp(t)
			second := newAppOn(t, first.brokers)
			first.define, second.define, second.settings.AppID = counting("eu-counts"), counting("counts"), first.settings.AppID+"-eu"
			if longerFirst {
				first, second = second, first
			}
			first.runToEnd()
			second.expectRefusal([]string{"-eu-counts-changelog belongs to the app " + first.settings.AppID})
			first.runToEnd()
			listed, err := first.admin.ListTopics(t.Context())
			first.check(err)
			if listed.Has(second.topic("manifest")) || listed.Has(second.topic("dlq")) {
				t.Error("the refusal has left topics")
			}
		})
	}
}

func TestShortRunsTrimTheirRepartitions(t *testing.T) {
	a := newApp(t)
	for range 3 {
		a.send(distinct(50)...)
		a.check(a.start(func(s *config.Settings) { s.Until = config.UntilDrained }).wait())
	}
	if left := a.read("counts-repartition"); len(left) > 0 {
		t.Errorf("%d records are left", len(left))
	}
	a.expectExact()
}

func TestTheWrongCodecStopsTheAppEachTimeItStarts(t *testing.T) {
	a := newApp(t)
	a.define = func(t *processor.Topology) { processor.NewTopic("input", codec.String, codec.Int64).Read(t).To(output) }
	a.send(slices.Repeat([]string{"text"}, 5000)...)
	for range 2 {
		a.expectRefusal([]string{"the first 1000 records at input:input", "--on-error dlq"})
		if n := len(a.read("dlq")); n != 999 {
			t.Fatalf("there are %d letters", n)
		}
	}
	a.define = func(t *processor.Topology) { input.Read(t).To(echo) }
	a.runToEnd()
	if n := len(a.read("echo")); n != 5000-999 {
		t.Errorf("the next version gets %d records", n)
	}
}
