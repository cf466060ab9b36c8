package group_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/sim/simkafka"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
)

func newGroup(t *testing.T) (*simrig.Rig, *plan.Graph) {
	r := simrig.New(t)
	g, err := r.Admit("setup", simrig.Relay)
	r.Check(err)
	return r, g
}

func expectActive(t *testing.T, m *simrig.Member, want string) {
	t.Helper()
	if got := fmt.Sprint(m.View().Active); got != want {
		t.Fatalf("%s has %s, want %s", m.InstanceID, got, want)
	}
}

func TestATaskMovesOnlyOnceItIsReleased(t *testing.T) {
	r, g := newGroup(t)
	a := r.Join("a", g)
	expectActive(t, a, "[in/0 in/1]")

	b := r.Join("b", g)
	r.Run(10 * simrig.SessionTimeout)
	a.Release(func(plan.TaskID) bool { return true })
	b.Rejoin()
	r.Run(10 * simrig.SessionTimeout)
	expectActive(t, a, "[in/0]")
	expectActive(t, b, "[]")

	a.Release(func(plan.TaskID) bool { return false })
	r.Run(simrig.SessionTimeout)
	expectActive(t, a, "[in/0]")
	expectActive(t, b, "[in/1]")
	if tenure := a.View().Tenure; tenure != 0 {
		t.Errorf("a handover took a to tenure %d", tenure)
	}
}

func TestAMemberThatWasDroppedBeginsANewTenureWithNoClaims(t *testing.T) {
	r, g := newGroup(t)
	a := r.Join("a", g)
	a.Client.Freeze(3 * simrig.SessionTimeout)
	b := r.Join("b", g)
	expectActive(t, b, "[in/0 in/1]")

	r.Await("a to rejoin", func() bool { return a.View().Tenure == 1 && a.View().Joined })
	expectActive(t, a, "[]")
}

func TestAMemberThatMissesAGenerationBeginsANewTenure(t *testing.T) {
	r, g := newGroup(t)
	a := r.Join("a", g)
	r.Next(kmsg.JoinGroup, simkafka.LostResponse, simkafka.LostRequest, simkafka.LostRequest)
	a.Rejoin()
	r.Run(2 * simrig.SessionTimeout)
	if view := a.View(); view.Generation != 3 || view.Tenure != 1 {
		t.Errorf("it is in generation %d and tenure %d", view.Generation, view.Tenure)
	}
}

func TestAShortFreezeCostsNothing(t *testing.T) {
	r, g := newGroup(t)
	a := r.Join("a", g)
	before := a.View()
	a.Client.Freeze(simrig.SessionTimeout / 2)
	r.Run(5 * simrig.SessionTimeout)
	if after := a.View(); after.Tenure != before.Tenure || after.Generation != before.Generation || !after.Confirmed.After(before.Confirmed) {
		t.Errorf("the view went from %+v to %+v", before, after)
	}
}

func TestResigningChangesTheMemberIDAndKeepsTheTasks(t *testing.T) {
	r, g := newGroup(t)
	a := r.Join("a", g)
	before := a.View()
	a.Resign(before.Tenure)
	a.Resign(before.Tenure) // that tenure is over
	r.Run(simrig.SessionTimeout)
	if after := a.View(); after.Tenure != before.Tenure+1 || after.MemberID == before.MemberID || after.Generation != before.Generation {
		t.Errorf("the view went from %+v to %+v", before, after)
	}
	expectActive(t, a, "[in/0 in/1]")
}

func TestOfTwoMembersWithOneIDTheOlderStops(t *testing.T) {
	r, g := newGroup(t)
	older, newer := r.Join("a", g), r.Join("a", g)
	r.Run(simrig.SessionTimeout)
	if !errors.Is(older.Err, kerr.FencedInstanceID) || !strings.Contains(older.Err.Error(), "--instance-id") || newer.Err != nil {
		t.Errorf("the older has %v, and the newer %v", older.Err, newer.Err)
	}
}

func leave(r *simrig.Rig, m *simrig.Member, patience time.Duration) error {
	m.Stop()
	return r.Do(m.Client, func(ctx context.Context) error {
		ctx, cancel := m.Client.WithTimeout(ctx, patience)
		defer cancel()
		return m.Leave(ctx)
	})
}

func TestLeavingIsTriedAgain(t *testing.T) {
	r, g := newGroup(t)
	a := r.Join("a", g)
	r.Next(kmsg.LeaveGroup, simkafka.LostRequest, simkafka.LostRequest, simkafka.LostRequest, simkafka.LostResponse)
	if err := leave(r, a, simrig.SessionTimeout/2); err != nil || len(r.Kafka.Members()) > 0 {
		t.Errorf("got %v, and the members %v", err, r.Kafka.Members())
	}
}

func TestALeaveThatNeverGetsThroughSaysWhy(t *testing.T) {
	r, g := newGroup(t)
	a := r.Join("a", g)
	a.Client.CutOff(time.Hour)
	if err := leave(r, a, simrig.SessionTimeout/2); !errors.Is(err, simkafka.ErrConnection) {
		t.Errorf("got %v", err)
	}
}
