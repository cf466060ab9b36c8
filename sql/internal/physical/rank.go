package physical

import (
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
	"github.com/weirstream/weir/windows"
)

// A topN is a Rank while it is being built.
type topN struct {
	*logical.Rank
	ranking
	node  *logical.Node
	in    flow
	shape relation.Aggregate[types.Key]
	// kept has the input's columns that are stored, and row their type. The results have those and,
	// if they are numbered, their places.
	kept        []int
	row, result *types.Type
	numbered    bool
}

func (b *builder) rank(n *logical.Node, r *logical.Rank) (out flow) {
	input := n.Input()
	t := &topN{Rank: r, ranking: ranking{limit: int(r.Limit)}, node: n, in: b.flows[input], kept: b.kept(n, 0), numbered: r.Limit > 1 && b.facts[n].needed[input.Width()]}
	t.shape = relation.Aggregate[types.Key]{Name: b.facts[n].name, Keys: format.KeyCodec(input.RowType(r.Partition)), Meaning: "first rows"}
	columns := t.kept
	if t.numbered {
		columns = append(slices.Clone(t.kept), input.Width())
	}
	t.row, t.result = n.RowType(t.kept), n.RowType(columns)
	t.shape.Layout = encoding.Of(listCodec{t.row})
	if len(sortColumns(input, r.Order)) < len(r.Order) {
		t.arrival = -1
		if r.Order[len(r.Order)-1].Descending {
			t.arrival = 1
		}
	}
	switch store := kstore.Define(t.shape.Name, t.shape.Keys, listCodec{t.row}, b.expiry(input)...); {
	case r.First:
		out = eventsOf(b.firsts(t), "rows of "+t.shape.Name, t.row, n.Width())
	case r.Closes:
		out = t.inWindows()
	case input.Changes:
		out = t.changesOf(b.rankChanges(t, store))
	default:
		out = t.changesOf(b.rankEvents(t, store))
	}
	out.columns[input.Width()] = scalar.Constant(types.Value{N: 1}, types.BigIntType)
	out.holding(0, columns)
	return out
}

// orderer returns what writes the bytes that the reader's row sorts by. Events of one time go by
// where they were read, so that a key's last is the last in its partition.
func (t *topN) orderer(r *reader) func(dst []byte) []byte {
	input := t.node.Input()
	columns := r.pick(sortColumns(input, t.Order)...)
	if t.Clock(input) != logical.EventTime || t.in.behind != "" {
		return func(dst []byte) []byte { return columns.appendOrder(dst, t.Order) }
	}
	return func(dst []byte) []byte {
		dst = columns.appendOrder(dst, t.Order)
		start, birth := len(dst), r.op.Birth()
		dst = types.BigIntType.AppendKey(types.BigIntType.AppendKey(dst, types.Value{N: birth.Source}), types.Value{N: birth.Offset})
		if t.Order[0].Descending {
			invert(dst[start:])
		}
		return dst
	}
}

// firsts keeps each partition's first event. It stores no row, but only that there has been one.
func (b *builder) firsts(t *topN) stream {
	input, time := t.node.Input(), -1
	if t.Clock(input) == logical.EventTime {
		time = t.Order[0].Column
	}
	keyed := streamOf(t.in, "key", func(r *reader) func(*change) bool {
		keyed, _ := r.keyer(t.Partition, t.kept, t.row, time)
		return keyed
	})
	rows := kstore.Define(t.shape.Name, t.shape.Keys, format.RowCodec(t.row))
	if time >= 0 {
		duplicates := windows.Duplicates{Within: windows.Forever}
		if b.TTL > 0 {
			duplicates.Within = b.TTL
		}
		kept, _ := windows.Deduplicate(keyed, rows, duplicates)
		return kept
	}
	seen := kstore.Define(rows.Name(), rows.Keys(), format.RowCodec(types.RowOf()), b.expiry(input)...)
	return processor.Process(keyed.Repartition(rows.Name(), rows.Keys(), rows.Values()), "first "+rows.Name(),
		func(c *processor.Context, emit processor.Emit[types.Key, types.Row]) (processor.Handler[types.Key, types.Row], error) {
			keys := seen.Open(c)
			return func(r processor.Record[types.Key, types.Row]) error {
				if _, isDuplicate := keys.Get(r.Key); isDuplicate {
					c.Ignore("duplicate")
					return nil
				}
				keys.Put(r.Key, "")
				emit(r)
				return nil
			}, nil
		}, seen, plan.About(seen.Name(), func(s *plan.Store) { s.Split = plan.ByKey }), processor.KeepsKey)
}

