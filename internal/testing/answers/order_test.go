package answers

import (
	"slices"
	"time"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/patterns"
	"github.com/weirstream/weir/windows"
)

// These steps wait for the watermark, as a timeout does, so they take its place in a topology.
// A fold after each shows the order of its results.
var sortingKinds = []string{"sort", "distinct", "last-rows", "last-span", "pattern"}

var timeoutLikes = slices.Concat([]string{"timeout", "timeout", "first", "last"}, sortingKinds)

const frameRows = 3

func isOdd(v int64) bool { return v%2 == 1 }

// buildOrdered reports false for a step of another kind.
func buildOrdered(s *step, from stream) (_ stream, known bool) {
	var results stream
	switch s.kind {
	case "first":
		return windows.First(from, store(s.name)), true
	case "last":
		return windows.Last(from, store(s.name)), true
	case "sort":
		results, _ = windows.Sort(from, store(s.name), 0)
	case "distinct":
		results, _ = windows.Deduplicate(from, store(s.name), windows.Duplicates{Within: span * time.Millisecond})
	case "last-rows":
		results, _ = windows.Over(from, store(s.name), windows.LastRows{Count: frameRows}, processor.Sum)
	case "last-span":
		results, _ = windows.Over(from, store(s.name), windows.LastSpan{Size: span * time.Millisecond}, processor.Sum)
	case "pattern":
		found, timedOut, _ := patterns.Find(from, store(s.name), patterns.Begin("odd", isOdd).FollowedBy("kept", keeps).Within(span*time.Millisecond))
		return processor.MapValues(found.Merge(timedOut), func(_ string, m patterns.Match[int64]) (int64, error) {
			return combine(m.First("odd"), m.Events[len(m.Events)-1].Value), nil
		}), true
	default:
		return from, false
	}
	return processor.Fold(results, store(s.name+"-chain"), func(a, v int64) (int64, error) { return chain(a, v), nil }), true
}

// recomputeOrdered takes records whose times rise.
func recomputeOrdered(kind string, records []record) (out []record, known bool) {
	if kind != "first" && kind != "last" && !slices.Contains(sortingKinds, kind) {
		return nil, false
	}
	byKey, chains, keptAt := map[string][]record{}, map[string]int64{}, map[string]int64{}
	for i, r := range records {
		byKey[r.Key] = append(byKey[r.Key], r)
		sofar, value := byKey[r.Key], r.Value
		switch kind {
		case "first", "last":
			if kind == "last" || len(sofar) == 1 {
				out = append(out, r)
			}
			continue
		case "pattern":
			if isOdd(r.Value) {
				out = append(out, record{Key: r.Key, Value: combine(r.Value, partnerOf(r, records[i+1:]))})
			}
			continue
		case "distinct":
			if len(sofar) > 1 && r.Time < keptAt[r.Key]+span {
				continue
			}
			keptAt[r.Key] = r.Time
		case "last-rows", "last-span":
			value = 0
			for j, other := range sofar {
				if kind == "last-rows" && j >= len(sofar)-frameRows || kind == "last-span" && other.Time >= r.Time-span {
					value += other.Value
				}
			}
		}
		chains[r.Key] = chain(chains[r.Key], value)
		out = append(out, record{Key: r.Key, Value: chains[r.Key]})
	}
	return out, true
}

// partnerOf returns the value that completes a record's match or, if that times out, its own.
func partnerOf(r record, later []record) int64 {
	for _, other := range later {
		if other.Key == r.Key && other.Time < r.Time+span && keeps(other.Value) {
			return other.Value
		}
	}
	return r.Value
}

// endsInOrderedRows reports whether only each key's last result counts.
func endsInOrderedRows(kind string) bool {
	return kind == "first" || kind == "last" || kind != "pattern" && slices.Contains(sortingKinds, kind)
}
