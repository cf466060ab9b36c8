package engine

import (
	"context"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// reconcile brings the runners in line with the assignment. A task's runner is
// gone before its next one is made, so two never share a store.
func (s *session) reconcile() {
	view := s.member.View()
	if view.Tenure != s.view.Tenure {
		s.dropAll()
	}
	if view.Joined && (!s.view.Joined || view.Generation != s.view.Generation) {
		s.log.Info("assigned", "generation", view.Generation, "active", view.Active, "standby", view.Standby)
		s.meter.Rebalanced(view.Active, view.Standby)
		s.env.Share(s.settings.Memory, view.Active)
		s.unsettled, s.askedForHandover = true, false
	}
	s.view = view
	if s.unsettled || s.stopping != nil {
		s.unsettled = false
		s.retire()
		s.hire()
	}
	if s.stopping == nil {
		s.member.Release(func(id plan.TaskID) bool { return s.runners[id] != nil && !s.runners[id].standby })
		s.askForHandover()
	}
}

func (s *session) retire() {
	for id, r := range s.runners {
		wanted := s.view.Active
		if r.standby {
			wanted = s.view.Standby
		}
		if s.stopping != nil || !slices.Contains(wanted, id) {
			r.doom(leaving)
		}
	}
}

// dropAll gives up all uncommitted work. The tasks are opened again, from what
// Kafka says was committed, once a new producer has ended the old one's transaction.
func (s *session) dropAll() {
	for _, r := range s.runners {
		if !r.standby {
			r.doom(dropped)
		}
	}
	s.sealed, s.stale, s.unsettled = nil, true, true
	if s.cancelCommit != nil {
		s.cancelCommit()
	}
}

func (s *session) hire() {
	if s.stopping != nil || !s.view.Joined {
		return
	}
	for _, id := range s.view.Standby {
		if s.runners[id] == nil {
			r, ctx := s.newRunner(id)
			r.standby = true
			s.spawn(func() func() { return s.opened(r, nil, s.standBy(ctx, r)) })
		}
	}
	if !s.renewProducer() {
		return
	}
	hired := map[*runner]context.Context{}
	for _, id := range s.view.Active {
		if s.runners[id] == nil {
			r, ctx := s.newRunner(id)
			hired[r] = ctx
		}
	}
	if len(hired) > 0 {
		s.openTasks(hired)
	}
}

func (s *session) newRunner(id plan.TaskID) (*runner, context.Context) {
	ctx, cancel := context.WithCancel(s.ctx)
	s.runners[id] = &runner{id: id, cancel: cancel, lent: true}
	return s.runners[id], ctx
}

// opened returns what the loop must do when a restore or a standby has ended.
func (s *session) opened(r *runner, t *task.Task, err error) func() {
	return func() {
		r.lent, r.task = false, t
		if t == nil {
			if r.fate == staying {
				s.fail(r, err)
			}
			r.doom(dropped)
			return
		}
		s.behindSince = time.Time{}
		r.woken.Store(true)
		r.send(func(t *task.Task) {
			for topic, ends := range s.stopAt {
				if int(r.id.Partition) < len(ends) {
					t.StopAt(topic, ends[r.id.Partition])
				}
			}
		})
		if s.draining {
			r.send(drain)
		}
	}
}

// dismiss closes a runner whose work is committed or given up.
func (s *session) dismiss(r *runner) {
	for _, v := range r.visits {
		close(v.view)
	}
	r.lent, r.visits = true, nil
	errands, keep := r.errands, r.running()
	s.spawn(func() func() {
		var err error
		if keep {
			for _, errand := range errands {
				errand(r.task)
			}
			if r.task.Settled() {
				_, err = r.task.WriteBack()
			}
		}
		r.release()
		return func() {
			r.task, r.streams = nil, nil
			delete(s.runners, r.id)
			s.unsettled = true
			s.stop(err)
		}
	})
}

// askForHandover rejoins once all the tasks that are to move here are warm.
func (s *session) askForHandover() {
	if s.askedForHandover || len(s.view.Warming) == 0 || slices.ContainsFunc(s.view.Warming, func(id plan.TaskID) bool { return !s.isWarm(id) }) {
		return
	}
	s.askedForHandover = true
	s.member.Rejoin()
}

func (s *session) isWarm(id plan.TaskID) bool {
	_, warm := s.warm.Load(id)
	return warm
}

// report describes the instance to the group's leader. It runs outside the loop.
func (s *session) report() assign.Report {
	progress := map[plan.TaskID]int64{}
	copies, _ := s.env.DB.Copies() // without them the balance is only less good
	for _, c := range copies {
		if id, ok := s.taskOf(c); ok && c.Mark().TopicID == s.graph.Store(c.Store).Changelog.ID {
			progress[id] += c.Mark().Offset
		}
	}
	report := assign.Report{Fingerprint: manifest.Fingerprint(s.graph), Stages: assign.StagesOf(s.graph), Standbys: s.settings.Standbys}
	if s.server != nil {
		report.URL = s.server.URL
	}
	for id := range progress {
		report.Copies = append(report.Copies, assign.Copy{Task: id, Offset: progress[id], Warm: s.isWarm(id)})
	}
	return report
}
