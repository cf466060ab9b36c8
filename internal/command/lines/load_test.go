package lines_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/tables"
	"github.com/weirstream/weir/windows"
)

func TestALoadReplacesItsKeysAndLeavesTheRest(t *testing.T) {
	s := newSite(t, sums())
	for _, key := range []string{"a", "b", "c", ""} {
		s.send(key, 1, 500)
	}
	s.run()
	s.send("a", 2, 100)
	s.load("sums", line("a", 7), line("a", 10), `{"key":"b","value":null}`, `{"key":"d","value":1152921504606846977,"time":900}`, line("", 4))
	s.has("sums-latest", line("c", 500), line("d", 900))
	s.send("b", 2, 100)
	s.run()
	s.has("sums", line("a", 12), line("b", 2), line("c", 1), line("d", 1<<60+1), line("", 4))
}

func TestABadLineChangesNothing(t *testing.T) {
	s := newSite(t, sums())
	s.send("a", 1, 1)
	s.run()
	s.refused(s.tryLoad("sums", line("a", 5), "", `{"key":"b","value":"x"}`), "file:3: the value")
	s.refused(s.tryLoad("sums", line("a", 5), line(strings.Repeat("k", 2<<20), 1)), "file:2: it makes a record of")
	s.has("sums", line("a", 1))
}

// twice sums directly, and behind a repartition.
func twice(t *processor.Topology) {
	in := simrig.Numbers("in").Read(t)
	processor.Aggregate(in, numbers("direct"), processor.Sum)
	processor.Aggregate(in.Repartition("hop", codec.String, codec.Int64), numbers("hopped"), processor.Sum)
}

func TestANewAppIsSeededForAnyProducer(t *testing.T) {
	for _, rule := range []config.Partitioner{config.Murmur2, config.CRC32} {
		s := newSite(t, twice)
		var seeds, want []string
		for i := range int64(20) {
			seeds, want = append(seeds, line(fmt.Sprint("k", i), i)), append(want, line(fmt.Sprint("k", i), i+100))
		}
		s.load("direct", seeds...)
		s.load("hopped", seeds...)
		s.has("direct", seeds...)
		for i := range 20 {
			raw := number(fmt.Sprint("k", i), 100, 1)
			s.Kafka.Append("app-in", partition.Of(rule, raw.Key, 3), raw)
		}
		s.run()
		s.has("direct", want...)
		s.has("hopped", want...)
	}
}

func TestASeededAppBeginsWhereItIsTold(t *testing.T) {
	setOffsets := func(s *site) {
		request, client := kmsg.NewPtrOffsetCommitRequest(), s.Client("tool")
		moved := kmsg.NewOffsetCommitRequestTopicPartition()
		moved.Partition, moved.Offset = partition.Of(config.Murmur2, []byte("a"), 3), 1
		request.Group, request.Topics = "app", []kmsg.OffsetCommitRequestTopic{{Topic: "app-in", Partitions: []kmsg.OffsetCommitRequestTopicPartition{moved}}}
		s.Check(s.Do(client, func(ctx context.Context) error {
			_, err := request.RequestWith(ctx, client)
			return err
		}))
	}
	nothing := func(*site) {}
	for name, c := range map[string]struct {
		before, after func(*site)
		want          int64
	}{
		"by default":     {nothing, nothing, 111},
		"latest":         {nothing, func(s *site) { s.Settings.Start.Latest = true }, 100},
		"offsets before": {setOffsets, nothing, 110},
		"offsets after":  {nothing, setOffsets, 110},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, twice)
			s.send("a", 1, 1)
			s.send("a", 10, 2)
			c.before(s)
			s.load("direct", line("a", 100))
			s.load("hopped", line("a", 100))
			c.after(s)
			s.run()
			s.has("direct", line("a", c.want))
			s.has("hopped", line("a", c.want))
		})
	}
}

func TestLoadedKeysExpire(t *testing.T) {
	t.Run("on the wall clock", func(t *testing.T) {
		s := newSite(t, sums(kstore.TTL(time.Hour)))
		s.send("old", 1, 1)
		s.send("renewed", 1, 1)
		s.run()
		s.Run(40 * time.Minute)
		s.load("sums", line("renewed", 2), line("new", 3))
		for _, want := range [][]string{{line("renewed", 2), line("new", 3)}, nil} {
			s.Run(40 * time.Minute)
			i := s.Launch("a", s.app, config.UntilCancelled)
			s.Run(5 * time.Second)
			i.Stop()
			s.Check(s.Exit(i))
			s.has("sums", want...)
		}
		s.has("sums-expiry")
	})
	t.Run("on event time", func(t *testing.T) {
		s := newSite(t, sums(kstore.EventTTL(time.Second)))
		s.refused(s.tryLoad("sums", line("a", 1)), `needs a "time"`)
		seeds := []string{`{"key":"a","value":1,"time":1000}`, `{"key":"b","value":1,"time":5000}`}
		s.load("sums", seeds...)
		s.has("sums", seeds...)
		s.send("a", 10, 5500)
		s.send("b", 10, 5500)
		s.run()
		s.has("sums", `{"key":"a","value":10,"time":5500}`, `{"key":"b","value":11,"time":5500}`)
	})
}

