package over_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/sql/internal/aggregate"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/over"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// The input's columns.
const (
	id = iota
	group
	number
	text
	flag
	none = -1
)

var (
	input = types.RowOf(
		types.Field{Name: "id", Type: types.BigIntType}, types.Field{Name: "group", Type: types.IntType}, types.Field{Name: "number", Type: types.BigIntType},
		types.Field{Name: "text", Type: types.StringType}, types.Field{Name: "flag", Type: types.BooleanType})
	byGroup, byNothing = types.RowOf(input.Fields[group]), types.RowOf()

	in  = processor.NewTopic("in", codec.String, codec.String).WithLag(disorder)
	out = processor.NewTopic("out", codec.String, codec.String).StampEventTime()
)

// disorder is how far a row may be behind the others.
const disorder = 4 * time.Millisecond

type row struct {
	values []types.Value
	time   int64
}

// A check is a call, and its plain result for the last of the rows so far, given its frame.
type check struct {
	over.Call
	plain func(soFar, frame []row) types.Value
}

func call(t testing.TB, name string, column int) over.Call {
	var args []*scalar.Expr
	if column != none {
		args = append(args, scalar.Column(column, input.Fields[column].Type))
	}
	f, _, err := aggregate.Resolve(&scalar.Scope{}, &syntax.Call{Name: name}, args)
	if err != nil {
		t.Fatal(err)
	}
	return over.Call{Name: name, Function: f, Column: column, Filter: none, Default: none, Type: f.Type}
}

// folding gives the function the values that count, of which there are some.
func folding(c over.Call, empty types.Value, fold func([]types.Value) types.Value) check {
	return check{c, func(_, frame []row) types.Value {
		var values []types.Value
		for _, r := range frame {
			v := r.values[max(c.Column, id)]
			if (!v.Null || c.Name == "ARRAY_AGG") && (c.Filter == none || r.values[flag].N == 1) && (!c.Distinct || !slices.Contains(values, v)) {
				values = append(values, v)
			}
		}
		if len(values) == 0 {
			return empty
		}
		return fold(values)
	}}
}

func aggregates(t *testing.T) (checks []check) {
	count := func(vs []types.Value) types.Value { return types.Value{N: int64(len(vs))} }
	sum := func(vs []types.Value) (total types.Value) {
		for _, v := range vs {
			total.N += v.N
		}
		return total
	}
	join := func(vs []types.Value) types.Value {
		var each []string
		for _, v := range vs {
			each = append(each, v.S)
		}
		return types.Value{S: strings.Join(each, ",")}
	}
	order := func(a, b types.Value) int { return cmp.Or(cmp.Compare(a.N, b.N), cmp.Compare(a.S, b.S)) }
	filtered := func(c over.Call) over.Call { c.Filter = flag; return c }
	distinct := func(c over.Call) over.Call { c.Distinct = true; return c }
	return []check{
		folding(call(t, "COUNT", none), types.Value{}, count),
		folding(filtered(call(t, "COUNT", none)), types.Value{}, count),
		folding(distinct(call(t, "COUNT", text)), types.Value{}, count),
		folding(call(t, "SUM", number), types.Null, sum),
		folding(filtered(distinct(call(t, "SUM", number))), types.Null, sum),
		folding(call(t, "MIN", text), types.Null, func(vs []types.Value) types.Value { return slices.MinFunc(vs, order) }),
		folding(distinct(call(t, "MAX", number)), types.Null, func(vs []types.Value) types.Value { return slices.MaxFunc(vs, order) }),
		folding(call(t, "FIRST_VALUE", text), types.Null, func(vs []types.Value) types.Value { return vs[0] }),
		folding(filtered(call(t, "LAST_VALUE", number)), types.Null, func(vs []types.Value) types.Value { return vs[len(vs)-1] }),
		folding(call(t, "LISTAGG", text), types.Null, join),
		folding(distinct(call(t, "LISTAGG", text)), types.Null, join),
		folding(call(t, "ARRAY_AGG", number), types.Null, types.ArrayOf(types.BigIntType).ArrayValue),
	}
}

