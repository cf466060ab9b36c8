package core

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/plan"
)

// A schedule is a script with a place, which takes a savepoint every 10 minutes and keeps 3.
// Each is named by its minute.
type schedule struct {
	*script
	began   time.Time
	place   []Savepoint
	still   bool // the app does not move
	failure error
	tries   []string
}

func newSchedule(t *testing.T, ids ...plan.TaskID) *schedule {
	s := &schedule{script: running(t, 1, ids...)}
	s.began, s.saver.interval, s.saver.keep = s.now, 10*time.Minute, 3
	return s
}

// pass carries out the saver's orders for a while, and then wants the place to have some.
func (s *schedule) pass(d time.Duration, want string) {
	s.t.Helper()
	for end := s.now.Add(d); s.now.Before(end); s.after(time.Second) {
		for s.obey() {
		}
	}
	var names []string
	for _, p := range s.place {
		names = append(names, p.Name)
	}
	if got := strings.Join(names, " "); got != want {
		s.t.Fatalf("after %v the place has %q, want %q", s.now.Sub(s.began), got, want)
	}
}

func (s *schedule) obey() (obeyed bool) {
	for order := range strings.SplitSeq(s.decide(), "; ") {
		switch verb, rest, _ := strings.Cut(order, " "); {
		case order == "list savepoints":
			s.SavepointsListed(slices.Clone(s.place), nil)
		case verb == "save":
			s.Saved(s.take(strings.TrimPrefix(rest, "unless ")), s.failure)
		case verb == "prune":
			names := strings.Fields(strings.Trim(rest, "[]"))
			s.place = slices.DeleteFunc(s.place, func(p Savepoint) bool { return slices.Contains(names, p.Name) })
			s.SavepointsPruned(nil)
		default:
			continue
		}
		obeyed = true
	}
	return obeyed
}

func (s *schedule) take(unless string) Savepoint {
	s.tries = append(s.tries, s.now.Sub(s.began).String())
	name := fmt.Sprint(int(s.now.Sub(s.began).Minutes()))
	p := Savepoint{Name: name, At: s.now, Digest: name, Erasures: s.saver.erasures}
	if s.still {
		p.Digest = fmt.Sprint("still", p.Erasures)
	}
	if s.failure != nil || p.Digest == unless {
		return Savepoint{At: s.now}
	}
	s.place = append(s.place, p)
	return p
}

func TestTheLastFewSavepointsAreKeptWhileTheAppStandsStill(t *testing.T) {
	s := newSchedule(t, p0)
	s.pass(time.Second, "0")
	s.pass(35*time.Minute, "10 20 30")
	s.still = true
	s.pass(time.Hour, "20 30 40")
	s.still = false
	s.pass(10*time.Minute, "30 40 100")
}

func TestARunOwesTheSavepointThatItHadNotMovedForAtItsStart(t *testing.T) {
	s := newSchedule(t, p0)
	s.still = true
	s.pass(11*time.Minute, "0")
	s.still = false
	end := s.now
	if !s.OwesSavepoint(end) {
		t.Fatal("it owes none")
	}
	s.pass(time.Second, "0 11")
	if s.OwesSavepoint(end) {
		t.Error("it still owes one")
	}
}

func TestOnlyTheOwnerOfTheFirstTaskSavesAndItGoesByThePlace(t *testing.T) {
	other := newSchedule(t, p1, p2)
	other.pass(20*time.Minute, "")
	s := newSchedule(t, p0, p1)
	s.place = []Savepoint{{Name: "before", At: s.now.Add(-4 * time.Minute)}, {Name: "future", At: s.now.AddDate(1, 0, 0)}}
	s.pass(7*time.Minute, "before future 6")
}

func TestASaveIsCancelledWithItsTaskAndItsScratchIsThenSwept(t *testing.T) {
	s := newSchedule(t, p0)
	s.expect("list savepoints")
	s.SavepointsListed(nil, nil)
	s.expect("save unless")
	scratch := func() string {
		for range 2 {
			s.CopiesListed([]CopyID{{"~1", 0}}, nil)
			s.after(2 * time.Minute)
		}
		return s.decide()
	}
	if orders := scratch(); orders != "" {
		t.Fatalf("during a save it orders %s", orders)
	}
	s.assign(assign.Assignment{})
	if orders := s.decide(); !strings.Contains(orders, "cancel the save") {
		t.Fatalf("it orders %s", orders)
	}
	s.Saved(Savepoint{}, errors.New("cancelled"))
	if orders := scratch(); orders != "wipe {~1 0}" {
		t.Fatalf("after a save it orders %s", orders)
	}
}

func TestASaveThatFailsIsTriedAgainAndPrunesNothing(t *testing.T) {
	s := newSchedule(t, p0)
	s.pass(25*time.Minute, "0 10 20")
	s.failure, s.tries = errors.New("the disk is full"), nil
	s.pass(6*time.Minute, "0 10 20")
	if got := fmt.Sprint(s.tries); got != "[30m0s 30m5s 30m15s 30m35s]" || s.stopped != nil || *s.Saving() != (Saving{s.began.Add(20 * time.Minute), 4}) {
		t.Fatalf("it has tried at %s, stands at %+v and has stopped with %v", got, s.Saving(), s.stopped)
	}
	s.failure = nil
	s.pass(time.Minute, "10 20 31")
}

func TestADamagedSavepointTakesNoOthersPlace(t *testing.T) {
	s := newSchedule(t, p0)
	s.pass(15*time.Minute, "0 10")
	s.place[1].Damaged = true
	s.pass(20*time.Minute, "0 10 20 30")
	s.pass(10*time.Minute, "20 30 40")
}

func TestSavepointsFromBeforeAnErasureGoInTime(t *testing.T) {
	s := newSchedule(t, p0)
	s.pass(15*time.Minute, "0 10")
	s.still = true
	s.HearErasures(&plan.Erasures{Begun: 1, Within: 16 * time.Minute})
	s.pass(time.Minute, "10 15")
	s.pass(3*time.Minute, "15")
	s.failure = errors.New("the disk is full")
	s.HearErasures(&plan.Erasures{Begun: 2, Within: 2 * time.Minute})
	s.pass(10*time.Second, "15")
	s.failure = nil
	s.pass(time.Minute, "19")
}

func TestATopologyThatErasesKeepsNoSavepointForLong(t *testing.T) {
	s := newSchedule(t, p0)
	s.purger.always, s.purger.within, s.purger.phase = true, 30*time.Minute, compacting
	s.pass(21*time.Minute, "10 20")
	s.still = true
	s.pass(time.Hour, "30")
	s.purger.within, s.still = 8*time.Minute, false
	s.pass(14*time.Minute, "94")
}
