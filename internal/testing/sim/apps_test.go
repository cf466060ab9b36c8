package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/sim/batch"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

// An app is a topology, and the check of its results.
type app struct {
	name   string
	inputs []string
	// upgraded, if set, is a second version that may run beside the first.
	define, upgraded func(*processor.Topology, surroundings)
	idleTimeout      time.Duration
	// rightAhead is added to the times of the second input, and pause is how long all input
	// stops for after the storm.
	rightAhead, pause time.Duration
	repaired          bool // an operator resends its letters, and replays it
	// rising gives the events times in the order that they are sent, so that there is one
	// order for the results to follow.
	rising bool
	// straggles makes some events older than the lag allows.
	straggles bool
	// unsettled has the producers change their rule and add partitions.
	unsettled bool
	// onTables makes the events changes to rows, and the guarantee exactly-once.
	onTables bool
	// truncates sends some events with no key.
	truncates bool
	// exact makes the guarantee exactly-once.
	exact bool
	// An operator may act amid the storm, or while every instance is stopped.
	amidStorm, whileStopped func(*run)
	// refused says which records the broker will not take.
	refused func(*plan.Out) bool
	check   func(*run)
}

type (
	number  = processor.Record[string, int64]
	numbers = processor.Stream[string, int64]
)

const ms = time.Millisecond

var (
	one, two  = []string{"left"}, []string{"left", "right"}
	errPoison = errors.New("poison")
)

func store(name string) *kstore.Definition[string, int64] {
	return kstore.Define(name, codec.String, codec.Int64)
}

// read passes an input through a handler that is sometimes slow.
func read(t *processor.Topology, s surroundings, name string) numbers {
	return simrig.Numbers(name).WithLag(lag * ms).Read(t).Filter(func(string, int64) bool {
		s.dawdle()
		return true
	})
}

func inBuckets(in numbers) numbers {
	return processor.KeyBy(in, func(_ string, id int64) string { return batch.Bucket(id) })
}

func writeWindows(results processor.Stream[windows.Key[string], int64]) {
	processor.KeyBy(results, func(k windows.Key[string], _ int64) string { return fmt.Sprintf("%s@%d", k.Key, k.Start) }).To(simrig.Numbers("out"))
}

func totals(in numbers) {
	processor.Aggregate(inBuckets(in), store("totals"), processor.Sum).To(simrig.Numbers("out"))
}

