package manifest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/processor"
)

// premake creates a topic of the app, with configs that each read "name=value".
func premake(r *simrig.Rig, name string, partitions int32, configs ...string) {
	r.Kafka.Create("app-"+name, partitions, false)
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		r.Kafka.Configure("app-"+name, key, value)
	}
}

// expectFaults starts a version that must be refused with each phrase, and create nothing.
func expectFaults(r *simrig.Rig, define func(*processor.Topology), phrases ...string) {
	r.T.Helper()
	before := r.Kafka.Topics()
	_, err := r.Admit("a", define)
	for _, phrase := range phrases {
		if !strings.Contains(fmt.Sprint(err), phrase) {
			r.T.Errorf("%q is missing from: %v", phrase, err)
		}
	}
	if after := r.Kafka.Topics(); !slices.Equal(before, after) {
		r.T.Errorf("the topics were %v, and are %v", before, after)
	}
}

func TestWhichTopicsThatExistWillDo(t *testing.T) {
	for _, c := range []struct{ topic, configs, fix string }{
		{"counts-changelog", "cleanup.policy=delete retention.ms=1000", "set cleanup.policy=compact"},
		{"counts-changelog", "cleanup.policy=delete", "set cleanup.policy=compact"},
		{"counts-changelog", "cleanup.policy=compact,delete retention.bytes=1000", "set cleanup.policy=compact"},
		{"counts-changelog", "cleanup.policy=compact,delete", ""},
		{"counts-changelog", "cleanup.policy=compact,delete retention.ms=9223372036854775807", ""},
		{"counts-changelog", "cleanup.policy=compact retention.ms=1000 message.timestamp.type=LogAppendTime", ""},
		{"counts-changelog", "cleanup.policy=compact max.message.bytes=100", "raise it to at least 512"},
		{"extra-repartition", "cleanup.policy=compact", "set cleanup.policy=delete"},
		{"extra-repartition", "retention.ms=1000", "set retention.ms=-1"},
		{"extra-repartition", "max.message.bytes=600", "raise it"},
		{"offset-backups", "retention.ms=1000", "set cleanup.policy=compact"},
		{"manifest", "retention.ms=1000", "set cleanup.policy=compact"},
		{"manifest", "max.message.bytes=1000", "raise it"},
		{"manifest", "cleanup.policy=delete", ""},
		{"dlq", "cleanup.policy=compact", "set cleanup.policy=delete"},
		{"dlq", "max.message.bytes=600", "raise it"},
		{"dlq", "retention.ms=1000 max.message.bytes=1000", ""},
		{"in", "cleanup.policy=compact max.message.bytes=100", ""},
		{"out", "cleanup.policy=compact min.insync.replicas=4 message.timestamp.type=LogAppendTime", ""},
	} {
		t.Run(c.topic+" "+c.configs, func(t *testing.T) {
			r, partitions := simrig.New(t), int32(2)
			if c.topic == "manifest" || c.topic == "offset-backups" {
				partitions = 1
			}
			premake(r, c.topic, partitions, strings.Fields(c.configs)...)
			if c.fix != "" {
				expectFaults(r, withBranch, "topic app-"+c.topic+" has", c.fix)
				return
			}
			_, err := r.Admit("a", withBranch)
			r.Check(err)
		})
	}
}

func TestFaultsOfEveryKindAreReportedTogether(t *testing.T) {
	r := simrig.New(t)
	r.Kafka.Release, r.Settings.StampInputTime = kversion.V3_6_0(), true
	r.Kafka.Policy = func(topic string, _ int16, _ map[string]string) bool { return topic != "app-manifest" }
	premake(r, "counts-changelog", 2)
	premake(r, "out", 2, "min.insync.replicas=4", "message.timestamp.type=LogAppendTime", "retention.ms=1000")
	premake(r, "extra-changelog", 2, "cleanup.policy=compact")
	faults := []string{"app-counts-changelog has cleanup.policy", "set min.insync.replicas=3", "message.timestamp.type=CreateTime", "app-manifest cannot be created"}
	r.Kafka.Append("app-extra-changelog", 0, record.Raw{Key: []byte("k")})
	expectFaults(r, withBranch, append(faults, "app-extra-changelog holds data")...)
	r.Settings.Topics = map[string]string{"in": "absent"}
	expectFaults(r, withBranch, append(faults, "topic absent: it does not exist")...)
}

