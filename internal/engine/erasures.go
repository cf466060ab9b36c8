package engine

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/engine/core"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// The manifest is looked at this often while the tasks have halted for an erasure, and while
// they finish one.
const (
	haltInterval   = 50 * time.Millisecond
	finishInterval = 250 * time.Millisecond
)

// An erasureWatch takes the erasures that commands ask for from one phase to the next. Every
// instance has one, and whichever is first writes the manifest. Package plan has the protocol.
type erasureWatch struct {
	heard       *plan.Erasures
	nextWarning time.Time
}

// interval returns the time until the manifest should be looked at again.
func (w *erasureWatch) interval(usual time.Duration) time.Duration {
	switch {
	case len(w.heard.Asked) > 0:
		return haltInterval
	case w.heard.Pending():
		return finishInterval
	}
	return usual
}

func (w *erasureWatch) check(ctx context.Context, e *Engine) error {
	w.hear(e)
	known := w.heard
	if !known.Pending() {
		return nil
	}
	committed, err := group.Committed(ctx, e.Cluster, e.Graph)
	switch now := e.Cluster.Now(); {
	case err != nil:
	case core.HasFinishedRounds(known, committed):
		err = e.admission.FinishRounds(ctx, known.Begun)
	case core.MayBeginRound(known, committed):
		err = e.admission.BeginRound(ctx, known.Begun)
	case core.HasSweptRounds(known, committed):
		err = e.admission.SweptRounds(ctx, known.Begun)
	case now.After(w.nextWarning):
		w.nextWarning = now.Add(reminderInterval)
		awaited := core.AwaitedForErasures(known, committed)
		e.log.Warn("an erasure waits for tasks that are moving, restoring or held up by a record",
			"halted", len(known.Asked) > 0, "partitions", awaited[:min(len(awaited), 10)])
	}
	w.hear(e)
	return err
}

func (w *erasureWatch) hear(e *Engine) {
	was, is := w.heard, e.admission.Erasures()
	w.heard = is
	if was != nil && len(was.Asked) == len(is.Asked) && was.Begun == is.Begun && was.Ended == is.Ended {
		return
	}
	w.nextWarning = e.Cluster.Now().Add(reminderInterval)
	if was != nil && was.Pending() && !is.Pending() {
		e.log.Info("the keys are erased")
	}
	e.mailbox.post(func() { e.core.HearErasures(is) })
}

// awaitErasures keeps a run to the end of the input from leaving them to the next.
func (e *Engine) awaitErasures(ctx context.Context) error {
	for {
		erasing, err := ask(ctx, e, e.core.Erasing)
		if err != nil || !erasing {
			return err
		}
		if err := e.Cluster.Sleep(ctx, haltInterval); err != nil {
			return err
		}
	}
}

func (s shell) Purge(began time.Time, age time.Duration) {
	s.log.Info("purging the old values of erased keys")
	topics := s.Graph.TopicsWhere((*plan.Topic).HasOldValues)
	s.spawn(func() func() {
		err := kafka.Persist(s.ctx, s.Cluster, "have the changelogs compacted", func() error { return kafka.CleanWithin(s.ctx, s.Cluster, topics, age) })
		if err == nil {
			err = s.DB.Purge(s.ctx, began)
		}
		return func() { s.core.Purged(err) }
	})
}
