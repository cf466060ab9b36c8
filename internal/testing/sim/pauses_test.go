package sim

import (
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/sim/batch"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

// Under the small budget, a record with a few matches pauses after every one or two.
const pairsWithin = 100

// pairsOf takes both sides from one input, as two could be fetched in either order.
func pairsOf(t *processor.Topology, s surroundings) numbers {
	sides := read(t, s, "left").Branch(func(_ string, id int64) bool { return batch.OnTheRight(id) })
	pairs, _ := windows.Join(sides[1], sides[0], store("lefts"), store("rights"), windows.Within{Before: pairsWithin * ms, After: pairsWithin * ms},
		func(_ string, l, r int64) (int64, error) { return batch.Pair(l, r), nil })
	return pairs
}

func chained(in numbers, name string) numbers {
	links := store(name)
	return processor.Process(in, "chain", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
		return chain(links.Open(c), emit), nil
	}, links)
}

var pausedChains = &app{
	name: "a join that pauses, and chains of its pairs", inputs: one, rising: true,
	define: func(t *processor.Topology, s surroundings) {
		pairs := pairsOf(t, s)
		chained(pairs, "links").To(simrig.Numbers("out"))
		chained(inBuckets(pairs).Repartition("buckets", codec.String, codec.Int64), "bucket-links").To(simrig.Numbers("buckets"))
	},
	check: func(r *run) {
		if r.guarantee == config.AtMostOnce {
			return
		}
		pairs := batch.Pairs(r.sent, pairsWithin)
		r.expectRows("out", batch.Chains(pairs))
		r.expectRows("buckets", batch.Chains(batch.InBuckets(pairs)))
		failed := slices.DeleteFunc(pairs, func(e batch.Event) bool { return !poisoned(e) })
		r.expect("dlq", "its records", int64(len(r.records("dlq"))), int64(len(failed)))
	},
}

var pausedCalls = &app{
	name: "a join that pauses, and slow calls that keep its order", inputs: one, rising: true,
	define: func(t *processor.Topology, s surroundings) {
		step := processor.AsyncStep[string, int64]{Name: "calls", Keys: codec.String, Values: codec.Int64, MaxPending: 3}
		buckets := inBuckets(processor.Async(pairsOf(t, s), step, s.call)).Repartition("buckets", codec.String, codec.Int64)
		chained(buckets, "links").To(simrig.Numbers("out"))
	},
	check: func(r *run) {
		if r.guarantee != config.AtMostOnce {
			r.expectRows("out", batch.Chains(batch.InBuckets(batch.Pairs(r.sent, pairsWithin))))
		}
	},
}
