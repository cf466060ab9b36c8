package windows_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
)

// It is the engine that declares a partition idle, so this runs on a broker.
func TestEngineClosesWindowsOfIdlePartitionsForGood(t *testing.T) {
	settings := config.Default(testrig.AppID(t))
	settings.Brokers, settings.StateDir, settings.Logger = testrig.Brokers(t), t.TempDir(), slog.New(slog.DiscardHandler)
	settings.Partitions, settings.IdleTimeout = 3, 500*time.Millisecond
	for _, topic := range []string{"clicks", "totals", "late"} {
		testrig.CreateTopic(t, settings.Brokers, settings.Topic(topic), 3)
	}
	send := func(partition int32, key string, at int64) {
		record := &kgo.Record{Key: []byte(key), Value: fmt.Append(nil, at), Timestamp: time.UnixMilli(at)}
		testrig.ProduceTo(t, settings.Brokers, settings.Topic("clicks"), partition, record)
	}
	await := func(topic string, show func(*kgo.Record) string, want ...string) {
		t.Helper()
		testrig.Eventually(t, 2*time.Minute, func() error {
			var got []string
			for _, r := range testrig.ReadTopic(t, settings.Brokers, settings.Topic(topic)) {
				got = append(got, show(r))
			}
			slices.Sort(got)
			if !slices.Equal(got, want) {
				return fmt.Errorf("%s has %q, want %q", topic, got, want)
			}
			return nil
		})
	}
	total := func(r *kgo.Record) string {
		key, _ := totals.Keys().Decode(r.Key)
		count, _ := totals.Values().Decode(r.Value)
		return fmt.Sprint(key, count)
	}

	send(0, "a", 101)
	send(0, "b", 201)
	send(1, "a", 102) // then it goes quiet, and partition 2 is empty
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() {
		stopped <- processor.Run(ctx, settings, func(t *processor.Topology) { kinds["tumbling"](clicks.Read(t)).To(totals) })
	}()
	defer func() {
		stop()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	}()
	await("totals", total, "{a 100 110} 2")

	// The window could close only once both had followed time past its end.
	send(1, "a", 103)
	send(2, "a", 104)
	await("late", func(r *kgo.Record) string { return string(r.Value) }, "103", "104")
	send(0, "c", 301)
	await("totals", total, "{a 100 110} 2", "{b 200 210} 1")
}
