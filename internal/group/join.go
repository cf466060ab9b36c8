package group

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

const (
	protocolType = "consumer"
	protocolName = "weir"
)

// A group on Kafka's newer protocol refuses no consumer, and the broker assigns its partitions.
var errForeignAssignment = fmt.Errorf("its assignment is %w", wire.ErrMalformed)

// join takes the member through one rebalance.
func (m *Member) join(ctx context.Context) error {
	m.rejoin.Take() // this is it
	report := m.currentReport()
	joined, err := m.sendJoin(ctx, &report)
	if err != nil {
		m.dropped(err)
		return err
	}
	missed := m.id != "" && (joined.MemberID != m.id || joined.Generation > m.lastJoined+1)
	m.id, m.lastJoined = joined.MemberID, joined.Generation
	if missed { // the group balanced on an old report, so the claims may be void
		m.lose()
	}
	sent := m.cluster.Now()
	assignment, err := m.sendSync(ctx, joined)
	if err != nil {
		m.dropped(err)
		return err
	}
	if assignment.Fingerprint != report.Fingerprint { // it was made for an earlier run
		assignment = assign.Assignment{Rejoin: true}
	}
	m.adopt(assignment, sent)
	return nil
}

func (m *Member) currentReport() assign.Report {
	report := m.report()
	m.joins++
	report.Version, report.Instance, report.Joins = assign.Version, m.InstanceID, m.joins
	m.mu.Lock()
	defer m.mu.Unlock()
	m.joining = true
	if m.resigned {
		m.id, m.resigned = "", false
	}
	report.Active, report.Generation = slices.SortedFunc(maps.Keys(m.claims), plan.TaskID.Compare), m.view.Generation
	return report
}

func (m *Member) sendJoin(ctx context.Context, report *assign.Report) (*kmsg.JoinGroupResponse, error) {
	request := kmsg.NewPtrJoinGroupRequest()
	request.Group, request.MemberID, request.InstanceID = m.AppID, m.id, &m.InstanceID
	request.SessionTimeoutMillis = int32(m.SessionTimeout.Milliseconds())
	// Longer than the session, so that a dead member is dropped and not waited out.
	request.RebalanceTimeoutMillis = request.SessionTimeoutMillis + 5000
	request.ProtocolType = protocolType
	request.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: protocolName, Metadata: report.Encode()}}
	response, err := request.RequestWith(ctx, m.cluster)
	if err == nil && errors.Is(kerr.ErrorForCode(response.ErrorCode), kerr.MemberIDRequired) {
		request.MemberID = response.MemberID
		response, err = request.RequestWith(ctx, m.cluster)
	}
	if err != nil {
		return nil, err
	}
	return response, kerr.ErrorForCode(response.ErrorCode)
}

func (m *Member) sendSync(ctx context.Context, joined *kmsg.JoinGroupResponse) (assign.Assignment, error) {
	request := kmsg.NewPtrSyncGroupRequest()
	request.Group, request.MemberID, request.InstanceID = m.AppID, m.id, &m.InstanceID
	request.Generation, request.ProtocolType, request.Protocol = joined.Generation, new(protocolType), new(protocolName)
	if joined.LeaderID == m.id && !joined.SkipAssignment {
		request.GroupAssignment = m.lead(joined.Members)
	}
	response, err := request.RequestWith(ctx, m.cluster)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return assign.Assignment{}, err
	}
	assignment, err := assign.DecodeAssignment(response.MemberAssignment)
	if errors.Is(err, wire.ErrMalformed) {
		err = errForeignAssignment
	}
	return assignment, err
}

func (m *Member) lead(members []kmsg.JoinGroupResponseMember) (answers []kmsg.SyncGroupRequestGroupAssignment) {
	var reports []assign.Report
	for _, member := range members {
		report, err := assign.DecodeReport(member.ProtocolMetadata)
		if err != nil {
			m.cluster.Log().Warn("a member gets no tasks", "member", member.MemberID, "error", err)
			continue
		}
		reports, answers = append(reports, report), append(answers, kmsg.SyncGroupRequestGroupAssignment{MemberID: member.MemberID})
	}
	for i, assignment := range assign.Balance(reports) {
		answers[i].MemberAssignment = assignment.Encode(&reports[i])
	}
	return answers
}

func (m *Member) adopt(assignment assign.Assignment, confirmed time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.resigned { // during this join, and the next is already asked for
		return
	}
	defer m.changed()
	m.joining = false
	m.assigned.Send()
	for _, id := range assignment.Active {
		m.claims[id] = true
	}
	assignment.Rejoin = assignment.Rejoin || len(m.claims) > len(assignment.Active)
	m.view = View{Tenure: m.view.Tenure, Assignment: assignment, Joined: true, MemberID: m.id, Generation: m.lastJoined, Confirmed: confirmed}
}