func collections(t *processor.Topology) {
	list, set := kstore.DefineList("list", codec.String, codec.Int64), kstore.DefineSet("set", codec.String, codec.Int64)
	byMember := kstore.DefineMap("map", codec.String, codec.Int64, codec.JSON[*int64]())
	processor.Process(simrig.Numbers("in").Read(t), "collect", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
		lists, sets, maps := list.Open(c), set.Open(c), byMember.Open(c)
		return func(r processor.Record[string, int64]) error {
			if r.Value == 0 {
				lists.Of(r.Key).Clear()
				return nil
			}
			lists.Of(r.Key).Append(r.Value)
			sets.Of(r.Key).Add(r.Value)
			maps.Of(r.Key).Put(r.Value, nil)
			r.Value = int64(100*lists.Of(r.Key).Len() + 10*sets.Of(r.Key).Len())
			for range maps.Of(r.Key).All() {
				r.Value++
			}
			emit(r)
			return nil
		}, nil
	}, list, set, byMember, processor.KeepsKey).To(simrig.Numbers("out"))
}

func TestCollectionsAreArrays(t *testing.T) {
	s := newSite(t, collections)
	for _, n := range []int64{9, 0, 2, 1} {
		s.send("a", n, 1)
	}
	s.send("b", 4, 1)
	s.send("b", 0, 1)
	s.run()
	s.has("list", `{"key":"a","value":[2,1]}`)
	s.has("set", `{"key":"a","value":[1,2,9]}`, `{"key":"b","value":[4]}`)
	maps := s.dump("map")
	s.load("map", maps...)
	s.has("map", maps...)

	s.load("list", `{"key":"a","value":[7,7,7,7]}`, `{"key":"a","value":[5,3,5]}`)
	s.load("set", `{"key":"a","value":[8,3,8]}`, `{"key":"b","value":[]}`)
	s.load("map", `{"key":"a","value":[{"key":8,"value":1},{"key":3,"value":2},{"key":8,"value":3}]}`)
	s.send("a", 3, 1)
	s.run()
	s.has("list", `{"key":"a","value":[5,3,5,3]}`)
	s.has("set", `{"key":"a","value":[3,8]}`)
	s.has("map", `{"key":"a","value":[{"key":3,"value":null,"valueHex":"6e756c6c"},{"key":8,"value":3}]}`, `{"key":"b","value":[{"key":4,"value":null,"valueHex":"6e756c6c"}]}`)
	var last int64
	for _, raw := range s.Kafka.Records("app-out") {
		if string(raw.Key) == "a" {
			last, _ = codec.Int64.Decode(raw.Value)
		}
	}
	if last != 422 {
		t.Errorf("the app has seen the lengths %d, want 422", last)
	}
}

func TestATableIsSeededForLookUps(t *testing.T) {
	s := newSite(t, func(t *processor.Topology) {
		prices := simrig.Numbers("prices").Read(t).ToTable(numbers("prices"))
		costs := processor.JoinTable(simrig.Numbers("in").Read(t), prices, func(_ string, n, price int64) (int64, error) { return n * price, nil })
		costs.ToTable(numbers("costs"))
	})
	s.load("prices", line("a", 3), line("b", 5))
	s.send("a", 2, 1)
	s.send("b", 2, 1)
	s.run()
	s.has("costs", line("a", 6), line("b", 10))
}

func TestWhatWouldMakeTheAppWrongIsRefused(t *testing.T) {
	s := newSite(t, func(t *processor.Topology) {
		in := simrig.Numbers("in").Read(t)
		tables.Count(tables.GroupBy(in.ToTable(numbers("rows")), func(key string, _ int64) string { return key }), numbers("derived"))
		processor.Count(in, numbers("counts")).ToTable(numbers("table-of-counts"))
		processor.Count(in.Local(), numbers("local"))
		windows.Count(in, numbers("windows"), windows.Tumbling{Size: time.Second})
		processor.NewGlobalTable(t, simrig.Numbers("global"))
	})
	for store, why := range map[string]string{
		"rows": "made from it", "counts": "made from it", "derived": "worked out", "derived-groups": "own notes",
		"local": "belong to a task", "windows": "timers and watermarks", "global": "write the records there",
	} {
		s.refused(s.tryLoad(store, line("a", 1)), why)
	}
}

func TestKeysThatAreNotTheRecordsAreTheirTasks(t *testing.T) {
	s := newSite(t, func(t *processor.Topology) {
		store := numbers("own")
		processor.Process(simrig.Numbers("in").Read(t), "own", func(c *processor.Context, _ processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			own := store.Open(c)
			return func(r processor.Record[string, int64]) error {
				own.Put("last", r.Value)
				return nil
			}, nil
		}, store)
	})
	for i := range 20 {
		s.send(fmt.Sprint("k", i), 1, 1)
	}
	s.run()
	dumped := s.dump("own")
	if len(dumped) != 3 || strings.Count(strings.Join(dumped, ""), `"task"`) != 2 {
		t.Errorf("the store has %v", dumped)
	}
	s.refused(s.tryLoad("own", line("last", 2)), "gets no records with that key")
}
