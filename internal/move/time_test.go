package move_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// keyWith returns a key that goes from one home to another as a topic grows.
func keyWith(from, narrow, to, wide int32) []byte {
	for n := 0; ; n++ {
		key := fmt.Append(nil, "key", n)
		if partition.Of(config.Murmur2, key, narrow) == from && partition.Of(config.Murmur2, key, wide) == to {
			return key
		}
	}
}

func (s *site) put(topic string, key []byte, n, at int64) {
	value, _ := codec.Int64.Append(nil, n)
	s.Produce(topic, record.Raw{Key: key, Value: value, Time: at})
}

func (s *site) numbers(topic string) (numbers []int64) {
	for _, raw := range s.Kafka.Records(topic) {
		n, _ := codec.Int64.Decode(raw.Value)
		numbers = append(numbers, n)
	}
	slices.Sort(numbers)
	return numbers
}

// punctual passes on the records that are not behind their watermark.
func punctual(t *processor.Topology) {
	timers := processor.NewTimerSet("timers", codec.String, processor.EventTime)
	processor.Process(simrig.Numbers("in").Read(t), "judge", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
		timers.Open(c, func(string, int64) error { return nil })
		return func(r processor.Record[string, int64]) error {
			if r.Time >= c.RecordWatermark() {
				emit(r)
			}
			return nil
		}, nil
	}, timers).To(simrig.Numbers("out"))
}

func TestWhatWasLateForAKeyStaysLateAtAHomeThatIsBehind(t *testing.T) {
	s := newSite(t, 2)
	s.Settings.IdleTimeout, s.Settings.Partitioners = 0, map[string]config.Partitioner{"in": config.Murmur2}
	ahead, behind := keyWith(0, 2, 1, 3), keyWith(1, 2, 1, 3)
	s.put("app-in", ahead, 1, 100)
	s.put("app-in", behind, 2, 50)
	s.Check(s.RunApp(punctual, config.UntilEnd))
	s.Kafka.Grow("app-in", 3)
	s.rescale(punctual, 0)
	s.put("app-in", behind, 3, 60)
	s.put("app-in", ahead, 4, 70)
	s.put("app-in", ahead, 5, 110)
	s.Check(s.RunApp(punctual, config.UntilEnd))
	if got, want := s.numbers("app-out"), []int64{1, 2, 3, 5}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestATableDoesNotRunAheadWhileOldRecordsAreCarried(t *testing.T) {
	priced := func(t *processor.Topology) {
		prices := simrig.Numbers("prices").Read(t).ToTable(kstore.Define("rows", codec.String, codec.Int64))
		processor.JoinTable(simrig.Numbers("in").Read(t), prices, func(_ string, sale, price int64) (int64, error) { return sale*1000 + price, nil }).To(simrig.Numbers("out"))
	}
	s := newSite(t, 2)
	s.Kafka.Create("app-prices", 2, false)
	var want []int64
	trade := func() {
		for range 40 {
			s.next++
			key := fmt.Append(nil, "k", s.next%9)
			s.put("app-prices", key, s.next, 2*s.next)
			s.put("app-in", key, s.next, 2*s.next+1)
			want = append(want, s.next*1001)
		}
	}
	trade()
	s.Check(s.RunApp(priced, config.UntilEnd))
	trade()
	s.Kafka.Grow("app-in", 3)
	s.Kafka.Grow("app-prices", 3)
	trade()
	s.rescale(priced, 0)
	trade()
	s.Check(s.RunApp(priced, config.UntilEnd))
	if got := s.numbers("app-out"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, name := range []string{"app-in", "app-prices"} {
		if why := s.manifest().Inputs[name].Carried; why != "" {
			t.Errorf("%s is carried, as %s", name, why)
		}
	}
}

func TestAKeysOrderHoldsWhereNoStepAsksForIt(t *testing.T) {
	app := func(t *processor.Topology) {
		in := simrig.Numbers("in").Read(t)
		processor.Process(in, "relay", func(_ *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			return func(r processor.Record[string, int64]) error { emit(r); return nil }, nil
		}, kstore.Define("unused", codec.String, codec.Int64), processor.AnyOrder).To(simrig.Numbers("out"))
	}
	s := newSite(t, 2)
	s.send(20)
	s.Check(s.RunApp(app, config.UntilEnd))
	s.send(300)
	s.Kafka.Grow("app-in", 5)
	s.send(50)
	s.rescale(app, 0)
	s.Settings.MaxRate = 300
	s.Check(s.RunApp(app, config.UntilEnd))
	got := map[string][]int64{}
	for _, raw := range s.Kafka.Records("app-out") {
		n, _ := codec.Int64.Decode(raw.Value)
		got[string(raw.Key)] = append(got[string(raw.Key)], n)
	}
	for key, want := range s.sent {
		if !slices.Equal(got[key], want) {
			t.Fatalf("%s has %v, want %v", key, got[key], want)
		}
	}
}

func TestARecordFiresItsOwnersTimersFirstWhileItIsCarried(t *testing.T) {
	// Each number is passed on, and again with a minus once it is 15 ms old.
	app := func(t *processor.Topology) {
		type alarm = codec.Pair[string, int64]
		alarms := processor.NewTimerSet("alarms", codec.PairOf(codec.String, codec.Int64), processor.EventTime)
		processor.Process(simrig.Numbers("in").Read(t), "remind", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			timers := alarms.Open(c, func(key alarm, at int64) error {
				emit(processor.Record[string, int64]{Key: key.First, Value: -key.Second, Time: at})
				return nil
			})
			return func(r processor.Record[string, int64]) error {
				timers.Set(alarm{First: r.Key, Second: r.Value}, r.Time+15)
				emit(r)
				return nil
			}, nil
		}, processor.OwnedTimers(alarms, codec.String, func(key alarm) string { return key.First })).To(simrig.Numbers("out"))
	}
	s := newSite(t, 2)
	s.Settings.IdleTimeout = 0
	s.send(20)
	s.Check(s.RunApp(app, config.UntilEnd))
	s.send(200)
	s.Kafka.Grow("app-in", 5)
	s.send(100)
	s.rescale(app, 0)
	s.send(50)
	s.Check(s.RunApp(app, config.UntilDrained))
	got := map[string][]int64{}
	for _, raw := range s.Kafka.Records("app-out") {
		n, _ := codec.Int64.Decode(raw.Value)
		got[string(raw.Key)] = append(got[string(raw.Key)], n)
	}
	for key, numbers := range s.sent { // which are 23 ms apart
		var want []int64
		for _, n := range numbers {
			want = append(want, n, -n)
		}
		if !slices.Equal(got[key], want) {
			t.Fatalf("%s has %v, want %v", key, got[key], want)
		}
	}
}
