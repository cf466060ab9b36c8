package move_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

var errOutage = processor.Retry(errors.New("the service is down"))

// stall runs an app until an outage has held it up.
func (s *site) stall(app simrig.App) {
	i := s.Launch("a", app, config.UntilCancelled)
	s.Run(2 * time.Second)
	i.Stop()
	s.Check(s.Exit(i))
}

func (s *site) wantAllInOrder(topic string) {
	s.T.Helper()
	var got []int64
	for _, raw := range s.Kafka.Records(topic) {
		n, _ := codec.Int64.Decode(raw.Value)
		got = append(got, n)
	}
	if int64(len(got)) != s.next || !slices.IsSorted(got) {
		s.T.Errorf("%s has %v, want all from 1 to %d", topic, got, s.next)
	}
}

func together(in processor.Stream[string, int64]) processor.Stream[string, int64] {
	return processor.KeyBy(in, func(string, int64) string { return "all" }).Repartition("together", codec.String, codec.Int64)
}

func TestAWritersWatermarkDoesNotOvertakeItsMovedRecords(t *testing.T) {
	down := true
	app := func(t *processor.Topology) {
		gated := processor.MapValues(together(simrig.Numbers("in").Read(t)), func(_ string, n int64) (int64, error) {
			if down && n > 10 {
				return 0, errOutage
			}
			return n, nil
		})
		sums, _ := windows.Over(gated, kstore.Define("rows", codec.String, codec.Int64), windows.LastRows{Count: 1}, processor.Sum)
		sums.To(simrig.Numbers("out"))
	}
	s := newSite(t, 1)
	s.send(60)
	s.stall(app)
	down = false
	s.rescale(app, 3)
	s.Check(s.RunApp(app, config.UntilDrained))
	s.wantAllInOrder("app-out")
}

func TestOneTasksPendingCallsWaitForAnothersOlderInput(t *testing.T) {
	down := true
	app := func(t *processor.Topology) {
		spread := simrig.Numbers("in").Read(t).Repartition("spread", codec.String, codec.Int64)
		called := processor.Async(spread, processor.AsyncStep[string, int64]{Name: "calls", Keys: codec.String, Values: codec.Int64, MaxPending: 3},
			func(_ context.Context, _ string, n int64) (int64, error) {
				if down && (n == 1 || n > 50) { // so one task is far ahead of the other
					return 0, errOutage
				}
				return n, nil
			})
		processor.Process(together(called), "relay", func(_ *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			return func(r processor.Record[string, int64]) error { emit(r); return nil }, nil
		}, kstore.Define("unused", codec.String, codec.Int64)).To(simrig.Numbers("out"))
	}
	s := newSite(t, 2)
	s.send(80)
	s.stall(app)
	down = false
	s.rescale(app, 1)
	s.Check(s.RunApp(app, config.UntilEnd))
	s.wantAllInOrder("app-out")
}
