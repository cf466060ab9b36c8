package sim

import (
	"context"
	"slices"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/command/erase"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/sim/batch"
	"github.com/weirstream/weir/internal/testing/sim/simkafka"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/processor"
)

// eraseWithin is short enough for a run to have several purges.
const eraseWithin = 8 * time.Second

// summed gives, for each record, its key's sum so far. It keeps a timer for each too, so that
// a key may be too much for one step to erase.
func summed(in numbers, name string) numbers {
	sums, marks := store(name), processor.NewTimerSet(name+"-marks", codec.String, processor.WallClock)
	return processor.Process(in, name, func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
		totals, timers := sums.Open(c), marks.Open(c, func(string, int64) error { return nil })
		return func(r number) error {
			total, _ := totals.Get(r.Key)
			totals.Put(r.Key, total+r.Value)
			timers.Set(r.Key, 1<<50+r.Value)
			emit(processor.WithValue(r, total+r.Value))
			return nil
		}, nil
	}, sums, marks, processor.KeepsKey)
}

var erasingRequests = &app{
	name: "sums on both sides of a repartition, with requests to erase", inputs: two, rising: true, exact: true,
	define: func(t *processor.Topology, s surroundings) {
		near := summed(processor.Erase(read(t, s, "left"), simrig.Numbers("right").Read(t)), "near")
		summed(near.Repartition("hop", codec.String, codec.Int64), "far").To(simrig.Numbers("out"))
	},
	check: func(r *run) {
		near, far, want := map[string]int64{}, map[string]int64{}, batch.Rows{}
		for _, e := range r.sent {
			if e.Right {
				near[e.Key], far[e.Key] = 0, 0
				continue
			}
			near[e.Key] += e.ID
			far[e.Key] += near[e.Key]
			want.Add(e.Key, far[e.Key])
		}
		r.expectRows("out", want)
	},
}

// erasingCommands has k0 erased during the storm, and k1 while every instance is stopped.
var erasingCommands = &app{
	name: "sums on both sides of a repartition, with commands that erase", inputs: one, exact: true,
	define: func(t *processor.Topology, s surroundings) {
		in := read(t, s, "left")
		summed(in, "near").To(simrig.Numbers("near"))
		processor.Aggregate(processor.KeyBy(in, func(key string, _ int64) string { return key }), store("far"), processor.Sum).To(simrig.Numbers("far"))
		summed(in.Repartition("hop", codec.String, codec.Int64), "sorted").To(simrig.Numbers("sorted"))
	},
	amidStorm: func(r *run) { r.erase("k0") },
	whileStopped: func(r *run) {
		r.erasedAfter = len(r.sent)
		r.erase("k1")
		r.await("the command to end", func() bool { return r.commands == 0 })
	},
	check: func(r *run) {
		near := r.lastValues("near")
		for _, key := range []string{"k0", "k1", "k2", "k3", "k4"} {
			sumFrom := func(first int) (sum int64) {
				for _, e := range r.sent[first:] {
					if e.Key == key {
						sum += e.ID
					}
				}
				return sum
			}
			possible := []int64{sumFrom(0)}
			switch {
			case sumFrom(r.erasedAfter) == 0: // no later result shows its state
				continue
			case key == "k1":
				possible[0] = sumFrom(r.erasedAfter)
			case key == "k0":
				possible = r.possibleSums(sumFrom)
			}
			if far, sorted := r.lastValues("far")[key], r.lastValues("sorted")[key]; !slices.Contains(possible, near[key]) || far != near[key] || sorted != near[key] {
				r.fail("%s has the sums %d, %d and %d, which must all be the same one of %v", key, near[key], far, sorted, slices.Compact(possible))
			}
		}
	},
}

func (r *run) erase(key string) {
	r.operate("erase", func(ctx context.Context, client *simkafka.Client, g *plan.Graph) error {
		planned, err := erase.Prepare(ctx, client, g, key, eraseWithin)
		if err != nil {
			return err
		}
		return planned.Execute(ctx)
	})
}

// possibleSums returns what a command's erasure may leave of a key. It takes all that has been read,
// and a key of a topic that has grown lies in several partitions, which are read apart.
func (r *run) possibleSums(sumFrom func(first int) int64) []int64 {
	possible, from := []int64{sumFrom(0)}, 0
	for _, end := range append(slices.Clip(r.grownAfter), r.erasedAfter) {
		end = min(end, r.erasedAfter)
		for _, sum := range possible {
			for read := from + 1; read <= end; read++ {
				possible = append(possible, sum-sumFrom(from)+sumFrom(read))
			}
		}
		possible, from = slices.Compact(slices.Sorted(slices.Values(possible))), end
	}
	return possible
}
