package answers

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/tables"
	"github.com/weirstream/weir/windows"
)

type (
	record = processor.Record[string, int64]
	stream = processor.Stream[string, int64]
)

// A step is one operator of a random topology, with those that feed it.
type step struct {
	kind, name string
	from       []*step
}

func (s *step) String() string {
	var from []string
	for _, f := range s.from {
		from = append(from, f.String())
	}
	if s.kind == "read" {
		return s.name
	}
	return s.name + "(" + strings.Join(from, ", ") + ")"
}

// The operators' functions, which the recomputation shares.
const (
	span    = 40 // of a TTL, a timer and a window
	modulus = 1_000_003
)

func keeps(v int64) bool                       { return v%4 != 0 }
func fails(v int64) bool                       { return v%11 == 5 }
func newKey(v int64) string                    { return fmt.Sprint("k", v%5) }
func groupOf(key string, _ int64) string       { return newKey(int64(key[1]) % 2) }
func valueOf(_ string, v int64) int64          { return v }
func chain(a, v int64) int64                   { return (a*31 + v) % modulus }
func combine(l, r int64) int64                 { return (l*7 + r*13) % modulus }
func windowKey(key string, start int64) string { return fmt.Sprint(key, "@", start) }

// A grower makes a random topology.
type grower struct {
	*rand.Rand
	inputs []string
	steps  int
	// shares lets one topic feed several operators.
	shares bool
	// variants, unless nil, turns some steps into their likes on tables.
	variants *rand.Rand
}

var likes = map[string][]string{"sum": {"sum", "sum", "regroup", "best"}, "table-join": {"table-join", "pair-join"}, "timeout": timeoutLikes,
	"tumbling": {"tumbling", "offset", "cumulating", "calendar", "wall-clock", "cascade", "top-n"}, "window-join": {"window-join", "join-in-windows"}}

func (g *grower) step(kind string, from ...*step) *step {
	g.steps++
	if kinds := likes[kind]; kinds != nil && g.variants != nil {
		kind = kinds[g.variants.IntN(len(kinds))]
	}
	return &step{kind: kind, name: fmt.Sprint(kind, "-", g.steps), from: from}
}

func (g *grower) oneOf(kinds ...string) string { return kinds[g.IntN(len(kinds))] }

// grow returns steps whose results come in an order that the input decides.
func (g *grower) grow(depth int) *step {
	switch {
	case depth > 0 && g.IntN(3) == 0 && len(g.inputs) < 3:
		return g.step(g.oneOf("merge", "lookup", "lookup"), g.grow(depth-1), g.grow(depth-1))
	case depth > 0:
		return g.step(g.oneOf("filter", "rekey", "rekey", "sum", "fold", "dedupe"), g.grow(depth-1))
	case g.shares && len(g.inputs) > 0 && g.IntN(3) > 0:
		return &step{kind: "read", name: g.oneOf(g.inputs...)}
	}
	g.inputs = append(g.inputs, fmt.Sprint("in", len(g.inputs)))
	return &step{kind: "read", name: g.inputs[len(g.inputs)-1]}
}

// topology ends in a step that shows any record that is lost, repeated or out of order.
func (g *grower) topology() *step {
	switch kind := g.oneOf("fold", "fold", "table", "tumbling", "session", "timeout", "window-join", "table-join", "audit"); kind {
	case "window-join", "table-join":
		return g.step(kind, g.grow(g.IntN(3)), g.grow(g.IntN(3)))
	case "timeout":
		// A timer waits for the watermark of each topic that feeds it, and that of a topic
		// that is quiet hangs on the wall clock. So this one has a single input.
		from := g.grow(0)
		for range g.IntN(3) {
			from = g.step(g.oneOf("filter", "rekey", "sum", "fold", "dedupe"), from)
		}
		return g.step(kind, from)
	default:
		return g.step(kind, g.grow(g.IntN(4)))
	}
}

// A builder wires steps, and puts in others that must change nothing.
type builder struct {
	topology *processor.Topology
	detours  *rand.Rand // nil for none
	read     map[string]stream
	names    int
	taken    []string
}

func numbers(name string) processor.Topic[string, int64] {
	return processor.NewTopic(name, looseKeys, codec.Int64)
}

// looseKeys reads keys as equal whatever spaces they end in.
var looseKeys = codec.Func(codec.String.Append, func(src []byte) (string, error) { return strings.TrimRight(string(src), " "), nil })

func store(name string, options ...kstore.Option) *kstore.Definition[string, int64] {
	return kstore.Define(name, codec.String, codec.Int64, options...)
}

func (b *builder) repartition(s stream) stream {
	b.names++
	return s.Repartition(fmt.Sprint("hop-", b.names), codec.String, codec.Int64)
}

func (b *builder) keyed(s stream) stream {
	if s.Partitioned() {
		return s
	}
	return b.repartition(s)
}

// detour notes what it has put in, for the report of a failure.
func (b *builder) detour(s stream, after *step) stream {
	switch {
	case b.detours == nil:
	case b.detours.IntN(4) == 0:
		b.taken = append(b.taken, "a repartition after "+after.name)
		return b.repartition(s)
	case b.detours.IntN(6) == 0:
		b.names++
		b.taken = append(b.taken, "calls after "+after.name)
		calls := processor.AsyncStep[string, int64]{Name: fmt.Sprint("calls-", b.names), Keys: codec.String, Values: codec.Int64, MaxPending: 1 + b.detours.IntN(8)}
		return processor.Async(s, calls, b.echo())
	}
	return s
}

