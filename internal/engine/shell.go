package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/engine/core"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// A shell is an engine as its core sees it. Its methods run in the loop.
type shell struct{ *Engine }

func (s shell) Assigned(view group.View) {
	s.log.Info("assigned", "generation", view.Generation, "active", view.Active, "standby", view.Standby)
	s.Observer.Rebalanced(view.Active, view.Standby)
	s.env.Share(s.config.Memory, view.Active)
	s.restorer.Share(s.config.Memory*task.CacheShare/100, slices.Concat(view.Active, view.Standby))
}

func (s shell) Release(held func(plan.TaskID) bool) { s.member.Release(held) }

func (s shell) Rejoin() { s.member.Rejoin() }

func (s shell) RenewWriter(tenure group.Tenure, wait time.Duration) {
	old := s.writer
	s.writer = nil
	s.spawn(func() func() {
		if old != nil {
			old.Close()
		}
		_ = s.Cluster.Sleep(s.ctx, wait)
		writer, err := commit.Open(s.ctx, s.Cluster, s.Graph, s.order, s.member, tenure)
		return func() {
			s.writer = writer
			s.core.WriterRenewed(tenure, err)
		}
	})
}

func (s shell) Commit(epochs []*task.Epoch) {
	ctx, cancel := context.WithCancel(s.ctx)
	writer, began := s.writer, s.Cluster.Now()
	s.cancelCommit = cancel
	s.spawn(func() func() {
		defer cancel()
		err := s.commitEpochs(ctx, writer, epochs)
		if rejected, ok := errors.AsType[kafka.Rejected](err); ok {
			if altered := kafka.CheckLimits(ctx, s.Cluster, rejected[0].Topic); kafka.Refused(altered) {
				err = altered
			}
		}
		return func() {
			s.cancelCommit = nil
			if err != nil {
				s.commitFailed(err)
				return
			}
			s.Observer.Committed(s.Graph, epochs, began, s.Cluster.Now())
			for _, epoch := range epochs {
				epoch.Release() // now, as a task may wait long for its turn to hear
			}
			s.core.Committed()
			s.noteCommits(nil)
		}
	})
}

func (s shell) commitFailed(err error) {
	s.Observer.Aborted()
	if s.core.CommitFailed(s.member.Explain(err)) {
		s.log.Warn("a commit failed: going back to the last one", "error", err)
	}
	if !errors.Is(err, context.Canceled) { // which is the core's doing, and no cause
		s.noteCommits(err)
	}
}

func (s shell) CancelCommit() { s.cancelCommit() }

func (s shell) Refuse(r kafka.Rejection) { s.env.Refuse(r.Out, r.Cause, s.Cluster.Now()) }

func (s shell) Ration(bytes int64) {
	if s.env.Ration == 0 {
		s.log.Warn("a commit was slow: making them smaller until the brokers keep up", "bytes", bytes)
	}
	s.env.Ration = bytes
	s.env.Share(s.config.Memory, s.member.View().Active)
}

func (s shell) Flush() {
	s.spawn(func() func() {
		err := s.DB.Flush()
		return func() { s.core.Flushed(err) }
	})
}

func (s shell) Upload(ids []plan.TaskID, horizon time.Time) {
	s.spawn(func() func() {
		if s.Checkpoints != nil {
			s.Checkpoints.Upload(s.ctx, ids, horizon, s.backlog.Load)
		}
		return s.core.Uploaded
	})
}

func (s shell) Trim(cuts []kafka.Cut) {
	s.watch(func(ctx context.Context) error {
		switch err := kafka.Trim(ctx, s.Cluster, cuts); {
		case kafka.Refused(err):
			return fmt.Errorf("the repartition topics would grow without end, as the app cannot trim them: allow it Delete on them: %w", err)
		case err != nil && ctx.Err() == nil:
			s.log.Warn("could not trim the repartition topics", "error", err)
		}
		return nil
	})
}

func (s shell) ListCopies() {
	s.spawn(func() func() {
		var ids []core.CopyID
		copies, err := s.DB.Copies()
		for _, c := range copies {
			ids = append(ids, core.CopyID{Store: c.Store, Partition: c.Partition})
		}
		return func() { s.core.CopiesListed(ids, err) }
	})
}

func (s shell) Wipe(id core.CopyID) {
	s.log.Info("deleting a copy that is no longer used", "store", id.Store, "partition", id.Partition)
	c, err := s.DB.Copy(id.Store, id.Partition)
	if err == nil {
		err = c.Wipe()
	}
	s.mailbox.post(func() { s.core.Stop(err) })
}
