package answers

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/sketches"
	"github.com/weirstream/weir/windows"
)

func init() {
	likes["sum"] = append(likes["sum"], "average", "median")
	likes["dedupe"] = append(likes["dedupe"], "dedupe", "recent", "tally", "novel")
	likes["tumbling"] = append(likes["tumbling"], "tumbling", "distinct-tumbling")
	likes["session"] = append(likes["session"], "session", "distinct-session")
}

func accumulatesInWindows(kind string) bool {
	return kind == "distinct-tumbling" || kind == "distinct-session"
}

// recentItems is how many a list keeps.
const recentItems = 3

func itself(v int64) int64  { return v }
func residue(v int64) int64 { return v % 7 }

// digit gives numbers so small that a sketch's 1% is lost in rounding.
func digit(v int64) int64 { return v%9 + 1 }

func (b *builder) buildState(s *step, in stream) (_ stream, ok bool) {
	ttl := kstore.EventTTL(span * time.Millisecond)
	switch s.kind {
	case "average":
		means := processor.Accumulate(in, s.name, codec.String, processor.Average(itself))
		return processor.MapValues(means, func(_ string, mean float64) (int64, error) { return int64(mean), nil }).EveryVersion(), true
	case "median":
		medians := processor.Accumulate(in, s.name, codec.String, sketches.Quantiles(digit, 0.5))
		return processor.MapValues(medians, func(_ string, q []float64) (int64, error) { return int64(math.Round(q[0])), nil }).EveryVersion(), true
	case "distinct-tumbling":
		return distinctIn(in, s.name, windows.Tumbling{Size: span * time.Millisecond}), true
	case "distinct-session":
		return distinctIn(in, s.name, windows.Session{Gap: span * time.Millisecond}), true
	case "recent":
		lists := kstore.DefineList(s.name, codec.String, codec.Int64, ttl)
		return collecting(b.keyed(in), s.name, lists, func(c *processor.Context) func(record) int64 { return recent(lists.Open(c)) }), true
	case "tally":
		tallies := kstore.DefineMap(s.name, codec.String, codec.Int64, codec.Int64, ttl)
		return collecting(b.keyed(in), s.name, tallies, func(c *processor.Context) func(record) int64 { return tally(tallies.Open(c)) }), true
	case "novel":
		sets := kstore.DefineSet(s.name, codec.String, codec.Int64, ttl)
		return collecting(b.keyed(in), s.name, sets, func(c *processor.Context) func(record) int64 { return novel(sets.Open(c)) }), true
	}
	return in, false
}

func distinctIn(s stream, name string, w windows.Windows) stream {
	counts, _ := windows.Accumulate(s, name, codec.String, w, sketches.Distinct(codec.Int64, residue))
	return processor.KeyBy(counts, func(k windows.Key[string], _ int64) string { return windowKey(k.Key, k.Start) })
}

func collecting(s stream, name string, store processor.Resource, open func(*processor.Context) func(record) int64) stream {
	return processor.Process(s, name, func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
		result := open(c)
		return func(r record) error {
			emit(processor.WithValue(r, result(r)))
			return nil
		}, nil
	}, store, processor.KeepsKey)
}

// recent chains a key's last few values.
func recent(lists *kstore.Lists[string, int64]) func(record) int64 {
	return func(r record) (link int64) {
		list := lists.Of(r.Key)
		list.Append(r.Value)
		if list.Len() > recentItems {
			list.PopFront()
		}
		for _, v := range list.All() {
			link = chain(link, v)
		}
		return link
	}
}

// tally chains how often each residue has come, in their order.
func tally(tallies *kstore.Maps[string, int64, int64]) func(record) int64 {
	return func(r record) (link int64) {
		counts := tallies.Of(r.Key)
		count, _ := counts.Get(residue(r.Value))
		counts.Put(residue(r.Value), count+1)
		for _, count := range counts.All() {
			link = chain(link, count)
		}
		return link
	}
}

// novel counts the residues since one last came twice.
func novel(sets *kstore.Sets[string, int64]) func(record) int64 {
	return func(r record) int64 {
		seen := sets.Of(r.Key)
		if !seen.Add(residue(r.Value)) {
			seen.Clear()
		}
		return int64(seen.Len())
	}
}

// plainResults work out a result from all the values that count in it.
var plainResults = map[string]func(values []int64) int64{
	"average": func(values []int64) (sum int64) {
		for _, v := range values {
			sum += v
		}
		return sum / int64(len(values))
	},
	"median": func(values []int64) int64 {
		var digits []int64
		for _, v := range values {
			digits = append(digits, digit(v))
		}
		slices.Sort(digits)
		return digits[(len(digits)-1)/2]
	},
	"recent": func(values []int64) (link int64) {
		for _, v := range values[max(0, len(values)-recentItems):] {
			link = chain(link, v)
		}
		return link
	},
	"tally": func(values []int64) (link int64) {
		counts := residues(values)
		for _, member := range slices.Sorted(maps.Keys(counts)) {
			link = chain(link, counts[member])
		}
		return link
	},
	"novel": func(values []int64) int64 {
		var seen []int64
		for _, v := range values {
			if slices.Contains(seen, residue(v)) {
				seen = nil
			} else {
				seen = append(seen, residue(v))
			}
		}
		return int64(len(seen))
	},
}

func residues(values []int64) map[int64]int64 {
	counts := map[int64]int64{}
	for _, v := range values {
		counts[residue(v)]++
	}
	return counts
}

func recomputeState(kind string, in []record) (out []record, ok bool) {
	if accumulatesInWindows(kind) {
		return distinctInWindows(kind, in), true
	}
	result := plainResults[kind]
	if result == nil {
		return nil, false
	}
	values, last := map[string][]int64{}, map[string]int64{}
	for _, r := range in {
		if kind != "average" && kind != "median" && r.Time >= last[r.Key]+span {
			values[r.Key] = nil
		}
		values[r.Key], last[r.Key] = append(values[r.Key], r.Value), r.Time
		out = append(out, record{Key: r.Key, Value: result(values[r.Key]), Time: r.Time})
	}
	return out, true
}

func distinctInWindows(kind string, in []record) (out []record) {
	values, starts, last := map[string][]int64{}, map[string]int64{}, map[string]int64{}
	for _, r := range in {
		switch {
		case kind == "distinct-tumbling":
			starts[r.Key] = r.Time / span * span
		case r.Time > last[r.Key]+span:
			starts[r.Key] = r.Time
		}
		window := windowKey(r.Key, starts[r.Key])
		values[window], last[r.Key] = append(values[window], r.Value), r.Time
	}
	for window, all := range values {
		out = append(out, record{Key: window, Value: int64(len(residues(all)))})
	}
	return out
}
