package sim

import (
	"math"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/testing/sim/batch"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/sketches"
	"github.com/weirstream/weir/windows"
)

var collected = &app{
	name: "lists, maps and sets that are cleared", inputs: one,
	define: func(t *processor.Topology, s surroundings) {
		lists := kstore.DefineList("recent", codec.String, codec.Int64)
		counts := kstore.DefineMap("buckets", codec.String, codec.String, codec.Int64)
		sets := kstore.DefineSet("ids", codec.String, codec.Int64)
		processor.Process(read(t, s, "left"), "collect", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			lists, counts, sets := lists.Open(c), counts.Open(c), sets.Open(c)
			return func(r number) error {
				emit(processor.WithValue(r, collect(lists.Of(r.Key), counts.Of(r.Key), sets.Of(r.Key), r.Value)))
				if batch.Poisoned(r.Value) {
					return errPoison
				}
				return nil
			}, nil
		}, lists, counts, sets).To(simrig.Numbers("out"))
	},
	check: func(r *run) {
		r.expectRows("out", batch.Batches(r.sent))
		r.expectRows("dlq", batch.Each(r.sent, poisoned, keyOf))
	},
}

func collect(recent kstore.List[int64], buckets kstore.Map[string, int64], ids kstore.Set[int64], id int64) int64 {
	recent.Append(id)
	if recent.Len() > 3 {
		recent.PopFront()
	}
	buckets.Put(batch.Bucket(id), id)
	ids.Add(id)
	var sum int64
	for _, item := range recent.All() {
		sum += item
	}
	result := batch.Pair(batch.Pair(sum, int64(len(slices.Collect(ids.All())))), int64(buckets.Len()))
	if id%5 == 0 {
		recent.Clear()
		buckets.Clear()
		ids.Clear()
	}
	return result
}

var accumulated = &app{
	name: "accumulators and sketches behind a repartition", inputs: one,
	define: func(t *processor.Topology, s surroundings) {
		in, id := inBuckets(read(t, s, "left")), func(id int64) int64 { return id }
		sums, _ := windows.Accumulate(in, "sums", codec.String, windows.Hopping{Size: 40 * ms, Advance: 20 * ms}, processor.Accumulator[int64, int64, int64]{
			Codec: codec.Int64, Merge: processor.Sum[int64], Result: id,
			Add: func(sum, id int64) (int64, error) { return sum + id, nil },
		})
		writeWindows(sums)
		processor.Accumulate(in, "distinct", codec.String, sketches.Distinct(codec.Int64, id)).To(simrig.Numbers("counts"))
		// The mean and the median are of digits, so that rounding makes them exact.
		digit := func(id int64) int64 { return id % 10 }
		processor.MapValues(processor.Accumulate(in, "means", codec.String, processor.Average(digit)), func(_ string, mean float64) (int64, error) {
			return int64(mean), nil
		}).To(simrig.Numbers("means"))
		processor.MapValues(processor.Accumulate(in, "medians", codec.String, sketches.Quantiles(digit, 0.5)), func(_ string, q []float64) (int64, error) {
			return int64(math.Round(q[0])), nil
		}).To(simrig.Numbers("medians"))
	},
	check: func(r *run) {
		r.expectRows("out", batch.Windows(r.sent, bucketOf, 40, 20))
		r.expectLast("counts", batch.Summaries(r.sent, func(ids []int64) int64 { return int64(len(ids)) }))
		r.expectLast("means", batch.Summaries(r.sent, func(ids []int64) (sum int64) {
			for _, id := range ids {
				sum += id % 10
			}
			return sum / int64(len(ids))
		}))
		r.expectLast("medians", batch.Summaries(r.sent, func(ids []int64) int64 {
			slices.SortFunc(ids, func(a, b int64) int { return int(a%10 - b%10) })
			return ids[(len(ids)-1)/2] % 10
		}))
	},
}
