package async

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/retryable"
)

// A PermanentError is a failure that is not worth another attempt.
type PermanentError struct{ Err error }

func (e PermanentError) Error() string { return e.Err.Error() }
func (e PermanentError) Unwrap() error { return e.Err }

// A call is the work for one record. Only the task's goroutine touches it.
type call[O any] struct {
	*Record
	// These last through a rollback.
	attempts int
	retryAt  int64
	cancel   context.CancelFunc // set while an attempt is running
	done     bool
	erased   bool // its outcome no longer counts
	result   O
	err      error

	// These are set each time that the record joins the queue.
	storeKey [8]byte
	place    *list.Element
	follower *call[O] // the next with the same key
	itsTurn  bool
}

type outcome[O any] struct {
	call   *call[O]
	result O
	err    error
}

// A mailbox takes outcomes from the calls' goroutines to the task's.
type mailbox[O any] struct {
	filled   atomic.Bool // spares the task a lock before each of its steps
	mu       sync.Mutex
	outcomes []outcome[O]
}

func (m *mailbox[O]) put(o outcome[O]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.outcomes = append(m.outcomes, o)
	m.filled.Store(true)
}

func (m *mailbox[O]) take() (outcomes []outcome[O]) {
	if !m.filled.Load() {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	outcomes, m.outcomes = m.outcomes, nil
	m.filled.Store(false)
	return outcomes
}

// attempt makes the call in a goroutine. The timeout ends the attempt even if the
// function takes no notice of its context.
func (s *Step[O]) attempt(c *call[O]) {
	op, r, host := s.op, c.Record, s.op.Host()
	ctx, cancel := host.WithTimeout(s.ctx, s.Timeout)
	c.attempts++
	s.running++
	report := func(o outcome[O]) {
		if s.ctx.Err() == nil {
			s.mailbox.put(o)
			op.Wake()
		}
	}
	timedOut := func() outcome[O] {
		return outcome[O]{call: c, err: fmt.Errorf("no answer within the timeout of %v: %w", s.Timeout, context.DeadlineExceeded)}
	}
	inTime := host.AfterFunc(s.Timeout, func() {
		<-ctx.Done() // its deadline has passed too, so the call sees that and not a cancellation
		report(timedOut())
	})
	c.cancel = cancel
	host.Go(func() {
		o := outcome[O]{call: c}
		o.result, o.err = s.Call(ctx, r)
		if ctx.Err() != nil {
			o = timedOut()
		}
		if inTime() {
			report(o)
		}
	})
}

// conclude takes in the outcome of an attempt.
func (s *Step[O]) conclude(o outcome[O]) {
	c := o.call
	c.cancel()
	c.cancel = nil
	s.running--
	if c.erased {
		return
	}
	if s.failing == c {
		s.failing, s.failure = nil, nil
	}
	switch {
	case o.err == nil, errors.As(o.err, new(PermanentError)):
		c.done, c.result, c.err = true, o.result, o.err
	case c.attempts < s.Attempts, errors.As(o.err, new(retryable.Error)):
		c.retryAt = s.op.Now() + task.RetryDelay(c.attempts-1).Milliseconds()
		s.retries++
		if s.failing == nil && c.attempts >= task.StubbornTries {
			s.failing, s.failure = c, fmt.Errorf("%s: %w", s.op.Node().Label, o.err)
		}
		s.op.NoteRetry("calling again", s.retries, o.err)
	default:
		c.done, c.err = true, fmt.Errorf("attempt %d of %d: %w", c.attempts, s.Attempts, o.err)
	}
	if c.itsTurn {
		s.giveTurn(c)
	}
}

// giveTurn moves on a call that has none of its key before it.
func (s *Step[O]) giveTurn(c *call[O]) {
	c.itsTurn = true
	switch {
	case c.cancel != nil: // it has been running since before a rollback
	case c.done && s.inOrder:
	case c.done:
		s.finished = append(s.finished, c)
	case c.retryAt > s.op.Now():
		s.resting, s.restUntil = append(s.resting, c), min(s.restUntil, c.retryAt)
	default:
		s.startable = append(s.startable, c)
	}
}

// advance takes in the outcomes that have come, and starts what can be started.
func (s *Step[O]) advance() {
	for _, o := range s.mailbox.take() {
		s.conclude(o)
	}
	if s.restUntil <= s.op.Now() {
		resting := slices.Clone(s.resting)
		s.resting, s.restUntil = s.resting[:0], math.MaxInt64
		for _, c := range resting {
			s.giveTurn(c)
		}
	}
	for len(s.startable) > 0 && s.running < s.MaxPending {
		s.attempt(pop(&s.startable))
	}
}

func pop[T any](queue *[]*T) *T {
	first := (*queue)[0]
	(*queue)[0], *queue = nil, (*queue)[1:]
	return first
}
