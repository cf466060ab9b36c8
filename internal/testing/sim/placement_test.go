package sim

import (
	"maps"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/testing/sim/batch"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

var carriedCounts = &app{
	name: "sums, calls and a sink under producers that change", inputs: one, unsettled: true,
	define: func(t *processor.Topology, s surroundings) {
		in := simrig.Numbers("left").Read(t)
		processor.Commit(in, "journal", &s.run.journal, func(r number) (number, error) { return r, nil })
		step := processor.AsyncStep[string, int64]{Name: "calls", Keys: codec.String, Values: codec.Int64, MaxPending: 3}
		processor.Aggregate(processor.Async(in, step, s.call), store("sums"), processor.Sum).To(simrig.Numbers("out"))
	},
	check: func(r *run) {
		r.expectTotals("out", batch.Sums(r.sent))
		r.expectRows("dlq", batch.Each(r.sent, poisoned, keyOf))
		r.expectJournalHolds(r.sent)
	},
}

var carriedWindows = &app{
	name: "windows under producers that change", inputs: one, unsettled: true,
	define: func(t *processor.Topology, s surroundings) {
		sums, _ := windows.Aggregate(read(t, s, "left"), store("sums"), windows.Tumbling{Size: 10 * ms}, processor.Sum)
		writeWindows(sums)
	},
	// A stray may be for a window that its home closed before the switch.
	check: func(r *run) {
		r.expectOnTimeOrLate(func(onTime []batch.Event) batch.Rows { return batch.Windows(onTime, keyOf, 10, 10) })
	},
}

var carriedRows = &app{
	name: "a table under producers that change, whose event times go back", inputs: one, rising: true, unsettled: true,
	define: func(t *processor.Topology, _ surroundings) {
		dated := simrig.Numbers("left").WithEventTime(func(_ string, id int64) int64 { return 1000 + id%7 })
		dated.Read(t).ToTable(store("rows")).Changes().To(simrig.Numbers("out"))
	},
	check: func(r *run) { r.expectLast("out", batch.Latest(r.sent)) },
}

var carriedChains = &app{
	name: "chains behind a repartition", inputs: one, rising: true,
	define: func(t *processor.Topology, s surroundings) {
		links := store("links")
		buckets := inBuckets(read(t, s, "left")).Repartition("buckets", codec.String, codec.Int64)
		processor.Process(buckets, "chain", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			return chain(links.Open(c), emit), nil
		}, links).To(simrig.Numbers("out"))
	},
	check: func(r *run) {
		if r.guarantee != config.AtMostOnce {
			r.expectRows("out", batch.Chains(batch.InBuckets(r.sent)))
		}
	},
}

var lookups = &app{
	name: "slow calls joined to running sums, both with new keys", inputs: two, rising: true,
	define: func(t *processor.Topology, s surroundings) {
		step := processor.AsyncStep[string, int64]{Name: "calls", Keys: codec.String, Values: codec.Int64, MaxPending: 3}
		orders := processor.Async(inBuckets(read(t, s, "left")).Repartition("orders", codec.String, codec.Int64), step, s.call)
		sums := processor.Aggregate(inBuckets(read(t, s, "right")), store("sums"), processor.Sum).ToTable(store("rows"))
		processor.LeftJoinTable(orders, sums, func(_ string, id int64, sum processor.Optional[int64]) (int64, error) {
			return batch.Pair(sum.Value, id), nil
		}).To(simrig.Numbers("out"))
	},
	check: func(r *run) { r.expectRows("out", batch.Lookups(batch.InBuckets(r.sent))) },
}

// partitionFor is where the producers put a key just now.
func (r *run) partitionFor(topic string, key []byte) int32 {
	rule, partitions := r.rule, r.kafka.Partitions(topic)
	if rule == roundRobin {
		return int32(len(r.sent)) % partitions
	}
	return partition.Of(rule, key, partitions)
}

const roundRobin = config.FNV + 1

// unsettle changes how keys are placed, and often strikes while the app is switching.
func (r *run) unsettle() {
	if input := topic(oneOf(r.World, r.app.inputs...)); r.Chance(0.5) {
		r.kafka.Grow(input, r.kafka.Partitions(input)+1)
		r.Note("input", "%s gains a partition", input)
	} else {
		r.rule = oneOf(r.World, config.Murmur2, config.CRC32, config.FNV, roundRobin)
		r.Note("input", "the producers change to rule %d", r.rule)
	}
	r.send(5)
	for range r.Random.IntN(3) {
		r.After(r.Within(500*time.Millisecond), func() {
			if n := oneOf(r.World, r.nodes...); n.running() && r.stormy {
				r.crash(n)
			}
		})
	}
}

// expectJournalHolds has the sink hold each event once, in any order.
func (r *run) expectJournalHolds(events []batch.Event) {
	got := batch.Rows{}
	for _, entry := range r.journaled() {
		got.Add(entry.Key, entry.Value)
	}
	if want := batch.Each(events, func(batch.Event) bool { return true }, keyOf); !maps.Equal(got, want) {
		r.fail("the journal has %v, want %v", got, want)
	}
}
