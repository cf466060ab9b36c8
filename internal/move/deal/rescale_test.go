package deal_test

import (
	"cmp"
	"math/rand/v2"
	"testing"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/wire/record"
)

// The engine is stopped in the middle of a backlog, so records are on their way and windows open.
func TestEachOperatorGoesThroughARealRescale(t *testing.T) {
	for name, tr := range trials(t) {
		t.Run(name, func(t *testing.T) {
			rig, records := simrig.New(t), tr.input(rand.New(rand.NewPCG(1, 0)))
			rig.Settings.Topics, rig.Settings.IdleTimeout = map[string]string{"input": "input"}, 0
			produce := func(records []record.Raw) {
				for _, r := range records {
					rig.Produce("input", r)
				}
			}
			rig.Kafka.Create("input", 3, false)
			early := tr.events * 2 / 3
			produce(records[:early])

			stalled := cmp.Or(tr.stalled, new(bool))
			*stalled, rig.Settings.MaxRate = true, 200
			running := rig.Launch("a", tr.define, config.UntilCancelled)
			*stalled, rig.Settings.MaxRate = false, 0
			rig.Await("some progress", func() bool { return int64(rig.Kafka.Lag("input")) < early/3 })
			running.Stop()
			rig.Check(rig.Exit(running))

			rig.Kafka.Grow("input", 4)
			produce(records[early:])
			_, err := rig.Move(tr.define, move.Options{Rescale: true, Partitions: 2})
			rig.Check(err)
			rig.Check(rig.RunApp(tr.define, config.UntilEnd))
			tr.compare(t, records, rig.Kafka.Records("app-output"))
		})
	}
}
