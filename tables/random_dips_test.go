package tables_test

import (
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/tables"
)

// TestRandomUpdatesNeverDip fills a table, and then only raises its values, with each row
// staying in its group. A result that falls, or a count that moves, has been written between
// the two halves of an update.
func TestRandomUpdatesNeverDip(t *testing.T) {
	randomRun(t, (*randomSeeds+3)/4, func(w *randomWorld) {
		w.onKeysAlone = true // an update may rightly end a pair that has a condition
		var rising bool
		w.start(func() { w.watchForDips(&rising) })
		raise := func(key int) {
			in, k := randomOf(w, w.inputs...), w.key(uint64(key))
			w.send(in, randomRecord{Key: k, Value: in.rows[k] + w.Int64N(10)})
		}
		w.driver.Together(func() {
			for _, in := range w.inputs {
				for key := range uint64(w.keys) {
					w.send(in, randomRecord{Key: w.key(key), Value: 1 + w.Int64N(20)})
				}
			}
		})
		w.verify()
		rising = true
		for range 4 {
			w.disturb()
			w.driver.Together(func() {
				for range 1 + w.IntN(2*w.keys) {
					raise(w.IntN(w.keys))
				}
			})
			w.verify()
		}
	})
}

// watchForDips aggregates a table, a view, an aggregate or a join, whose values all rise with
// those of the inputs.
func (w *randomWorld) watchForDips(rising *bool) {
	byKey := func(from *randomPlain, groups int) randomGroups {
		return w.groupBy(from, func(k string, _ int64) string { return w.key(randomHash(k) % uint64(groups)) }, groups)
	}
	from := w.source(false)
	switch w.IntN(4) {
	case 0:
		from = randomMap(w, from, func(_ string, v int64) int64 { return v/3 + 1 })
	case 1:
		from = w.sum(byKey(from, randomMostGroups))
	case 2:
		from = w.sumOfPairs(from, w.source(false))
	}
	g := byKey(from, 1+w.IntN(3))
	watch := func(n *randomPlain, mayRise bool) {
		n.step = func(key string, old int64, r randomRecord) {
			if *rising && (r.NullValue || r.Value < old || !mayRise) {
				w.fail("%s of %s went from %d to %d (deleted: %t)", n.name, key, old, r.Value, r.NullValue)
			}
		}
	}
	watch(w.count(g), false)
	watch(w.sum(g), true)
	watch(w.greatest(g), true)
	// A minimum that lacks a member for a moment is too high, and then falls.
	watch(w.least(g), true)
	top := w.top(g, 1+w.IntN(4), randomOrderBy(!w.oneIn(3), randomValue))
	top.step = func(key string, old []modelRow, r processor.Record[string, []modelRow]) {
		dips := len(r.Value) != len(old)
		for i := range min(len(old), len(r.Value)) {
			dips = dips || r.Value[i].Value < old[i].Value
		}
		if *rising && dips {
			w.fail("%s of %s went from %v to %v", top.name, key, old, r.Value)
		}
	}
}

// sumOfPairs joins two tables many to many by their keys alone, and sums each left row's pairs.
func (w *randomWorld) sumOfPairs(left, right *randomPlain) *randomPlain {
	on := func(k string, _ int64) (string, bool) { return w.key(randomHash(k) % 3), true }
	pairs := randomInnerJoin(w, randomSideOn(left, on), randomSideOn(right, on), nil, func(l, r modelMaybe) int64 { return l.Value + r.Value })
	name := w.name("pairsum", pairs.name)
	store := kstore.Define(name, codec.String, codec.Int64)
	groups := tables.GroupBy(pairs.take(), func(k randomPair, _ int64) string { return k.First })
	return randomAdd(w, &randomPlain{
		name: name, table: tables.Sum(groups, store, func(_ randomPair, v int64) int64 { return v }),
		keys: codec.String, values: codec.Int64, store: store, most: left.most,
	}, func() map[string]int64 {
		sums := map[string]int64{}
		for k, v := range pairs.rows {
			sums[k.First] += v
		}
		return sums
	})
}
