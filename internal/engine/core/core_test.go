package core

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

var errUnknown = errors.New("the connection broke")

func TestNoTaskOpensBeforeTheLastTransactionHasEnded(t *testing.T) {
	s := newScript(t, 1)
	s.assign(assign.Assignment{Active: []plan.TaskID{p0, p1}, Standby: []plan.TaskID{p2}})
	s.expect("stand by for s/2; renew the writer for 0")
	s.expect("")
	s.WriterRenewed(0, nil)
	s.expect("open [s/0 s/1]")
}

func TestTasksTakeTurnsAtAThread(t *testing.T) {
	s := running(t, 1, p0, p1)
	s.Wake(p1)
	s.Wake(p0)
	for _, id := range []plan.TaskID{p0, p1, p0, p1} {
		s.expect("run " + id.String())
		s.ends(id, task.Status{More: true})
	}
}

func TestATaskGoesOnWhileItsCommitIsInFlight(t *testing.T) {
	s := running(t, 1, p0)
	s.commit(p0)
	s.work(p0)
	s.after(time.Second)
	s.expect("")
	s.Committed()
	s.expect("seal s/0 +committed")
}

func TestACommitDoesNotWaitForASlowHandler(t *testing.T) {
	s := running(t, 2, p0, p1)
	s.Wake(p1)
	s.expect("run s/1")
	s.work(p0)
	s.expect("interrupt s/1; seal s/0")
	s.sealed(p0)
	s.expect("")
	s.after(sealPatience)
	s.expect("commit [s/0]")
}

func TestABacklogsEpochsGrowToTheirLimit(t *testing.T) {
	c := cadence{interval: 100 * time.Millisecond, backlogInterval: time.Second}
	var (
		a       alarm
		lengths []time.Duration
	)
	for now := time.Unix(0, 0); len(lengths) < 50; now = now.Add(time.Millisecond) {
		a.reset(now)
		if c.sealDue(load{changed: true, working: true, behind: true}, &a) {
			lengths, c.lastSeal = append(lengths, now.Sub(c.lastSeal)), now
		}
	}
	if lengths = lengths[1:]; lengths[0] != c.interval || !slices.IsSorted(lengths) || lengths[len(lengths)-1] != c.backlogInterval {
		t.Errorf("the epochs last %v", lengths)
	}
}

func TestAfterAFailedCommitEveryTaskIsOpenedAgain(t *testing.T) {
	s := running(t, 1, p0, p1)
	s.commit(p0)
	if !s.CommitFailed(errUnknown) {
		t.Error("the instance is stopping")
	}
	s.expect("renew the writer for 0; close s/0; close s/1")
	s.Closed(p0, nil)
	s.Closed(p1, nil)
	s.expect("")
	s.WriterRenewed(0, nil)
	s.expect("open [s/0 s/1]")
}

func TestATaskThatFailsIsNotOpenedAgainUnderItsOwnCommit(t *testing.T) {
	s := running(t, 1, p0)
	s.commit(p0)
	s.Wake(p0)
	s.expect("run s/0")
	s.Returned(s.turns[p0], Outcome{Err: kerr.OffsetOutOfRange})
	s.expect("cancel the commit; close s/0")
	s.Closed(p0, nil)
	s.expect("")
	s.Committed()
	s.expect("renew the writer for 0")
}

func TestWorkDoesNotOutliveItsTenure(t *testing.T) {
	s := running(t, 1, p0)
	s.commit(p0)
	s.view.Tenure++
	s.expect("cancel the commit; close s/0")
	s.Closed(p0, nil)
	s.expect("")
	s.CommitFailed(context.Canceled)
	s.expect("renew the writer for 1")
	s.view.Tenure++
	s.expect("")
	s.WriterRenewed(1, nil)
	s.expect("renew the writer for 2")
}

func TestATaskIsReleasedOnlyOnceItIsCommittedAndClosed(t *testing.T) {
	s := running(t, 1, p0, p1)
	s.work(p1)
	s.assign(assign.Assignment{Active: []plan.TaskID{p0}, Rejoin: true})
	s.expect("release all but [s/0 s/1]; seal s/1")
	s.sealed(p1)
	s.expect("release all but [s/0 s/1]; commit [s/1]")
	s.Committed()
	s.expect("release all but [s/0 s/1]; close s/1 +committed+writeBack")
	s.Closed(p1, nil)
	s.expect("release all but [s/0]")
}

func TestAHandoverIsAskedForOnceAllCopiesAreWarm(t *testing.T) {
	s := running(t, 1)
	both := []plan.TaskID{p0, p1}
	s.assign(assign.Assignment{Standby: both, Warming: both})
	s.expect("stand by for s/0; stand by for s/1")
	s.Warmed(p0)
	s.expect("")
	s.Warmed(p1)
	s.expect("rejoin")
	s.expect("")

	s.assign(assign.Assignment{Active: []plan.TaskID{p0}, Standby: []plan.TaskID{p1}})
	s.expect("cancel s/0")
	s.NotOpened(p0, context.Canceled)
	s.expect("close s/0")
	s.Closed(p0, nil)
	s.expect("open [s/0]")
}

