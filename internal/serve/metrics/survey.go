package metrics

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// A Survey is where the whole group stands, as Kafka tells it. So lag is right even for
// a task that is stuck, and the counts outlast any instance.
type Survey struct {
	At     time.Time
	Inputs map[plan.TaskID][]Input
	// Acked and Failed count committed records and dead letters, by their source's label.
	Acked, Failed Figures
	// Lag is that of the app's inputs, without its repartitions.
	Lag int64
	// StoreBytes is this instance's alone.
	StoreBytes map[string]int64
}

// An Input is one partition that a task reads.
type Input struct {
	Topic          string
	Lag, Watermark int64
}

// TakeSurvey asks Kafka.
func TakeSurvey(ctx context.Context, cluster kafka.Cluster, g *plan.Graph) (*Survey, error) {
	committed, err := group.Committed(ctx, cluster, g)
	if err != nil {
		return nil, err
	}
	s := &Survey{At: time.Now(), Inputs: map[plan.TaskID][]Input{}, Acked: Figures{}, Failed: Figures{}}
	bounds, err := kafka.BoundsOf(ctx, cluster, g.TopicsWhere(func(t *plan.Topic) bool { return t.Reader != nil }))
	if err != nil {
		return nil, err
	}
	for topic, positions := range committed {
		for partition, p := range positions {
			id := plan.TaskID{Stage: topic.Reader.Stage.Name, Partition: int32(partition)}
			lag := max(0, bounds.Ends[topic][partition]-max(p.Offset, bounds.Starts[topic][partition]))
			s.Inputs[id] = append(s.Inputs[id], Input{topic.Kafka, lag, p.Watermark})
			s.Failed[topic.Reader.Label] += float64(p.Dead)
			if topic.IsInput() {
				s.Acked[topic.Reader.Label] += float64(p.Taken)
				s.Lag += lag
			}
		}
	}
	return s, nil
}

// Surveyed adds a survey, and the instance's own counts, to the history.
func (m *Meter) Surveyed(s *Survey) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.survey, m.tally.Acked, m.tally.Failed = s, s.Acked, s.Failed
	m.history.add(Sample{At: s.At, Lag: s.Lag, Tally: m.tally.clone()})
}

// Survey returns the last, which is empty if there has been none.
func (m *Meter) Survey() *Survey {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.survey == nil {
		return new(Survey)
	}
	return m.survey
}
