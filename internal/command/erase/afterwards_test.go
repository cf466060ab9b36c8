package erase_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/erase"
	"github.com/weirstream/weir/internal/command/replay"
	"github.com/weirstream/weir/internal/command/tail"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
)

// askedWhileStopped returns an app with a row that is yet to be erased, within 80 minutes.
func askedWhileStopped(t *testing.T) *livetest.App {
	t.Helper()
	a := livetest.New(t, testrig.Brokers(t), func(t *processor.Topology) {
		input.Read(t).Repartition("hop", codec.String, codec.String).ToTable(rows)
	})
	a.Send("input", 0, kgo.KeyStringRecord("ann", "tea"))
	a.Check(a.Run(config.UntilEnd))
	planned, err := erase.Prepare(a.Context(), a.Client(), a.Graph(), "ann", 80*time.Minute)
	a.Check(err)
	a.Check(planned.Execute(a.Context()))
	return a
}

func TestAStoreCannotBeDroppedWithAKeyYetToBeErased(t *testing.T) {
	t.Parallel()
	a := askedWhileStopped(t)
	a.Topology = func(t *processor.Topology) {
		input.Read(t).To(processor.NewTopic("output", codec.String, codec.String))
	}
	a.Abandon = []string{"rows", "hop", "hop-waiting"}
	a.Refused(a.Run(config.UntilEnd), "a key is yet to be erased")
}

func TestAReplayWarnsOfErasedKeysAndStillOwesTheirPurge(t *testing.T) {
	t.Parallel()
	a := askedWhileStopped(t)
	from, err := tail.ParseFrom("earliest")
	a.Check(err)
	planned, err := replay.Prepare(a.Context(), a.Client(), &a.Settings, a.Graph(), replay.Options{From: from})
	a.Check(err)
	if effects := strings.Join(planned.Effects(), " "); !strings.Contains(effects, "erase them again") {
		t.Errorf("the plan says only: %s", effects)
	}
	a.Check(planned.Execute(a.Context()))
	stored, err := manifest.Read(a.Context(), a.Client(), a.Graph().App)
	a.Check(err)
	if e := stored.Erasures; e.Pending() || e.Ended == 0 || e.Within != 80*time.Minute {
		t.Errorf("the next generation has %+v", e)
	}
}

func TestAPurgeShortensTheSegmentsOfRepartitions(t *testing.T) {
	t.Parallel()
	a := askedWhileStopped(t)
	a.Check(a.Run(config.UntilEnd))
	hop := a.Graph().TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.Repartition })[0]
	described, err := testrig.Admin(t, a.Brokers).DescribeTopicConfigs(a.Context(), hop.Kafka)
	a.Check(err)
	configs := map[string]string{}
	for _, c := range described[0].Configs {
		configs[c.Key] = c.MaybeValue()
	}
	if got := configs["segment.ms"]; got != "600000" {
		t.Errorf("segment.ms is %q, want an eighth of 80 minutes", got)
	}
}
