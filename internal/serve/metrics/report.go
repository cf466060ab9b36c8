package metrics

import (
	"time"

	"github.com/weirstream/weir/internal/engine"
)

// The spans of time that a Report has figures for.
const (
	Moment     = 10 * time.Second
	TenMinutes = 10 * time.Minute
	ThreeHours = 3 * time.Hour
	Day        = historyLength
	AllTime    = time.Duration(0)
)

// A Report is what an instance tells the others of itself.
type Report struct {
	Instance string
	Started  time.Time
	Standing *engine.Standing
	Recent   Recent
	// Spans has the instance's own counts over each span, and the group's at its start.
	Spans map[time.Duration]Tally
}

// Report returns the instance's.
func (m *Meter) Report() Report {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := Report{Instance: m.settings.InstanceID, Started: m.Started, Standing: m.Standing(), Recent: m.recent, Spans: map[time.Duration]Tally{}}
	for _, span := range []time.Duration{Moment, TenMinutes, ThreeHours, Day, AllTime} {
		start, own := newTally(), m.tally.clone()
		if span != AllTime {
			start = m.history.at(time.Now().Add(-span))
		}
		own.addOwn(start, -1)
		own.Acked, own.Failed = start.Acked, start.Failed
		r.Spans[span] = own
	}
	return r
}

// A Group is the reports of the instances that answered, oldest first, and a survey.
type Group struct {
	Reports []Report
	// Silent has the members that did not answer.
	Silent []string
	Survey *Survey
}

// Over returns the group's counts over a span. The oldest instance knows best where
// the span began.
func (g *Group) Over(span time.Duration) Tally {
	sum := newTally()
	for _, r := range g.Reports {
		sum.addOwn(r.Spans[span], 1)
	}
	start := g.Reports[0].Spans[span]
	for step, n := range g.Survey.Acked {
		sum.Acked[step] = max(0, n-start.Acked[step])
	}
	for step, n := range g.Survey.Failed {
		sum.Failed[step] = max(0, n-start.Failed[step])
	}
	return sum
}
