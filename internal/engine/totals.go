package engine

import (
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// Totals counts what an instance has done since it started. Records are counted
// when they commit, so work that was undone is not in it.
type Totals struct {
	mu sync.Mutex

	Flows                       map[*plan.Node]task.Flow
	Events                      map[task.Event]int64
	CacheHits, CacheMisses      int64
	Commits, Aborts, Rebalances int64
	CommitTime                  time.Duration
	Restored                    int64 // changelog offsets replayed
	LastCheckpoint              time.Time
	Redis                       checkpoint.Counts // needs no lock

	lastComplaint time.Time
}

func (t *Totals) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}

func (t *Totals) rebalanced()               { t.update(func() { t.Rebalances++ }) }
func (t *Totals) aborted()                  { t.update(func() { t.Aborts++ }) }
func (t *Totals) restored(offsets int64)    { t.update(func() { t.Restored += offsets }) }
func (t *Totals) checkpointed(at time.Time) { t.update(func() { t.LastCheckpoint = at }) }

func (t *Totals) committed(log *slog.Logger, epochs []*task.Epoch, began, ended time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Commits++; t.Flows == nil {
		t.Flows, t.Events = map[*plan.Node]task.Flow{}, map[task.Event]int64{}
	}
	t.CommitTime += ended.Sub(began)
	for _, epoch := range epochs {
		counts := &epoch.Counts
		t.CacheHits, t.CacheMisses = t.CacheHits+counts.CacheHits, t.CacheMisses+counts.CacheMisses
		for _, flow := range counts.Flows {
			sum := t.Flows[flow.Node]
			t.Flows[flow.Node] = task.Flow{Node: flow.Node, In: sum.In + flow.In, Out: sum.Out + flow.Out}
		}
		for event, n := range counts.Events {
			t.Events[event] += n
		}
		if len(counts.Complaints) > 0 && ended.Sub(t.lastComplaint) > time.Second {
			t.lastComplaint = ended
			t.complain(log, counts.Complaints)
		}
	}
}

// complain logs a sample of the failures, as a flood of bad records must not flood the log.
func (t *Totals) complain(log *slog.Logger, complaints []error) {
	for _, complaint := range complaints {
		details := []any{"error", complaint, "deadLetters", t.Events[task.Event{Kind: task.Dead}], "skipped", t.Events[task.Event{Kind: task.Skipped}]}
		if panicked, ok := errors.AsType[*task.PanicError](complaint); ok {
			log.Debug("a handler panicked", "stack", string(panicked.Stack))
		}
		log.Warn("a record could not be processed", details...)
	}
}