func positions(byArrival bool) (checks []check) {
	earlierTimes := func(soFar []row) (times []int64) {
		for i, r := range soFar[:len(soFar)-1] {
			if byArrival {
				times = append(times, int64(i))
			} else if r.time < soFar[len(soFar)-1].time {
				times = append(times, r.time)
			}
		}
		return times
	}
	ranking := func(name string, rank func(soFar []row) int) check {
		return check{over.Call{Name: name, Column: none, Filter: none, Default: none, Type: types.BigIntType}, func(soFar, _ []row) types.Value {
			return types.Value{N: int64(rank(soFar))}
		}}
	}
	lag := func(offset, fallback int) check {
		c := over.Call{Name: "LAG", Column: number, Filter: none, Offset: int64(offset), Default: fallback, Type: types.BigIntType}
		return check{c, func(soFar, _ []row) types.Value {
			switch own := len(soFar) - 1; {
			case own >= offset:
				return soFar[own-offset].values[number]
			case fallback != none:
				return soFar[own].values[fallback]
			}
			return types.Null
		}}
	}
	return []check{
		ranking("ROW_NUMBER", func(soFar []row) int { return len(soFar) }),
		ranking("RANK", func(soFar []row) int { return 1 + len(earlierTimes(soFar)) }),
		ranking("DENSE_RANK", func(soFar []row) int { return 1 + len(slices.Compact(earlierTimes(soFar))) }),
		lag(0, none), lag(1, none), lag(3, id), lag(math.MaxInt, id),
	}
}

func keyOf(w over.Window, values []types.Value) types.Key {
	if w.Key == byNothing {
		return ""
	}
	return types.Key(types.IntType.AppendKey(nil, values[group]))
}

func describe(t *types.Type, values []types.Value, time int64) string {
	return fmt.Sprintf("%s at %d", format.AppendJSON(nil, t, t.RowValue(values...)), time)
}

// start returns a driver, and what reads its results in the order of their IDs.
func start(t testing.TB, w over.Window, with ...processortest.Option) (d *processortest.Driver, output *types.Type, read func() []row) {
	w.Name, w.Input = "over", input
	d = processortest.New(t, func(t *processor.Topology) {
		var results processor.Stream[types.Key, types.Row]
		results, output = over.Apply(processor.Map(in.Read(t), func(_, packed string) (types.Key, types.Row, error) {
			return keyOf(w, input.Layout.Unpack(nil, types.Row(packed))), types.Row(packed), nil
		}), w)
		processor.Map(results, func(_ types.Key, r types.Row) (string, string, error) { return "", string(r), nil }).To(out)
	}, with...)
	return d, output, func() (rows []row) {
		for _, r := range processortest.Read(d, out) {
			rows = append(rows, row{output.Layout.Unpack(nil, types.Row(r.Value)), r.Time})
		}
		slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.values[id].N, b.values[id].N) })
		return rows
	}
}

func send(d *processortest.Driver, partition int, r row) {
	processortest.SendTo(d, in, partition, processor.Record[string, string]{Value: string(input.Layout.Pack(r.values...)), Time: r.time})
}

func randomRows(r *rand.Rand) (rows []row) {
	for i := range int64(60) {
		values := []types.Value{{N: i}, {N: r.Int64N(5) / 4}, {N: r.Int64N(9) - 4}, {S: "edcba"[r.IntN(6):]}, {N: r.Int64N(2)}}
		values[1+r.IntN(4)] = types.Null
		rows = append(rows, row{values, 1000 + i/3 + r.Int64N(disorder.Milliseconds())})
	}
	return rows
}

// recompute takes the rows in the window's order.
func recompute(w over.Window, checks []check, ordered []row, own row) []types.Value {
	peers := slices.DeleteFunc(slices.Clone(ordered), func(r row) bool { return keyOf(w, r.values) != keyOf(w, own.values) })
	soFar := peers[:1+slices.IndexFunc(peers, func(r row) bool { return r.values[id] == own.values[id] })]
	frame := soFar
	switch {
	case w.Range && w.Arrival: // one comes each millisecond
		frame = slices.DeleteFunc(slices.Clone(soFar), func(r row) bool { return w.Preceding >= 0 && r.values[id].N < own.values[id].N-w.Preceding })
	case w.Range:
		frame = slices.DeleteFunc(slices.Clone(peers), func(r row) bool { return r.time > own.time || w.Preceding >= 0 && r.time < own.time-w.Preceding })
	case w.Preceding >= 0:
		frame = soFar[max(0, len(soFar)-1-int(w.Preceding)):]
	}
	values := slices.Clone(own.values)
	for _, c := range checks {
		values = append(values, c.plain(soFar, frame))
	}
	return values
}

func TestResultsAgreeWithAPlainRecomputation(t *testing.T) {
	var seed uint64
	for _, preceding := range []int64{-1, 0, 5} {
		for kind := range 4 {
			for _, partitions := range []int{1, 4} {
				seed++
				w := over.Window{Key: byGroup, Preceding: preceding, Range: kind&1 != 0, Arrival: kind&2 != 0, TTL: time.Duration(seed%2) * time.Hour}
				if seed%5 == 0 {
					w.Key = byNothing
				}
				name := fmt.Sprintf("%d preceding, range %t, arrival %t, %d partitions", preceding, w.Range, w.Arrival, partitions)
				t.Run(name, func(t *testing.T) { compare(t, w, partitions, seed) })
			}
		}
	}
}

