package sim

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/testing/sim/simhost"
)

func TestManyTasksWithABacklogWorkInShiftsAndLoseNothing(t *testing.T) {
	inShifts := 0
	for seed := range *seeds / 25 {
		w := simhost.New(seed)
		w.Recording = true
		s := chooseScenario(w)
		s.partitions, s.instances, s.threads, s.memory = 10, 1, 1, smallBudget
		if s.app.onTables { // which have many stages
			s.partitions = 4
		}
		r := play(w, s, (*run).weatherStorm)
		if len(r.problems) > 0 {
			t.Fatalf("seed %d (%s):\n%s", seed, s, strings.Join(r.problems, "\n"))
		}
		if strings.Contains(strings.Join(r.Transcript, "\n"), "has the memory of resting tasks") {
			inShifts++
		}
	}
	if inShifts == 0 {
		t.Error("no seed has had shifts")
	}
}