// inWindows gives each window's first rows once, when it closes.
func (t *topN) inWindows() flow {
	lists := streamOf(t.in, "key", func(r *reader) func(*relation.Change[types.Key, list]) bool {
		keys, kept, order := r.pick(t.Partition...), r.pick(t.kept...), t.orderer(r)
		var scratch []byte
		return func(c *relation.Change[types.Key, list]) bool {
			scratch = order(scratch[:0])
			c.Key, c.New = keys.key(), list(types.Borrow(ranked{types.Borrow(scratch), kept.row(t.row)}.append(nil)))
			return true
		}
	})
	firsts, _ := windows.Aggregate(lists, kstore.Define(t.shape.Name, t.shape.Keys, listCodec{t.row}), instants, func(older, newer list) list {
		return list(types.Borrow(t.merge(nil, older, newer)))
	})
	return events(firsts, "rows of "+t.shape.Name, t.result, t.node.Width(), func(_ *task.Op, emit func(change)) processor.Handler[windows.Key[types.Key], list] {
		return func(r processor.Record[windows.Key[types.Key], list]) error {
			for _, row := range t.resultsOf(r.Value) {
				emit(change{New: row, Has: true, Time: r.Time})
			}
			return nil
		}
	})
}

func (t *topN) resultsOf(l list) (rows []types.Row) {
	var values []types.Value
	for r := range l.all() {
		if t.numbered {
			values = append(t.row.Layout.Unpack(values[:0], r.row), types.Value{N: int64(len(rows) + 1)})
			r.row = t.result.Layout.Pack(values...)
		}
		rows = append(rows, r.row)
	}
	return rows
}

// changesOf tells how each list has changed, row by row. Unless they are numbered, a row that only
// moves has not changed.
func (t *topN) changesOf(lists relation.Table[types.Key, list]) flow {
	node := step(lists, "rows of "+t.shape.Name, func(_ *task.Op, emit func(change)) func(relation.Change[types.Key, list]) {
		return func(l relation.Change[types.Key, list]) {
			switch c := (change{Key: l.Key, Time: l.Time, Expired: l.Expired}); {
			case t.limit == 1:
				was, _ := l.Old.cut()
				is, _ := l.New.cut()
				c.Old, c.Had, c.New, c.Has = was.row, l.Had, is.row, l.Has
				if c.Had != c.Has || c.Old != c.New {
					emit(c)
				}
			case t.numbered:
				emitByPlace(c, t.resultsOf(l.Old), t.resultsOf(l.New), emit)
			default:
				emitByOrder(c, l.Old, l.New, emit)
			}
		}
	})
	node.Rekeys, node.Expands = true, true
	return flow{rows: Rows{Topology: lists.Topology, Source: lists.Source}, behind: t.shape.Name}.then(node, t.result, t.node.Width())
}

// emitByOrder knows each row by its list's key, its order, and its place among those of that order.
func emitByOrder(of change, was, is list, emit func(change)) {
	for was != "" || is != "" {
		a, _ := was.cut()
		b, _ := is.cut()
		if was == "" || is != "" && b.order < a.order {
			a = b
		}
		var before, after []types.Row
		before, was = was.cutPeers(a.order)
		after, is = is.cutPeers(a.order)
		if !slices.Equal(before, after) {
			peers := of
			peers.Key = types.Key(append(binary.AppendUvarint([]byte(of.Key), uint64(len(a.order))), a.order...))
			emitByPlace(peers, before, after, emit)
		}
	}
}

// cutPeers returns the rows with an order that a list begins with.
func (l list) cutPeers(order string) (rows []types.Row, rest list) {
	for l != "" {
		first, rest := l.cut()
		if first.order != order {
			break
		}
		rows, l = append(rows, first.row), rest
	}
	return rows, l
}