func TestBackupsThatRetentionHasTakenAreKnownToBeMissing(t *testing.T) {
	r := simrig.New(t)
	g, err := r.Admit("a", simrig.Count)
	r.Check(err)
	r.Kafka.Append("app-offset-backups", 0, record.Raw{Key: []byte("k")})
	r.Kafka.Expire("app-offset-backups", 0, 1)
	_, err = r.Admit("a", simrig.Count)
	r.Check(err)
	client := r.Client("reader")
	r.Check(r.Do(client, func(ctx context.Context) error {
		stored, err := manifest.Read(ctx, client, g.App)
		if err == nil && !stored.Unbacked {
			t.Error("an offset that is moved back would pass for one that never had a backup")
		}
		return err
	}))
}

func TestABrokerThatIsTooOldIsRefused(t *testing.T) {
	r := simrig.New(t)
	r.Kafka.Release = kversion.V2_4_0()
	expectFaults(r, simrig.Count, "Metadata v10, OffsetFetch v7, TxnOffsetCommit v3", "Kafka 2.8")
}

func TestWhatAServiceForbidsIsDoneWithout(t *testing.T) {
	const limit = 1_050_000
	r := simrig.New(t)
	r.Kafka.Policy = func(_ string, replicas int16, configs map[string]string) bool {
		size, _ := strconv.Atoi(configs["max.message.bytes"])
		return replicas == 3 && configs["min.insync.replicas"] == "2" && size <= limit && configs["segment.bytes"]+configs["retention.bytes"] == ""
	}
	g, err := r.Admit("a", withBranch)
	r.Check(err)
	got := fmt.Sprintln(g.DeadLetters.MaxRecordBytes, r.Kafka.Config("app-counts-changelog", "cleanup.policy"), r.Kafka.Config("app-extra-repartition", "retention.ms"))
	if want := fmt.Sprintln(limit, "compact", -1); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWhatCorrectnessNeedsIsNeverDoneWithout(t *testing.T) {
	r := simrig.New(t)
	r.Kafka.Policy = func(_ string, _ int16, configs map[string]string) bool { return configs["retention.ms"] != "-1" }
	expectFaults(r, withBranch, "app-extra-repartition cannot be created", "app-dlq cannot be created", "it needs retention.ms=-1")

	r.Kafka.Policy, r.Settings.TopicConfigs = nil, map[string]string{"max.message.bytes": "100"}
	expectFaults(r, withBranch, "--topic-config would make it, has max.message.bytes=100")
}

func TestTheUserSetsWhatAServiceAsksFor(t *testing.T) {
	r := simrig.New(t)
	r.Kafka.Defaults = map[string]string{"min.insync.replicas": "2"}
	r.Kafka.Policy = func(_ string, replicas int16, configs map[string]string) bool {
		return replicas == 1 && configs["compression.type"] == "zstd"
	}
	expectFaults(r, withBranch, "--replication-factor", "--topic-config")
	r.Settings.ReplicationFactor, r.Settings.TopicConfigs = 1, map[string]string{"compression.type": "zstd", "segment.bytes": "2000000"}
	_, err := r.Admit("a", withBranch)
	r.Check(err)
	if got := r.Kafka.Config("app-counts-changelog", "segment.bytes") + " " + r.Kafka.Config("app-out", "min.insync.replicas"); got != "2000000 1" {
		t.Errorf("got %q", got)
	}
}

func TestAConfigThatChangesUnderARunningAppIsNoticed(t *testing.T) {
	r := simrig.New(t)
	_, err := r.Admit("a", simrig.Count)
	r.Check(err)
	confirm := func() error {
		r.Run(15 * time.Second)
		return r.Confirm()
	}
	r.Check(confirm())
	r.Kafka.Configure("app-counts-changelog", "delete.retention.ms", "60000")
	if err := confirm(); !errors.Is(err, kafka.ErrAltered) {
		t.Errorf("a shorter life for tombstones gave %v", err)
	}
	r.Kafka.Configure("app-counts-changelog", "cleanup.policy", "delete")
	if err := confirm(); !kafka.Refused(err) || errors.Is(err, kafka.ErrAltered) || !strings.Contains(err.Error(), "set cleanup.policy=compact") {
		t.Errorf("another policy gave %v", err)
	}
}
