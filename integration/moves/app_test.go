//go:build integration

// Package moves rescales, saves and restores an app on Apache Kafka, by its own commands.
package moves

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/testing/apptest"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/patterns"
	"github.com/weirstream/weir/tables"
	"github.com/weirstream/weir/windows"
)

func TestMain(m *testing.M) {
	apptest.OrMain(m, func() {
		cli.Main(cli.App{Name: "stores", Topology: everyStore, Configure: arrangeDeath, Params: feed.Params{
			feed.NewParam(&outageFrom, "outage-from", "the first value whose call stays pending, unless 0"),
			feed.NewParam(&dieAfter, "die-after", "the requests after whose answers the process is killed"),
		}})
	})
}

type (
	number  = processor.Record[string, int64]
	numbers = processor.Stream[string, int64]
)

var (
	outageFrom int
	results    = processor.NewTopic("output", codec.String, codec.String)
)

func store(name string) *kstore.Definition[string, int64] {
	return kstore.Define(name, codec.String, codec.Int64)
}

// show is for results that replace one another.
func show[K, V any](name string, s processor.Stream[K, V]) {
	processor.Map(s, func(key K, value V) (string, string, error) {
		return fmt.Sprint(name, " ", key), fmt.Sprint(value), nil
	}).To(results)
}

// once begins the key of a result that no other has.
const once = "once "

func showOnce[K, V any](name string, s processor.Stream[K, V]) {
	processor.Map(s, func(key K, value V) (string, string, error) {
		return fmt.Sprint(once, name, " ", key, " ", value), "", nil
	}).To(results)
}

// everyStore has one input, whose values count its records.
func everyStore(t *processor.Topology) {
	in := processor.NewTopic("input", codec.String, codec.Int64).Read(t)
	buckets := processor.KeyBy(in, func(_ string, n int64) string { return fmt.Sprint("b", n%7) }).Repartition("buckets", codec.String, codec.Int64)
	showOnce("collected", collect(in))
	showOnce("alarm", alarms(buckets))
	show("total", processor.Aggregate(buckets, store("totals"), processor.Sum))

	hopping, _ := windows.Aggregate(buckets, store("hopping"), windows.Hopping{Size: 3 * time.Second, Advance: time.Second}, processor.Sum)
	showOnce("hopping", hopping)
	sessions, _ := windows.Aggregate(in, store("sessions"), windows.Session{Gap: 400 * time.Millisecond}, processor.Sum)
	showOnce("session", sessions)

	sides := in.Branch(func(_ string, n int64) bool { return n%3 == 0 })
	pairs, _ := windows.LeftJoin(sides[0], sides[1], store("lefts"), store("rights"), windows.Within{Before: time.Second, After: time.Second},
		func(_ string, left int64, right processor.Optional[int64]) (int64, error) {
			return left*10_000 + right.Value, nil
		})
	showOnce("pair", pairs)

	rows := tables.GroupBy(in.ToTable(store("rows")), func(key string, _ int64) string { return key[len(key)-1:] })
	show("sum", tables.Sum(rows, store("sums"), func(_ string, n int64) int64 { return n }).Changes())

	pattern := patterns.Begin("even", func(n int64) bool { return n%2 == 0 }).FollowedBy("fifth", func(n int64) bool { return n%5 == 0 }).Within(2 * time.Second)
	matches, _, _ := patterns.Find(in, store("partials"), pattern)
	showOnce("match", processor.MapValues(matches, func(_ string, m patterns.Match[int64]) (int64, error) {
		return m.First("even")*10_000 + m.First("fifth"), nil
	}))

	showOnce("call", processor.Async(in, processor.AsyncStep[string, int64]{Name: "calls", Keys: codec.String, Values: codec.Int64},
		func(_ context.Context, _ string, n int64) (int64, error) {
			if outageFrom > 0 && n >= int64(outageFrom) {
				return 0, processor.Retry(errors.New("the service is down"))
			}
			return -n, nil
		}))
}

// collect shows each key's order.
func collect(in numbers) processor.Stream[string, string] {
	lists, tallies := kstore.DefineList("recent", codec.String, codec.Int64), kstore.DefineMap("tallies", codec.String, codec.Int64, codec.Int64)
	sets := kstore.DefineSet("digits", codec.String, codec.Int64)
	return processor.Process(in, "collect", func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, int64], error) {
		lists, tallies, sets := lists.Open(c), tallies.Open(c), sets.Open(c)
		return func(r number) error {
			recent, digits := lists.Of(r.Key), sets.Of(r.Key)
			recent.Append(r.Value)
			if recent.Len() > 3 {
				recent.PopFront()
			}
			tally, _ := tallies.Of(r.Key).Get(r.Value % 3)
			tallies.Of(r.Key).Put(r.Value%3, tally+1)
			digits.Add(r.Value % 10)
			shown := fmt.Sprint(tally, slices.Sorted(digits.All()))
			for _, n := range recent.All() {
				shown += fmt.Sprint(" ", n)
			}
			emit(processor.WithValue(r, shown))
			return nil
		}, nil
	}, lists, tallies, sets)
}

func alarms(in numbers) numbers {
	set := processor.NewTimerSet("alarms", codec.String, processor.EventTime)
	return processor.Process(in, "alarm", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
		timers := set.Open(c, func(key string, at int64) error {
			emit(number{Key: key, Value: at, Time: at})
			return nil
		})
		return func(r number) error {
			timers.Set(r.Key, r.Time+1500)
			return nil
		}, nil
	}, set)
}
