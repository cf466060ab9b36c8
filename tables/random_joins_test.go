package tables_test

import (
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/tables"
)

type (
	randomMaybeKey = processor.Optional[string]
	randomPair     = codec.Pair[string, string]
	randomLeftPair = codec.Pair[string, randomMaybeKey]
	randomFullPair = codec.Pair[randomMaybeKey, randomMaybeKey]
)

// A randomSide is one side of a join, for the topology and for the model.
type randomSide[K comparable] struct {
	*randomTable[K, int64]
	side tables.Side[string, K, int64]
	on   func(K, int64) (string, bool)
}

func (s randomSide[K]) model() modelSide[K] { return modelSide[K]{s.rows, s.on} }

func randomSideOn[K comparable](from *randomTable[K, int64], on func(K, int64) (string, bool)) randomSide[K] {
	return randomSide[K]{from, tables.On(from.take(), codec.String, on), on}
}

// randomJoinKey gives rows one of n keys, and some rows none.
func randomJoinKey[K any](w *randomWorld, n int) func(K, int64) (string, bool) {
	class, absent := w.classify(n), w.classify(6)
	return func(k K, v int64) (string, bool) { return w.key(class(k, v)), absent(k, v) > 0 }
}

func randomOwnKey(k string, _ int64) (string, bool) { return k, true }

func (w *randomWorld) side(from *randomPlain, joinKeys int) randomSide[string] {
	if w.oneIn(4) {
		w.t.Logf("%s is joined by its key", from.name)
		return randomSide[string]{from, tables.ByKey(from.take()), randomOwnKey}
	}
	return randomSideOn(from, randomJoinKey[string](w, joinKeys))
}

// A randomJoiner is a join's function, in the form that each kind of join takes.
type randomJoiner func(l, r modelMaybe) int64

func (w *randomWorld) joiner() randomJoiner {
	spread := randomOf[uint64](w, 3, 1000)
	return func(l, r modelMaybe) int64 { return int64(randomHash(l, r) % spread) }
}

func (j randomJoiner) inner(l, r int64) (int64, error)           { return j(modelSome(l), modelSome(r)), nil }
func (j randomJoiner) left(l int64, r modelMaybe) (int64, error) { return j(modelSome(l), r), nil }
func (j randomJoiner) full(l, r modelMaybe) (int64, error)       { return j(l, r), nil }

// conditions gives half of the joins one or two. It draws nothing, so a seed's topology is the same without them.
func (w *randomWorld) conditions() []func(l, r int64) bool {
	if w.onKeysAlone {
		return nil
	}
	all := []func(l, r int64) bool{func(l, r int64) bool { return randomHash(l, r)%3 > 0 }, func(l, r int64) bool { return l <= r }}
	chosen := all[:[...]int{0, 0, 1, 2}[randomHash(w.seed, w.names, "conditions")%4]]
	w.t.Logf("%d conditions", len(chosen))
	return chosen
}

// joinKeys picks how many keys a join has. It takes more where the joins together would make
// so much of each change that a seed would run for minutes.
func (w *randomWorld) joinKeys(rows int) int {
	keys := randomOf(w, 1, 2, 4, 12)
	for keys < rows && w.fanOut*rows/keys > 30 {
		keys *= 2
	}
	w.fanOut *= max(rows/keys, 2)
	return keys
}

// join joins two tables, which may be one and the same, on any key.
func (w *randomWorld) join() *randomPlain {
	left, right := w.pick(), w.pick()
	joinKeys := w.joinKeys(max(left.most, right.most))
	l, r, j := w.side(left, joinKeys), w.side(right, joinKeys), w.joiner()
	switch w.IntN(6) {
	case 0:
		return randomAfterJoin(w, randomInnerJoin(w, l, r, codec.PairOf(codec.String, codec.String), j))
	case 1: // a join of a join, with nothing between
		pairs, last := randomInnerJoin(w, l, r, nil, j), w.pick()
		joinKeys = w.joinKeys(last.most)
		again, third := randomSideOn(pairs, randomJoinKey[randomPair](w, joinKeys)), w.side(last, joinKeys)
		if w.oneIn(3) {
			return randomFlatten(w, randomExists(w, again, third))
		}
		return randomFlatten(w, randomInnerJoin(w, again, third, nil, j))
	case 2:
		name, conditions := w.name("leftjoin", l.name, r.name, joinKeys, "keys"), w.conditions()
		return randomAfterJoin(w, randomAdd(w, &randomTable[randomLeftPair, int64]{
			name: name, table: tables.LeftJoin(name, l.side, r.side, codec.Int64, j.left, conditions...), values: codec.Int64, most: l.most * r.most,
		}, func() map[randomLeftPair]int64 {
			return modelJoin(modelMatches(l.model(), r.model(), conditions...), true, false, func(m modelMatch[string]) randomLeftPair {
				return randomLeftPair{First: m.leftKey, Second: randomMaybeKey{Value: m.rightKey, Present: m.right.Present}}
			}, j)
		}))
	case 3:
		name, conditions := w.name("fulljoin", l.name, r.name, joinKeys, "keys"), w.conditions()
		return randomAfterJoin(w, randomAdd(w, &randomTable[randomFullPair, int64]{
			name: name, table: tables.FullJoin(name, l.side, r.side, codec.Int64, j.full, conditions...), values: codec.Int64, most: l.most*r.most + 1,
		}, func() map[randomFullPair]int64 {
			return modelJoin(modelMatches(l.model(), r.model(), conditions...), false, false, func(m modelMatch[string]) randomFullPair {
				return randomFullPair{
					First:  randomMaybeKey{Value: m.leftKey, Present: m.left.Present},
					Second: randomMaybeKey{Value: m.rightKey, Present: m.right.Present},
				}
			}, j)
		}))
	default:
		return randomExists(w, l, r)
	}
}

