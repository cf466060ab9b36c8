package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/engine/core"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

const (
	// abandonAfter bounds the wait for what is still running when the loop has ended.
	abandonAfter = 3 * time.Second
	// leaveTimeout bounds the tries to leave the group.
	leaveTimeout = 5 * time.Second
)

// A mailbox takes functions to the loop.
type mailbox struct {
	// filled is also sent whenever the loop should look again.
	filled host.Signal

	mu     sync.Mutex
	posted []func()
	closed bool
}

// post has the loop call f, and reports false if it never will.
func (m *mailbox) post(f func()) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.closed {
		m.posted = append(m.posted, f)
		m.filled.Send()
	}
	return !m.closed
}

func (m *mailbox) deliver(last bool) {
	m.mu.Lock()
	posted := m.posted
	m.posted, m.closed = nil, last
	m.mu.Unlock()
	for _, f := range posted {
		f()
	}
}

// spawn runs work beside the loop, and then what it returns in the loop.
func (e *Engine) spawn(work func() (then func())) { e.spawnOr(work, func() {}) }

// spawnOr is spawn with what to do instead if the work outlasts the engine.
func (e *Engine) spawnOr(work func() (then func()), tooLate func()) {
	e.spawned++
	e.Cluster.Go(func() {
		then := work()
		posted := e.mailbox.post(func() {
			e.spawned--
			then()
		})
		if !posted {
			tooLate()
		}
	})
}

// watch runs a function for as long as the engine, which its error stops.
func (e *Engine) watch(run func(context.Context) error) {
	e.spawn(func() func() {
		err := run(e.ctx)
		return func() { e.core.Stop(err) }
	})
}

// ask returns what a function gives in the loop. It must be called beside the loop.
func ask[T any](ctx context.Context, e *Engine, question func() T) (none T, err error) {
	var answer T
	answered := host.NewSignal()
	posted := e.mailbox.post(func() {
		answer = question()
		answered.Send()
	})
	if !posted {
		return none, errors.New("the instance has stopped")
	}
	if err := e.Cluster.Wait(ctx, answered, host.Forever); err != nil {
		return none, err
	}
	return answer, nil
}

func (e *Engine) loop(ctx context.Context) error {
	for {
		now := e.Cluster.Now()
		e.core.Tick(now)
		if ctx.Err() != nil {
			ctx = e.ctx
			e.log.Info("stopping")
			e.core.Stop(core.ErrInterrupted)
		}
		e.core.Stop(e.DB.Err())
		e.mailbox.filled.Take()
		e.mailbox.deliver(false)
		view := e.member.View()
		next, stopped := e.core.Decide(view)
		if stopped != nil {
			return stopped
		}
		if e.keepsOrder && e.core.AnyWaiting() {
			e.waiting.Send()
		}
		wait := next.Sub(now)
		if now.Before(e.nextPublish) {
			wait = min(wait, e.nextPublish.Sub(now))
		} else {
			e.publish(now, view)
		}
		_ = e.Cluster.Wait(ctx, e.mailbox.filled, wait)
	}
}

// finish tidies up after the loop. It does all that it can without a handler that has
// hung: the disk's gate keeps that one from doing harm when it returns.
func (e *Engine) finish(reason error) error {
	e.Observer.Publish(&Standing{Unready: "it is stopping, or starting again"})
	e.cancel()
	if e.Checkpoints != nil {
		e.Checkpoints.Close()
	}
	detached := context.WithoutCancel(e.ctx)
	ctx, cancel := e.Cluster.WithTimeout(detached, abandonAfter)
	defer cancel()
	for e.spawned > 0 && e.Cluster.Wait(ctx, e.mailbox.filled, host.Forever) == nil {
		e.mailbox.deliver(false)
	}
	e.mailbox.deliver(true)
	var hung []plan.TaskID
	for _, id := range slices.SortedFunc(maps.Keys(e.runners), plan.TaskID.Compare) {
		r := e.runners[id]
		r.refuseQueries()
		if r.lent {
			hung = append(hung, id)
		} else {
			r.close()
		}
	}
	e.closeWriter(detached, reason)
	var failure error
	if core.Leaves(reason, e.config.KeepPlace) {
		failure = leave(detached, e.Cluster, e.member.Leave)
	}
	if !core.Restarts(reason) {
		e.tidyUp(detached)
	}
	switch {
	case len(hung) > 0:
		failure = errors.Join(fmt.Errorf("a handler or the disk did not return, in the tasks %v", hung), failure)
	case e.spawned > 0:
		failure = errors.Join(errors.New("the disk, a broker or the checkpoints' server did not answer"), failure)
	}
	return core.Verdict(reason, failure)
}

// closeWriter leaves no transaction open if it can help it, as one would hold back every
// reader of its topics until it timed out.
func (e *Engine) closeWriter(ctx context.Context, reason error) {
	ctx, cancel := e.Cluster.WithTimeout(ctx, abandonAfter)
	defer cancel()
	switch {
	case e.writer != nil:
		if e.cancelCommit == nil {
			e.writer.Abort(ctx)
		}
		e.writer.Close()
	case e.order.Transactional() && !errors.Is(reason, kerr.FencedInstanceID):
		// No writer has yet ended what a failed one, or the last run, left behind.
		commit.AbortOwn(ctx, e.Cluster, e.member.Identity)
	}
}

// HasJoined reports whether a run that has ended came as far as the group.
func (e *Engine) HasJoined() bool { return e.member.HasJoined() }

// Vacate gives up the place that an engine has kept for a next one, which has not taken it.
func Vacate(ctx context.Context, cluster kafka.Cluster, c Config) error {
	return leave(ctx, cluster, func(ctx context.Context) error { return group.Vacate(ctx, cluster, c.Identity) })
}

func leave(ctx context.Context, h host.Host, send func(context.Context) error) error {
	ctx, cancel := h.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	if err := send(ctx); err != nil {
		return fmt.Errorf("the instance could not leave its group, so its tasks move only after the session timeout: %w", err)
	}
	return nil
}
