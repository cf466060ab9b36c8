package physical

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/types"
	"github.com/weirstream/weir/windows"
)

// A window's state is one value, and the values that DISTINCT has seen would make it as large as
// the window. So an aggregate with any is two. The first has a key for each group and value, and
// one more for the group's other calls. When a window closes, each of those keys gives a tally that
// counts its value once, and the second merges them. That also spreads a hot group over the tasks.
// A session depends on all of its group's rows, and the wall clock does not say when all tasks have
// closed a window, so those two keep their values in the one state.

// windowAggregate takes the zero Window for rows that are in theirs already.
func (b *builder) windowAggregate(n *logical.Node, a *logical.WindowAggregate) flow {
	in, name := b.flows[n.Input()], b.facts[n].name
	w := &windowed{totals: b.totalsOf(n, &a.Aggregate), key: n.Input().RowType(a.Keys)}
	w.input = n.Input().RowType(w.reads)
	columns := w.columns(len(a.Keys))
	w.results = n.RowType(columns[len(a.Keys):])
	shape, spread := windows.Windows(instants), len(w.sets) > 0 && a.Window.Kind != logical.Session && !a.Window.OnClock
	if a.Window.Kind != "" {
		shape = b.windowsOf(a.Window)
	}
	addends := b.addends(in, a, w, spread)
	var outcomes processor.Stream[windows.Key[types.Key], outcome]
	if spread {
		outcomes = w.inTwo(addends, name, shape)
	} else {
		outcomes, _ = windows.Accumulate(addends, name, format.KeyCodec(w.key), shape, accumulator(w, w.add, w.outcome))
	}

	columns = append(columns, logical.Span(len(columns), n.Width())...)
	row, zone := n.RowType(columns), b.zoneOf(a.Window)
	out := events(outcomes, "rows of "+name, row, n.Width(), func(_ *task.Op, emit func(change)) processor.Handler[windows.Key[types.Key], outcome] {
		var values []types.Value
		return func(r processor.Record[windows.Key[types.Key], outcome]) (err error) {
			if r.Value.Failure != "" {
				return errors.New(r.Value.Failure)
			}
			if a.Window.Kind == logical.Session {
				r.Key.End += a.Window.Size
				r.Time = r.Key.End - 1
			}
			values, err = w.key.UnpackKey(values[:0], []byte(r.Key.Key))
			values = append(w.results.Layout.Unpack(values, r.Value.Results),
				types.Value{N: wallTime(r.Key.Start, zone)}, types.Value{N: wallTime(r.Key.End, zone)}, types.Value{N: r.Key.End - 1})
			if err == nil {
				emit(change{New: row.Layout.Pack(values[:len(columns)]...), Has: true, Time: r.Time})
			}
			return err
		}
	})
	out.holding(0, columns)
	return out
}

// An addend is a row's inputs, and which part of the calls it is for.
type addend struct {
	inputs types.Row
	part   int
}

// The parts that are no set's number.
const (
	allCalls = -1 - iota
	plainCalls
)

func (b *builder) addends(in flow, a *logical.WindowAggregate, w *windowed, spread bool) processor.Stream[types.Key, addend] {
	node := relation.Step(b.graph, "key", func(op *task.Op) func(change) {
		r, next := in.reader(op), relation.Next[types.Key, addend](op, "", false)
		keys, inputs, time := r.pick(a.Keys...), r.pick(w.reads...), b.timer(r, a)
		var key []byte
		return func(c change) {
			r.turnTo(c.New)
			out := relation.Change[types.Key, addend]{New: addend{inputs.row(w.input), allCalls}, Has: true, Time: time(c.Time)}
			op.Out++
			if !spread {
				out.Key = keys.key()
				next(out)
				return
			}
			key = keys.appendKey(key[:0])
			group, values := len(key), inputs.read()
			out.Key, out.New.part = types.Key(binary.BigEndian.AppendUint32(key, uint32(group))), plainCalls
			next(out)
			for i := range w.sets {
				if set := &w.sets[i]; set.mask(values) != 0 {
					key = set.t.AppendKey(binary.AppendUvarint(key[:group], uint64(i)), values[set.value])
					out.Key, out.New.part = types.Key(binary.BigEndian.AppendUint32(key, uint32(group))), i
					next(out)
				}
			}
		}
	}, in.rows.Outlet)
	node.Rekeys, node.Expands = true, spread
	return asStream[addend](b.topology, node)
}

// timer returns what gives a row the time by which it is put in windows, given its record's.
func (b *builder) timer(r *reader, a *logical.WindowAggregate) func(int64) int64 {
	switch {
	case a.Window.OnClock && b.Ends: // which no watermark is ever past
		return func(int64) int64 { return r.op.Now() }
	case a.Window.OnClock, a.Time < 0:
		return func(own int64) int64 { return own }
	}
	column := r.pick(a.Time)
	return func(int64) int64 { return column.read()[0].N }
}

// inTwo is for addends whose keys end with the length of their group's.
func (w *windowed) inTwo(addends processor.Stream[types.Key, addend], name string, shape windows.Windows) processor.Stream[windows.Key[types.Key], outcome] {
	parts, _ := windows.Accumulate(addends, name+"-values", format.Identities, shape, accumulator(w, w.add, func(t tally) tally { return t }))
	regrouped := processor.Map(parts, func(key windows.Key[types.Key], t tally) (types.Key, tally, error) {
		group := key.Key[:binary.BigEndian.Uint32([]byte(key.Key[len(key.Key)-4:]))]
		err := w.count(&t)
		return types.Key(types.BigIntType.AppendKey(types.BigIntType.AppendKey(nil, types.Value{N: key.Start}), types.Value{N: key.End})) + group, t, err
	})
	bounded := types.RowOf(slices.Concat([]types.Field{{Name: "start", Type: types.BigIntType}, {Name: "end", Type: types.BigIntType}}, w.key.Fields)...)
	add := func(into, t tally) (tally, error) { return w.merged(w.filled(into), t), nil }
	outcomes, _ := windows.Accumulate(regrouped, name, format.KeyCodec(bounded), instants, accumulator(w, add, w.outcome))
	return processor.KeyBy(outcomes, func(key windows.Key[types.Key], _ outcome) windows.Key[types.Key] {
		in := wire.Cursor{Rest: []byte(key.Key)}
		start, end := types.BigIntType.ReadKey(&in), types.BigIntType.ReadKey(&in)
		return windows.Key[types.Key]{Key: types.Key(in.Rest), Start: start.N, End: end.N}
	})
}

func accumulator[V, R any](w *windowed, add func(tally, V) (tally, error), result func(tally) R) processor.Accumulator[V, tally, R] {
	return processor.Accumulator[V, tally, R]{Codec: tallyCodec{w}, Add: add, Result: result, Merge: func(a, b tally) tally {
		if a.cells == nil {
			return b
		}
		return w.merged(a, b)
	}}
}
