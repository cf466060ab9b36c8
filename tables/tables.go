// Package tables makes tables of tables: it filters, groups, ranks and joins rows, and keeps
// the results exact while those rows are updated and deleted.
//
// A table comes from [processor.Stream.ToTable] or from an aggregate, and goes to a topic by
// [processor.Table.Changes]. Every result is right once the input rests. On the way there, an
// update that stays in its group never shows as a deletion and then an insertion.
//
// The functions given to this package must be pure, since each is called again on a row when
// that is withdrawn, to find what it had led to. They are called from many tasks at once.
//
// Groups and joins need exactly-once processing. A change that fails behind their
// repartitions stops the app under any error policy, as its table has already taken it.
package tables

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

func inner[K, V any](t processor.Table[K, V]) relation.Table[K, V] { return *relation.Of(&t) }

func public[K, V any](inner relation.Table[K, V]) (t processor.Table[K, V]) {
	*relation.Of(&t) = inner
	return t
}

// Filter keeps the rows that match, and withdraws one that no longer does. It has no state.
func Filter[K, V any](t processor.Table[K, V], keep func(K, V) bool) processor.Table[K, V] {
	rows := inner(t)
	return public(relation.View(rows, "filter-rows", rows.Values, func(key K, row V) (V, bool, error) { return row, keep(key, row), nil }))
}

// MapValues changes each row, and has no state. The codec is for the new rows, wherever a
// later step repartitions, keeps or compares them.
func MapValues[K, V, V2 any](t processor.Table[K, V], values codec.Codec[V2], f func(K, V) (V2, error)) processor.Table[K, V2] {
	rows := inner(t)
	requireCodecs(rows.Graph(), "tables.MapValues", values != nil)
	return public(relation.View(rows, "map-rows", values, func(key K, row V) (V2, bool, error) {
		mapped, err := f(key, row)
		return mapped, true, err
	}))
}

// Store keeps a table's rows in a store, which can be queried, and which processors may list
// and read. Those of a join are first repartitioned, through a topic named after the store.
func Store[K, V any](t processor.Table[K, V], store *kstore.Definition[K, V]) processor.Table[K, V] {
	return public(relation.Store(inner(t), store))
}

// Unnest makes a row of each element of a list, such as the ranks of a [TopN]. Its key is the
// list's and its place, from 1. The name is used as that of a [Join] is.
func Unnest[K, E any](name string, t processor.Table[K, []E], elements codec.Codec[E]) processor.Table[codec.Pair[K, int64], E] {
	type place = codec.Pair[K, int64]
	lists := inner(t)
	requireCodecs(lists.Graph(), "tables.Unnest", elements != nil)
	relation.RequireHomes(name, lists, lists)
	node := relation.Step(lists.Graph(), "unnest "+name, func(op *task.Op) func(relation.Change[K, []E]) {
		next := relation.Next[place, E](op, "", true)
		return func(list relation.Change[K, []E]) {
			for i := range max(len(list.Old), len(list.New)) {
				c := relation.Change[place, E]{Key: place{First: list.Key, Second: int64(i + 1)}, Version: list.Version, Time: list.Time}
				if i < len(list.Old) {
					c.Old, c.Had = list.Old[i], true
				}
				if i < len(list.New) {
					c.New, c.Has = list.New[i], true
				}
				op.Out++
				next(c)
			}
		}
	}, lists.Outlet)
	node.Rekeys, node.Expands = true, true
	lists.Graph().Use(node, plan.Shaping("unnest"))
	return public(relation.Scattered(lists.Topology, node, name, lists.Source, codec.PairOf(lists.Keys, codec.Int64), elements))
}

func requireCodecs(g *plan.Graph, what string, present bool) {
	if !present {
		g.Refuse("%s needs a codec, and was given nil", what)
	}
}
