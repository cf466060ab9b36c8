package deal_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/patterns"
	"github.com/weirstream/weir/sql"
	"github.com/weirstream/weir/tables"
	"github.com/weirstream/weir/windows"
)

type stream = processor.Stream[string, int64]

// An app writes each result under a key that begins with a word for how results are compared.
const (
	inAnyOrder = "each"
	inOrder    = "ordered"
	lastOnly   = "last"
)

var (
	input  = processor.NewTopic("input", codec.String, codec.Int64)
	output = processor.NewTopic("output", codec.String, codec.String)
)

func numbers(name string, options ...kstore.Option) *kstore.Definition[string, int64] {
	return kstore.Define(name, codec.String, codec.Int64, options...)
}

func show[K, V any](name string, s processor.Stream[K, V]) {
	processor.Process(s, "show "+name, func(_ *processor.Context, emit processor.Emit[string, string]) (processor.Handler[K, V], error) {
		return func(r processor.Record[K, V]) error {
			emit(processor.Record[string, string]{Key: fmt.Sprint(name, " ", r.Key), Value: fmt.Sprint(r.Value), NullValue: r.NullValue, Time: r.Time})
			return nil
		}, nil
	}).To(output)
}

func group(_ string, n int64) string { return fmt.Sprint("g", n%13) }

func add(total, n int64) (int64, error) { return total + n, nil }

// grids has every way of keeping panes, in one stage.
func grids(in stream) {
	for name, w := range map[string]windows.Windows{
		"each tumbling":   windows.Tumbling{Size: 700 * time.Millisecond},
		"each hopping":    windows.Hopping{Size: 500 * time.Millisecond, Advance: 200 * time.Millisecond, Grace: 100 * time.Millisecond},
		"each cumulating": windows.Cumulating{Size: 1200 * time.Millisecond, Step: 300 * time.Millisecond},
		"each calendar":   windows.Calendar{Period: windows.Day, Zone: time.UTC},
		"last latest":     windows.Hopping{Size: 600 * time.Millisecond, Advance: 300 * time.Millisecond, Emit: windows.Latest},
	} {
		sums, _ := windows.Aggregate(in, numbers(strings.Fields(name)[1]), w, processor.Sum)
		show(name, sums)
	}
}

// manyPanes has so many to a window that they are merged into summaries.
func manyPanes(in stream) {
	sums, _ := windows.Aggregate(in, numbers("sums"), windows.Hopping{Size: 1600 * time.Millisecond, Advance: 100 * time.Millisecond}, processor.Sum)
	show(inAnyOrder, sums)
}

func otherWindows(in stream) {
	sessions, _ := windows.Aggregate(in, numbers("sessions"), windows.Session{Gap: 150 * time.Millisecond}, processor.Sum)
	show("each sessions", sessions)
	sliding, _ := windows.Aggregate(in, numbers("sliding"), windows.Sliding{Size: 100 * time.Millisecond}, processor.Sum)
	show("each sliding", sliding)
	tumbling, _ := windows.Aggregate(in, numbers("ranked"), windows.Tumbling{Size: 400 * time.Millisecond}, processor.Sum)
	top, _ := windows.TopNBy(tumbling, numbers("top"), codec.String, group, 2, tables.Descending(func(_ string, n int64) int64 { return n }))
	show("each top", top)
}

func windowedJoins(in stream) {
	sides := in.Branch(func(_ string, n int64) bool { return n%3 == 0 })
	within := windows.Within{Before: 200 * time.Millisecond, After: 300 * time.Millisecond}
	pairs, _ := windows.OuterJoin(sides[0], sides[1], numbers("lefts"), numbers("rights"), within, both[string])
	show("each within", pairs)
	hops := windows.Hopping{Size: 600 * time.Millisecond, Advance: 300 * time.Millisecond}
	seated, _ := windows.OuterJoinInWindows(sides[0], sides[1], numbers("left-seats"), numbers("right-seats"), hops, both[windows.Key[string]])
	show("each seated", seated)
	asOf, _ := windows.JoinAsOf(sides[0], sides[1], numbers("asked"), numbers("rates"), windows.AsOf{Grace: 200 * time.Millisecond}, difference)
	show("each as-of", asOf)
}

func both[K any](_ K, left, right processor.Optional[int64]) (string, error) {
	return fmt.Sprint(left, right), nil
}

