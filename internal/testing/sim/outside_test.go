package sim

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/testing/sim/batch"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/processor"
)

var cachedCalls = &app{
	name: "slow calls through a cache", inputs: one,
	define: func(t *processor.Topology, s surroundings) {
		// The service gives each remainder back, and refuses that of the poisoned.
		remainders := processor.NewLookup(t, 4, 200*ms, func(ctx context.Context, remainder int64) (int64, error) {
			if s.run.stormy && s.run.Chance(0.03) {
				return 0, s.host.Sleep(ctx, patience*10)
			}
			return s.call(ctx, "", remainder)
		})
		step := processor.AsyncStep[string, int64]{Name: "calls", Keys: codec.String, Values: codec.Int64, MaxPending: 5, Timeout: 300 * ms, Attempts: 100}
		processor.Async(read(t, s, "left"), step, func(ctx context.Context, _ string, id int64) (int64, error) {
			remainder, err := remainders.Get(ctx, id%11)
			return id/11*11 + remainder, err
		}).To(simrig.Numbers("out"))
	},
	check: func(r *run) {
		r.expectRows("out", batch.Each(r.sent, func(e batch.Event) bool { return !poisoned(e) }, keyOf))
		r.expectRows("dlq", batch.Each(r.sent, poisoned, keyOf))
	},
}

// Each twenty events have a topic of their own, so that some are first chosen amid the faults.
func periodOf(id int64) string { return fmt.Sprint("period-", id/20) }

var chosenTopics = &app{
	name: "a topic chosen for each record", inputs: one,
	define: func(t *processor.Topology, s surroundings) {
		in := read(t, s, "left")
		in.To(simrig.Numbers("out"))
		in.ToChosen(simrig.Numbers("periods"), func(r number) (string, error) {
			if batch.Poisoned(r.Value) {
				return topic("left"), nil
			}
			return topic(periodOf(r.Value)), nil
		})
	},
	check: func(r *run) {
		for id := int64(0); id <= int64(len(r.sent)); id += 20 {
			r.expectRows(periodOf(id), batch.Each(r.sent, func(e batch.Event) bool { return !poisoned(e) && e.ID/20 == id/20 }, keyOf))
		}
		r.expectRows("out", batch.Each(r.sent, func(e batch.Event) bool { return !poisoned(e) }, keyOf))
		r.expectRows("dlq", batch.Each(r.sent, poisoned, keyOf))
	},
}
