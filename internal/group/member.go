// Package group keeps an instance in its consumer group, and reads where the group
// stands.
//
// # Handover
//
// A task moves in two rebalances, and the group never waits for it. A member claims
// each task from the moment that it is assigned until the engine has committed and
// closed it, and lists its claims in every join. The leader gives a claimed task to
// no one else. So the first rebalance only takes the task from its owner's
// assignment; the owner finishes, releases the claim and rejoins; and the second
// gives the task to its new owner. A task with state is not even taken away until the
// new owner, as a standby, reports a warm copy.
//
// A member that the group has dropped, or that has missed a generation, cannot know
// who has run its tasks since. Its tenure ends: it forgets its claims, and the engine
// all that is not committed. The broker refuses its commits meanwhile, by member ID
// and generation.
//
// franz-go's group consumer was turned down because it revokes partitions in a
// callback, which would make a rebalance wait for a handler, a restore or a commit.
package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// ErrLost means that others may have run this member's tasks.
var ErrLost = errors.New("this instance lost its place in the group")

// A Tenure numbers an unbroken stay in the group. Within one, no other member has
// committed for a task that this one claims. Work never outlives its tenure.
type Tenure int

// A View is the member's place in the group.
type View struct {
	Tenure Tenure
	assign.Assignment
	// Joined is false until the tenure's first assignment.
	Joined     bool
	MemberID   string
	Generation int32
	// Confirmed is when a request was sent that the group has since accepted. The
	// session lasts until its timeout after that.
	Confirmed time.Time
	// lease is the soonest that a peer can find the member silent, or zero if none can.
	lease time.Time
}

// Overdue reports whether the member's beats are so late that a peer may have evicted it.
func (v *View) Overdue(now time.Time) bool { return !v.lease.IsZero() && now.After(v.lease) }

// An Identity is how an instance presents itself to its group.
type Identity struct {
	AppID, InstanceID string
	SessionTimeout    time.Duration
	// TransactionTimeout is zero unless the user has set one.
	TransactionTimeout time.Duration
}

// A Member is one instance's membership.
type Member struct {
	Identity
	cluster kafka.Cluster
	report  func() assign.Report
	changed func()
	rejoin  host.Signal
	// assigned wakes Beat.
	assigned host.Signal

	// Run's own.
	id         string
	lastJoined int32 // the generation of the last join, synced or not
	joins      int

	// mu makes generation and claims change together.
	mu     sync.Mutex
	view   View
	claims map[plan.TaskID]bool
	// resigned means that the member ID must not be used again.
	resigned bool
	// joining lasts from a report until its assignment.
	joining bool
}

// New returns a member that has not joined. Report describes the instance for
// each join, and changed, which must not block, is told of each new view.
func New(cluster kafka.Cluster, identity Identity, report func() assign.Report, changed func()) *Member {
	return &Member{
		Identity: identity, cluster: cluster, report: report, changed: changed,
		rejoin: host.NewSignal(), assigned: host.NewSignal(), claims: map[plan.TaskID]bool{},
	}
}

// View returns the current view.
func (m *Member) View() View {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.view
}

// Rejoin asks for a rebalance.
func (m *Member) Rejoin() { m.rejoin.Send() }

// Release gives up the tasks that are neither assigned nor still running. Once the
// last has gone it rejoins, so that their new owners can have them.
func (m *Member) Release(running func(plan.TaskID) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.view.Rejoin {
		return
	}
	maps.DeleteFunc(m.claims, func(id plan.TaskID, _ bool) bool { return !running(id) && !slices.Contains(m.view.Active, id) })
	if len(m.claims) == len(m.view.Active) {
		m.view.Rejoin = false
		m.Rejoin()
	}
}

// Run stays in the group until the context ends or the group refuses the member.
func (m *Member) Run(ctx context.Context) error {
	for {
		err := kafka.Persist(ctx, m.cluster, "join the group", func() error { return m.join(ctx) })
		if err == nil {
			err = m.heartbeat(ctx)
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			return m.Explain(err)
		}
	}
}