func difference(_ string, left, right int64) (int64, error) { return left - right, nil }

func sorters(in stream) {
	const grace = 300 * time.Millisecond
	sorted, _ := windows.Sort(in, numbers("sorted"), grace)
	show("ordered sort", sorted)
	kept, _ := windows.Deduplicate(in, numbers("kept"), windows.Duplicates{Within: time.Second, Grace: grace})
	show("ordered kept", kept)
	over, _ := windows.Over(in, numbers("over"), windows.LastRows{Count: 3, Grace: grace, TTL: time.Hour}, processor.Sum)
	show("ordered over", over)
	evenThenOdd := patterns.Begin("even", func(n int64) bool { return n%2 == 0 }).FollowedBy("odd", func(n int64) bool { return n%2 == 1 }).Within(time.Second)
	matches, _, _ := patterns.Find(in, numbers("matches"), evenThenOdd)
	show("each match", matches)
	show("last first", windows.First(in, numbers("firsts")))
	folded, _ := windows.Fold(in, numbers("folded"), windows.Hopping{Size: time.Second, Advance: 500 * time.Millisecond}, add)
	show("each fold", folded)
}

func tablesAndTotals(in stream) {
	show("last count", processor.Count(in, numbers("counts", kstore.TTL(time.Hour))))
	show("last sum", processor.Aggregate(processor.KeyBy(in, group), numbers("sums"), processor.Sum))
	sides := in.Branch(func(_ string, n int64) bool { return n%3 == 0 })
	left, right := sides[0].ToTable(numbers("lefts")), sides[1].ToTable(numbers("rights"))
	show("last rows", processor.JoinTables(left, right, difference))
	show("last foreign", processor.JoinForeignKey("foreign", left, right, func(_ string, n int64) (string, bool) { return keyName(n % 7), true }, difference))
	value, groups := func(_ string, n int64) int64 { return n }, tables.GroupBy(left, group)
	show("last total", tables.Sum(groups, numbers("totals"), value).Changes())
	show("last max", tables.Max(groups, numbers("highest"), value).Changes())
	on := func(_ string, n int64) (int64, bool) { return n % 17, n%5 > 0 }
	show("last pairs", tables.LeftJoin("pairs", tables.On(left, codec.Int64, on), tables.On(right, codec.Int64, on), codec.String,
		func(l int64, r processor.Optional[int64]) (string, error) { return fmt.Sprint(l, r), nil }).Changes())
}

// ownState keeps its keys in another codec than the input's, and emits what it has a while after each record.
func ownState(in stream) {
	keys := codec.JSON[string]()
	seen, lists := kstore.Define("seen", keys, codec.Int64, kstore.EventTTL(400*time.Millisecond)), kstore.DefineList("lists", keys, codec.Int64)
	later := processor.NewTimerSet("later", keys, processor.EventTime)
	show(inOrder, processor.Process(in, "own", func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, int64], error) {
		last, recent := seen.Open(c), lists.Open(c)
		timers := later.Open(c, func(key string, at int64) error {
			oldest, _ := recent.Of(key).PopFront()
			emit(processor.Record[string, string]{Key: key, Value: fmt.Sprint(oldest, recent.Of(key).Len()), Time: at})
			return nil
		})
		return func(r processor.Record[string, int64]) error {
			emit(processor.WithValue(r, fmt.Sprint(last.Get(r.Key))))
			last.Put(r.Key, r.Value)
			recent.Of(r.Key).Append(r.Value)
			timers.Set(r.Key, r.Time+500)
			return nil
		}, nil
	}, seen, lists, later))
}

// calls has a step that keeps order, one that only holds the watermark, and one whose records have new keys.
func calls(stalled *bool) func(in stream) {
	return func(in stream) {
		stalls := *stalled
		call := func(_ context.Context, _ string, n int64) (int64, error) {
			if stalls {
				return 0, processor.Retry(errors.New("the service is down"))
			}
			return -n, nil
		}
		step := processor.AsyncStep[string, int64]{Name: "calls", Keys: codec.String, Values: codec.Int64, MaxPending: 10_000}
		ownState(processor.Async(in, step, call))
		step.Name = "unordered-calls"
		sums, _ := windows.Aggregate(processor.Async(in, step, call), numbers("sums"), windows.Tumbling{Size: 300 * time.Millisecond}, processor.Sum)
		show("each sums", sums)
		step.Name = "rekeyed-calls"
		show("ordered rekeyed", processor.Async(processor.KeyBy(in, func(key string, _ int64) string { return "re" + key }), step, call))
	}
}

