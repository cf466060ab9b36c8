package oracle

import (
	"flag"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
)

var (
	seeds     = flag.Uint64("seeds", 100, "how many random scripts to try")
	firstSeed = flag.Uint64("seed", 0, "the first")
)

func TestRandomQueriesAgreeWithSQLite(t *testing.T) {
	var scripts, withRows, rows atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d scripts agreed, of which %d had rows: %d were compared", scripts.Load(), withRows.Load(), rows.Load())
	})
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			g := newGenerator(seed)
			tr := trial{generator: g, seed: seed, sinks: g.sinks()}
			tr.changes = g.history()
			compared, report := tr.try(t)
			if report != "" {
				t.Fatalf("-seed %d -seeds 1: %s", seed, shrink(t, tr, report))
			}
			scripts.Add(1)
			withRows.Add(int64(min(compared, 1)))
			rows.Add(int64(compared))
		})
	}
}

// shrink returns the report of the innermost query that fails, with as little input as that takes.
func shrink(t *testing.T, tr trial, report string) string {
	t.Helper()
	fails := func(smaller trial) bool {
		_, other := smaller.try(t)
		if other != "" {
			tr, report = smaller, other
		}
		return other != ""
	}
	var candidates []sink
	for _, r := range tr.relations {
		candidates = append(candidates, bare(r))
	}
	for _, s := range append(candidates, tr.sinks...) {
		if fails(trial{tr.generator, tr.seed, []sink{s}, tr.changes}) {
			break
		}
	}
	for i := len(tr.changes) - 1; i >= 0; i-- {
		fails(trial{tr.generator, tr.seed, tr.sinks, slices.Delete(slices.Clone(tr.changes), i, i+1)})
	}
	return report
}
