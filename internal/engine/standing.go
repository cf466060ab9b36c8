package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/metrics"
)

const (
	publishInterval = 100 * time.Millisecond
	// Surveys grow with the app, so a large one takes them less often.
	surveyInterval, surveyTimePerTask = 2 * time.Second, 10 * time.Millisecond
)

// publish tells the meter how the instance stands.
func (s *session) publish(now time.Time) {
	if !s.due(now, s.nextPublish) {
		return
	}
	s.nextPublish = now.Add(publishInterval)
	standing := &metrics.Standing{LastCheckpoint: s.lastCheckpoint}
	add := func(ids []plan.TaskID, standby bool) {
		for _, id := range ids {
			t := metrics.TaskStanding{ID: id, Standby: standby, Restoring: true}
			if r := s.runners[id]; r != nil && r.standby == standby {
				t.Restoring, t.Left, t.Total = !r.running() && (!standby || !s.isWarm(id)), r.left.Load(), r.total.Load()
			}
			standing.Tasks = append(standing.Tasks, t)
		}
	}
	add(s.view.Active, false)
	add(s.view.Standby, true)
	switch {
	case s.stopping != nil:
		standing.Unready = "it is stopping"
	case !s.view.Joined || now.Sub(s.view.Confirmed) > s.settings.SessionTimeout:
		standing.Unready = "it is not in the group"
	case slices.ContainsFunc(standing.Tasks, func(t metrics.TaskStanding) bool { return t.Restoring }):
		standing.Unready = "it is restoring state"
	case len(s.view.Warming) > 0:
		standing.Unready = "it is taking tasks over"
	}
	s.meter.Publish(standing)
}

// serve answers HTTP for as long as the session lasts. The first survey comes before
// any work, as the figures over time count from it.
func (s *session) serve(caller context.Context) {
	if s.server == nil {
		return
	}
	s.meter.Expect(s.graph)
	interval := max(surveyInterval, time.Duration(len(s.graph.Tasks()))*surveyTimePerTask)
	s.takeSurvey(caller, interval)
	s.spawned.Go(func() { s.server.Serve(s.ctx, s.client, s.router()) })
	s.spawned.Go(func() {
		for kafka.Sleep(s.ctx, interval) == nil {
			s.takeSurvey(s.ctx, interval)
		}
	})
}

func (s *session) takeSurvey(ctx context.Context, patience time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	survey, err := metrics.TakeSurvey(ctx, s.client, s.settings.AppID, s.graph)
	if cmp.Or(err, s.env.DB.Err()) != nil {
		return // the engine meets the same trouble, and reports it
	}
	survey.StoreBytes = map[string]int64{}
	for _, store := range s.graph.Stores {
		survey.StoreBytes[store.Name] = s.env.DB.DiskBytes(store.Name)
	}
	s.meter.Surveyed(survey)
}
