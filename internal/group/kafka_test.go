//go:build integration

package group_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// A group on the newer protocol takes any consumer in, and assigns its partitions itself.
func TestAGroupOfOtherConsumersIsRefusedWithItsFix(t *testing.T) {
	t.Parallel()
	brokers, id := testrig.Kafka(t), testrig.AppID(t)
	testrig.CreateTopic(t, brokers, id, 1)
	testrig.Produce(t, brokers, id, kgo.StringRecord("v"))
	other := testrig.Client(t, brokers, kgo.ConsumerGroup(id), kgo.ConsumeTopics(id), kgo.ServerSideBalancer())
	other.PollFetches(t.Context())
	m, ended := runMember(t, brokers, id, id, 10*time.Second)
	select {
	case err := <-ended:
		if !strings.Contains(fmt.Sprint(err), "--app-id") {
			t.Errorf("got %v", err)
		}
	case <-time.After(30 * time.Second):
		t.Errorf("it is still there, with %+v", m.View())
	}
}
