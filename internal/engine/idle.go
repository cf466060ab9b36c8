package engine

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/group/offsets"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/task"
)

// An idle partition's time trails the group's by up to this much.
const followInterval = 200 * time.Millisecond

// followGroup moves this instance's idle partitions on with the group's time.
func (s *session) followGroup(ctx context.Context) error {
	idler := grouptime.Idler{Advance: s.settings.IdleAdvance}
	anyIdle := make(chan bool, 1)
	for kafka.Sleep(ctx, followInterval) == nil {
		s.post(func() { anyIdle <- len(s.idleRunners()) > 0 })
		if !<-anyIdle {
			idler = grouptime.Idler{Advance: idler.Advance}
			continue
		}
		snapshot, err := offsets.Committed(ctx, s.client, s.settings.AppID, s.graph)
		if err != nil {
			continue // time waits, as it does for the fetches
		}
		clocks := idler.Targets(snapshot, time.Now())
		s.post(func() {
			for _, r := range s.idleRunners() {
				r.send(func(t *task.Task) { t.Follow(clocks) })
			}
		})
	}
	return nil
}

func (s *session) idleRunners() (idle []*runner) {
	for _, r := range s.runners {
		if r.running() && r.status.Idle && !s.draining && len(r.errands) == 0 {
			idle = append(idle, r)
		}
	}
	return idle
}
