package engine

import (
	"cmp"
	"context"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/task"
)

func (s shell) newRunner(id plan.TaskID) (*runner, context.Context) {
	ctx, cancel := context.WithCancel(s.ctx)
	s.runners[id] = &runner{id: id, cancel: cancel}
	return s.runners[id], ctx
}

func (s shell) Cancel(id plan.TaskID) { s.runners[id].cancel() }

func (s shell) StandBy(id plan.TaskID) {
	r, ctx := s.newRunner(id)
	s.borrow(r, func() func() {
		defer s.warm.Delete(id)
		return s.opened(r, s.restorer.StandBy(ctx, id, &r.progress, func() {
			s.warm.Store(id, true)
			s.mailbox.post(func() { s.core.Warmed(id) })
		}))
	})
}

// Open has the tasks share one survey, so that a rebalance costs a few requests however
// many tasks it brings. Even one that is cancelled waits for it: the survey may commit
// for the task, which must be claimed until then.
func (s shell) Open(ids []plan.TaskID) {
	survey := &survey{Engine: s.Engine, writer: s.writer, ids: ids}
	runners := make([]*runner, len(ids))
	for i, id := range ids {
		r, ctx := s.newRunner(id)
		runners[i], survey.wantedBy = r, append(survey.wantedBy, ctx)
	}
	s.spawn(func() func() {
		err := survey.take(s.ctx)
		return func() {
			for i, r := range runners {
				if err := cmp.Or(err, s.ctx.Err()); err != nil {
					s.opened(r, err)()
				} else {
					s.borrow(r, func() func() { return s.opened(r, s.openTask(survey.wantedBy[i], r, survey)) })
				}
			}
		}
	})
}

// opened returns what the loop must do when a restore or a standby has ended.
func (s shell) opened(r *runner, err error) func() {
	return func() {
		if err == nil {
			s.core.Opened(r.id)
			return
		}
		s.noteFailure(r, err)
		s.core.NotOpened(r.id, err)
	}
}

func (s shell) openTask(ctx context.Context, r *runner, survey *survey) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.restorer.Restore(ctx, r.id, survey.bounds, &r.progress); err != nil {
		return err
	}
	wake := func() {
		if !r.woken.Swap(true) {
			s.mailbox.post(func() { s.core.Wake(r.id) })
		}
	}
	var inputs []task.Input
	for _, topic := range s.Graph.Stage(r.id.Stage).InputsOf(r.id.Partition) {
		position := survey.positions[topic][r.id.Partition]
		stream := s.restorer.Fetcher.Open(topic, r.id.Partition, position.Offset, wake)
		if topic.HoldsRows() && topic.Compacted && topic.Feeds == nil && s.config.Policy.OnGap == config.StopOnGap {
			stream = restore.KeepVigil(stream, topic, r.id.Partition, position, s.Cluster.Now())
		}
		input := task.Input{Topic: topic, Position: position, Reader: stream, Overtaken: s.admission.Latest().Overtaken(topic, r.id.Partition)}
		r.streams, inputs = append(r.streams, stream), append(inputs, input)
	}
	if r.task, err = task.Open(s.env, r.id, inputs, s.Cluster.Now(), wake); err != nil {
		return err
	}
	for _, in := range inputs {
		if ends := s.stopAt[in.Topic]; ends != nil {
			r.task.StopAt(in.Topic, ends[r.id.Partition])
		}
	}
	return nil
}
