package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/wire"
)

// A partition is what Kafka says of one that a task reads.
type partition struct {
	kafka.Reading
	start, stable, end kafka.Finding
	position           wire.Position
	waitingFor         string
}

// wait says what would move an input's partition on, given what its owner says of itself.
func (p *partition) wait(owner *Member, idleTimeout time.Duration) string {
	timeout, read := p.Topic.IdleTimeoutUnder(idleTimeout), max(p.position.Offset, p.start.Offset)
	switch {
	case p.end.Err != nil:
		return fmt.Sprintf("its leader: %v", p.end.Err)
	case p.stable.Err == nil && read >= p.stable.Offset && p.stable.Offset < p.end.Offset && p.Topic.IsInput():
		return fmt.Sprintf("the end of a transaction that is open at offset %d", p.stable.Offset)
	case !p.Topic.HasClock():
		return ""
	case owner == nil:
		return "an instance to run its task"
	case read < p.end.Offset && owner.Ready != nil && !*owner.Ready:
		return fmt.Sprintf("the instance %s, which is not ready", owner.Member)
	case read < p.end.Offset:
		return "its lag to be read"
	case timeout == 0:
		return "a newer record"
	case !p.position.Idle:
		return "a newer record, or its idle timeout"
	case timeout == config.AutoIdle:
		return "a newer record in any partition, as it is idle; if it is far behind them it first waits 5 minutes, which --idle-timeout shortens"
	}
	return "a newer record in any partition, as it is idle"
}

// holdsTimeBack names, for each set of inputs whose times meet, the partition that is furthest
// behind; and of the other inputs, one that cannot be read on.
func holdsTimeBack(partitions []*partition) string {
	var lowest []*partition
	for _, p := range partitions {
		if !p.Topic.IsInput() || !p.Topic.Reader.Timed && p.waitingFor == "" {
			continue
		}
		switch i := slices.IndexFunc(lowest, func(l *partition) bool {
			return l.Topic.Clock == p.Topic.Clock && l.Topic.Reader.Timed == p.Topic.Reader.Timed
		}); {
		case i < 0:
			lowest = append(lowest, p)
		case p.holdsBack(lowest[i]):
			lowest[i] = p
		}
	}
	var reasons []string
	for _, p := range lowest {
		reasons = append(reasons, fmt.Sprintf("%s, partition %d, waits for %s", p.Topic.Kafka, p.Partition, p.waitingFor))
	}
	return strings.Join(reasons, "; ")
}

// holdsBack takes an idle partition that is level with another for its follower.
func (p *partition) holdsBack(other *partition) bool {
	return p.position.Watermark < other.position.Watermark || p.position.Watermark == other.position.Watermark && other.position.Idle && !p.position.Idle
}
