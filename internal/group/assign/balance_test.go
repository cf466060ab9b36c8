package assign_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// A group's members do as they are told, and warm their standbys between rebalances.
type group struct {
	t       *testing.T
	stages  []assign.Stage
	reports []assign.Report
}

func (g *group) join(name string, standbys int) {
	g.reports = append(g.reports, assign.Report{Version: assign.Version, Instance: name, Stages: g.stages, Standbys: standbys})
}

func (g *group) rebalance() (settled bool) {
	assignments, owners := assign.Balance(g.reports), map[plan.TaskID]string{}
	for _, r := range g.reports {
		for _, id := range r.Active {
			owners[id] = r.Instance
		}
	}
	settled = true
	for i, a := range assignments {
		r := &g.reports[i]
		for _, id := range a.Active {
			if owner, owned := owners[id]; owned && owner != r.Instance {
				g.t.Fatalf("%s was given to %s while %s had it", id, r.Instance, owner)
			}
			owners[id] = r.Instance
		}
		r.Active, r.Copies, settled = a.Active, nil, settled && !a.Rejoin && len(a.Warming) == 0
		for _, id := range a.Standby {
			r.Copies = append(r.Copies, assign.Copy{Task: id, Offset: 1, Warm: true})
		}
	}
	return settled
}

func (g *group) expectEven(standbys int) {
	for _, stage := range g.stages {
		var loads []int
		active, copies := 0, 0
		for _, r := range g.reports {
			load := len(slices.DeleteFunc(slices.Clone(r.Active), func(id plan.TaskID) bool { return id.Stage != stage.Name }))
			loads, active = append(loads, load), active+load
			copies += len(slices.DeleteFunc(slices.Clone(r.Copies), func(c assign.Copy) bool { return c.Task.Stage != stage.Name }))
		}
		if active != int(stage.Partitions) || slices.Max(loads)-slices.Min(loads) > 1 {
			g.t.Fatalf("%d tasks are shared out as %v", stage.Partitions, loads)
		}
		if want := active * min(standbys, len(g.reports)-1); stage.Stateful && copies != want || !stage.Stateful && copies > 0 {
			g.t.Fatalf("stage %+v has %d standbys", stage, copies)
		}
	}
}

func TestGroupsSettleEvenlyAndNeverShareATask(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		g, standbys := &group{t: t}, random.IntN(3)
		for i := range 1 + random.IntN(3) {
			g.stages = append(g.stages, assign.Stage{Name: fmt.Sprint(i), Partitions: 1 + random.Int32N(12), Stateful: random.IntN(3) > 0})
		}
		for change := range 10 {
			if gone := random.IntN(len(g.reports) + 1); len(g.reports) > 1 && gone < len(g.reports) && random.IntN(2) == 0 {
				g.reports = slices.Delete(g.reports, gone, gone+1)
			} else {
				g.join(fmt.Sprint(random.IntN(100), "-", change), standbys)
			}
			for rounds := 0; !g.rebalance(); rounds++ {
				if rounds > 10 {
					t.Fatalf("seed %d: the group does not settle", seed)
				}
			}
			g.expectEven(standbys)
		}
	}
}

func TestATaskWithStateMovesOnlyToAWarmCopy(t *testing.T) {
	g := &group{t: t, stages: []assign.Stage{{Name: "s", Partitions: 2, Stateful: true}}}
	g.join("old", 0)
	g.rebalance()
	g.join("new", 0)
	for range 3 {
		if a := assign.Balance(g.reports); len(a[0].Active) != 2 || len(a[1].Warming) != 1 {
			t.Fatalf("with a cold copy the assignments are %+v", a)
		}
	}
}

func TestMembersSpeakTheLowestVersionAndRefuseANewerAnswer(t *testing.T) {
	reports := []assign.Report{{Version: assign.Version + 1, Instance: "new"}, {Version: assign.Version, Instance: "old"}}
	if read, err := assign.DecodeReport(reports[0].Encode()); err != nil || read.Instance != "new" {
		t.Errorf("a newer member's report read as %+v, %v", read, err)
	}
	for _, a := range assign.Balance(reports) {
		if a.Version != assign.Version {
			t.Errorf("the leader answered in version %d", a.Version)
		}
	}
	newer := assign.Assignment{Version: assign.Version + 1}
	if _, err := assign.DecodeAssignment(newer.Encode(&reports[0])); !errors.Is(err, wire.ErrNewer) {
		t.Errorf("a newer assignment gave %v", err)
	}
}

func TestACarrierWaitsUntilItsPartitionIsNoLongerReadDirectly(t *testing.T) {
	home := plan.TaskID{Stage: "in", Partition: 0}
	direct := assign.Report{Version: 1, Instance: "a", Active: []plan.TaskID{home}, Stages: []assign.Stage{{Name: "in", Partitions: 1, Inputs: map[string]int32{"in": 1}}}}
	carrying := assign.Report{Version: 1, Instance: "b", Stages: []assign.Stage{
		{Name: "in", Partitions: 1, Inputs: map[string]int32{"carried": 1}}, {Name: "in-carrier", Partitions: 1, Inputs: map[string]int32{"in": 1}},
	}}
	if got := assign.Balance([]assign.Report{direct, carrying})[1].Active; len(got) > 0 {
		t.Errorf("%v are given out while another reads their input", got)
	}
	direct.Stages = carrying.Stages
	if got := assign.Balance([]assign.Report{direct, carrying})[1].Active; len(got) != 1 || got[0].Stage != "in-carrier" {
		t.Errorf("got %v, want the carrier", got)
	}
}
