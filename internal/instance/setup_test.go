package instance_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
)

// expectTopics fails unless the app has just those.
func (a *app) expectTopics(want ...string) {
	a.t.Helper()
	listed, err := a.admin.ListTopics(a.t.Context())
	a.check(err)
	var got []string
	for _, topic := range listed.Names() {
		if name, ours := strings.CutPrefix(topic, a.topic("")); ours {
			got = append(got, name)
		}
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		a.t.Errorf("the app has the topics %q, not %q", got, want)
	}
}

func TestEveryFaultOfTheTopicsIsReportedAndNothingIsCreated(t *testing.T) {
	a := newApp(t)
	testrig.CreateTopic(t, a.brokers, a.topic(changelog), 2, "cleanup.policy=delete", "retention.ms=1000")
	testrig.CreateTopic(t, a.brokers, a.topic("counts-repartition"), 2, "cleanup.policy=compact")
	testrig.CreateTopic(t, a.brokers, a.topic("dlq"), 2, "max.message.bytes=100")
	a.expectRefusal([]string{
		a.topic(changelog) + " has cleanup.policy=delete with retention.ms=1000", "set cleanup.policy=compact",
		a.topic("counts-repartition") + " has cleanup.policy=compact", "set cleanup.policy=delete",
		a.topic("dlq") + " has max.message.bytes=100", "raise it",
	})
	a.expectTopics("input", changelog, "counts-repartition", "dlq")

	a.configure(changelog, "cleanup.policy", "compact")
	a.configure("counts-repartition", "cleanup.policy", "delete")
	a.configure("dlq", "max.message.bytes", "2000")
	a.send("a b a")
	a.runToEnd()
	a.expectExact()
}

func TestAChangelogThatIsGivenARetentionStopsTheApp(t *testing.T) {
	a := newApp(t)
	a.send("a b a")
	i := a.start()
	a.awaitExact()
	a.configure(changelog, "retention.ms", "3600000")
	a.configure(changelog, "cleanup.policy", "compact,delete")
	expectPhrases(t, fmt.Sprint(i.wait()), a.topic(changelog), "set cleanup.policy=compact")
}

func TestTheOldestBroker(t *testing.T) {
	t.Parallel()
	a := newAppOn(t, testrig.Fake(t, kfake.MaxVersions(kversion.V2_7_0())).ListenAddrs())
	a.expectRefusal([]string{"too old", "Metadata v10", "Kafka 2.8"})
	a.expectTopics("input")

	a = newAppOn(t, testrig.Fake(t, kfake.MaxVersions(kversion.V2_8_0())).ListenAddrs())
	for range 2 {
		a.send("a b a")
		a.runToEnd()
	}
	a.expectExact()
}

func TestAClientThatIsKeptFromTopicIDsIsRefused(t *testing.T) {
	a := newApp(t)
	a.expectRefusal([]string{"gives topics no IDs"}, func(s *config.Settings) {
		s.KafkaOptions = append(s.KafkaOptions, kgo.MaxVersions(kversion.V2_7_0()))
	})
	a.expectTopics("input")
}

func TestMissingPermissionsAreFoundBeforeAnythingIsCreated(t *testing.T) {
	t.Parallel()
	allow := func(resource kmsg.ACLResourceType, name string, op kmsg.ACLOperation) kfake.ACL {
		return kfake.ACL{Resource: resource, Name: name, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: op, Allow: true}
	}
	cluster := testrig.Fake(t, kfake.EnableSASL(), kfake.EnableACLs(), kfake.SeedTopics(2, "app-input"), kfake.User("PLAIN", "app", "secret",
		allow(kmsg.ACLResourceTypeGroup, "app", kmsg.ACLOperationRead), allow(kmsg.ACLResourceTypeTopic, "*", kmsg.ACLOperationCreate),
		allow(kmsg.ACLResourceTypeTopic, "*", kmsg.ACLOperationWrite), allow(kmsg.ACLResourceTypeTopic, "*", kmsg.ACLOperationDescribeConfigs)))
	a := &app{t: t, settings: config.Default("app"), define: wordCount, run: processor.Run}
	a.settings.Brokers, a.settings.KafkaOptions = cluster.ListenAddrs(), []kgo.Opt{kgo.SASL(plain.Auth{User: "app", Pass: "secret"}.AsMechanism())}
	a.expectRefusal([]string{"topic app-input: allow the app Read", "write IDs with the prefix app-"})
	if cluster.TopicInfo("app-output") != nil {
		t.Error("a topic was created")
	}
}
