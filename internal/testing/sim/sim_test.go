// Package sim runs the real tasks, stores, restore and commit over logs in memory,
// while a seed picks what happens next: work, a crash between any two requests, an
// abort, a lost answer, a rebalance, a zombie, a lost disk. The results must be those
// of a run with no faults. To replay one seed and print its transcript:
//
//	go test ./internal/testing/sim -run TestFaults -seed 17
package sim

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/weirstream/weir/config"
)

var (
	seeds    = flag.Uint64("seeds", 1000, "how many seeds to run")
	onlySeed = flag.Uint64("seed", 0, "run this seed alone, and print its transcript")
)

const steps = 600

// A judge knows the fault-free results of each input.
type judge map[uint64]results

// try runs a seed, and returns how its results are wrong.
func (j judge) try(t *testing.T, seed uint64, mistake sabotage) (w *world, wrong []string) {
	if j[seed%inputs] == nil {
		calm := newWorld(t, seed, sabotage{})
		calm.finish()
		j[seed%inputs] = calm.results()
	}
	w = newWorld(t, seed, mistake)
	w.stumble(steps)
	w.finish()
	got, want := w.results(), j[seed%inputs]
	both := maps.Clone(got)
	maps.Copy(both, want)
	for _, line := range slices.Sorted(maps.Keys(both)) {
		if got[line] != want[line] {
			wrong = append(wrong, fmt.Sprintf("%s: got%s, want%s", line, got[line], want[line]))
		}
	}
	return w, wrong
}

func TestFaultsChangeNoResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j, faults := judge{}, map[string]int{}
		first, last := uint64(1), *seeds
		if *onlySeed != 0 {
			first, last = *onlySeed, *onlySeed
		}
		for seed := first; seed <= last; seed++ {
			w, wrong := j.try(t, seed, sabotage{})
			if *onlySeed != 0 {
				t.Log(strings.Join(w.transcript, "\n"))
			}
			if len(wrong) > 0 {
				t.Fatalf("-seed %d:\n%s", seed, strings.Join(wrong, "\n"))
			}
			for fault, n := range w.faults {
				faults[fault] += n
			}
		}
		t.Log(faults)
	})
}

func TestEveryOutputHasResults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calm := newWorld(t, 1, sabotage{})
		calm.finish()
		outputs := map[string]bool{}
		for line := range calm.results() {
			outputs[strings.Fields(line)[0]] = true
		}
		if got := strings.Join(slices.Sorted(maps.Keys(outputs)), " "); got != "answers chains dlq journal late totals windows" {
			t.Errorf("there are results only for %s", got)
		}
	})
}

func TestABrokenCommitIsCaughtAndItsSeedReplays(t *testing.T) {
	for name, mistake := range map[string]sabotage{
		"offsets before the writes":            {guarantee: config.AtMostOnce},
		"offsets after the writes":             {guarantee: config.AtLeastOnce},
		"offsets outside the transaction":      {offsetsOutside: true},
		"state written back before its commit": {acknowledgeEarly: true},
		"a zombie's offsets are taken":         {noFencing: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				j := judge{}
				for seed := uint64(1); seed <= 200; seed++ {
					w, wrong := j.try(t, seed, mistake)
					if len(wrong) == 0 {
						continue
					}
					t.Logf("caught by seed %d", seed)
					if again, wrongAgain := j.try(t, seed, mistake); !slices.Equal(again.transcript, w.transcript) || !slices.Equal(wrongAgain, wrong) {
						t.Errorf("seed %d went another way the second time", seed)
					}
					return
				}
				t.Error("no seed caught it")
			})
		})
	}
}
