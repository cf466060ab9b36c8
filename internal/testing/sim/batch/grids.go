package batch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Leaders gives the n keys with the highest sums so far, at the end of each step of each
// period. Periods start at the offset past a multiple of their size.
func Leaders(events []Event, n int, size, step, offset int64) Rows {
	sums := map[int64]map[string]int64{} // by the step's end
	for _, e := range events {
		for end := e.Time - (e.Time-offset)%size + size; end > e.Time; end -= step {
			if sums[end] == nil {
				sums[end] = map[string]int64{}
			}
			sums[end][e.Key] += e.ID
		}
	}
	rows := Rows{}
	for end, of := range sums {
		keys := slices.SortedFunc(maps.Keys(of), func(a, b string) int { return cmp.Or(cmp.Compare(of[b], of[a]), cmp.Compare(a, b)) })
		for rank, key := range keys[:min(n, len(keys))] {
			rows.Add(fmt.Sprintf("%d.%s@%d", rank, key, end), of[key])
		}
	}
	return rows
}

// Days sums each bucket before and after the start of the first day of 1970.
func Days(events []Event, dayStart int64) Rows {
	sums := map[string]int64{}
	for _, e := range events {
		start := dayStart
		if e.Time < dayStart {
			start -= 24 * 60 * 60 * 1000
		}
		sums[fmt.Sprintf("%s@%d", Bucket(e.ID), start)] += e.ID
	}
	return rowsOf(sums)
}

// OuterJoinInWindows pairs each key's left and right events in each window of that size,
// which start that far apart. A side that has none counts as one event with the ID 0.
func OuterJoinInWindows(events []Event, size, advance int64) Rows {
	type sides struct{ lefts, rights []int64 }
	windows := map[string]sides{}
	for _, e := range events {
		for start := e.Time - e.Time%advance; start+size > e.Time; start -= advance {
			key := fmt.Sprintf("%s@%d", e.Key, start)
			w := windows[key]
			if e.Right {
				w.rights = append(w.rights, e.ID)
			} else {
				w.lefts = append(w.lefts, e.ID)
			}
			windows[key] = w
		}
	}
	orNone := func(ids []int64) []int64 {
		if len(ids) == 0 {
			return []int64{0}
		}
		return ids
	}
	rows := Rows{}
	for key, w := range windows {
		for _, left := range orNone(w.lefts) {
			for _, right := range orNone(w.rights) {
				rows.Add(key, Pair(left, right))
			}
		}
	}
	return rows
}