// Explain adds the cause and the fix to a refusal by the group.
func (m *Member) Explain(err error) error {
	switch {
	case errors.Is(err, kerr.FencedInstanceID):
		return fmt.Errorf("another instance has joined with this one's ID, %q: give each its own --instance-id, "+
			"and do not copy state directories: %w", m.InstanceID, err)
	case errors.Is(err, kerr.InvalidSessionTimeout):
		return fmt.Errorf("the broker does not allow a --session-timeout of %v: see its group.min.session.timeout.ms and group.max.session.timeout.ms: %w", m.SessionTimeout, err)
	case errors.Is(err, kerr.GroupMaxSizeReached):
		return fmt.Errorf("the group %s is full: run fewer instances, or raise the broker's group.max.size: %w", m.AppID, err)
	case errors.Is(err, kerr.InconsistentGroupProtocol), errors.Is(err, errForeignAssignment):
		return fmt.Errorf("the group %s has members that are not Weir's: choose another --app-id: %w", m.AppID, err)
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return fmt.Errorf("group %s: %w", m.AppID, err)
	}
	return err
}

// dropped ends the tenure if the error says that the group has forgotten the member.
func (m *Member) dropped(err error) bool {
	if !errors.Is(err, kerr.UnknownMemberID) && !errors.Is(err, kerr.GroupIDNotFound) {
		return false
	}
	m.id = ""
	m.lose()
	return true
}

func (m *Member) lose() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.view.Joined {
		m.cluster.Log().Warn("the group went on without this instance: dropping uncommitted work and rejoining")
	}
	m.endTenure()
}

func (m *Member) endTenure() {
	m.view = View{Tenure: m.view.Tenure + 1}
	clear(m.claims)
	m.changed()
}

// Resign ends a tenure, if it has not ended. The member joins again under a new member
// ID, as after a restart, so in a stable group it keeps its tasks with no rebalance.
func (m *Member) Resign(tenure Tenure) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.view.Tenure == tenure {
		m.resigned = true
		m.endTenure()
		m.Rejoin()
	}
}

// strayJoinWait is for a first join that was given up unanswered. It is on another
// connection, so it may reach the broker after the request to leave.
const strayJoinWait = 250 * time.Millisecond

// Leave tells the group that the member is gone, so that its tasks move at once. It
// tries until the context ends. Run must have returned.
func (m *Member) Leave(ctx context.Context) error {
	if !m.HasJoined() {
		return nil
	}
	return m.leave(ctx)
}

// HasJoined reports whether the member has ever tried to. Run must have returned.
func (m *Member) HasJoined() bool { return m.joins > 0 }

// Vacate is Leave for a place that an earlier member of this instance has kept.
func Vacate(ctx context.Context, cluster kafka.Cluster, identity Identity) error {
	return (&Member{Identity: identity, cluster: cluster}).leave(ctx)
}

func (m *Member) leave(ctx context.Context) error {
	var last error
	err := kafka.Persist(ctx, m.cluster, "leave the group", func() error {
		err := m.sendLeave(ctx)
		if err == nil && m.id == "" && m.cluster.Sleep(ctx, strayJoinWait) == nil {
			err = m.sendLeave(ctx)
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		return err
	})
	if err != nil {
		return last
	}
	return nil
}

func (m *Member) sendLeave(ctx context.Context) error {
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group = m.AppID
	request.Members = []kmsg.LeaveGroupRequestMember{{MemberID: m.id, InstanceID: &m.InstanceID}}
	response, err := request.RequestWith(ctx, m.cluster)
	if err != nil {
		return err
	}
	code := response.ErrorCode
	for _, member := range response.Members {
		code = cmp.Or(code, member.ErrorCode)
	}
	switch code {
	case kerr.UnknownMemberID.Code, kerr.GroupIDNotFound.Code, kerr.FencedInstanceID.Code: // it is out already
		return nil
	}
	return kerr.ErrorForCode(code)
}
