package formats

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

// keyed has the first release's operators whose state follows the input's own keys. A sample
// depends on its names and sizes.
func keyed() cli.App {
	return cli.App{Name: "keyed", LastPerKey: true, Topology: everyKeyedOperator, Generator: feed.Generator{New: generateNumbers}}
}

func everyKeyedOperator(t *processor.Topology) {
	in := processor.NewTopic("input", codec.String, codec.Int64).WithEventTime(func(_ string, at int64) int64 { return at }).Read(t)
	show("total", processor.Aggregate(in, numbers("totals"), processor.Sum))
	count := func(name string, kind windows.Windows) {
		counts, _ := windows.Count(in, numbers(name), kind)
		show(name, counts)
	}
	count("tumbling", windows.Tumbling{Size: 7 * time.Second})
	count("hopping", windows.Hopping{Size: 9 * time.Second, Advance: 3 * time.Second})
	count("sliding", windows.Sliding{Size: 2 * time.Second})
	count("session", windows.Session{Gap: time.Second})

	sides := in.Branch(func(_ string, at int64) bool { return at%3 == 0 })
	pairs, _ := windows.OuterJoin(sides[0], sides[1], numbers("lefts"), numbers("rights"), windows.Within{Before: time.Second, After: time.Second},
		func(_ string, left, right processor.Optional[int64]) (string, error) {
			return fmt.Sprint(left, right), nil
		})
	showEach("pair", pairs)
	show("rows", processor.JoinTables(sides[0].ToTable(numbers("left-rows")), sides[1].ToTable(numbers("right-rows")),
		func(_ string, left, right int64) (int64, error) { return left - right, nil }))
	showEach("timer", countsAndAlarms(in))
	showEach("call", called(in))
}

// countsAndAlarms gives nothing that depends on which keys share a partition's watermark.
func countsAndAlarms(in stream) stream {
	seen, later := numbers("seen", kstore.EventTTL(time.Hour)), processor.NewTimerSet("later", codec.String, processor.EventTime)
	return processor.Process(in, "timers", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
		counts := seen.Open(c)
		timers := later.Open(c, func(key string, at int64) error {
			emit(processor.Record[string, int64]{Key: key, Value: at, Time: at})
			return nil
		})
		return func(r processor.Record[string, int64]) error {
			count, _ := counts.Get(r.Key)
			counts.Put(r.Key, count+1)
			timers.Set(r.Key, r.Time+1500)
			emit(processor.WithValue(r, 1000+count)) // of one width, as showEach puts it right after the key
			return nil
		}, nil
	}, seen, later)
}
