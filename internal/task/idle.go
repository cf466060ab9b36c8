package task

import (
	"slices"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
)

// Targets says where the watermarks of idle or draining inputs should be.
type Targets interface {
	Of(topic *plan.Topic, partition int32) (watermark int64, ok bool)
}

// AutoIdleAfter is the silence, in milliseconds, that makes a partition idle under
// config.AutoIdle.
const AutoIdleAfter = 10_000

// idleAfter returns the silence that makes a topic's partitions idle, or 0 if none does.
func (p *Policy) idleAfter(topic *plan.Topic) int64 {
	switch timeout := topic.IdleTimeoutUnder(p.IdleTimeout); timeout {
	case 0:
		return 0
	case config.AutoIdle:
		return AutoIdleAfter
	default:
		return max(timeout.Milliseconds(), 1)
	}
}

func (s *inputs) idle() bool {
	return slices.ContainsFunc(s.all, func(in *input) bool { return in.position.Idle })
}

// setStatus sets what the positions tell the group, and returns when an input may next fall idle.
func (s *inputs) setStatus(busy bool, short int64) (idleAt int64) {
	idleAt = never
	for _, in := range s.all {
		in.position.Busy, in.position.Short = busy, short
		if in.idleAfter > 0 && !in.position.Idle && !in.behind() {
			in.position.Idle = s.clock.now-in.heardAt >= in.idleAfter
			if !in.position.Idle {
				idleAt = min(idleAt, in.heardAt+in.idleAfter)
			}
		}
	}
	return idleAt
}

func (s *inputs) follow(targets Targets) {
	for _, in := range s.all {
		resting := in.position.Draining || in.position.Idle && !in.behind()
		if watermark, ok := targets.Of(in.topic, in.partition); ok && resting && !in.packed {
			in.followed, in.followedAt = max(in.followed, watermark), in.position.Offset
			s.clock.raise(in, watermark)
		}
	}
}
