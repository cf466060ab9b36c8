// Package sim runs the engine that ships, several instances at a time, on a simulated
// clock and a model of Kafka. A seed picks the app, its settings, the faults and the order
// of everything, and the results are checked against a plain batch computation.
//
// A failure prints its seed and a transcript. To replay one seed, or to run more:
//
//	go test ./internal/testing/sim -run 'TestSeeds$' -seed 17 -v
//	go test ./internal/testing/sim -run 'TestSeeds$' -seeds 100000 -timeout 0
package sim

import (
	"flag"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	seeds     = flag.Uint64("seeds", 1000, "how many seeds to run")
	moveEvery = flag.Uint64("moves", 5, "one seed in so many rescales or restores its app")
	onlySeed  = flag.Uint64("seed", 0, "run this seed alone, and print its transcript")
)

func TestSeeds(t *testing.T) {
	if *onlySeed != 0 {
		report(t, *onlySeed)
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // the heap is tiny, and a third of the time went on it
	var (
		next, failed atomic.Uint64
		workers      sync.WaitGroup
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed := next.Add(1); seed <= *seeds && failed.Load() == 0; seed = next.Add(1) {
				if len(simulate(seed, false).problems) > 0 {
					failed.CompareAndSwap(0, seed)
				}
			}
		})
	}
	workers.Wait()
	if seed := failed.Load(); seed != 0 {
		report(t, seed)
		t.Errorf("to replay it: go test ./internal/testing/sim -run 'TestSeeds$' -moves %d -seed %d", *moveEvery, seed)
	}
}

func report(t *testing.T, seed uint64) {
	r := simulate(seed, true)
	t.Log("\n" + strings.Join(r.Transcript, "\n"))
	if len(r.problems) > 0 {
		t.Errorf("seed %d (%s):\n%s", seed, r.scenario, strings.Join(r.problems, "\n"))
	}
}

func TestASeedAlwaysGoesTheSameWay(t *testing.T) {
	for seed := range uint64(40) {
		first, second := simulate(seed, true).Transcript, simulate(seed, true).Transcript
		for i := range min(len(first), len(second)) {
			if first[i] != second[i] {
				t.Fatalf("seed %d, line %d:\n%s\n%s", seed, i, first[i], second[i])
			}
		}
		if len(first) != len(second) {
			t.Fatalf("seed %d has %d lines, and then %d", seed, len(first), len(second))
		}
	}
}

// A simulator that has stopped reaching something would go on passing.
func TestSeedsReachTheHardPlaces(t *testing.T) {
	unseen := []string{
		"crashes", "loses its disk", "thaws", "is cut off", "is upgraded", "is rolled back", "whose session has expired",
		"delayed OffsetCommit", "delayed EndTxn", "delayed Produce", "kafka  fences", "kafka  trims", "kafka  compacts",
		"the group went on without", "a commit failed", "aborting a former member's", "restored task=", "rebuilding a store",
		"deleting a copy", "calling again", "sim-late/", "sim-dlq/", "is taking tasks over",
		"input:left is resent", "repartition:items is resent", "async:calls is resent", "timer:alarms is resent", "result:alarms is resent",
		"has switched the generation", "starts again", "gains a partition", "is not where", "and the state that it meets has",
		"the keys are erased", "purging the old values", "that is a tombstone", "that is a truncate", "sim-sales-paused-changelog/0 ×",
		"kafka  evicts", "peers will wait longer",
		"has rescaled", "has saved a running app", "has restored sim ", "has restored simx", "has moved records in flight", "is killed at", "is frozen at", "races with", "has been started or changed",
	}
	for seed := uint64(1); seed <= 1000 && len(unseen) > 0; seed++ {
		transcript := strings.Join(simulate(seed, true).Transcript, "\n")
		unseen = slices.DeleteFunc(unseen, func(phrase string) bool { return strings.Contains(transcript, phrase) })
	}
	if len(unseen) > 0 {
		t.Errorf("no transcript has %q", unseen)
	}
}
