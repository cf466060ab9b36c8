package core

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

func TestCommitsShrinkToFitAQuotaAndGrowOnceItIsLifted(t *testing.T) {
	const buffers = 36 << 20
	r, now := ration{timeout: 30 * time.Second}, time.Unix(0, 0)
	commit := func(perSecond int64) time.Duration {
		bytes := int64(buffers)
		if r.bytes > 0 {
			bytes = min(bytes, r.bytes)
		}
		took := time.Duration(bytes) * time.Second / time.Duration(perSecond)
		now = now.Add(min(took, r.timeout))
		r.learn(bytes, min(took, r.timeout), now)
		return took
	}
	for _, quota := range []int64{1 << 20, 20 << 10} {
		for try := range 20 {
			if took := commit(quota); try >= 3 && took > r.timeout/2 {
				t.Fatalf("at %d bytes a second, commit %d takes %v", quota, try, took)
			}
		}
	}
	for range 20 {
		commit(1 << 30)
	}
	if r.bytes != 0 && r.bytes < buffers {
		t.Errorf("the ration is still %d bytes", r.bytes)
	}
}

func TestOneSlowCommitDoesNotHoldBackABusyTaskAmongIdleOnes(t *testing.T) {
	const tasks, buffers, quick = 8, 36 << 20, 100 * time.Millisecond
	r, paused := ration{timeout: 30 * time.Second}, time.Unix(0, 0)
	r.learn(100, 10*time.Second, paused)
	for now := paused; r.bytes < buffers; now = now.Add(quick) {
		if now.Sub(paused) > 2*time.Minute || now.Sub(paused) < time.Second && r.bytes != minCommitBytes {
			t.Fatalf("after %v, the ration is %d bytes", now.Sub(paused), r.bytes)
		}
		r.learn(r.bytes/tasks, quick, now)
	}
}

func TestOnlyAResultThatIsRejectedLetsTheInstanceGoOn(t *testing.T) {
	for role, goesOn := range map[plan.Role]bool{plan.External: true, plan.Changelog: false, plan.Repartition: false} {
		s := running(t, 1, p0)
		s.commit(p0)
		out := &plan.Out{Topic: &plan.Topic{Role: role}}
		out.Value = []byte("it")
		if got := s.CommitFailed(kafka.Rejected{{Out: out, Cause: kerr.InvalidRecord}}); got != goesOn || strings.Contains(s.decide(), "refuse it") != goesOn {
			t.Errorf("with the role %d, going on is %t", role, got)
		}
	}
}

func TestCommitsAreOwedFromTheFirstThatFails(t *testing.T) {
	s := running(t, 1, p0)
	s.commit(p0)
	began := s.now
	s.after(time.Minute)
	s.CommitFailed(errUnknown)
	s.after(time.Minute)
	if since := s.Uncommitted(); !since.Equal(began) {
		t.Errorf("got %v, want %v", since, began)
	}
}
