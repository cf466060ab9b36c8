package tail_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/tail"
	"github.com/weirstream/weir/internal/testing/testrig"
)

var errEnough = errors.New("the last record has come")

// follow reads a topic with the record "first", calls meanwhile when that comes, and ends at
// the record "last".
func follow(t *testing.T, onGap config.GapPolicy, meanwhile func(brokers []string, topic string)) error {
	t.Parallel()
	settings, topic := config.Default("app"), testrig.AppID(t)
	settings.Brokers, settings.OnGap = testrig.Brokers(t), onGap
	testrig.CreateTopic(t, settings.Brokers, topic, 1)
	testrig.Produce(t, settings.Brokers, topic, kgo.StringRecord("first"))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return tail.Read(ctx, &settings, tail.Options{Topic: topic}, func(records []*kgo.Record) error {
		for _, r := range records {
			switch string(r.Value) {
			case "first":
				meanwhile(settings.Brokers, topic)
			case "last":
				return errEnough
			}
		}
		return nil
	})
}

func TestAPartitionThatIsAddedIsFollowed(t *testing.T) {
	err := follow(t, config.StopOnGap, func(brokers []string, topic string) {
		admin := testrig.Admin(t, brokers)
		if _, err := admin.CreatePartitions(t.Context(), 1, topic); err != nil {
			t.Fatal(err)
		}
		testrig.Eventually(t, time.Minute, func() error {
			writer := testrig.Client(t, brokers, kgo.RecordPartitioner(kgo.ManualPartitioner()))
			defer writer.Close()
			return writer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Partition: 1, Value: []byte("last")}).FirstErr()
		})
	})
	if !errors.Is(err, errEnough) {
		t.Errorf("the reading ended with %v", err)
	}
}

// overtake removes a record that the reader has not fetched, as it fetches one batch ahead at most.
func overtake(t *testing.T) func([]string, string) {
	return func(brokers []string, topic string) {
		for range 5 {
			testrig.Produce(t, brokers, topic, kgo.StringRecord("unread"))
		}
		last, cuts := kgo.StringRecord("last"), kadm.Offsets{}
		testrig.Produce(t, brokers, topic, last)
		cuts.AddOffset(topic, 0, last.Offset, -1)
		if _, err := testrig.Admin(t, brokers).DeleteRecords(t.Context(), cuts); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRecordsThatAreRemovedUnreadStopTheReading(t *testing.T) {
	if err := follow(t, config.StopOnGap, overtake(t)); err == nil || !strings.Contains(err.Error(), "--on-gap skip") {
		t.Errorf("the reading ended with %v", err)
	}
}

func TestAGapIsPassedOverIfThatIsAskedFor(t *testing.T) {
	if err := follow(t, config.SkipGap, overtake(t)); !errors.Is(err, errEnough) {
		t.Errorf("the reading ended with %v", err)
	}
}
