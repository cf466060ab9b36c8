package group

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
)

// Members hear of a rebalance by heartbeat, and a handover takes two of those.
const heartbeatInterval = 200 * time.Millisecond

// heartbeat returns nil when it is time to join again.
func (m *Member) heartbeat(ctx context.Context) error {
	line := &line{main: m.cluster, shortest: m.SessionTimeout / 3}
	defer line.closeSpare()
	for errors.Is(m.cluster.Wait(ctx, m.rejoin, heartbeatInterval), host.ErrTimeout) {
		rejoin, err := kafka.Retry(ctx, m.cluster, "send a heartbeat to the group", func() (bool, error) {
			if m.rejoin.Take() {
				return true, nil
			}
			err := m.sendHeartbeat(ctx, line)
			if m.dropped(err) || errors.Is(err, kerr.RebalanceInProgress) || errors.Is(err, kerr.IllegalGeneration) {
				return true, nil
			}
			return false, err
		})
		if rejoin || err != nil {
			return err
		}
	}
	return nil
}

func (m *Member) sendHeartbeat(ctx context.Context, through kmsg.Requestor) error {
	request, sent := kmsg.NewPtrHeartbeatRequest(), m.cluster.Now()
	request.Group, request.InstanceID = m.AppID, &m.InstanceID
	request.MemberID, request.Generation = m.id, m.lastJoined
	response, err := request.RequestWith(ctx, through)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.view.Confirmed = sent
	}
	return err
}

// A line carries heartbeats. franz-go keeps a silent connection for as long as a session
// lasts by default, and a heartbeat waits there behind any other request. So after a part
// of the session, the line changes between the instance's connections and spare ones. A
// coordinator that is only slow is waited for longer each time, until it is heard.
type line struct {
	main, spare kafka.Cluster
	endSpare    context.CancelFunc
	shortest    time.Duration
	// took is how long the last request was waited for.
	took time.Duration
}

func (l *line) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	waiting, cancel := l.main.WithTimeout(ctx, min(max(l.shortest, 2*l.took), time.Minute))
	defer cancel()
	through, sent := l.main, l.main.Now()
	if l.spare != nil {
		through = l.spare
	}
	response, err := through.Request(waiting, request)
	l.took = l.main.Now().Sub(sent)
	if err == nil || waiting.Err() == nil || ctx.Err() != nil {
		return response, err
	}
	l.change(ctx)
	return nil, fmt.Errorf("the group's coordinator gave no answer in %v: %w", l.took.Round(time.Millisecond), err)
}

func (l *line) change(ctx context.Context) {
	if l.spare != nil {
		l.closeSpare()
		return
	}
	ctx, end := context.WithCancel(ctx)
	spare, err := l.main.Fork(ctx)
	if err != nil { // the main ones may yet answer
		end()
		return
	}
	l.spare, l.endSpare = spare, end
}

func (l *line) closeSpare() {
	if l.spare != nil {
		l.endSpare()
		l.spare = nil
	}
}