func reading(app func(stream)) func(*processor.Topology) {
	return func(t *processor.Topology) { app(input.Read(t)) }
}

// regrouped gives a key records from every task.
func regrouped(app func(stream)) func(stream) {
	return func(in stream) {
		app(processor.KeyBy(in, func(_ string, n int64) string { return fmt.Sprint(n * n % 7) }))
	}
}

// sessions has gaps so short that tasks' runs of one key both overlap and lie apart.
func sessions(in stream) {
	sums, _ := windows.Aggregate(in, numbers("sums"), windows.Session{Gap: 45 * time.Millisecond, Grace: time.Second}, processor.Sum)
	show(inAnyOrder, sums)
}

// crowdedKeys has so many windows open for one key that runs are spilled, and steps have blocks.
func crowdedKeys(in stream) {
	in = processor.KeyBy(in, func(string, int64) string { return "all" })
	sessions, _ := windows.Aggregate(in, numbers("sessions"), windows.Session{Gap: time.Millisecond, Grace: time.Minute}, processor.Sum)
	show("each sessions", sessions)
	sliding, _ := windows.Aggregate(in, numbers("sliding"), windows.Sliding{Size: 300 * time.Millisecond}, processor.Sum)
	show("each sliding", sliding)
}

func rekeyed(app func(stream)) func(stream) {
	return func(in stream) { app(processor.KeyBy(in, group)) }
}

var queries = []struct{ name, compared, text string }{
	{"groups", lastOnly, "SELECT MOD(n, 7), COUNT(DISTINCT k), MAX(n) FROM input GROUP BY MOD(n, 7)"},
	{"groups in place", lastOnly, "SELECT k, MAX(c) FROM (SELECT k, COUNT(*) AS c FROM input GROUP BY k) GROUP BY k"},
	{"a join of events", inAnyOrder, "SELECT a.n, b.n FROM input a JOIN input b ON a.k = b.k AND a.n < b.n"},
	{"a join and its groups", lastOnly, "SELECT a.k, COUNT(*) FROM input a JOIN input b ON a.k = b.k GROUP BY a.k"},
	{"an outer join with a TTL", lastOnly, "SET 'table.exec.state.ttl' = '1 h';" +
		"SELECT MOD(a.n, 5), COUNT(*), COUNT(b.n) FROM input a LEFT JOIN input b ON NULLIF(MOD(a.n, 300), MOD(a.n, 600)) = b.n GROUP BY MOD(a.n, 5)"},
	{"ranks", lastOnly, "SELECT k, r, n FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY n DESC) AS r FROM input) WHERE r <= 2"},
	{"ranks of totals", lastOnly, "SELECT g, r, s FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY g ORDER BY s DESC, k) AS r FROM " +
		"(SELECT k, MOD(n, 5) AS g, SUM(n) AS s FROM input GROUP BY k, MOD(n, 5))) WHERE r <= 2"},
	{"windows", inAnyOrder, "SELECT window_start, MOD(n, 3), COUNT(DISTINCT k) FROM HOP(TABLE input, DESCRIPTOR(ts), INTERVAL '1' SECOND, INTERVAL '2' SECOND) " +
		"GROUP BY window_start, window_end, MOD(n, 3)"},
	{"a running sum", inAnyOrder, "SELECT n, SUM(n) OVER (PARTITION BY k ORDER BY ts ROWS 2 PRECEDING) FROM input"},
}

func script(t *testing.T, text string) func(*processor.Topology) {
	t.Helper()
	const table = "CREATE TABLE input (k STRING, n BIGINT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH ('connector' = 'kafka', 'topic' = 'input', 'format' = 'json');"
	compiled, err := sql.Compile("query.sql", table+text)
	check(t, err)
	return compiled.Build
}

func crowdedPanes(in stream) {
	sums, _ := windows.Aggregate(in, numbers("sums"), windows.Cumulating{Size: 2 * time.Second, Step: 500 * time.Millisecond}, processor.Sum)
	show(inAnyOrder, sums)
}
