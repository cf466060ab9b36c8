package embedded_test

import (
	"testing"
	"time"

	"github.com/weirstream/weir/internal/command/embedded"
	"github.com/weirstream/weir/internal/testing/testrig"
)

func TestRetentionBoundsEvenATopicThatAsksForNoLimit(t *testing.T) {
	broker, err := embedded.Start(embedded.Options{Retention: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	brokers := []string{broker.Addr()}
	for topic, want := range map[string]string{"app-input": "60000", "app-words-repartition": "-1", "app-counts-changelog": "-1", "app-resend-1-g2": "-1"} {
		testrig.CreateTopic(t, brokers, topic, 1, "retention.ms=-1")
		described, err := testrig.Admin(t, brokers).DescribeTopicConfigs(t.Context(), topic)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, c := range described[0].Configs {
			if c.Key == "retention.ms" {
				got = c.MaybeValue()
			}
		}
		if got != want {
			t.Errorf("%s has retention.ms=%s, want %s", topic, got, want)
		}
	}
}
