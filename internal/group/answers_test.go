package group_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/internal/wire"
)

func expectRetry(t *testing.T, what string, err error) {
	t.Helper()
	if err == nil || kafka.Refused(err) {
		t.Errorf("%s gave %v", what, err)
	}
}

func TestAnOffsetThatIsLeftOutIsNotTakenForNone(t *testing.T) {
	r, g := newGroup(t)
	client := r.Client("a")
	for name, spoil := range map[string]func(*kmsg.OffsetFetchResponseGroup){
		"no topic":          func(g *kmsg.OffsetFetchResponseGroup) { g.Topics = nil },
		"no partition":      func(g *kmsg.OffsetFetchResponseGroup) { g.Topics[0].Partitions = g.Topics[0].Partitions[:1] },
		"a partition twice": func(g *kmsg.OffsetFetchResponseGroup) { g.Topics[0].Partitions[1].Partition = 0 },
	} {
		simrig.Amend(r, func(response *kmsg.OffsetFetchResponse) { spoil(&response.Groups[0]) })
		expectRetry(t, name, r.Do(client, func(ctx context.Context) error {
			_, err := group.Stable(ctx, client, g, g.Tasks())
			return err
		}))
	}
	simrig.Amend(r, func(response *kmsg.OffsetFetchResponse) {
		response.Groups[0] = kmsg.OffsetFetchResponseGroup{ErrorCode: kerr.GroupIDNotFound.Code}
	})
	r.Check(r.Do(client, func(ctx context.Context) error {
		_, err := group.Committed(ctx, client, g)
		return err
	}))
}

func TestAGroupThatIsLeftOutIsNotTakenForEmpty(t *testing.T) {
	r, g := newGroup(t)
	a := r.Join("a", g)
	simrig.Amend(r, func(response *kmsg.DescribeGroupsResponse) { response.Groups = nil })
	expectRetry(t, "it", r.Do(a.Client, func(ctx context.Context) error {
		_, err := group.Describe(ctx, a.Client, "app")
		return err
	}))
}

func TestAnOffsetThatIsLeftOutIsNotTakenForMoved(t *testing.T) {
	r, g := newGroup(t)
	client := r.Client("a")
	simrig.Amend(r, func(response *kmsg.OffsetCommitResponse) {
		response.Topics[0].Partitions = response.Topics[0].Partitions[:1]
	})
	expectRetry(t, "it", r.Do(client, func(ctx context.Context) error {
		return group.Move(ctx, client, "app", grouptime.Snapshot{g.Topic(plan.External, "in"): {wire.At(1), wire.At(2)}})
	}))
}

func TestHeartbeatsThatKeepFailingAreReported(t *testing.T) {
	for _, failure := range []*kerr.Error{kerr.CoordinatorNotAvailable, kerr.UnknownServerError} {
		r, g := newGroup(t)
		a := r.Join("a", g)
		simrig.Amend(r, func(response *kmsg.HeartbeatResponse) { response.ErrorCode = failure.Code })
		r.Run(70 * time.Second)
		if !r.Logged("heartbeat", failure.Message) {
			t.Errorf("%s is not in the log", failure.Message)
		}
		r.Kafka.Amend = nil
		mended := r.Now()
		r.Await("a heartbeat", func() bool { return a.View().Confirmed.After(mended) })
	}
}

func TestAMemberRejoinsWhileItsHeartbeatsFail(t *testing.T) {
	r, g := newGroup(t)
	a := r.Join("a", g)
	simrig.Amend(r, func(response *kmsg.HeartbeatResponse) { response.ErrorCode = kerr.UnknownServerError.Code })
	r.Run(simrig.SessionTimeout / 2)
	a.Rejoin()
	r.Await("a new generation", func() bool { return a.View().Generation == 2 })
}

func TestAMemberOfAGroupThatIsGoneBeginsANewTenure(t *testing.T) {
	r, g := newGroup(t)
	a := r.Join("a", g)
	simrig.Amend(r, func(response *kmsg.HeartbeatResponse) { response.ErrorCode = kerr.GroupIDNotFound.Code })
	r.Await("a new tenure", func() bool { return a.View().Tenure > 0 && a.View().Joined })
}

func TestARefusalToJoinNamesItsFix(t *testing.T) {
	for refusal, fix := range map[*kerr.Error]string{kerr.GroupMaxSizeReached: "group.max.size", kerr.InvalidSessionTimeout: "group.max.session.timeout.ms"} {
		r, g := newGroup(t)
		a := r.Join("a", g)
		simrig.Amend(r, func(response *kmsg.JoinGroupResponse) { response.ErrorCode = refusal.Code })
		a.Rejoin()
		r.Await("a refusal", func() bool { return a.Err != nil })
		if !strings.Contains(a.Err.Error(), fix) {
			t.Errorf("got %v", a.Err)
		}
	}
}

// runMember has a member join through franz-go.
func runMember(t *testing.T, brokers []string, appID, topic string, session time.Duration) (*group.Member, <-chan error) {
	settings := config.Default(appID)
	settings.Brokers = brokers
	client, err := franz.Connect(t.Context(), &settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	report := func() assign.Report {
		return assign.Report{Stages: []assign.Stage{{Name: "in", Partitions: 1, Inputs: map[string]int32{topic: 1}}}}
	}
	m, ended := group.New(client, group.Identity{AppID: appID, InstanceID: "a", SessionTimeout: session}, report, func() {}), make(chan error, 1)
	go func() { ended <- m.Run(t.Context()) }()
	return m, ended
}

// franz-go waits 10 s for an answer, which its own sessions of 45 s outlast.
func TestAHeartbeatThatHangsDoesNotCostTheSession(t *testing.T) {
	t.Parallel()
	cluster, swallowed := testrig.Fake(t), make(chan time.Time, 1)
	cluster.ControlKey(kmsg.Heartbeat.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		swallowed <- time.Now()
		return nil, nil, true
	})
	m, _ := runMember(t, cluster.ListenAddrs(), "app", "in", 6*time.Second)
	at := <-swallowed
	testrig.Eventually(t, time.Minute, func() error {
		if !m.View().Confirmed.After(at) {
			return errors.New("the group has not been heard from")
		}
		return nil
	})
	if tenure := m.View().Tenure; tenure != 0 {
		t.Errorf("it is in tenure %d", tenure)
	}
}
