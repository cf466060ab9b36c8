package physical

import (
	"slices"
	"sync"

	"github.com/weirstream/weir/internal/relation/join"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/types"
	"github.com/weirstream/weir/windows"
)

type (
	optionalRow = processor.Optional[types.Row]
	pairs       = processor.Stream[types.Key, pair]
)

// A pair is a result of a join in time.
type pair struct {
	rows    [2]types.Row
	present [2]bool
}

func outerPair(_ types.Key, l, r optionalRow) (pair, error) {
	return pair{[2]types.Row{l.Value, r.Value}, [2]bool{l.Present, r.Present}}, nil
}

func leftPair(key types.Key, l types.Row, r optionalRow) (pair, error) {
	return outerPair(key, optionalRow{Value: l, Present: true}, r)
}

func innerPair(key types.Key, l, r types.Row) (pair, error) {
	return leftPair(key, l, optionalRow{Value: r, Present: true})
}

// sidesOf returns a join's sides as streams, with the stores that they wait in.
func (b *builder) sidesOf(p *pairing) (streams [2]stream, stores [2]*kstore.Definition[types.Key, types.Row]) {
	for side, in := range p.node.Inputs {
		stores[side] = kstore.Define(p.name+sideNames[side], p.keys, format.RowCodec(p.sides[side]))
		streams[side] = streamOf(b.flows[in], "key", func(r *reader) func(*change) bool {
			keyed, keys := r.keyer(p.Side(side), p.kept[side], p.sides[side], timeOf(p.node, side))
			var present *tuple
			if p.AsOf != nil && side == join.Right {
				present = r.pick(p.AsOf.Present)
			}
			return func(c *change) bool {
				keyed(c)
				c.NullKey, c.Has = keys.matchesNothing(p.Keys), present == nil || present.read()[0].IsTrue()
				return !c.NullKey || p.Kind.KeepsUnmatched(side)
			}
		})
	}
	return streams, stores
}

// keyer returns what makes a record of the reader's row. It keeps its time if the column is -1.
func (r *reader) keyer(key, kept []int, row *types.Type, time int) (_ func(*change) bool, keys *tuple) {
	keys, columns := r.pick(key...), r.pick(kept...)
	var times *tuple
	if time >= 0 {
		times = r.pick(time)
	}
	return func(c *change) bool {
		c.Key, c.New = keys.key(), columns.row(row)
		if times != nil {
			c.Time = times.read()[0].N
		}
		return true
	}, keys
}

func (b *builder) joinWithin(p *pairing) flow {
	sides, stores := b.sidesOf(p)
	within := windows.Within{Before: milliseconds(p.Interval.Before), After: milliseconds(p.Interval.After)}
	pairers := sync.Pool{New: func() any { return p.open(nil) }} // the condition is shared by the tasks
	match := func(l, r types.Row) (bool, error) {
		pairer := pairers.Get().(*pairer)
		defer pairers.Put(pairer)
		return pairer.matches([2]types.Row{l, r})
	}
	var results pairs
	switch p.Kind {
	case join.Inner:
		results, _ = windows.Join(sides[0], sides[1], stores[0], stores[1], within, innerPair)
	case join.LeftOuter:
		results, _ = windows.LeftJoinIf(sides[0], sides[1], stores[0], stores[1], within, match, leftPair)
	default:
		results, _ = windows.OuterJoinIf(sides[0], sides[1], stores[0], stores[1], within, match, outerPair)
	}
	isTime := func(column int) bool { return p.node.Columns[column].Role == logical.EventTime }
	if slack := max(p.Interval.Before, p.Interval.After); slack > 0 && slices.ContainsFunc(p.columns, isTime) {
		results = heldBack(results, slack)
	}
	return p.rowsOf(results)
}

// heldBack keeps the watermark behind both times of a pair, which itself has the later.
func heldBack(s pairs, by int64) pairs {
	return processor.Process(s, "hold", func(c *processor.Context, emit processor.Emit[types.Key, pair]) (processor.Handler[types.Key, pair], error) {
		c.Hold(func(watermark int64) int64 { return watermark - by })
		return func(r processor.Record[types.Key, pair]) error {
			emit(r)
			return nil
		}, nil
	}, processor.KeepsKey)
}

func (b *builder) joinAsOf(p *pairing) flow {
	sides, stores := b.sidesOf(p)
	var results pairs
	if timeOf(p.node, join.Left) >= 0 {
		results, _ = windows.LeftJoinAsOf(sides[0], sides[1], stores[0], stores[1], windows.AsOf{}, leftPair)
	} else {
		left := sides[0].Repartition(stores[0].Name(), p.keys, stores[0].Values())
		results = processor.LeftJoinTable(left, sides[1].ToTable(stores[1]), leftPair)
	}
	return p.rowsOf(results)
}

func (p *pairing) rowsOf(results pairs) flow {
	return events(results, "rows of "+p.name, p.row, p.node.Width(), func(op *task.Op, emit func(change)) processor.Handler[types.Key, pair] {
		pairer := p.open(op)
		return func(r processor.Record[types.Key, pair]) (err error) {
			present := r.Value.present
			if p.AsOf != nil && present[join.Right] {
				present[join.Right], err = pairer.matches(r.Value.rows)
			}
			if err == nil && (present[join.Right] || p.Kind != join.Inner) {
				emit(change{New: pairer.pack(r.Value.rows, present, false), Has: true, Time: r.Time})
			}
			return err
		}
	})
}
