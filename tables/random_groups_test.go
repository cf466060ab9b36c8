package tables_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/tables"
)

const randomMostGroups = 20

// randomGroups is a grouping, beside the members that the model gives each group.
type randomGroups struct {
	name    string
	groups  tables.Groups[string, string, int64]
	members func() map[string][]modelRow
	most    int
	events  bool // so a key may be in a group many times
	options []kstore.Option
}

// classify returns a function that sorts rows into n classes by key, by value or by both.
func (w *randomWorld) classify(n int) func(key any, value int64) uint64 {
	salt, by := w.Uint64(), w.IntN(3)
	return func(key any, value int64) uint64 {
		switch by {
		case 0:
			value = 0
		case 1:
			key = nil
		}
		return randomHash(salt, key, value) % uint64(n)
	}
}

func (w *randomWorld) grouping() (group func(string, int64) string, most int) {
	most = randomOf(w, 1, 2, 4, randomMostGroups)
	class := w.classify(most)
	return func(k string, v int64) string { return w.key(class(k, v)) }, most
}

func (w *randomWorld) groupBy(from *randomPlain, group func(string, int64) string, most int) randomGroups {
	return randomGroups{
		name: from.name, groups: tables.GroupBy(from.take(), group), most: most,
		members: func() map[string][]modelRow { return modelGroups(modelList(from.rows), group) },
	}
}

func (w *randomWorld) regroup() *randomPlain {
	group, most := w.grouping()
	g := w.groupBy(w.pick(), group, most)
	if w.oneIn(4) { // two aggregates of one grouping
		w.pool = append(w.pool, w.aggregate(g))
	}
	return w.aggregate(g)
}

func (w *randomWorld) groupEvents() *randomPlain {
	in, options := w.input(w.oneIn(2))
	group, most := w.grouping()
	in.group = group
	return w.aggregate(randomGroups{
		name: in.topic.Name(), groups: tables.GroupStream(in.topic.Read(w.topology), codec.String, codec.Int64, group),
		most: most, events: true, options: options,
		members: func() map[string][]modelRow { return modelGroups(in.events, group) },
	})
}

// randomAggregate adds one aggregate, with the model of one group's result.
func randomAggregate[V any](w *randomWorld, kind string, g randomGroups, values codec.Codec[V],
	build func(*kstore.Definition[string, V]) randomResults[V], model func([]modelRow) V,
) *randomTable[string, V] {
	name := w.name(kind, g.name, g.most, "groups")
	store := kstore.Define(name, codec.String, values, g.options...)
	return randomAdd(w, &randomTable[string, V]{name: name, table: build(store), keys: codec.String, values: values, store: store, most: g.most},
		func() map[string]V {
			return modelMap(g.members(), func(_ string, rows []modelRow) V { return model(rows) })
		})
}

type (
	randomResults[V any] = processor.Table[string, V]
	randomInts           = *kstore.Definition[string, int64]
	randomFloats         = *kstore.Definition[string, float64]
)

func randomValue(_ string, v int64) int64 { return v }

// randomFloat is of such different sizes that a running sum would lose the small ones.
func randomFloat(_ string, v int64) float64 { return math.Ldexp(float64(v)/10, int(v%5)*30) }

func (w *randomWorld) aggregate(g randomGroups) *randomPlain {
	return randomOf(w, w.count, w.sum, w.least, w.greatest, w.distinct, w.squares, w.float, w.float, w.ranks, w.ranks, w.ranks)(g)
}

func (w *randomWorld) count(g randomGroups) *randomPlain {
	return randomAggregate(w, "count", g, codec.Int64,
		func(s randomInts) randomResults[int64] { return tables.Count(g.groups, s) },
		func(rows []modelRow) int64 { return int64(len(rows)) })
}

func (w *randomWorld) sum(g randomGroups) *randomPlain {
	return randomAggregate(w, "sum", g, codec.Int64,
		func(s randomInts) randomResults[int64] { return tables.Sum(g.groups, s, randomValue) },
		func(rows []modelRow) int64 { return modelSum(modelValues(rows, randomValue)) })
}

func (w *randomWorld) least(g randomGroups) *randomPlain {
	return randomAggregate(w, "min", g, codec.Int64,
		func(s randomInts) randomResults[int64] { return tables.Min(g.groups, s, randomValue) },
		func(rows []modelRow) int64 { return slices.Min(modelValues(rows, randomValue)) })
}

func (w *randomWorld) greatest(g randomGroups) *randomPlain {
	return randomAggregate(w, "max", g, codec.Int64,
		func(s randomInts) randomResults[int64] { return tables.Max(g.groups, s, randomValue) },
		func(rows []modelRow) int64 { return slices.Max(modelValues(rows, randomValue)) })
}

// distinct counts keys, which may be long, so that their set outgrows one entry.
func (w *randomWorld) distinct(g randomGroups) *randomPlain {
	class := w.classify(randomOf(w, 3, 40))
	value := func(k string, v int64) string { return w.key(class(k, v)) }
	return randomAggregate(w, "distinct", g, codec.Int64,
		func(s randomInts) randomResults[int64] { return tables.CountDistinct(g.groups, s, codec.String, value) },
		func(rows []modelRow) int64 { return modelDistinct(modelValues(rows, value)) })
}

