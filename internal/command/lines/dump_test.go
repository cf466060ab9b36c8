package lines_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

func TestADumpOfABusyAppMissesNoKeyToCompaction(t *testing.T) {
	s := newSite(t, sums())
	s.Settings.CommitInterval = time.Millisecond
	const keys = 12
	var feed func()
	feed = func() {
		for i := range keys {
			s.send(fmt.Sprint("k", i), 1, 1)
		}
		s.Kafka.Compact()
		s.After(time.Millisecond, feed)
	}
	s.Launch("a", s.app, config.UntilCancelled)
	s.send("k0", 1, 1)
	s.Await("its start", func() bool { return s.Kafka.Lag("app-in") == 0 })
	feed()
	s.Run(200 * time.Millisecond)
	manifests := len(s.Kafka.Records("app-manifest"))
	for range 5 {
		if got := s.dump("sums"); len(got) != keys {
			t.Fatalf("it has %v", got)
		}
	}
	if now := len(s.Kafka.Records("app-manifest")); now != manifests {
		t.Errorf("the manifest has gone from %d records to %d", manifests, now)
	}
}

func TestADumpHasAllThatIsCommittedAndNoMore(t *testing.T) {
	s := newSite(t, sums())
	s.send("a", 1, 1)
	s.run()
	change := func(key string) record.Raw {
		return record.Raw{Key: []byte(key), Value: append(wire.BeginChange(nil), number(key, 9, 0).Value...)}
	}
	home := partition.Of(config.Murmur2, []byte("a"), 3)
	s.Kafka.AppendHeld(s.changelog("sums"), home, change("a"), time.Second, false)
	s.Kafka.Append(s.changelog("sums"), home, change("behind"))
	s.has("sums", line("a", 1), line("behind", 9))

	s.Kafka.Expire(s.changelog("sums"), home, 1)
	_, err := s.tryDump("sums")
	s.refused(err, "has removed the first records")
	_, err = s.tryDump("sum")
	s.refused(err, "the stores are sums, sums-latest")
}

func TestWindowsComeWithTheirBounds(t *testing.T) {
	window := func(key string, start, end, count int64) string {
		return fmt.Sprintf(`{"key":{"key":%q,"start":%d,"end":%d},"value":%d}`, key, start, end, count)
	}
	const keys = 400 // enough for piles
	for name, c := range map[string]struct {
		windows.Windows
		want [][3]int64 // of records at 500, 2500 and 3500
	}{
		"tumbling": {windows.Tumbling{Size: 2 * time.Second}, [][3]int64{{2000, 4000, 2}}},
		"hopping":  {windows.Hopping{Size: 4 * time.Second, Advance: time.Second}, [][3]int64{{0, 4000, 3}, {1000, 5000, 2}, {2000, 6000, 2}, {3000, 7000, 1}}},
		"closing":  {windows.Hopping{Size: 2 * time.Second, Advance: time.Second}, [][3]int64{{2000, 4000, 2}, {3000, 5000, 1}}},
		"sessions": {windows.Session{Gap: 1200 * time.Millisecond}, [][3]int64{{2500, 3500, 2}}},
		"sliding":  {windows.Sliding{Size: 1200 * time.Millisecond}, [][3]int64{{2300, 3500, 2}, {2501, 3701, 1}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, func(t *processor.Topology) { windows.Count(simrig.Numbers("in").Read(t), numbers("counts"), c.Windows) })
			var want []string
			for _, at := range []int64{500, 2500, 3500} {
				for i := range keys {
					s.send(fmt.Sprint("k", i), 1, at)
				}
			}
			for i := range keys {
				for _, w := range c.want {
					want = append(want, window(fmt.Sprint("k", i), w[0], w[1], w[2]))
				}
			}
			s.run()
			s.has("counts", want...)
		})
	}
}

func TestACrowdedKeyHasEachOfItsSlidingWindows(t *testing.T) {
	const size, last = 100, 1177
	s := newSite(t, func(t *processor.Topology) {
		windows.Count(simrig.Numbers("in").Read(t), numbers("counts"), windows.Sliding{Size: size * time.Millisecond, Grace: 20 * time.Millisecond})
	})
	counts := map[int64]int{}
	for at := int64(1000); at <= last; at += 3 {
		s.send("k", 1, at)
		counts[at-size], counts[at+1] = 0, 0
	}
	var want []string
	for start, n := range counts {
		for at := int64(1000); at <= last; at += 3 {
			if start <= at && at <= start+size {
				n++
			}
		}
		if n > 0 && start+size+20 >= last {
			want = append(want, fmt.Sprintf(`{"key":{"key":"k","start":%d,"end":%d},"value":%d}`, start, start+size, n))
		}
	}
	s.run()
	s.has("counts", want...)
}

func TestTimersAndGlobalStoresAreShownByKey(t *testing.T) {
	s := newSite(t, func(t *processor.Topology) {
		processor.NewGlobalTable(t, simrig.Numbers("rates"))
		alarms := processor.NewTimerSet("alarms", codec.String, processor.EventTime)
		processor.Process(simrig.Numbers("in").Read(t), "alarm", func(c *processor.Context, _ processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			timers := alarms.Open(c, func(string, int64) error { return nil })
			return func(r processor.Record[string, int64]) error {
				timers.Set(r.Key, r.Value)
				return nil
			}, nil
		}, alarms)
	})
	s.Kafka.Create("app-rates", 2, true)
	s.Kafka.Append("app-rates", 0, number("usd", 2, 20))
	s.Kafka.Append("app-rates", 1, number("usd", 1, 10))
	s.send("a", 5, 1)
	s.send("a", 5000, 10)
	s.run()
	s.has("alarms", `{"key":{"key":"a","time":5000},"value":true}`)
	s.has("rates", line("usd", 2))
}
