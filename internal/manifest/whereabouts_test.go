package manifest_test

import (
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/memkafka"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

func TestKeysFromAnEarlierReleaseAreAtHomeOnlyIfTheTopologyProvesIt(t *testing.T) {
	type numbers = processor.Stream[string, int64]
	store := kstore.Define("store", codec.String, codec.Int64)
	process := func(in numbers, uses ...processor.Resource) numbers {
		return processor.Process(in, "own", func(*processor.Context, processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			return func(processor.Record[string, int64]) error { return nil }, nil
		}, uses...)
	}
	rekey := func(in numbers) numbers { return processor.KeyBy(in, func(string, int64) string { return "" }) }
	for name, c := range map[string]struct {
		define         func(numbers)
		ifNew, ifOlder bool
	}{
		"an aggregate":         {func(in numbers) { processor.Aggregate(in, store, processor.Sum) }, true, true},
		"one of new keys":      {func(in numbers) { processor.Aggregate(rekey(in), store, processor.Sum) }, true, true},
		"a table":              {func(in numbers) { in.ToTable(store) }, true, true},
		"a processor":          {func(in numbers) { process(in, store) }, true, false},
		"a shared aggregate":   {func(in numbers) { process(processor.Aggregate(in, store, processor.Sum).Local(), store) }, true, false},
		"one behind a promise": {func(in numbers) { processor.Aggregate(process(in, processor.KeepsKey), store, processor.Sum) }, true, false},
		"one partly local":     {func(in numbers) { processor.Aggregate(in.Merge(rekey(in).Local()), store, processor.Sum) }, true, false},
		"a task's own":         {func(in numbers) { process(in.Local(), store) }, false, false},
	} {
		cluster, settings := memkafka.New(time.Now), config.Default("app")
		for _, want := range []bool{c.ifNew, c.ifOlder} {
			g, err := plan.Build(func(t *processor.Topology) { c.define(simrig.Numbers("in").Read(t)) })
			if err == nil {
				err = cluster.Admit(g, &settings, nil)
			}
			if err != nil {
				t.Fatal(err)
			}
			if got := cluster.Manifest.KeysAtHome(g.Store("store")); got != want {
				t.Errorf("%s: at home is %t, want %t", name, got, want)
			}
			cluster.Manifest.Stores["store"].Whereabouts = "" // as an earlier release writes it
		}
	}
}