func compare(t *testing.T, w over.Window, partitions int, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 0))
	checks := aggregates(t)
	if w.Preceding < 0 {
		checks = append(checks, positions(w.Arrival)...)
	}
	r.Shuffle(len(checks), func(i, j int) { checks[i], checks[j] = checks[j], checks[i] })
	for _, c := range checks {
		w.Calls = append(w.Calls, c.Call)
	}
	d, output, read := start(t, w, processortest.Partitions(partitions), processortest.Shuffled(seed))
	rows, homes := randomRows(r), map[int64]int{}
	for _, next := range rows {
		homes[next.values[id].N] = r.IntN(partitions)
		send(d, homes[next.values[id].N], next)
		d.Advance(time.Millisecond)
		if r.IntN(20) == 0 {
			d.Crash()
		}
	}
	ordered := slices.Clone(rows)
	if !w.Arrival {
		d.Drain()
		slices.SortStableFunc(ordered, func(a, b row) int {
			return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(homes[a.values[id].N], homes[b.values[id].N]))
		})
	}
	results := read()
	if len(results) != len(rows) {
		t.Fatalf("%d rows gave %d results", len(rows), len(results))
	}
	for i, own := range rows {
		if got, want := describe(output, results[i].values, results[i].time), describe(output, recompute(w, checks, ordered, own), own.time); got != want {
			t.Fatalf("\n got %s\nwant %s", got, want)
		}
	}
	d.Advance(time.Hour)
	if left := d.StoredEntries(); left > 0 && (w.TTL > 0 || w.Range && w.Preceding >= 0) {
		t.Errorf("%d entries are left", left)
	}
}

// Together the values are several times what one record could hold.
func TestAFrameMayHaveAnyNumberOfDistinctValues(t *testing.T) {
	const rows, kinds, span = 400, 300, 250
	count := call(t, "COUNT", text)
	count.Distinct = true
	for _, w := range []over.Window{{Preceding: -1, TTL: time.Hour}, {Preceding: span, TTL: time.Hour}, {Preceding: span, Range: true}} {
		w.Key, w.Calls = byNothing, []over.Call{count}
		d, _, read := start(t, w)
		d.Together(func() {
			for i := range int64(rows) {
				send(d, 0, row{[]types.Value{{N: i}, {}, {}, {S: fmt.Sprintf("%8000d", i*i%kinds+i/4)}, {}}, 1000 + i})
			}
		})
		d.Drain()
		results := read()
		if len(results) != rows {
			t.Fatalf("%d rows gave %d results", rows, len(results))
		}
		for i := range int64(rows) {
			seen := map[int64]bool{}
			for j := i; j >= 0 && (w.Preceding < 0 || j >= i-span); j-- {
				seen[j*j%kinds+j/4] = true
			}
			if got := results[i].values[flag+1].N; got != int64(len(seen)) {
				t.Fatalf("row %d has %d values, want %d", i, got, len(seen))
			}
		}
		d.Advance(time.Hour)
		if left := d.StoredEntries(); left > 0 {
			t.Errorf("%d entries are left", left)
		}
	}
}

func BenchmarkDistinctValuesOfOneKey(b *testing.B) {
	count := call(b, "COUNT", number)
	count.Distinct = true
	for _, preceding := range []int64{-1, 1 << 20} {
		for _, rows := range []int64{500, 5000, 50_000} {
			b.Run(fmt.Sprint(preceding, "/", rows), func(b *testing.B) {
				for b.Loop() {
					d, _, _ := start(b, over.Window{Key: byNothing, Preceding: preceding, Calls: []over.Call{count}})
					d.Together(func() {
						for i := range rows {
							send(d, 0, row{[]types.Value{{N: i}, {}, {N: i}, {}, {}}, 1000 + i})
						}
					})
					d.Drain()
				}
			})
		}
	}
}

func TestAnOverflowFailsItsRowAlone(t *testing.T) {
	d, _, read := start(t, over.Window{Key: byNothing, Range: true, Preceding: -1, Calls: []over.Call{call(t, "SUM", number)}})
	for i, n := range []int64{math.MaxInt64, 1, -3} {
		send(d, 0, row{[]types.Value{{N: int64(i)}, {}, {N: n}, {}, {}}, int64(1000 + i)})
	}
	d.Drain()
	var sums []int64
	for _, r := range read() {
		sums = append(sums, r.values[flag+1].N)
	}
	if dead := processortest.Read(d, processortest.DeadLetters); !slices.Equal(sums, []int64{math.MaxInt64, math.MaxInt64 - 2}) || len(dead) != 1 {
		t.Errorf("the sums are %v, with %d dead letters", sums, len(dead))
	}
}
