package instance_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

func copying(t *processor.Topology) { input.Read(t).To(echo) }

func (a *app) values(topic string) (values []string) {
	a.t.Helper()
	for _, r := range a.read(topic) {
		values = append(values, string(r.Value))
	}
	slices.Sort(values)
	return values
}

func (a *app) expectValues(topic string, want ...string) {
	a.t.Helper()
	if got := a.values(topic); !slices.Equal(got, want) {
		a.t.Errorf("%s has %.20q, want %.20q", topic, got, want)
	}
}

func (a *app) expectLetters(reason string, values ...string) {
	a.t.Helper()
	a.expectValues("dlq", values...)
	for _, letter := range a.read("dlq") {
		expectPhrases(a.t, header(letter, "weir-reason"), reason)
	}
}

func (a *app) setConfig(topic, name, value string) {
	a.t.Helper()
	altered, err := a.admin.AlterTopicConfigs(a.t.Context(), []kadm.AlterConfig{{Name: name, Value: &value}}, a.topic(topic))
	a.check(err)
	a.check(altered[0].Err)
	a.await("the config to show", func() bool {
		described, _ := a.admin.DescribeTopicConfigs(a.t.Context(), a.topic(topic))
		return len(described) == 1 && slices.ContainsFunc(described[0].Configs, func(c kadm.Config) bool { return c.Key == name && c.MaybeValue() == value })
	})
}

func TestWhatATopicWillNotTakeFollowsTheErrorPolicy(t *testing.T) {
	for name, c := range map[string]struct {
		config, reason string
		bad            kgo.Record
	}{
		"a null key":      {"cleanup.policy=compact", "null key", kgo.Record{}},
		"a time to come":  {"message.timestamp.after.max.ms=3600000", "too far ahead", kgo.Record{Key: []byte("k"), Timestamp: time.Now().Add(2 * time.Hour)}},
		"a time long ago": {"message.timestamp.before.max.ms=3600000", "too far back", kgo.Record{Key: []byte("k"), Timestamp: time.Now().Add(-2 * time.Hour)}},
		"a large value":   {"max.message.bytes=2000", "too large", kgo.Record{Key: []byte("k"), Headers: []kgo.RecordHeader{{Value: noise(4000)}}}},
	} {
		for when, atStart := range map[string]bool{"from the start": true, "under a running app": false} {
			t.Run(name+" "+when, func(t *testing.T) {
				a := newApp(t)
				if !testrig.OnKafka() && (!atStart || strings.Contains(c.config, "timestamp")) {
					t.Skip("only Apache Kafka has that rule")
				}
				a.define = func(t *processor.Topology) { input.Read(t).To(echo.StampEventTime()) }
				a.createTopic(a.topic("echo"))
				if testrig.OnKafka() {
					a.setConfig("input", "message.timestamp.after.max.ms", "86400000")
					a.setConfig("echo", "message.timestamp.after.max.ms", "86400000")
				}
				config, value, _ := strings.Cut(c.config, "=")
				if atStart {
					a.setConfig("echo", config, value)
				}
				running := a.start()
				a.awaitBalance(1)
				a.setConfig("echo", config, value)
				bad := c.bad
				bad.Value = []byte("bad")
				testrig.ProduceTo(t, a.brokers, a.topic("input"), 0, kgo.KeyStringRecord("k", "a"), &bad, kgo.KeyStringRecord("k2", "b"))
				a.await("a letter", func() bool { return len(a.read("dlq")) > 0 })
				running.stop()
				a.runToEnd()
				a.expectValues("echo", "a", "b")
				a.expectLetters(c.reason, "bad")
			})
		}
	}
}

// noise is bytes that do not compress.
func noise(n int) (b []byte) {
	for i := range n {
		b = append(b, byte(uint32(i*i)*2654435761>>13))
	}
	return b
}

// newFakeApp runs on a broker that the test can make misbehave.
func newFakeApp(t *testing.T, options ...kfake.Opt) (*app, *kfake.Cluster) {
	t.Parallel()
	cluster := testrig.Fake(t, options...)
	a := newAppOn(t, cluster.ListenAddrs())
	a.define = copying
	a.createTopic(a.topic("echo"))
	return a, cluster
}