func (w *randomWorld) squares(g randomGroups) *randomPlain {
	square := func(_ string, v int64) int64 { return (v % 1000) * (v % 1000) }
	return randomAggregate(w, "squares", g, codec.Int64,
		func(s randomInts) randomResults[int64] {
			return tables.Aggregate(g.groups, s,
				func(sum, v int64) (int64, error) { return sum + square("", v), nil },
				func(sum, v int64) (int64, error) { return sum - square("", v), nil })
		},
		func(rows []modelRow) int64 { return modelSum(modelValues(rows, square)) })
}

func (w *randomWorld) float(g randomGroups) *randomPlain {
	var results *randomTable[string, float64]
	switch w.IntN(4) {
	case 0:
		results = randomAggregate(w, "floatsum", g, codec.Float64,
			func(s randomFloats) randomResults[float64] { return tables.Sum(g.groups, s, randomFloat) },
			func(rows []modelRow) float64 { return modelExactSum(modelValues(rows, randomFloat)) })
	case 1:
		results = randomAggregate(w, "floataverage", g, codec.Float64,
			func(s randomFloats) randomResults[float64] { return tables.Average(g.groups, s, randomFloat) },
			func(rows []modelRow) float64 {
				return modelExactSum(modelValues(rows, randomFloat)) / float64(len(rows))
			})
	case 2:
		results = randomAggregate(w, "average", g, codec.Float64,
			func(s randomFloats) randomResults[float64] { return tables.Average(g.groups, s, randomValue) },
			func(rows []modelRow) float64 {
				return float64(modelSum(modelValues(rows, randomValue))) / float64(len(rows))
			})
	default:
		results = randomAggregate(w, "floatmin", g, codec.Float64,
			func(s randomFloats) randomResults[float64] { return tables.Min(g.groups, s, randomFloat) },
			func(rows []modelRow) float64 { return slices.Min(modelValues(rows, randomFloat)) })
	}
	return randomMap(w, results, func(_ string, v float64) int64 { return int64(randomHash(v) % 1000) })
}

// A randomOrder is an order for TopN, and the same as a comparison.
type randomOrder struct {
	by      tables.Order[string, int64]
	compare func(a, b modelRow) int
}

func randomOrderBy[N cmp.Ordered](descending bool, value func(string, int64) N) randomOrder {
	compare := func(a, b modelRow) int { return cmp.Compare(value(a.Key, a.Value), value(b.Key, b.Value)) }
	if descending {
		return randomOrder{tables.Descending(value), func(a, b modelRow) int { return compare(b, a) }}
	}
	return randomOrder{tables.Ascending(value), compare}
}

func (w *randomWorld) top(g randomGroups, n int, orders ...randomOrder) *randomTable[string, []modelRow] {
	var by []tables.Order[string, int64]
	for _, o := range orders {
		by = append(by, o.by)
	}
	compare := func(a, b modelRow) (c int) {
		for _, o := range orders {
			c = cmp.Or(c, o.compare(a, b))
		}
		return c
	}
	return randomAggregate(w, fmt.Sprint("top", n, "-"), g, codec.JSON[[]modelRow](),
		func(s *kstore.Definition[string, []modelRow]) randomResults[[]modelRow] {
			return tables.TopN(g.groups, s, n, by...)
		},
		func(rows []modelRow) []modelRow { return modelTop(rows, n, compare) })
}

// ranks adds a Top-N, and goes on with its lists or with a row for each rank.
func (w *randomWorld) ranks(g randomGroups) *randomPlain {
	var orders []randomOrder
	for range 1 + w.IntN(2) {
		orders = append(orders, randomOf(w,
			randomOrderBy(w.oneIn(2), func(_ string, v int64) int64 { return v / 8 }),           // with ties
			randomOrderBy(w.oneIn(2), func(_ string, v int64) string { return "a\x00b"[:v&3] }), // each begins the next
			randomOrderBy(w.oneIn(2), randomFloat)))
	}
	if g.events { // two of one key tie only if they are equal
		orders = append(orders, randomOrderBy(false, randomValue))
	}
	n := randomOf(w, 1, 2, 3, 10)
	lists := w.top(g, n, orders...)
	if w.oneIn(3) {
		return randomMap(w, lists, func(_ string, list []modelRow) int64 { return int64(randomHash(list) % 1000) })
	}
	w.fanOut *= n
	name, elements := w.name("unnest", lists.name), codec.JSON[modelRow]()
	return randomFlatten(w, randomAdd(w, &randomTable[codec.Pair[string, int64], modelRow]{
		name: name, table: tables.Unnest(name, lists.take(), elements), values: elements, most: n * g.most,
	}, func() map[codec.Pair[string, int64]]modelRow { return modelUnnest(lists.rows) }))
}
