package tables_test

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/tables"
)

func (w *randomWorld) view() *randomPlain { return randomView(w, w.pick()) }

// randomView filters, maps or stores a table.
func randomView[K comparable](w *randomWorld, from *randomTable[K, int64]) *randomTable[K, int64] {
	salt := w.Uint64()
	switch kind := w.IntN(5); {
	case kind < 2:
		keep := func(k K, v int64) bool { return randomHash(salt, k, v)%3 > 0 }
		return randomAdd(w, &randomTable[K, int64]{
			name: w.name("filter", from.name), table: tables.Filter(from.take(), keep),
			keys: from.keys, values: codec.Int64, most: from.most, near: from.near, isView: true,
		}, func() map[K]int64 { return modelFilter(from.rows, keep) })
	case kind < 4 || from.keys == nil:
		spread := randomOf[uint64](w, 3, 1000) // with 3, many changes change nothing
		return randomMap(w, from, func(k K, v int64) int64 { return int64(randomHash(salt, k, v)%spread) - 1 })
	default:
		return randomStore(w, from)
	}
}

func randomStore[K comparable](w *randomWorld, from *randomTable[K, int64]) *randomTable[K, int64] {
	store := kstore.Define(w.name("store", from.name), from.keys, codec.Int64)
	return randomAdd(w, &randomTable[K, int64]{
		name: store.Name(), table: tables.Store(from.take(), store), keys: from.keys, values: codec.Int64, store: store, most: from.most, near: from.near,
	}, func() map[K]int64 { return from.rows })
}

func randomMap[K comparable, V any](w *randomWorld, from *randomTable[K, V], f func(K, V) int64) *randomTable[K, int64] {
	return randomAdd(w, &randomTable[K, int64]{
		name: w.name("map", from.name), keys: from.keys, values: codec.Int64, most: from.most, near: from.near, isView: true,
		table: tables.MapValues(from.take(), codec.Int64, func(k K, v V) (int64, error) { return f(k, v), nil }),
	}, func() map[K]int64 { return modelMap(from.rows, f) })
}

// randomFlatten makes a table of pairs plain again: each group has the sum of its rows' hashes,
// so a row that is wrong, missing or doubled shows.
func randomFlatten[K comparable, V any](w *randomWorld, from *randomTable[K, V]) *randomPlain {
	groups := min(from.most, randomMostGroups)
	group := func(k K, _ V) string { return w.key(randomHash(k) % uint64(groups)) }
	value := func(k K, v V) int64 { return int64(randomHash(k, v) % 1000) }
	name := w.name("flat", from.name)
	store := kstore.Define(name, codec.String, codec.Int64)
	return randomAdd(w, &randomPlain{
		name: name, table: tables.Sum(tables.GroupBy(from.take(), group), store, value),
		keys: codec.String, values: codec.Int64, store: store, most: groups,
	}, func() map[string]int64 {
		sums := map[string]int64{}
		for k, v := range from.rows {
			sums[group(k, v)] += value(k, v)
		}
		return sums
	})
}
