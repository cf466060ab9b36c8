package group

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/kafka"
)

// A Description is a group as its coordinator sees it.
type Description struct {
	State   string
	Members []Described
}

// Described is one member. During a rebalance its report and its assignment are empty.
type Described struct {
	Instance, Host string
	Report         assign.Report
	Assignment     assign.Assignment
}

// Describe returns an app's group, which has no members if it does not exist.
func Describe(ctx context.Context, cluster kmsg.Requestor, appID string) (d Description, err error) {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{appID}
	response, err := request.RequestWith(ctx, cluster)
	if err != nil {
		return d, err
	}
	if len(response.Groups) != 1 {
		return d, fmt.Errorf("group %s: %w", appID, errLeftOut)
	}
	group := response.Groups[0]
	if err := kerr.ErrorForCode(group.ErrorCode); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return d, err
	}
	d.State = group.State
	for _, member := range group.Members {
		described := Described{Instance: member.MemberID, Host: member.ClientHost}
		if member.InstanceID != nil {
			described.Instance = *member.InstanceID
		}
		described.Report, _ = assign.DecodeReport(member.ProtocolMetadata)
		described.Assignment, _ = assign.DecodeAssignment(member.MemberAssignment)
		d.Members = append(d.Members, described)
	}
	return d, nil
}

// CheckStopped refuses an app that has instances.
func CheckStopped(ctx context.Context, cluster kmsg.Requestor, appID string) error {
	described, err := Describe(ctx, cluster, appID)
	if err != nil || len(described.Members) == 0 {
		return err
	}
	var running []string
	for _, m := range described.Members {
		running = append(running, fmt.Sprintf("%s on %s", m.Instance, strings.TrimPrefix(m.Host, "/")))
	}
	return kafka.Permanent{Err: fmt.Errorf("%s is running (%s): stop every instance first; one that was killed, or stopped with --keep-place, counts until its session timeout has passed",
		appID, strings.Join(running, ", "))}
}
