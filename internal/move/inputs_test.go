package move_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

func (s *site) take(app simrig.App) (taken *cut.Cut) {
	s.T.Helper()
	client, mover := s.Mover(app)
	s.Check(s.Do(client, func(ctx context.Context) (err error) {
		if _, err = manifest.Locate(ctx, client, mover.Graph, nil); err == nil {
			taken, _, err = cut.Taker{Cluster: client, Graph: mover.Graph, Scratch: mover.Scratch}.Take(ctx)
		}
		return err
	}))
	return taken
}

// sendBy writes each of some keys once, to where a function says.
func (s *site) sendBy(topic string, place func(key []byte, n int) int32) {
	for n := range 30 {
		key, value := fmt.Append(nil, "k", n), make([]byte, 8)
		s.next++
		s.Kafka.Append(topic, place(key, n), record.Raw{Key: key, Value: value, Time: s.next})
	}
}

func by(rule config.Partitioner, width int32) func([]byte, int) int32 {
	return func(key []byte, _ int) int32 { return partition.Of(rule, key, width) }
}

// wantCounts wants the last count of each key of sendBy.
func (s *site) wantCounts(want int64) {
	s.T.Helper()
	last := map[string]int64{}
	for _, raw := range s.Kafka.Records("app-out") {
		last[string(raw.Key)], _ = codec.Int64.Decode(raw.Value)
	}
	for n := range 30 {
		if got := last[fmt.Sprint("k", n)]; got != want {
			s.T.Fatalf("k%d has been counted %d times, want %d", n, got, want)
		}
	}
}

func counting(local bool) simrig.App {
	return func(t *processor.Topology) {
		in, store := simrig.Numbers("in").Read(t), kstore.Define("counts", codec.String, codec.Int64)
		if local {
			in = in.Repartition("hop", codec.String, codec.Int64).Local()
		}
		processor.Process(in, "count", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			counts := store.Open(c)
			return func(r processor.Record[string, int64]) error {
				r.Value, _ = counts.Get(r.Key)
				r.Value++
				counts.Put(r.Key, r.Value)
				emit(r)
				return nil
			}, nil
		}, store, processor.KeepsKey).To(simrig.Numbers("out"))
	}
}

func TestARescaleTakesUpTheProducersNewRule(t *testing.T) {
	s, app := newSite(t, 3), counting(false)
	s.sendBy("app-in", by(config.Murmur2, 3))
	s.Check(s.RunApp(app, config.UntilEnd))
	s.sendBy("app-in", by(config.CRC32, 3))
	s.Check(s.RunApp(app, config.UntilEnd))
	s.rescale(app, 0)
	s.sendBy("app-in", by(config.CRC32, 3))
	s.Check(s.RunApp(app, config.UntilEnd))
	s.wantCounts(3)
	if input := s.manifest().Inputs["app-in"]; input.Carried != "" || input.Home.Rules != partition.Only(config.CRC32) {
		t.Errorf("the input is %+v, want it direct by CRC32", input)
	}
}

func TestAnInputStaysCarriedWhileItsProducerGoesRoundRobin(t *testing.T) {
	s, app := newSite(t, 2), counting(false)
	s.sendBy("app-in", by(config.Murmur2, 2))
	s.Check(s.RunApp(app, config.UntilEnd))
	s.Kafka.Grow("app-in", 4)
	s.sendBy("app-in", func(_ []byte, n int) int32 { return int32(n % 4) })
	if effects := s.rescale(app, 0).Effects(); len(effects) != 1 {
		t.Errorf("the plan says %q, want it to say that the input stays carried", effects)
	}
	s.Check(s.RunApp(app, config.UntilEnd))
	s.wantCounts(2)
	if input := s.manifest().Inputs["app-in"]; input.Carried == "" || input.Home.Width != 4 {
		t.Errorf("the input is %+v, want it carried to 4 homes", input)
	}
}

func TestATasksOwnStateIsRefusedByName(t *testing.T) {
	s, app := newSite(t, 2), counting(true)
	s.sendBy("app-in", by(config.Murmur2, 2))
	s.Check(s.RunApp(app, config.UntilEnd))
	before, topics := s.manifest().At, s.Kafka.Topics()
	s.Kafka.Grow("app-in", 4)
	_, err := s.Move(app, move.Options{Rescale: true})
	s.wantRefusal(err, `"counts"`, "--partitions 2")
	if s.manifest().At != before || !slices.Equal(s.Kafka.Topics(), topics) {
		t.Error("the refusal has changed something")
	}
	s.rescale(app, 2)
	s.sendBy("app-in", by(config.Murmur2, 4))
	s.Check(s.RunApp(app, config.UntilEnd))
	s.wantCounts(2)
}

func TestAnotherTopicNeedsItsOffsets(t *testing.T) {
	s, app := newSite(t, 4), counting(false)
	s.sendBy("app-in", by(config.Murmur2, 4))
	s.Check(s.RunApp(app, config.UntilEnd))
	options := move.Options{Cut: s.take(app), Rescale: true}
	s.Kafka.Create("narrow", 2, false)
	s.sendBy("narrow", by(config.Murmur2, 2))
	s.Settings.Topics = map[string]string{"in": "narrow"}
	_, err := s.Move(app, options)
	s.wantRefusal(err, "--topics in=app-in", "--offsets")

	options.Starts = func(context.Context, *plan.Topic, []int64) ([]int64, error) { return []int64{0, 0}, nil }
	_, err = s.Move(app, options)
	s.Check(err)
	s.Check(s.RunApp(app, config.UntilEnd))
	s.wantCounts(2)
	if input := s.manifest().Inputs["narrow"]; input.Carried != "" || input.Home.Width != 2 {
		t.Errorf("the input is %+v, want it direct on 2 partitions", input)
	}
}

func TestACutWhoseNextRecordsHaveExpiredIsRefused(t *testing.T) {
	s, app := newSite(t, 1), counting(false)
	s.sendBy("app-in", by(config.Murmur2, 1))
	s.Check(s.RunApp(app, config.UntilEnd))
	taken := s.take(app)
	s.sendBy("app-in", by(config.Murmur2, 1))
	s.Kafka.Expire("app-in", 0, 40)
	_, err := s.Move(app, move.Options{Cut: taken})
	s.wantRefusal(err, "up to offset 30", "--on-gap skip")
}