func (b *builder) build(s *step) stream {
	var from []stream
	for _, f := range s.from {
		from = append(from, b.detour(b.build(f), f))
	}
	if like, onGrid := gridSteps[s.kind]; onGrid {
		return like.build(s.name, from)
	}
	switch s.kind {
	case "read":
		if _, known := b.read[s.name]; !known {
			b.read[s.name] = numbers(s.name).Read(b.topology)
		}
		return b.read[s.name]
	case "filter":
		return from[0].Filter(func(_ string, v int64) bool { return keeps(v) })
	case "rekey":
		return processor.KeyBy(from[0], func(_ string, v int64) string { return newKey(v) })
	case "merge":
		return from[0].Merge(from[1])
	case "sum":
		return processor.Aggregate(from[0], store(s.name), processor.Sum).EveryVersion()
	case "regroup":
		return tables.Sum(tables.GroupBy(from[0].ToTable(store(s.name+"-rows")), groupOf), store(s.name), valueOf).Changes().EveryVersion()
	case "best":
		return tables.Max(tables.GroupBy(from[0].ToTable(store(s.name+"-rows")), groupOf), store(s.name), valueOf).Changes().EveryVersion()
	case "pair-join":
		return sumPairs(from[0].ToTable(store(s.name+"-l")), from[1].ToTable(store(s.name+"-r")), s.name)
	case "fold":
		return processor.Fold(b.keyed(from[0]), store(s.name), func(a, v int64) (int64, error) { return chain(a, v), nil }).EveryVersion()
	case "table":
		return from[0].ToTable(store(s.name)).Changes()
	case "lookup":
		return processor.LeftJoinTable(b.keyed(from[0]), from[1].ToTable(store(s.name)), func(_ string, l int64, r processor.Optional[int64]) (int64, error) {
			return combine(l, r.Value), nil
		})
	case "table-join":
		return processor.JoinTables(from[0].ToTable(store(s.name+"-l")), from[1].ToTable(store(s.name+"-r")), func(_ string, l, r int64) (int64, error) {
			return combine(l, r), nil
		})
	case "window-join":
		pairs, _ := windows.Join(from[0], from[1], store(s.name+"-l"), store(s.name+"-r"), windows.Within{Before: span * time.Millisecond},
			func(_ string, l, r int64) (int64, error) { return combine(l, r), nil })
		return pairs
	case "tumbling":
		return inWindows(from[0], s.name, windows.Tumbling{Size: span * time.Millisecond})
	case "session":
		return inWindows(from[0], s.name, windows.Session{Gap: span * time.Millisecond})
	case "dedupe":
		return dedupe(b.keyed(from[0]), s.name)
	case "timeout":
		return timeout(b.keyed(from[0]), s.name)
	}
	if out, ok := b.buildState(s, from[0]); ok {
		return out
	}
	if ordered, known := buildOrdered(s, from[0]); known {
		return ordered
	}
	return audit(b.repartition(from[0]), s.name) // or a failure would undo the steps before it too
}

// sumPairs joins rows of equal parity, and adds up each left row's results.
func sumPairs(left, right processor.Table[string, int64], name string) stream {
	parity := func(_ string, v int64) (int64, bool) { return v % 2, true }
	pairs := tables.Join(name+"-pairs", tables.On(left, codec.Int64, parity), tables.On(right, codec.Int64, parity), codec.Int64,
		func(l, r int64) (int64, error) { return combine(l, r), nil })
	byLeft := tables.GroupBy(pairs, func(keys codec.Pair[string, string], _ int64) string { return keys.First })
	return tables.Sum(byLeft, store(name), func(_ codec.Pair[string, string], v int64) int64 { return v }).Changes()
}

func inWindows(s stream, name string, w windows.Windows) stream {
	sums, _ := windows.Aggregate(s, store(name), w, processor.Sum)
	return processor.KeyBy(sums, func(k windows.Key[string], _ int64) string { return windowKey(k.Key, k.Start) })
}

func dedupe(s stream, name string) stream {
	seen := store(name, kstore.EventTTL(span*time.Millisecond))
	return processor.Process(s, name, func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
		keys := seen.Open(c)
		return func(r record) error {
			if _, repeat := keys.Get(r.Key); !repeat {
				keys.Put(r.Key, 0)
				emit(r)
			}
			return nil
		}, nil
	}, seen, processor.KeepsKey)
}

// timeout emits each record that no other of its key follows in time.
func timeout(s stream, name string) stream {
	deadlines, timers := store(name), processor.NewTimerSet(name+"-timers", codec.String, processor.EventTime)
	return processor.Process(s, name, func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
		open := deadlines.Open(c)
		alarms := timers.Open(c, func(key string, at int64) error {
			open.Delete(key)
			emit(record{Key: key, Value: at, Time: at})
			return nil
		})
		return func(r record) error {
			if at, waiting := open.Get(r.Key); waiting {
				alarms.Cancel(r.Key, at)
			}
			open.Put(r.Key, r.Time+span)
			alarms.Set(r.Key, r.Time+span)
			return nil
		}, nil
	}, deadlines, timers)
}

var errBad = errors.New("bad")

// audit is a fold that fails on some records once it has stored them, and takes a TTL so
// that it is given every running result.
func audit(s stream, name string) stream {
	chains := store(name, kstore.EventTTL(time.Hour))
	return processor.Process(s, name, func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
		links := chains.Open(c)
		return func(r record) error {
			link, _ := links.Get(r.Key)
			links.Put(r.Key, chain(link, r.Value))
			emit(processor.WithValue(r, chain(link, r.Value)))
			if fails(r.Value) {
				return errBad
			}
			return nil
		}, nil
	}, chains)
}
