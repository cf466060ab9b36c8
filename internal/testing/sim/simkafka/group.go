package simkafka

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/testing/sim/simhost"
)

// The states of a group, by Kafka's names.
const (
	empty      = "Empty"
	preparing  = "PreparingRebalance"
	completing = "CompletingRebalance"
	stable     = "Stable"
)

// A group speaks the classic protocol, and has only static members.
type group struct {
	world      *simhost.World
	state      string
	generation int32
	members    []*member
	leader     *member
	ids        int
	evicted    []string
}

type member struct {
	id, instance         string
	metadata, assignment []byte
	session              time.Duration
	heardAt              time.Time
	// A member cannot expire while one of its requests is held.
	joining func(*kmsg.JoinGroupResponse)
	syncing func(*kmsg.SyncGroupResponse)
}

// Members returns the instances that are in the group.
func (c *Cluster) Members() (instances []string) {
	for _, m := range c.group.members {
		instances = append(instances, m.instance)
	}
	return instances
}

func (g *group) find(instance *string) *member {
	if i := slices.IndexFunc(g.members, func(m *member) bool { return m.instance == *instance }); i >= 0 {
		return g.members[i]
	}
	return nil
}

func (g *group) identify(id string, instance *string) (*member, *kerr.Error) {
	switch m := g.find(instance); {
	case m == nil:
		return nil, kerr.UnknownMemberID
	case m.id != id:
		return nil, kerr.FencedInstanceID
	default:
		return m, nil
	}
}

// fence refuses all but a member of this generation.
func (g *group) fence(id string, instance *string, generation int32) *kerr.Error {
	_, err := g.identify(id, instance)
	if err == nil && generation != g.generation {
		return kerr.IllegalGeneration
	}
	return err
}

func (m *member) refuseHeld(err *kerr.Error) {
	if m.joining != nil {
		m.joining(&kmsg.JoinGroupResponse{ErrorCode: err.Code})
	}
	if m.syncing != nil {
		m.syncing(&kmsg.SyncGroupResponse{ErrorCode: err.Code})
	}
	m.joining, m.syncing = nil, nil
}

func (g *group) join(r *kmsg.JoinGroupRequest, reply func(*kmsg.JoinGroupResponse)) {
	m, err := g.identify(r.MemberID, r.InstanceID)
	metadata := r.Protocols[0].Metadata
	var settled bool // it needs no rebalance
	switch {
	case r.MemberID == "":
		m, settled = g.enrol(r), err == kerr.FencedInstanceID && g.state == stable
	case err != nil:
		reply(&kmsg.JoinGroupResponse{ErrorCode: err.Code})
		return
	default:
		settled = bytes.Equal(metadata, m.metadata) && (g.state == completing || g.state == stable && m != g.leader)
	}
	m.metadata, m.heardAt = metadata, g.world.Now()
	if settled {
		response := g.joined(m)
		response.SkipAssignment = g.state == stable
		reply(response)
		return
	}
	m.refuseHeld(kerr.RebalanceInProgress)
	m.joining = reply
	g.rebalance(time.Duration(r.RebalanceTimeoutMillis) * time.Millisecond)
}

// enrol gives an instance a new member ID, which fences its last.
func (g *group) enrol(r *kmsg.JoinGroupRequest) *member {
	m := g.find(r.InstanceID)
	if m == nil {
		m = &member{instance: *r.InstanceID, session: time.Duration(r.SessionTimeoutMillis) * time.Millisecond}
		g.members = append(g.members, m)
		g.world.After(m.session, func() { g.checkSession(m) })
	}
	m.refuseHeld(kerr.FencedInstanceID)
	g.ids++
	m.id = fmt.Sprintf("%s-%d", m.instance, g.ids)
	return m
}

func (g *group) checkSession(m *member) {
	if m.joining != nil || m.syncing != nil {
		m.heardAt = g.world.Now()
	}
	switch left := m.session - g.world.Now().Sub(m.heardAt); {
	case !slices.Contains(g.members, m):
	case left > 0:
		g.world.After(left, func() { g.checkSession(m) })
	default:
		g.world.Note("kafka", "drops %s, whose session has expired", m.instance)
		g.remove(m)
	}
}

func (g *group) remove(m *member) {
	m.refuseHeld(kerr.UnknownMemberID)
	g.members = slices.DeleteFunc(g.members, func(other *member) bool { return other == m })
	g.rebalance(m.session + 5*time.Second)
}

func (g *group) rebalance(timeout time.Duration) {
	if g.state != preparing {
		g.state = preparing
		for _, m := range g.members {
			if m.syncing != nil {
				m.refuseHeld(kerr.RebalanceInProgress)
			}
		}
		generation := g.generation
		g.world.After(timeout, func() { // static members that have not joined stay
			if g.generation == generation && slices.ContainsFunc(g.members, (*member).hasJoined) {
				g.nextGeneration()
			}
		})
	}
	if !slices.ContainsFunc(g.members, func(m *member) bool { return !m.hasJoined() }) {
		g.nextGeneration()
	}
}

