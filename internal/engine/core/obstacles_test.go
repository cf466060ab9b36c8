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
	r := ration{timeout: 30 * time.Second}
	commit := func(perSecond int64) time.Duration {
		bytes := int64(buffers)
		if r.bytes > 0 {
			bytes = min(bytes, r.bytes)
		}
		took := time.Duration(bytes) * time.Second / time.Duration(perSecond)
		r.learn(bytes, min(took, r.timeout))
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