// refuse has the broker refuse each batch for a topic that holds some text.
func (a *app) refuse(cluster *kfake.Cluster, topic, text string, with *kerr.Error) {
	a.settings.KafkaOptions = []kgo.Opt{kgo.ProducerBatchCompression(kgo.NoCompression())}
	for partition := range int32(2) {
		cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: a.topic(topic), Partitions: []int32{partition}, Err: with, Count: -1, When: func(r kmsg.Request) bool {
			return slices.ContainsFunc(r.(*kmsg.ProduceRequest).Topics, func(t kmsg.ProduceRequestTopic) bool {
				return slices.ContainsFunc(t.Partitions, func(p kmsg.ProduceRequestTopicPartition) bool {
					return p.Partition == partition && bytes.Contains(p.Records, []byte(text))
				})
			})
		}})
	}
}

func TestARecordThatIsRefusedByARuleOfTheBrokersOwnIsFound(t *testing.T) {
	a, cluster := newFakeApp(t)
	a.refuse(cluster, "echo", "wrong", kerr.InvalidRecord)
	lines := distinct(20_000)
	a.send(slices.Concat(lines[:7], []string{"wrong 1"}, lines[7:150], []string{"wrong 2", "wrong 3"}, lines[150:])...)
	a.runToEnd()
	slices.Sort(lines)
	a.expectValues("echo", lines...)
	a.expectLetters("INVALID_RECORD", "wrong 1", "wrong 2", "wrong 3")
}

func TestARefusedRecordStopsTheAppOnlyIfThePolicySaysSo(t *testing.T) {
	a, cluster := newFakeApp(t)
	a.refuse(cluster, "echo", "wrong", kerr.InvalidRecord)
	a.send("wrong")
	a.expectRefusal([]string{"-input, partition", "offset 0", "INVALID_RECORD"}, func(s *config.Settings) { s.OnError = config.StopOnError })
}

func TestAClockThatTheBrokerDoesNotBelieveStopsTheApp(t *testing.T) {
	a, cluster := newFakeApp(t)
	a.refuse(cluster, "echo", "", kerr.InvalidTimestamp)
	a.send("a")
	a.expectRefusal([]string{"set this machine's clock"})
}

func TestKeysFollowAnOutputThatGainsPartitions(t *testing.T) {
	a := newApp(t)
	a.define = copying
	a.createTopic(a.topic("echo"))
	running := a.start()
	a.awaitBalance(1)
	_, err := a.admin.UpdatePartitions(t.Context(), 7, a.topic("echo"))
	a.check(err)
	a.awaitPhrase(running.logged, "starting again")
	a.send(distinct(3000)...)
	a.await("the copies", func() bool { return len(a.read("echo")) == a.lines })
	java := kgo.StickyKeyPartitioner(nil).ForTopic("")
	for _, r := range a.read("echo") {
		if want := java.Partition(r, 7); int(r.Partition) != want {
			t.Fatalf("the key %s is in partition %d, not %d", r.Key, r.Partition, want)
		}
	}
}

func TestARepartitionAndAStoreTakeWhatTheInputDoes(t *testing.T) {
	a := newApp(t)
	a.setConfig("input", "max.message.bytes", "3000000")
	testrig.CreateTopic(t, a.brokers, a.topic("echo"), 1, "max.message.bytes=3000000")
	a.define = func(t *processor.Topology) {
		input.Read(t).Repartition("hop", codec.String, codec.String).ToTable(kstore.Define("rows", codec.String, codec.String)).Changes().To(echo)
	}
	large := &kgo.Record{Topic: a.topic("input"), Key: []byte("k"), Value: noise(2_000_000)}
	a.check(testrig.Client(t, a.brokers, kgo.ProducerBatchMaxBytes(3_000_000)).ProduceSync(t.Context(), large).FirstErr())
	a.runToEnd()
	a.expectValues("echo", string(large.Value))
}

func TestTheLetterOfAPairHasRoomForBothSides(t *testing.T) {
	a := newApp(t)
	rights := processor.NewTopic("rights", codec.String, codec.String)
	a.createTopic(a.topic("rights"))
	a.define = func(t *processor.Topology) {
		lefts, others := kstore.Define("lefts", codec.String, codec.String), kstore.Define("others", codec.String, codec.String)
		joined, _ := windows.Join(input.Read(t), rights.Read(t), lefts, others, windows.Within{Before: time.Hour, After: time.Hour},
			func(_, left, right string) (string, error) { return left + right, nil })
		joined.To(echo)
	}
	for _, topic := range []string{"input", "rights"} {
		testrig.Produce(t, a.brokers, a.topic(topic), kgo.KeySliceRecord([]byte("k"), noise(600_000)))
	}
	a.runToEnd()
	if letters := a.read("dlq"); len(letters) != 1 || len(letters[0].Value) < 1_200_000 {
		t.Errorf("there are %d letters, or the one is cut", len(letters))
	}
}