func TestOnlyIdleTasksFollowAndADrainForgetsThat(t *testing.T) {
	s := running(t, 2, p0, p1)
	s.Wake(p0)
	s.expect("run s/0")
	s.ends(p0, task.Status{Idle: true})
	s.Follow(grouptime.Clocks{0: 5})
	s.expect("run s/0 +follow")
	s.ends(p0, task.Status{Idle: true})
	s.Follow(grouptime.Clocks{0: 9})
	s.Drain()
	s.expect("run s/1 +drain; run s/0 +drain")
}

func TestAQueryWaitsForTheCommit(t *testing.T) {
	s := running(t, 1, p0)
	s.commit(p0)
	if !s.Query(p0) || s.Query(p1) {
		t.Error("the wrong task took a query")
	}
	s.expect("")
	s.Committed()
	s.expect("run s/0 +committed+writeBack+queries")
}

func TestAFlushFollowsTheWriteBacksAndAnUploadTheFlush(t *testing.T) {
	s := running(t, 1, p0)
	s.after(time.Hour)
	s.expect("run s/0 +writeBack")
	s.expect("")
	s.Returned(s.turns[p0], Outcome{WroteBack: true})
	s.expect("flush")
	s.Flushed(nil)
	s.expect("upload [s/0]")
}

func TestACopyIsWipedOnlyAfterALifetimeUnused(t *testing.T) {
	s := running(t, 1, p0)
	for _, want := range []string{"", "", "wipe {counts 1}; wipe {gone 0}"} {
		s.CopiesListed([]CopyID{{"counts", 0}, {"counts", 1}, {"gone", 0}}, nil)
		s.expect(want)
		s.after(30 * time.Second)
	}
}

func TestHowAStopEnds(t *testing.T) {
	for want, ending := range map[string]func(*script){
		ErrInterrupted.Error():   func(s *script) { s.Committed() },
		"the last commit failed": func(s *script) { s.CommitFailed(errUnknown) },
		"stopping took more":     func(s *script) { s.after(stopTimeout) },
		"lost its place": func(s *script) {
			s.view.Tenure++
			s.decide()
			s.CommitFailed(context.Canceled)
		},
	} {
		s := running(t, 1, p0)
		s.work(p0)
		s.Stop(ErrInterrupted)
		s.expect("seal s/0")
		s.sealed(p0)
		s.expect("commit [s/0]")
		ending(s)
		s.decide()
		s.Closed(p0, nil)
		s.decide()
		if s.stopped == nil || !strings.Contains(s.stopped.Error(), want) || errors.Is(s.stopped, ErrInterrupted) != (want == ErrInterrupted.Error()) {
			t.Errorf("got %v, want %q", s.stopped, want)
		}
	}
}

func TestCommitsOfFewRecordsAreSpacedOutAfterTheFirstFew(t *testing.T) {
	// A second and its 1,000 records are worth 1.3 s, and the credit is 3 commits more.
	for records, want := range map[int64]int{1: 1300/40 + 3, 1000: 1000 / 5} {
		s, commits := running(t, 1, p0), 0
		for range 1000 {
			s.after(time.Millisecond)
			s.Wake(p0)
			for orders := s.decide(); orders != ""; orders = s.decide() {
				switch verb, _, _ := strings.Cut(orders, " "); verb {
				case "run":
					s.Returned(s.turns[p0], Outcome{Taken: records, Status: task.Status{Changed: true}})
				case "seal":
					s.sealed(p0)
				default:
					commits++
					s.Committed()
				}
			}
		}
		if commits < want*9/10 || commits > want*11/10 {
			t.Errorf("%d records a millisecond gave %d commits in a second, want about %d", records, commits, want)
		}
	}
}

func TestAmongManyTasksAThreadIsPassedOnBeforeTheNextReview(t *testing.T) {
	ids := make([]plan.TaskID, 10*fewTasks)
	for i := range ids {
		ids[i] = plan.TaskID{Stage: "s", Partition: int32(i)}
	}
	s := newScript(t, 1)
	s.assign(assign.Assignment{Active: ids})
	s.decide()
	s.WriterRenewed(0, nil)
	s.decide()
	s.decide()
	s.Opened(p0)
	s.Opened(p1)
	s.expect("")
	s.after(time.Duration(len(ids)) * reviewGapPerTask)
	s.expect("run " + p0.String())
	s.ends(p0, task.Status{Changed: true})
	s.expect("run " + p1.String())
	s.ends(p1, task.Status{})
	s.Wake(p1)
	s.expect("run " + p1.String())
	s.ends(p1, task.Status{})
	s.expect("")
	s.after(time.Duration(len(ids)) * reviewGapPerTask)
	s.expect("seal " + p0.String())
}
