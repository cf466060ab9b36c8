// Package group keeps an instance in its consumer group.
//
// It speaks the classic protocol through franz-go's requests, not its group
// consumer. So rebalancing never waits for a task, a restore or a commit: the
// member claims each task until the engine lets go of it, and the balancer gives
// a claimed task to no one else.
package group

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// Members hear of a rebalance by heartbeat, and a handover takes two of those.
const heartbeatInterval = 200 * time.Millisecond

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
	// tasks can be no one else's until a session timeout after it.
	Confirmed time.Time
}

// A Member is one instance's membership.
type Member struct {
	client   *kgo.Client
	settings *config.Settings
	report   func() assign.Report
	changed  func()
	rejoin   chan struct{}

	// Run's own.
	id         string
	lastJoined int32 // the generation of the last join, synced or not
	joins      int

	// mu makes generation and claims change together.
	mu     sync.Mutex
	view   View
	claims map[plan.TaskID]bool
}

// New returns a member that has not joined. Report describes the instance for
// each join, and changed is told of each new view.
func New(client *kgo.Client, settings *config.Settings, report func() assign.Report, changed func()) *Member {
	return &Member{client: client, settings: settings, report: report, changed: changed, rejoin: make(chan struct{}, 1), claims: map[plan.TaskID]bool{}}
}

// View returns the current view.
func (m *Member) View() View {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.view
}

// Rejoin asks for a rebalance.
func (m *Member) Rejoin() {
	select {
	case m.rejoin <- struct{}{}:
	default:
	}
}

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
	log := m.settings.Log()
	for {
		_, err := kafka.Retry(ctx, log, "join the group", func() (struct{}, error) { return struct{}{}, m.join(ctx) })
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
			"and do not copy state directories: %w", m.settings.InstanceID, err)
	case errors.Is(err, kerr.InvalidSessionTimeout):
		return fmt.Errorf("the broker does not allow a --session-timeout of %v: see its group.min.session.timeout.ms: %w", m.settings.SessionTimeout, err)
	case errors.Is(err, kerr.InconsistentGroupProtocol):
		return fmt.Errorf("the group %s has members that are not Weir's: choose another --app-id: %w", m.settings.AppID, err)
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return fmt.Errorf("group %s: %w", m.settings.AppID, err)
	}
	return err
}

// heartbeat returns nil when it is time to join again.
func (m *Member) heartbeat(ctx context.Context) error {
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group, request.InstanceID = m.settings.AppID, &m.settings.InstanceID
	request.MemberID, request.Generation = m.id, m.lastJoined
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-m.rejoin:
			return nil
		case <-time.After(heartbeatInterval):
		}
		sent := time.Now()
		response, err := request.RequestWith(ctx, m.client)
		if err == nil {
			err = kerr.ErrorForCode(response.ErrorCode)
		}
		switch {
		case err == nil:
			m.mu.Lock()
			m.view.Confirmed = sent
			m.mu.Unlock()
		case kafka.Refused(err):
			return err
		case m.dropped(err), errors.Is(err, kerr.RebalanceInProgress), errors.Is(err, kerr.IllegalGeneration):
			return nil
		}
	}
}

// dropped ends the tenure if the error says that the group has forgotten the member.
func (m *Member) dropped(err error) bool {
	if !errors.Is(err, kerr.UnknownMemberID) {
		return false
	}
	m.id = ""
	m.lose()
	return true
}

func (m *Member) lose() {
	m.mu.Lock()
	defer m.changed()
	defer m.mu.Unlock()
	if m.view.Joined {
		m.settings.Log().Warn("the group went on without this instance: dropping uncommitted work and rejoining")
	}
	m.view = View{Tenure: m.view.Tenure + 1}
	clear(m.claims)
}

// Leave tells the group that the member is gone, so that its tasks move at once.
// Run must have returned.
func (m *Member) Leave(ctx context.Context) error {
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group = m.settings.AppID
	request.Members = []kmsg.LeaveGroupRequestMember{{MemberID: m.id, InstanceID: &m.settings.InstanceID}}
	_, err := request.RequestWith(ctx, m.client)
	return err
}
