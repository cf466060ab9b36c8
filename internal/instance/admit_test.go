package instance_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

func TestAGapInTheInputStopsTheAppUnlessSkipped(t *testing.T) {
	a := newApp(t)
	a.send("a", "b")
	a.runToEnd()
	testrig.Produce(t, a.brokers, a.topic("input"), kgo.KeyStringRecord("gone", "never read"))
	a.expire("input")
	a.send("a", "c")
	a.expectRefusal([]string{a.topic("input"), "were removed before the app read them", "--on-gap skip"})

	expectPhrases(t, a.runToEnd(func(s *config.Settings) { s.OnGap = config.SkipGap }), "skipping a gap")
	a.expectExact()
}

func TestPartitionsMayBeAddedUnderState(t *testing.T) {
	a := newApp(t)
	a.send("a b")
	a.runToEnd()
	_, err := a.admin.UpdatePartitions(t.Context(), 3, a.topic("input"))
	a.check(err)
	a.await("the new partition", func() bool {
		ends, _ := a.admin.ListEndOffsets(t.Context(), a.topic("input"))
		return len(ends[a.topic("input")]) == 3
	})
	testrig.ProduceTo(t, a.brokers, a.topic("input"), 2, a.enter("b c"))
	a.runToEnd()
	a.expectExact()
}

func TestExpiredOffsetsOverStateAreRefused(t *testing.T) {
	a := newApp(t)
	disk := onDisk(t.TempDir())
	a.send("a b")
	a.runToEnd(disk)
	a.deleteGroup()
	a.expectRefusal([]string{"has no offsets", "counted twice", "replay"}, disk)
	a.expectExact()
}

func TestAddingAFilterKeepsTheState(t *testing.T) {
	a := newApp(t)
	a.send("a b")
	a.runToEnd()
	a.define = func(t *processor.Topology) {
		kept := words(input.Read(t)).Filter(func(word string, _ int64) bool { return word != "b" })
		processor.Aggregate(kept, counts, processor.Sum).To(output)
	}
	a.send("a b")
	a.runToEnd()
	a.expectCounts(map[string]int64{"a": 2, "b": 1})
}

func TestAVersionWithAnotherStoreRollsOutUnderLoad(t *testing.T) {
	a := newApp(t)
	disks := []option{onDisk(t.TempDir()), onDisk(t.TempDir())}
	a.settings.KeepPlace = true
	stopLoad := a.load()
	old := []*run{a.start(disks[0]), a.start(disks[1])}
	a.awaitBalance(2)

	seen := kstore.Define("seen", codec.String, codec.Int64)
	a.define = func(t *processor.Topology) {
		lines := input.Read(t)
		lines.To(echo)
		processor.Count(lines, seen).To(processor.NewTopic("seen", codec.String, codec.Int64))
		processor.Aggregate(words(lines), counts, processor.Sum).To(output)
	}
	for n, i := range old {
		a.awaitProgress()
		i.stop()
		a.awaitPhrase(a.start(disks[n]).logged, "assigned")
		a.awaitBalance(2)
	}
	a.await("the new store's output", func() bool { return len(a.read("seen")) > 0 })
	stopLoad()
	a.awaitExact()
}

func TestChangingAWindowOverItsStateIsRefused(t *testing.T) {
	a := newApp(t)
	every := func(size time.Duration) func(*processor.Topology) {
		return func(t *processor.Topology) {
			windows.Aggregate(words(input.Read(t)), counts, windows.Tumbling{Size: size}, processor.Sum)
		}
	}
	a.define = every(time.Hour)
	a.send("a b")
	a.runToEnd()
	a.define = every(time.Minute)
	a.expectRefusal([]string{`the store "counts"`, "1h0m0s", "1m0s", "a new name", "replay"})
}

func TestDataOfANewerReleaseIsRefusedAndKept(t *testing.T) {
	const newer = "newer release"
	t.Run("state directory", func(t *testing.T) {
		a := newApp(t)
		dir := t.TempDir()
		a.send("a")
		a.runToEnd(onDisk(dir))
		home := filepath.Join(dir, a.settings.AppID, "0")
		a.check(os.WriteFile(filepath.Join(home, "slot.json"), []byte(`{"version":2,"instanceId":"later","checksum":2401053543}`), 0o600))
		a.expectRefusal([]string{newer}, onDisk(dir))
		if tables, _ := filepath.Glob(filepath.Join(home, "pebble", "*.sst")); len(tables) == 0 {
			t.Error("the state was deleted")
		}
	})
	for topic, value := range map[string]string{changelog: "\x02", "counts-repartition": "\x04", "manifest": `{"version":3}`} {
		t.Run(topic, func(t *testing.T) {
			a := newApp(t)
			a.send("a")
			a.runToEnd()
			testrig.ProduceTo(t, a.brokers, a.topic(topic), 0, kgo.KeyStringRecord("manifest", value))
			before := len(a.read(topic))
			a.send(distinct(10)...)
			a.expectRefusal([]string{newer})
			if len(a.read(topic)) < before || len(a.read("dlq")) > 0 {
				t.Error("the record was not left as it was")
			}
		})
	}
}

func TestANewAppStartsWhereItIsTold(t *testing.T) {
	a := newApp(t)
	testrig.Produce(t, a.brokers, a.topic("input"), kgo.KeyStringRecord("old", "before the start"))
	a.runToEnd(func(s *config.Settings) { s.Start.Latest = true })
	a.send("a b")
	a.runToEnd(func(s *config.Settings) { s.Start.Latest = true }) // no longer a new app
	a.expectExact()
}

func TestTheUsersOwnInputIsNeverCreated(t *testing.T) {
	a := newApp(t)
	missing := testrig.AppID(t)
	a.expectRefusal([]string{missing, "does not exist", "--topics"}, func(s *config.Settings) { s.Topics = map[string]string{"input": missing} })
}

func TestInternalTopicsKeepWhatTheyMust(t *testing.T) {
	a := newApp(t)
	a.runToEnd()
	for topic, want := range map[string][2]string{changelog: {"cleanup.policy", "compact"}, "counts-repartition": {"retention.ms", "-1"}} {
		described, err := a.admin.DescribeTopicConfigs(t.Context(), a.topic(topic))
		a.check(err)
		var got string
		for _, c := range described[0].Configs {
			if c.Key == want[0] {
				got = c.MaybeValue()
			}
		}
		if got != want[1] {
			t.Errorf("%s has %s=%q, not %q", topic, want[0], got, want[1])
		}
	}
}
