package tables_test

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/tables"
)

// The model says what each operator means, by computing its rows from nothing with maps
// and loops. It calls nothing in the package under test.

type (
	modelRow   = tables.Row[string, int64]
	modelMaybe = processor.Optional[int64]
)

func modelFilter[K comparable, V any](rows map[K]V, keep func(K, V) bool) map[K]V {
	kept := map[K]V{}
	for k, v := range rows {
		if keep(k, v) {
			kept[k] = v
		}
	}
	return kept
}

func modelMap[K comparable, V, V2 any](rows map[K]V, f func(K, V) V2) map[K]V2 {
	mapped := map[K]V2{}
	for k, v := range rows {
		mapped[k] = f(k, v)
	}
	return mapped
}

func modelGroups(rows []modelRow, group func(string, int64) string) map[string][]modelRow {
	groups := map[string][]modelRow{}
	for _, r := range rows {
		g := group(r.Key, r.Value)
		groups[g] = append(groups[g], r)
	}
	return groups
}

func modelList(rows map[string]int64) (list []modelRow) {
	for k, v := range rows {
		list = append(list, modelRow{Key: k, Value: v})
	}
	return list
}

func modelValues[N any](rows []modelRow, value func(string, int64) N) (values []N) {
	for _, r := range rows {
		values = append(values, value(r.Key, r.Value))
	}
	return values
}

func modelSum(values []int64) (sum int64) {
	for _, v := range values {
		sum += v
	}
	return sum
}

// modelExactSum rounds once, at the end.
func modelExactSum(values []float64) float64 {
	sum := new(big.Float).SetPrec(4096)
	for _, v := range values {
		sum.Add(sum, big.NewFloat(v))
	}
	rounded, _ := sum.Float64()
	return rounded
}

func modelDistinct(values []string) int64 {
	slices.Sort(values)
	return int64(len(slices.Compact(values)))
}

func modelTop(rows []modelRow, n int, compare func(a, b modelRow) int) []modelRow {
	sorted := slices.SortedFunc(slices.Values(rows), func(a, b modelRow) int {
		return cmp.Or(compare(a, b), cmp.Compare(a.Key, b.Key))
	})
	return sorted[:min(n, len(sorted))]
}

func modelUnnest(lists map[string][]modelRow) map[codec.Pair[string, int64]]modelRow {
	rows := map[codec.Pair[string, int64]]modelRow{}
	for k, list := range lists {
		for i, element := range list {
			rows[codec.Pair[string, int64]{First: k, Second: int64(i + 1)}] = element
		}
	}
	return rows
}

// A modelSide is the rows of one side of a join, and what each is joined on.
type modelSide[K comparable] struct {
	rows map[K]int64
	on   func(K, int64) (string, bool)
}

// A modelMatch is a row of a full join. Every other join is a selection of those.
type modelMatch[K comparable] struct {
	leftKey     K
	rightKey    string
	left, right modelMaybe
}

func modelSome[V any](v V) processor.Optional[V] {
	return processor.Optional[V]{Value: v, Present: true}
}

func modelMatches[K comparable](left modelSide[K], right modelSide[string], conditions ...func(l, r int64) bool) (matches []modelMatch[K]) {
	partners, matched := map[string][]string{}, map[string]bool{}
	for rk, r := range right.rows {
		if j, ok := right.on(rk, r); ok {
			partners[j] = append(partners[j], rk)
		}
	}
	for lk, l := range left.rows {
		j, ok := left.on(lk, l)
		own := slices.DeleteFunc(slices.Clone(partners[j]), func(rk string) bool {
			return slices.ContainsFunc(conditions, func(holds func(l, r int64) bool) bool { return !holds(l, right.rows[rk]) })
		})
		if !ok || len(own) == 0 {
			matches = append(matches, modelMatch[K]{leftKey: lk, left: modelSome(l)})
			continue
		}
		for _, rk := range own {
			matches, matched[rk] = append(matches, modelMatch[K]{lk, rk, modelSome(l), modelSome(right.rows[rk])}), true
		}
	}
	for rk, r := range right.rows {
		if !matched[rk] {
			matches = append(matches, modelMatch[K]{rightKey: rk, right: modelSome(r)})
		}
	}
	return matches
}

// modelJoin gives a row for each match that has the sides which the join needs.
func modelJoin[K, O comparable](matches []modelMatch[K], needsLeft, needsRight bool, key func(modelMatch[K]) O, join func(l, r modelMaybe) int64) map[O]int64 {
	rows := map[O]int64{}
	for _, m := range matches {
		if (m.left.Present || !needsLeft) && (m.right.Present || !needsRight) {
			rows[key(m)] = join(m.left, m.right)
		}
	}
	return rows
}

// modelExists gives the left rows that have a partner, or those that have none.
func modelExists[K comparable](matches []modelMatch[K], partnered bool) map[K]int64 {
	rows := map[K]int64{}
	for _, m := range matches {
		if m.left.Present && m.right.Present == partnered {
			rows[m.leftKey] = m.left.Value
		}
	}
	return rows
}
