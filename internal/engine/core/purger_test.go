package core

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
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
