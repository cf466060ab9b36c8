package physical

import (
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/types"
)

func (b *builder) union(n *logical.Node) flow {
	needed := b.needed(n, 0, n.Width())
	row, merged := n.RowType(needed), b.flows[n.Input()]
	var outlets []relation.Outlet
	for branch, input := range n.Inputs {
		in := b.flows[input]
		if merged.rows.Appends() && !in.rows.Appends() || merged.behind == "" {
			merged = in
		}
		outlets = append(outlets, relation.Outlet{Node: step(in.rows, "branch", func(op *task.Op, emit func(change)) func(change) {
			columns, ids := in.reader(op).pick(needed...), newIdentities()
			return func(c change) {
				columns.narrow(&c, row)
				if n.Changes {
					key := append(binary.AppendUvarint(nil, uint64(branch)), c.Key...)
					if !input.Changes {
						key = ids.append(key)
					}
					c.Key = types.Key(key)
				}
				emit(c)
			}
		})})
	}
	out := merged.then(relation.Step(b.graph, "union", func(op *task.Op) func(change) { return emitter(op, "") }, outlets...), row, n.Width())
	out.holding(0, needed)
	return out
}

// narrow replaces both halves of a change with the tuple's columns.
func (t *tuple) narrow(c *change, row *types.Type) {
	if c.Had {
		t.turnTo(c.Old)
		c.Old = t.row(row)
	}
	if c.Has {
		t.turnTo(c.New)
		c.New = t.row(row)
	}
}

// An expansion gives the further columns of each row that one leads to. It may change their time.
type expansion func(from types.Value, time *int64, yield func(added ...types.Value))

// expand adds a step that makes any number of rows of each, by one of its columns.
func (b *builder) expand(n *logical.Node, label string, column int, each expansion) flow {
	in, passed, width := b.flows[n.Input()], b.passed(n, 0), n.Input().Width()
	fields := slices.Concat(passed, logical.Span(width, n.Width()))
	row := n.RowType(fields)
	node := step(in.rows, label, func(op *task.Op, emit func(change)) func(change) {
		r := in.reader(op)
		columns, from := r.pick(passed...), r.pick(column)
		var values []types.Value
		rowsOf := func(of types.Row, time *int64, yield func(types.Row)) {
			r.turnTo(of)
			values = append(values[:0], columns.read()...)
			each(from.read()[0], time, func(added ...types.Value) {
				values = append(values[:len(passed)], added...)
				yield(row.Layout.Pack(values...))
			})
		}
		if !n.Changes {
			return func(c change) {
				rowsOf(c.New, &c.Time, func(row types.Row) { emit(change{New: row, Has: true, Time: c.Time}) })
			}
		}
		return func(c change) {
			var was, is []types.Row
			if c.Had {
				rowsOf(c.Old, new(int64), func(row types.Row) { was = append(was, row) })
			}
			if c.Has {
				rowsOf(c.New, new(int64), func(row types.Row) { is = append(is, row) })
			}
			emitByPlace(change{Key: c.Key, Version: c.Version, Time: c.Time, Expired: c.Expired}, was, is, emit)
		}
	})
	node.Rekeys, node.Expands = true, true
	out := in.then(node, row, n.Width())
	out.holding(0, fields)
	return out
}

// emitByPlace tells how a list of rows has changed. Each is known by the list's key, and its place.
func emitByPlace(list change, was, is []types.Row, emit func(change)) {
	for i := range max(len(was), len(is)) {
		c := list
		if c.Had = i < len(was); c.Had {
			c.Old = was[i]
		}
		if c.Has = i < len(is); c.Has {
			c.New = is[i]
		}
		if c.Had != c.Has || c.Old != c.New {
			c.Key = types.Key(binary.BigEndian.AppendUint32([]byte(list.Key), uint32(i)))
			emit(c)
		}
	}
}

func (b *builder) unnest(n *logical.Node, u *logical.Unnest) flow {
	collection := n.Columns[u.Column].Type
	nulls := slices.Repeat([]types.Value{types.Null}, n.Width()-n.Input().Width())
	return b.expand(n, "unnest", u.Column, func(v types.Value, _ *int64, yield func(...types.Value)) {
		var added []types.Value
		count := int64(0)
		eachElement(collection, v, func(fields ...types.Value) {
			count++
			added = append(append(added[:0], fields...), types.Value{N: count})
			yield(added[:len(nulls)]...)
		})
		if count == 0 && u.Outer {
			yield(nulls...)
		}
	})
}

func eachElement(collection *types.Type, v types.Value, yield func(fields ...types.Value)) {
	element := logical.ElementOf(collection)
	spread := func(v types.Value) {
		if element.Kind != types.RowKind {
			yield(v)
			return
		}
		fields := make([]types.Value, len(element.Fields))
		for i := range fields {
			fields[i] = element.Field(v, i)
		}
		yield(fields...)
	}
	switch {
	case v.Null:
	case collection.Kind == types.Array:
		for elements, i := collection.Elements(v), 0; i < elements.Len(); i++ {
			spread(elements.At(i))
		}
	case collection.Kind == types.Map:
		keys, values := collection.Entries(v)
		for i := range keys.Len() {
			yield(keys.At(i), values.At(i))
		}
	default:
		keys, counts := collection.Entries(v)
		for i := range keys.Len() {
			for range counts.At(i).N {
				spread(keys.At(i))
			}
		}
	}
}