func randomAfterJoin[K comparable](w *randomWorld, pairs *randomTable[K, int64]) *randomPlain {
	for w.oneIn(3) {
		pairs = randomView(w, pairs)
	}
	return randomFlatten(w, pairs)
}

func randomInnerJoin[K comparable](w *randomWorld, l randomSide[K], r randomSide[string], keys codec.Codec[codec.Pair[K, string]], j randomJoiner,
) *randomTable[codec.Pair[K, string], int64] {
	name, conditions := w.name("join", l.name, r.name), w.conditions()
	return randomAdd(w, &randomTable[codec.Pair[K, string], int64]{
		name: name, table: tables.Join(name, l.side, r.side, codec.Int64, j.inner, conditions...), keys: keys, values: codec.Int64, most: l.most * r.most,
	}, func() map[codec.Pair[K, string]]int64 {
		return modelJoin(modelMatches(l.model(), r.model(), conditions...), true, true, func(m modelMatch[K]) codec.Pair[K, string] {
			return codec.Pair[K, string]{First: m.leftKey, Second: m.rightKey}
		}, j)
	})
}

// randomExists adds a semi join or an anti join.
func randomExists[K comparable](w *randomWorld, l randomSide[K], r randomSide[string]) *randomTable[K, int64] {
	n, semi := &randomTable[K, int64]{keys: l.keys, values: codec.Int64, most: l.most}, w.oneIn(2)
	conditions := w.conditions()
	if semi {
		n.name = w.name("semijoin", l.name, r.name)
		n.table = tables.SemiJoin(n.name, l.side, r.side, conditions...)
	} else {
		n.name = w.name("antijoin", l.name, r.name)
		n.table = tables.AntiJoin(n.name, l.side, r.side, conditions...)
	}
	return randomAdd(w, n, func() map[K]int64 { return modelExists(modelMatches(l.model(), r.model(), conditions...), semi) })
}

// joinByKey adds one of the processor package's joins of tables, and makes its results a table.
func (w *randomWorld) joinByKey() *randomPlain {
	l, r, j := w.pick(), w.pick(), w.joiner()
	// A view that changes in one step with the other side is refused, unless it has a store.
	if slices.ContainsFunc(l.near, func(store string) bool { return slices.Contains(r.near, store) }) {
		if l.isView {
			l = randomStore(w, l)
		}
		if r.isView {
			r = randomStore(w, r)
		}
	}
	inner := func(_ string, l, r int64) (int64, error) { return j.inner(l, r) }
	left := func(_ string, l int64, r modelMaybe) (int64, error) { return j.left(l, r) }
	full := func(_ string, l, r modelMaybe) (int64, error) { return j.full(l, r) }

	kind := randomOf(w, "tables", "lefttables", "outertables", "foreign", "leftforeign")
	name, on, needsLeft, needsRight := w.name(kind, l.name, r.name), randomOwnKey, true, false
	var results processor.Stream[string, int64]
	switch kind {
	case "tables":
		results, needsRight = processor.JoinTables(l.take(), r.take(), inner), true
	case "lefttables":
		results = processor.LeftJoinTables(l.take(), r.take(), left)
	case "outertables":
		results, needsLeft = processor.OuterJoinTables(l.take(), r.take(), full), false
	case "foreign":
		on = randomJoinKey[string](w, r.most)
		results, needsRight = processor.JoinForeignKey(name+"-join", l.take(), r.take(), on, inner), true
	case "leftforeign":
		on = randomJoinKey[string](w, r.most)
		results = processor.LeftJoinForeignKey(name+"-join", l.take(), r.take(), on, left)
	}
	store := kstore.Define(name, codec.String, codec.Int64)
	return randomAdd(w, &randomPlain{
		name: name, table: results.ToTable(store), keys: codec.String, values: codec.Int64, store: store,
		most: max(l.most, r.most), near: slices.Concat(l.near, r.near), repeats: true,
	}, func() map[string]int64 {
		matches := modelMatches(modelSide[string]{l.rows, on}, modelSide[string]{r.rows, randomOwnKey})
		return modelJoin(matches, needsLeft, needsRight, func(m modelMatch[string]) string {
			if m.left.Present {
				return m.leftKey
			}
			return m.rightKey
		}, j)
	})
}
