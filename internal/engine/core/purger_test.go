package core

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
)

func TestAnErasureIsFollowedByPurgesUntilHalfItsTimeHasPassed(t *testing.T) {
	s := running(t, 1, p0)
	purges := func() bool {
		s.decide()
		if e := s.roster.byID[p0]; e.lent {
			s.Returned(s.turns[p0], Outcome{WroteBack: s.turns[p0].WriteBack})
		}
		if !strings.Contains(s.decide(), "list copies") {
			return false
		}
		s.CopiesListed([]CopyID{{"counts", 0}, {"counts", 1}}, nil)
		s.expect("wipe {counts 1}; purge, and compact within 5s")
		s.Purged(nil)
		s.expect("upload [s/0]; run s/0 +roll")
		s.Uploaded()
		s.ends(p0, task.Status{})
		return true
	}
	if purges() {
		t.Fatal("it purges with no erasure")
	}
	s.HearErasures(&plan.Erasures{Ended: s.now.UnixMilli(), Within: 40 * time.Second})
	var at []time.Duration
	for began := s.now; s.now.Sub(began) < time.Minute; s.after(time.Second) {
		if s.Erasing() != (len(at) == 0) {
			t.Fatalf("after %d purges, Erasing is %t", len(at), s.Erasing())
		}
		if purges() {
			at = append(at, s.now.Sub(began))
		}
	}
	if got := fmt.Sprint(at); got != "[0s 10s 20s]" {
		t.Errorf("it has purged at %s", got)
	}
}

func TestACommandsShortTimeSetsThePaceOfItsOwnPurgesAlone(t *testing.T) {
	ended := time.UnixMilli(1e12)
	p := purger{always: true, within: 24 * time.Hour, last: ended}
	p.hear(&plan.Erasures{Ended: ended.UnixMilli(), Within: 8 * time.Second})
	var pauses []time.Duration
	for range 3 {
		at, _ := p.next()
		pauses, p.last = append(pauses, at.Sub(p.last)), at
	}
	if got := fmt.Sprint(pauses); got != "[2s 2s 6h0m0s]" {
		t.Errorf("the pauses are %s", got)
	}
}

func TestARoundIsSweptThoughATaskCannotFinishIt(t *testing.T) {
	hop := &plan.Topic{Kafka: "hop"}
	e, committed := &plan.Erasures{Asked: []wire.Erasure{{"rows": {1}}}}, grouptime.Snapshot{hop: {{Erased: 1}, {Erased: 1}}}
	e.Begin(nil)
	committed[hop][1].Sifting = true
	if HasFinishedRounds(e, committed) || !HasSweptRounds(e, committed) || !e.Await("rows") || fmt.Sprint(AwaitedForErasures(e, committed)) != "[hop/1]" {
		t.Fatalf("%+v is not seen as swept, and waiting for hop/1", e)
	}
	if e.Sweep(1, time.UnixMilli(7)); e.Ended != 7 || !e.Pending() || e.Await("rows") || HasSweptRounds(e, committed) {
		t.Errorf("once it is swept, it is %+v", e)
	}
}
