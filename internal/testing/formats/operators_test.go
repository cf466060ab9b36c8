package formats

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

type stream = processor.Stream[string, int64]

// serviceDown keeps asynchronous calls pending while a sample is taken.
var serviceDown bool

// operators has each operator that stores anything. Samples depend on its names and
// sizes, so a new operator goes in a new app.
func operators() cli.App {
	return cli.App{Name: "operators", LastPerKey: true, Topology: everyOperator, Generator: feed.Generator{New: generateNumbers}}
}

func generateNumbers(options feed.Options) func(time.Time) feed.Record {
	random := options.Rand()
	return func(at time.Time) feed.Record {
		value, _ := codec.Int64.Append(nil, at.UnixMilli())
		return feed.Record{Key: strconv.AppendInt(nil, random.Int64N(int64(options.Keys)), 10), Value: value}
	}
}

func numbers(name string, options ...kstore.Option) *kstore.Definition[string, int64] {
	return kstore.Define(name, codec.String, codec.Int64, options...)
}

var results = processor.NewTopic("output", codec.String, codec.String)

func show[K, V any](name string, s processor.Stream[K, V]) {
	processor.Map(s, func(key K, value V) (string, string, error) { return fmt.Sprint(name, key), fmt.Sprint(value), nil }).To(results)
}

// showEach is for results that do not replace one another.
func showEach[K, V any](name string, s processor.Stream[K, V]) {
	show(name, processor.KeyBy(s, func(key K, value V) string { return fmt.Sprint(key, value) }))
}

func everyOperator(t *processor.Topology) {
	in := processor.NewTopic("input", codec.String, codec.Int64).WithEventTime(func(_ string, at int64) int64 { return at }).Read(t)
	show("total", processor.Aggregate(rekeyed(in), numbers("totals"), processor.Sum))
	everyWindow(in)
	everyJoin(in)
	showEach("timer", timersAndExpiry(in))
	showEach("call", called(in))
}

func called(in stream) stream {
	return processor.Async(in, processor.AsyncStep[string, int64]{Name: "calls", Keys: codec.String, Values: codec.Int64},
		func(_ context.Context, _ string, at int64) (int64, error) {
			if serviceDown {
				return 0, processor.Retry(errors.New("the service is down"))
			}
			return -at, nil
		})
}

func rekeyed(in stream) stream {
	return processor.KeyBy(in, func(key string, _ int64) string { return "re" + key })
}

func everyWindow(in stream) {
	for _, kind := range []struct {
		name string
		windows.Windows
	}{
		{"tumbling", windows.Tumbling{Size: 7 * time.Second}},
		{"hopping", windows.Hopping{Size: 9 * time.Second, Advance: 3 * time.Second, Emit: windows.Latest}},
		{"sliding", windows.Sliding{Size: 2 * time.Second}},
		{"session", windows.Session{Gap: time.Second}},
	} {
		counts, _ := windows.Count(rekeyed(in), numbers(kind.name), kind.Windows)
		show(kind.name, counts)
	}
	sum := windows.Each(func(w *windows.Window[string, int64], emit func(int64, int64)) error {
		var total int64
		for r := range w.All() {
			total += r.Value
		}
		emit(w.Number, total)
		return nil
	})
	storm, _ := windows.Evaluate(in, numbers("storm"), windows.Storm{Length: windows.Time(5 * time.Second), Slide: windows.Records(9)}, sum)
	showEach("storm", storm)
	showEach("batch", windows.Batch(in, numbers("batches"), windows.Batches{Size: 13}, sum))
}

func everyJoin(in stream) {
	sides := in.Branch(func(_ string, at int64) bool { return at%3 == 0 })
	pairs, _ := windows.OuterJoin(sides[0], sides[1], numbers("lefts"), numbers("rights"), windows.Within{Before: time.Second, After: time.Second},
		func(_ string, left, right processor.Optional[int64]) (string, error) {
			return fmt.Sprint(left, right), nil
		})
	showEach("pair", pairs)
	left, right := sides[0].ToTable(numbers("left-rows")), sides[1].ToTable(numbers("right-rows"))
	difference := func(_ string, left, right int64) (int64, error) { return left - right, nil }
	show("rows", processor.JoinTables(left, right, difference))
	show("foreign", processor.JoinForeignKey("foreign", left, right, func(key string, _ int64) (string, bool) { return key[:1], true }, difference))
}

const (
	seenFor    = time.Second
	timerDelay = 1500
)

// timersAndExpiry emits, a while after each record, whether its key has expired.
func timersAndExpiry(in stream) processor.Stream[int64, bool] {
	seen, later := numbers("seen", kstore.EventTTL(seenFor)), processor.NewTimerSet("later", codec.String, processor.EventTime)
	ticker := processor.NewTicker("ticks", 3*time.Second, processor.EventTime)
	return processor.Process(in, "timers", func(c *processor.Context, emit processor.Emit[int64, bool]) (processor.Handler[string, int64], error) {
		store := seen.Open(c)
		check := func(key string, at int64) error {
			_, kept := store.Get(key)
			emit(processor.Record[int64, bool]{Key: at, Value: kept, Time: at})
			return nil
		}
		timers := later.Open(c, check)
		ticker.Open(c, func(at int64) error { return check("", at) })
		return func(r processor.Record[string, int64]) error {
			store.Put(r.Key, r.Value)
			timers.Set(r.Key, r.Time+timerDelay)
			return nil
		}, nil
	}, seen, later, ticker)
}