var apps = []*app{{
	name: "a relay with no state", inputs: one,
	define: func(t *processor.Topology, s surroundings) {
		processor.MapValues(inBuckets(read(t, s, "left")).Repartition("buckets", codec.String, codec.Int64), func(_ string, id int64) (int64, error) {
			if batch.Poisoned(id) {
				return 0, errPoison
			}
			return id, nil
		}).To(simrig.Numbers("out"))
	},
	check: func(r *run) {
		r.expectRows("out", batch.Each(r.sent, func(e batch.Event) bool { return !poisoned(e) }, bucketOf))
		r.expectRows("dlq", batch.Each(r.sent, poisoned, bucketOf))
	},
}, {
	name: "totals, and a version with another count", inputs: one,
	define: func(t *processor.Topology, s surroundings) { totals(read(t, s, "left")) },
	upgraded: func(t *processor.Topology, s surroundings) {
		in := read(t, s, "left")
		totals(in)
		processor.Count(inBuckets(in), store("counts")).To(simrig.Numbers("counts"))
	},
	check: func(r *run) { r.expectTotals("out", batch.Totals(r.sent)) },
}, {
	name: "chains that depend on order", inputs: one,
	define: func(t *processor.Topology, s surroundings) {
		links := store("links")
		processor.Process(read(t, s, "left"), "chain", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			return chain(links.Open(c), emit), nil
		}, links).To(simrig.Numbers("out"))
	},
	check: func(r *run) {
		r.expectRows("out", batch.Chains(r.sent))
		r.expectRows("dlq", batch.Each(r.sent, poisoned, keyOf))
	},
}, {
	name: "hopping windows behind a repartition", inputs: one,
	define: func(t *processor.Topology, s surroundings) {
		sums, _ := windows.Aggregate(inBuckets(read(t, s, "left")), store("sums"), windows.Hopping{Size: 40 * ms, Advance: 20 * ms}, processor.Sum)
		writeWindows(sums)
	},
	check: func(r *run) { r.expectRows("out", batch.Windows(r.sent, bucketOf, 40, 20)) },
}, {
	name: "windows on partitions that go idle", inputs: one, idleTimeout: 300 * ms,
	define: func(t *processor.Topology, s surroundings) {
		sums, _ := windows.Aggregate(inBuckets(read(t, s, "left")), store("sums"), windows.Tumbling{Size: 10 * ms}, processor.Sum)
		writeWindows(sums)
	},
	// No event is older than those sent before it, so only a false idleness could make one late.
	check: func(r *run) { r.expectRows("out", batch.Windows(r.sent, bucketOf, 10, 10)) },
}, {
	name: "windows that some events come too late for", inputs: one, straggles: true,
	define: func(t *processor.Topology, s surroundings) {
		sums, _ := windows.Aggregate(inBuckets(read(t, s, "left")), store("sums"), windows.Tumbling{Size: 10 * ms}, processor.Sum)
		writeWindows(sums)
	},
	check: func(r *run) {
		r.expectOnTimeOrLate(func(onTime []batch.Event) batch.Rows { return batch.Windows(onTime, bucketOf, 10, 10) })
	},
}, {
	name: "a relay to a topic that refuses some records", inputs: one,
	refused: func(out *plan.Out) bool {
		id, _ := codec.Int64.Decode(out.Value)
		return out.Topic.Name == "out" && batch.Poisoned(id)
	},
	define: func(t *processor.Topology, s surroundings) {
		in := read(t, s, "left")
		in.To(simrig.Numbers("out"))
		processor.Aggregate(inBuckets(in), store("totals"), processor.Sum).To(simrig.Numbers("totals"))
	},
	check: func(r *run) {
		good := slices.DeleteFunc(slices.Clone(r.sent), poisoned)
		r.expectRows("out", batch.Each(r.sent, func(e batch.Event) bool { return !poisoned(e) }, keyOf))
		r.expectRows("dlq", batch.Each(r.sent, poisoned, keyOf))
		if r.guarantee != config.AtMostOnce { // which has counted them before it learns
			r.expectTotals("totals", batch.Totals(good))
		}
	},
}, {
	name: "windows on a backfill that pauses", inputs: two, idleTimeout: config.AutoIdle, rightAhead: time.Hour, pause: 13 * time.Second,
	define: func(t *processor.Topology, s surroundings) {
		both := read(t, s, "left").Merge(read(t, s, "right"))
		sums, _ := windows.Aggregate(inBuckets(both), store("sums"), windows.Tumbling{Size: 10 * ms}, processor.Sum)
		writeWindows(sums)
	},
	check: func(r *run) { r.expectRows("out", batch.Windows(r.sent, bucketOf, 10, 10)) },
}, {
	name: "sessions", inputs: one,
	define: func(t *processor.Topology, s surroundings) {
		sums, _ := windows.Aggregate(read(t, s, "left"), store("sums"), windows.Session{Gap: 15 * ms}, processor.Sum)
		writeWindows(sums)
	},
	check: func(r *run) { r.expectRows("out", batch.Sessions(r.sent, 15)) },
}, {
	name: "joins of streams and of tables", inputs: two,
	define: func(t *processor.Topology, s surroundings) {
		left, right := read(t, s, "left"), read(t, s, "right")
		joined, _ := windows.LeftJoin(left, right, store("earlier"), store("later"), windows.Within{Before: 30 * ms, After: 30 * ms},
			func(_ string, l int64, r processor.Optional[int64]) (int64, error) {
				return batch.Pair(l, r.Value), nil
			})
		joined.To(simrig.Numbers("out"))
		processor.JoinTables(left.ToTable(store("lefts")), right.ToTable(store("rights")), func(_ string, l, r int64) (int64, error) {
			return batch.Pair(l, r), nil
		}).To(simrig.Numbers("pairs"))
	},
	check: func(r *run) {
		r.expectRows("out", batch.LeftJoin(r.sent, 30))
		r.expectLast("pairs", batch.LastPairs(r.sent))
	},
}, {
	name: "timers", inputs: one,
	define: func(t *processor.Topology, s surroundings) {
		alarms := processor.NewTimerSet("alarms", codec.String, processor.EventTime)
		processor.Process(read(t, s, "left"), "alarm", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			timers := alarms.Open(c, func(key string, at int64) error {
				emit(number{Key: key, Value: at, Time: at})
				return nil
			})
			return func(r number) error {
				timers.Set(r.Key, r.Time+50)
				return nil
			}, nil
		}, alarms).To(simrig.Numbers("out"))
	},
	check: func(r *run) { r.expectRows("out", batch.Alarms(r.sent, 50)) },
}, {
	name: "slow calls, and a sink", inputs: one,
	define: func(t *processor.Topology, s surroundings) {
		step := processor.AsyncStep[string, int64]{Name: "calls", Keys: codec.String, Values: codec.Int64, MaxPending: 3}
		processor.Async(read(t, s, "left"), step, s.call).To(simrig.Numbers("out"))
		processor.Commit(simrig.Numbers("out").Read(t), "journal", &s.run.journal, func(r number) (number, error) { return r, nil })
	},
	check: func(r *run) {
		r.expectRows("out", batch.Each(r.sent, func(e batch.Event) bool { return !poisoned(e) }, keyOf))
		r.expectRows("dlq", batch.Each(r.sent, poisoned, keyOf))
		r.expectJournal("out")
	},
}, repaired, repaired, carriedCounts, carriedWindows, carriedRows, capturedRows, carriedChains, lookups, lookups, pausedChains, pausedCalls, regroupedJoin, writtenJoin, loopedJoin,
	erasingRequests, erasingCommands, collected, accumulated, cachedCalls, chosenTopics,
	rankedWindows, calendarDays, joinedWindows, wallClockWindows, sortedEvents, rejectingSink}

func poisoned(e batch.Event) bool   { return batch.Poisoned(e.ID) }
func bucketOf(e batch.Event) string { return batch.Bucket(e.ID) }
func keyOf(e batch.Event) string    { return e.Key }

// chain deletes some keys, and fails on some records once it has written and emitted.
func chain(links *kstore.Store[string, int64], emit processor.Emit[string, int64]) processor.Handler[string, int64] {
	return func(r number) error {
		link, _ := links.Get(r.Key)
		link = link*31%1_000_003 + r.Value
		links.Put(r.Key, link)
		if r.Value%4 == 0 {
			links.Delete(r.Key)
		}
		emit(processor.WithValue(r, link))
		if batch.Poisoned(r.Value) {
			return errPoison
		}
		return nil
	}
}
