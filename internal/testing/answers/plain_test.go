package answers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// An event is one record of the input. No two have one time.
type event struct {
	topic string
	record
}

// recompute returns all that a step emits, in order, from whole slices.
func recompute(s *step, events []event) (out []record) {
	var from [][]record
	for _, f := range s.from {
		from = append(from, recompute(f, events))
	}
	if like, onGrid := gridSteps[s.kind]; onGrid {
		return like.plain(from)
	}
	last, other := map[string]int64{}, map[string]int64{}
	emit := func(r record, value int64) { out = append(out, record{Key: r.Key, Value: value, Time: r.Time}) }
	switch s.kind {
	case "read":
		for _, e := range events {
			if e.topic == s.name {
				out = append(out, e.record)
			}
		}
		return out
	case "merge":
		return slices.SortedFunc(slices.Values(slices.Concat(from...)), func(a, b record) int { return cmp.Compare(a.Time, b.Time) })
	case "pair-join":
		return summedPairs(lastRows(from[0]), lastRows(from[1]))
	}
	if results, ok := recomputeState(s.kind, from[0]); ok {
		return results
	}
	if ordered, known := recomputeOrdered(s.kind, from[0]); known {
		return ordered
	}
	for _, r := range from[0] {
		was, found := last[r.Key]
		switch s.kind {
		case "filter":
			if keeps(r.Value) {
				emit(r, r.Value)
			}
		case "rekey":
			r.Key = newKey(r.Value)
			emit(r, r.Value)
		case "table":
			emit(r, r.Value)
		case "sum":
			last[r.Key] += r.Value
			emit(r, last[r.Key])
		case "regroup", "best":
			before, existed := groupResult(s.kind, last, r.Key)
			last[r.Key] = r.Value
			if after, _ := groupResult(s.kind, last, r.Key); after != before || !existed {
				emit(record{Key: groupOf(r.Key, 0), Time: r.Time}, after)
			}
		case "fold", "audit":
			if s.kind == "fold" || !fails(r.Value) {
				last[r.Key] = chain(was, r.Value)
				emit(r, last[r.Key])
			}
		case "dedupe":
			if !found || r.Time >= was+span {
				last[r.Key] = r.Time
				emit(r, r.Value)
			}
		case "timeout":
			if !slices.ContainsFunc(from[0], func(n record) bool { return n.Key == r.Key && n.Time > r.Time && n.Time < r.Time+span }) {
				emit(r, r.Time+span)
			}
		case "lookup":
			row, _ := rowAt(from[1], r.Key, r.Time)
			emit(r, combine(r.Value, row))
		case "table-join":
			if row, ok := rowAt(from[1], r.Key, 1<<60); ok {
				emit(r, combine(r.Value, row))
			}
		case "window-join":
			for _, m := range from[1] {
				if m.Key == r.Key && m.Time <= r.Time && m.Time >= r.Time-span {
					emit(r, combine(r.Value, m.Value))
				}
			}
		case "tumbling":
			other[windowKey(r.Key, r.Time/span*span)] += r.Value
		case "session":
			if end := "end of " + r.Key; !found || r.Time > last[end]+span {
				last[r.Key] = r.Time
			}
			last["end of "+r.Key] = r.Time
			other[windowKey(r.Key, last[r.Key])] += r.Value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(other)) {
		emit(record{Key: key}, other[key])
	}
	return out
}

func groupResult(kind string, rows map[string]int64, member string) (result int64, exists bool) {
	for key, v := range rows {
		switch {
		case groupOf(key, v) != groupOf(member, 0):
			continue
		case kind == "best":
			result = max(result, v)
		default:
			result += v
		}
		exists = true
	}
	return result, exists
}

func lastRows(changes []record) map[string]int64 {
	rows := map[string]int64{}
	for _, r := range changes {
		rows[r.Key] = r.Value
	}
	return rows
}

// summedPairs gives each key's results so far, so that its last is the sum.
func summedPairs(left, right map[string]int64) (out []record) {
	for key, l := range left {
		var sum int64
		for _, r := range right {
			if l%2 == r%2 {
				sum += combine(l, r)
				out = append(out, record{Key: key, Value: sum})
			}
		}
	}
	return out
}

func rowAt(changes []record, key string, time int64) (row int64, found bool) {
	for _, r := range changes {
		if r.Key == key && r.Time <= time {
			row, found = r.Value, true
		}
	}
	return row, found
}

// final returns what counts of a topology's results: each key's last if they are running
// results or rows, and else all of them.
func final(s *step, results []record) []string {
	var all []string
	last := map[string]string{}
	for _, r := range results {
		last[r.Key] = fmt.Sprint(r.Key, "=", r.Value)
		all = append(all, last[r.Key])
		if r.NullValue {
			delete(last, r.Key)
		}
	}
	if s.kind == "fold" || s.kind == "table" || s.kind == "table-join" || s.kind == "pair-join" || endsInOrderedRows(s.kind) {
		return slices.Sorted(maps.Values(last))
	}
	slices.Sort(all)
	return all
}