func (m *member) hasJoined() bool { return m.joining != nil }

func (g *group) nextGeneration() {
	g.generation++
	g.world.Note("kafka", "begins generation %d, with %d members", g.generation, len(g.members))
	if len(g.members) == 0 {
		g.state = empty
		return
	}
	g.state = completing
	if g.leader == nil || !g.leader.hasJoined() {
		g.leader = g.members[slices.IndexFunc(g.members, (*member).hasJoined)]
	}
	for _, m := range g.members {
		m.assignment = nil
		if m.hasJoined() {
			m.joining(g.joined(m))
			m.joining, m.heardAt = nil, g.world.Now()
		}
	}
}

func (g *group) joined(m *member) *kmsg.JoinGroupResponse {
	response := &kmsg.JoinGroupResponse{Generation: g.generation, MemberID: m.id, LeaderID: g.leader.id}
	if m == g.leader {
		for _, other := range g.members {
			response.Members = append(response.Members, kmsg.JoinGroupResponseMember{MemberID: other.id, ProtocolMetadata: other.metadata})
		}
	}
	return response
}

func (g *group) sync(r *kmsg.SyncGroupRequest, reply func(*kmsg.SyncGroupResponse)) {
	err := g.fence(r.MemberID, r.InstanceID, r.Generation)
	if err == nil && g.state == preparing {
		err = kerr.RebalanceInProgress
	}
	if err != nil {
		reply(&kmsg.SyncGroupResponse{ErrorCode: err.Code})
		return
	}
	sender := g.find(r.InstanceID)
	sender.refuseHeld(kerr.RebalanceInProgress)
	sender.syncing = reply
	if g.state == completing && sender == g.leader {
		g.state = stable
		for _, given := range r.GroupAssignment {
			g.members[slices.IndexFunc(g.members, func(m *member) bool { return m.id == given.MemberID })].assignment = given.MemberAssignment
		}
	}
	for _, m := range g.members {
		if g.state == stable && m.syncing != nil {
			m.syncing(&kmsg.SyncGroupResponse{MemberAssignment: m.assignment})
			m.syncing, m.heardAt = nil, g.world.Now()
		}
	}
}

func (g *group) heartbeat(r *kmsg.HeartbeatRequest) kmsg.Response {
	err := g.fence(r.MemberID, r.InstanceID, r.Generation)
	if err == nil {
		g.find(r.InstanceID).heardAt = g.world.Now()
	}
	if err == nil && g.state == preparing {
		err = kerr.RebalanceInProgress
	}
	return &kmsg.HeartbeatResponse{ErrorCode: code(err)}
}

func (g *group) leave(r *kmsg.LeaveGroupRequest) kmsg.Response {
	leaving := r.Members[0]
	if leaving.InstanceID == nil {
		return g.evict(leaving.MemberID)
	}
	_, err := g.identify(leaving.MemberID, leaving.InstanceID)
	if m := g.find(leaving.InstanceID); m != nil && (err == nil || leaving.MemberID == "") {
		g.world.Note("kafka", "lets %s leave", m.instance)
		g.remove(m)
		err = nil
	}
	return &kmsg.LeaveGroupResponse{Members: []kmsg.LeaveGroupResponseMember{{ErrorCode: code(err)}}}
}

// evict is a leave by member ID alone, which Weir sends only for a peer.
func (g *group) evict(id string) kmsg.Response {
	err := kerr.UnknownMemberID
	if i := slices.IndexFunc(g.members, func(m *member) bool { return m.id == id }); i >= 0 {
		m := g.members[i]
		g.world.Note("kafka", "evicts %s", m.instance)
		g.evicted, err = append(g.evicted, m.instance), nil
		g.remove(m)
	}
	return &kmsg.LeaveGroupResponse{Members: []kmsg.LeaveGroupResponseMember{{ErrorCode: code(err)}}}
}

// Evicted returns the instances that peers have removed from the group, in order.
func (c *Cluster) Evicted() []string { return c.group.evicted }

func (g *group) describe() kmsg.Response {
	described := kmsg.DescribeGroupsResponseGroup{State: g.state}
	for _, m := range g.members {
		answer := kmsg.DescribeGroupsResponseGroupMember{MemberID: m.id, InstanceID: &m.instance}
		if g.state == stable {
			answer.ProtocolMetadata, answer.MemberAssignment = m.metadata, m.assignment
		}
		described.Members = append(described.Members, answer)
	}
	return &kmsg.DescribeGroupsResponse{Groups: []kmsg.DescribeGroupsResponseGroup{described}}
}
