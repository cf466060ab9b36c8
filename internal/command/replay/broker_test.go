package replay_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/testing/testrig"
)

func TestAReplayIsRefusedOnABrokerWithNoTopicIDs(t *testing.T) {
	t.Parallel()
	a := app{livetest.New(t, testrig.Fake(t, kfake.MaxVersions(kversion.V2_7_0())).ListenAddrs(), simrig.Count), t}
	_, err := a.prepare("earliest", false)
	a.Refused(err, "too old", "2.8")
}

func TestAReplayIsRefusedIfItsManifestWouldExpire(t *testing.T) {
	a := newApp(t, simrig.Count)
	testrig.CreateTopic(t, a.Brokers, a.Topic("manifest"), 1, "retention.ms=60000")
	_, err := a.prepare("earliest", false)
	a.Refused(err, a.Topic("manifest"), "cleanup.policy=compact")
}

func TestAReplayGetsRidOfAChangelogThatWouldExpire(t *testing.T) {
	a := newApp(t, simrig.Count)
	testrig.CreateTopic(t, a.Brokers, a.Topic("counts-changelog"), 2, "retention.ms=60000")
	a.replay("earliest")
	a.run()
}
