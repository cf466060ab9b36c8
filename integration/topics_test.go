//go:build integration

package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

func textTopic(name string) processor.Topic[string, string] {
	return processor.NewTopic(name, codec.String, codec.String)
}

func everyKindOfTopic(t *processor.Topology) {
	events := textTopic("events").Read(t)
	events.To(textTopic("copies"))
	rows := textTopic("rows").Read(t).Repartition("moved", codec.String, codec.String).ToTable(kstore.Define("table", codec.String, codec.String))
	rows.Changes().To(textTopic("changes"))
	processor.NewGlobalTable(t, textTopic("global"))
	processor.Count(events, kstore.Define("counts", codec.String, codec.Int64)).
		Repartition("counted", codec.String, codec.Int64).To(processor.NewTopic("totals", codec.String, codec.Int64))
	windows.Count(events, kstore.Define("hourly", codec.String, codec.Int64), windows.Tumbling{Size: time.Hour})
}

func runEveryKind(t *testing.T, brokers []string, appID string) error {
	settings := config.Default(appID)
	settings.Brokers, settings.Partitions, settings.StateDir, settings.Until, settings.HTTP.Addr = brokers, 1, t.TempDir(), config.UntilEnd, ""
	return processor.Run(t.Context(), settings, everyKindOfTopic)
}

func expectConfigs(t *testing.T, brokers []string, appID, name string, want map[string]string) {
	t.Helper()
	admin := testrig.Admin(t, brokers)
	testrig.Eventually(t, 10*time.Second, func() error {
		for topic, value := range want {
			described, err := admin.DescribeTopicConfigs(t.Context(), appID+"-"+topic)
			if err != nil || described[0].Err != nil {
				return fmt.Errorf("%s: %v, %w", topic, described, err)
			}
			for _, c := range described[0].Configs {
				if c.Key == name && c.MaybeValue() != value {
					return fmt.Errorf("%s has %s=%s, want %s", topic, name, c.MaybeValue(), value)
				}
			}
		}
		return nil
	})
}

func createWithDefaults(t *testing.T, brokers []string, appID string, names ...string) {
	for _, name := range names {
		if _, err := testrig.Admin(t, brokers).CreateTopic(t.Context(), 1, -1, nil, appID+"-"+name); err != nil {
			t.Fatal(err)
		}
	}
}

const week = "604800000"

func TestNoOnlyCopyExpires(t *testing.T) {
	brokers, appID := testrig.Kafka(t), testrig.AppID(t)
	if err := runEveryKind(t, brokers, appID); err != nil {
		t.Fatal(err)
	}
	expectConfigs(t, brokers, appID, "retention.ms", map[string]string{
		"events": "-1", "rows": "-1", "global": "-1", "changes": "-1", "totals": "-1", "dlq": "-1", "late": "-1", "copies": week,
	})
}

func TestTopicsWithTheBrokersRetentionAreMended(t *testing.T) {
	brokers, appID := testrig.Kafka(t), testrig.AppID(t)
	createWithDefaults(t, brokers, appID, "events", "rows", "totals", "dlq", "copies")
	testrig.CreateTopic(t, brokers, appID+"-late", 1, "retention.ms=1000000")
	if err := runEveryKind(t, brokers, appID); err != nil {
		t.Fatal(err)
	}
	expectConfigs(t, brokers, appID, "retention.ms", map[string]string{"rows": "-1", "totals": "-1", "dlq": "-1", "late": "1000000", "events": week, "copies": week})
}

func TestARetentionThatCannotBeMendedStopsTheApp(t *testing.T) {
	brokers := testrig.StartCluster(t, testrig.ClusterOptions{Brokers: 1, Properties: map[string]string{
		"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "allow.everyone.if.no.acl.found": "true",
	}}).Addrs()
	admin := testrig.Admin(t, brokers)
	createWithDefaults(t, brokers, "app", "rows")
	acls := kadm.NewACLs().Topics("app-").ResourcePatternType(kadm.ACLPatternPrefixed).Allow("User:ANONYMOUS").AllowHosts("*").
		Operations(kadm.OpRead, kadm.OpWrite, kadm.OpCreate, kadm.OpDelete, kadm.OpDescribeConfigs)
	if _, err := admin.CreateACLs(t.Context(), acls); err != nil {
		t.Fatal(err)
	}
	testrig.Eventually(t, time.Minute, func() error {
		altered, err := admin.ValidateAlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: kmsg.StringPtr("-1")}}, "app-rows")
		if err != nil || altered[0].Err == nil {
			return fmt.Errorf("the broker does not have the ACLs yet: %w", err)
		}
		return nil
	})
	if err := runEveryKind(t, brokers, "app"); !strings.Contains(fmt.Sprint(err), "app-rows") || !strings.Contains(fmt.Sprint(err), "AlterConfigs") {
		t.Errorf("the app ended with %v", err)
	}
	if _, err := admin.DeleteTopic(t.Context(), "app-rows"); err != nil {
		t.Fatal(err)
	}
	testrig.Eventually(t, time.Minute, func() error { return runEveryKind(t, brokers, "app") }) // new topics need no more permission
}

func TestTopicsHaveAsManyReplicasAsASmallClusterCan(t *testing.T) {
	brokers := testrig.StartCluster(t, testrig.ClusterOptions{Brokers: 2, Properties: map[string]string{"default.replication.factor": "1", "min.insync.replicas": "1"}}).Addrs()
	if err := runEveryKind(t, brokers, "app"); err != nil {
		t.Fatal(err)
	}
	topics, err := testrig.Admin(t, brokers).ListTopics(t.Context(), "app-counts-changelog")
	if replicas := topics["app-counts-changelog"].Partitions.NumReplicas(); replicas != 2 {
		t.Errorf("the changelog has %d replicas: %v", replicas, err)
	}
	expectConfigs(t, brokers, "app", "min.insync.replicas", map[string]string{"counts-changelog": "1"})
}

func TestTopicsHaveThreeReplicasWhateverTheBrokersDefault(t *testing.T) {
	cluster := testrig.StartCluster(t, testrig.ClusterOptions{Brokers: 3, Properties: map[string]string{"default.replication.factor": "1", "min.insync.replicas": "1"}})
	brokers := cluster.Addrs()[:2]
	admin := testrig.Admin(t, brokers)
	expectReplicated := func(appID string) {
		if err := runEveryKind(t, brokers, appID); err != nil {
			t.Fatal(err)
		}
		want := map[string]string{}
		for _, name := range []string{"events", "totals", "dlq", "manifest", "counts-changelog", "moved-repartition"} {
			topics, err := admin.ListTopics(t.Context(), appID+"-"+name)
			if replicas := topics[appID+"-"+name].Partitions.NumReplicas(); replicas != 3 {
				t.Errorf("%s-%s has %d replicas: %v", appID, name, replicas, err)
			}
			want[name] = "2"
		}
		expectConfigs(t, brokers, appID, "min.insync.replicas", want)
	}
	expectReplicated("healthy")
	cluster.Kill(2)
	testrig.Eventually(t, time.Minute, func() error {
		if live, err := admin.ListBrokers(t.Context()); len(live) != 2 {
			return fmt.Errorf("there are %d brokers: %w", len(live), err)
		}
		return nil
	})
	expectReplicated("degraded")
}
