package main

import (
	"context"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/patterns"
	"github.com/weirstream/weir/processor/sketches"
	"github.com/weirstream/weir/tables"
	"github.com/weirstream/weir/windows"
)

// An amount is below a million.
type (
	amount  = processor.Record[int64, int64]
	amounts = processor.Stream[int64, int64]
)

// day is longer than the input, so whatever is kept for a day grows with that.
const day = 24 * time.Hour

var operators = map[string]func(amounts) amounts{
	"copy": func(s amounts) amounts { return s },
	"sort": func(s amounts) amounts { return inTime(windows.Sort(s, numbers("sorted"), day)) },
	"pattern": func(s amounts) amounts {
		probing := patterns.Begin("small", func(n int64) bool { return n < 100_000 }).
			NotFollowedBy("check", func(n int64) bool { return n/10_000 == 50 }).
			FollowedBy("large", func(n int64) bool { return n >= 990_000 }).Within(time.Hour)
		matches, _, _ := patterns.Find(s, numbers("probes"), probing)
		return processor.MapValues(matches, func(_ int64, m patterns.Match[int64]) (int64, error) { return m.First("small") + m.First("large"), nil })
	},
	"deduplicate": func(s amounts) amounts {
		return inTime(windows.Deduplicate(s, numbers("kept"), windows.Duplicates{Within: time.Minute}))
	},
	"last": func(s amounts) amounts { return windows.Last(s, numbers("last")) },
	"over-rows": func(s amounts) amounts {
		return inTime(windows.Over(s, numbers("rows"), windows.LastRows{Count: 1000}, processor.Sum))
	},
	"over-span": func(s amounts) amounts {
		return inTime(windows.Over(s, numbers("rows"), windows.LastSpan{Size: day}, processor.Sum))
	},
	"timers": reminders,
	"list":   listed,
	"map": func(s amounts) amounts {
		all := kstore.DefineMap("times", codec.Int64, codec.Int64, codec.Int64)
		return sized(s, all, all.Open, func(maps *kstore.Maps[int64, int64, int64], r amount) int {
			maps.Of(r.Key).Put(r.Value, r.Time)
			return maps.Of(r.Key).Len()
		})
	},
	"average": func(s amounts) amounts {
		means := processor.Accumulate(rekeyed(s), "means", codec.Int64, processor.Average(itself))
		return processor.MapValues(means, func(_ int64, mean float64) (int64, error) { return int64(mean), nil })
	},
	"distinct": func(s amounts) amounts {
		return processor.Accumulate(rekeyed(s), "distinct", codec.Int64, sketches.Distinct(codec.Int64, itself))
	},
	"quantiles": func(s amounts) amounts {
		medians := processor.Accumulate(rekeyed(s), "medians", codec.Int64, sketches.Quantiles(itself, 0.5))
		return processor.MapValues(medians, func(_ int64, median []float64) (int64, error) { return int64(median[0]), nil })
	},
	"calendar": func(s amounts) amounts {
		return unwindowed(summed(s, windows.Calendar{Period: windows.Day, Zone: time.UTC}))
	},
	"cumulating": func(s amounts) amounts { return unwindowed(summed(s, windows.Cumulating{Size: day, Step: time.Hour})) },
	"wall-clock": func(s amounts) amounts {
		return unwindowed(summed(s, windows.Tumbling{Size: 36_500 * day, Clock: processor.WallClock, Emit: windows.Latest}))
	},
	"join": func(s amounts) amounts {
		sides := s.Branch(func(_, n int64) bool { return n%2 == 0 })
		return unwindowed(inTime(windows.JoinInWindows(sides[0], sides[1], numbers("even"), numbers("odd"), windows.Tumbling{Size: time.Second, Grace: day},
			func(_ windows.Key[int64], even, odd int64) (int64, error) { return even + odd, nil })))
	},
	"top-n": func(s amounts) amounts {
		rankings, _ := windows.TopN(summed(s, windows.Tumbling{Size: time.Hour}), numbers("leaders"), 10, tables.Descending(func(_, sum int64) int64 { return sum }))
		return processor.Map(rankings, func(_ windows.Key[struct{}], rows []tables.Row[int64, int64]) (_, sum int64, _ error) {
			for _, row := range rows {
				sum += row.Value
			}
			return 0, sum, nil
		})
	},
	"erase": func(s amounts) amounts {
		requests := s.Branch(func(key, n int64) bool { return n%100 == 0 && key != 0 || n%20_000 == 0 })
		return listed(processor.Erase(requests[1], requests[0]))
	},
}

func lookUp(t *processor.Topology, s amounts) amounts {
	squares := processor.NewLookup(t, 500, time.Minute, func(_ context.Context, n int64) (int64, error) { return n * n, nil })
	return processor.Async(s, processor.AsyncStep[int64, int64]{Name: "calls", Keys: codec.Int64, Values: codec.Int64},
		func(ctx context.Context, _, n int64) (int64, error) { return squares.Get(ctx, n%1000) })
}

// reminders sets a timer for each record, a day or two later as its amount says.
func reminders(s amounts) amounts {
	all := processor.NewTimerSet("reminders", codec.Int64, processor.EventTime)
	return processor.Process(s, "remind", func(c *processor.Context, emit processor.Emit[int64, int64]) (processor.Handler[int64, int64], error) {
		timers := all.Open(c, func(key, at int64) error {
			emit(amount{Key: key, Value: at, Time: at})
			return nil
		})
		return func(r amount) error {
			timers.Set(r.Key, r.Time+day.Milliseconds()+86*r.Value)
			return nil
		}, nil
	}, all)
}

func listed(s amounts) amounts {
	all := kstore.DefineList("amounts", codec.Int64, codec.Int64)
	return sized(s, all, all.Open, func(lists *kstore.Lists[int64, int64], r amount) int {
		lists.Of(r.Key).Append(r.Value)
		return lists.Of(r.Key).Len()
	})
}

// sized adds each record to its key's collection, and passes on the length of that.
func sized[C any](s amounts, definition processor.Resource, open func(kstore.Scope) C, add func(C, amount) int) amounts {
	return processor.Process(s, "collect", func(c *processor.Context, emit processor.Emit[int64, int64]) (processor.Handler[int64, int64], error) {
		collections := open(c)
		return func(r amount) error {
			emit(processor.WithValue(r, int64(add(collections, r))))
			return nil
		}, nil
	}, definition)
}

func summed(s amounts, w windows.Windows) processor.Stream[windows.Key[int64], int64] {
	return inTime(windows.Aggregate(s, numbers("sums"), w, processor.Sum))
}

func unwindowed(s processor.Stream[windows.Key[int64], int64]) amounts {
	return processor.KeyBy(s, func(w windows.Key[int64], _ int64) int64 { return w.Key })
}

// rekeyed makes a repartition necessary.
func rekeyed(s amounts) amounts { return processor.KeyBy(s, func(key, _ int64) int64 { return key }) }

func inTime[Results, Late any](results Results, _ Late) Results { return results }

func itself(n int64) int64 { return n }

func numbers(name string) *kstore.Definition[int64, int64] {
	return kstore.Define(name, codec.Int64, codec.Int64)
}
