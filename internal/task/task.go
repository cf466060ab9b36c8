// Package task runs one stage on one partition number.
//
// A Task is a state machine with no Kafka client, goroutine or clock. Run takes
// records and the time; Seal gives an Epoch of outputs, changes and positions;
// Committed says that the epoch is safe. The engine, the test driver and the
// simulator all drive this same code. There is no way back from a sealed epoch:
// if it does not commit, the task is closed and opened again from what did.
package task

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// An Env is what the tasks of one instance share.
type Env struct {
	Graph  *plan.Graph
	Policy Policy
	DB     *state.DB
	// Replays counts the times that the app's state has been cleared.
	Replays int
	// AnnounceInterval is the least time between a task's watermark announcements.
	AnnounceInterval time.Duration
	// GlobalVersion rises whenever a global store has changed.
	GlobalVersion atomic.Int64
	// CacheBytes and BufferBytes are each task's share of the memory budget.
	CacheBytes, BufferBytes atomic.Int64
}

// An Input is one partition that a task reads, and where it left off.
type Input struct {
	Topic    *plan.Topic
	Position wire.Position
	Reader   record.Reader // at Position.Offset
}

// A Task is used by one goroutine at a time.
type Task struct {
	ID    plan.TaskID
	env   *Env
	stage *plan.Stage
	wake  func()

	inputs   []*input
	ops      []*Op // parents first; replaced by every rollback, and nil while opening must be tried again
	byNode   map[*plan.Node]*Op
	stores   stores
	out      output
	clock    clock
	recovery recovery
	stamps   stamps

	now  int64 // the wall clock, as last told
	step step
	// steps counts those done since the last savepoint, which a rollback undoes.
	steps int
	// saved is set while the stores hold saved changes that are not sealed, and
	// inFlight while they hold sealed ones that are not committed. A savepoint waits
	// for inFlight to clear, and writing back waits for both.
	saved, inFlight bool

	counts     Counts          // saved
	events     map[Event]int64 // not yet saved
	complaints []error         // likewise
	firstRead  int64           // when the open epoch took its first record; else 0
	firstTime  int64           // and that record's event time
	announced  map[*plan.Topic]int64
}

// Open starts a task on stores that are restored up to its inputs' positions.
// Wake, which any goroutine may call, asks for another Run.
func Open(env *Env, id plan.TaskID, inputs []Input, now time.Time, wake func()) (*Task, error) {
	t := &Task{
		ID: id, env: env, stage: env.Graph.Stage(id.Stage), wake: wake, now: now.UnixMilli(),
		events: map[Event]int64{}, announced: map[*plan.Topic]int64{}, recovery: recovery{retryAt: record.NoTime},
	}
	for _, in := range inputs {
		t.inputs = append(t.inputs, t.newInput(in))
	}
	if err := t.stores.open(t); err != nil {
		return nil, err
	}
	if err := t.openOps(); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Task) openOps() error {
	former := t.byNode
	t.ops, t.byNode, t.step = nil, map[*plan.Node]*Op{}, step{}
	for _, node := range t.stage.Nodes {
		op := newOp(t, node)
		if former != nil {
			op.Background, op.turns = former[node].Background, former[node].turns
		}
		t.ops, t.byNode[node] = append(t.ops, op), op
	}
	for _, in := range t.inputs {
		in.op, in.decoded = t.byNode[in.topic.Reader], false
		in.op.input = in
	}
	t.clock.reset()
	for _, op := range slices.Backward(t.ops) {
		t.guard(func() {
			t.Fail(op.node.Open(op))
			op.openExpiry()
		})
		if t.step.failure != nil {
			return t.openFailed(fmt.Errorf("opening %s: %w", op.node.Label, t.step.failure))
		}
	}
	t.recovery.openRetries = 0
	t.clock.collect(t.ops)
	t.propagate(true)
	return nil
}

// openFailed holds the task if the cause may pass. Operators are opened again for
// each retry of a record, so whatever they connect to is likely to be down then.
func (t *Task) openFailed(cause error) error {
	if !errors.As(cause, new(RetryableError)) {
		return fmt.Errorf("task %s: %w", t.ID, cause)
	}
	if err := t.closeOps(); err != nil {
		return err
	}
	t.step = step{}
	t.recovery.retryAt = max(t.recovery.retryAt, t.now+RetryDelay(t.recovery.openRetries).Milliseconds())
	t.recovery.openRetries++
	t.noteRetry("holding the partition to open it again", t.recovery.openRetries, cause)
	return nil
}

// Close runs the operators' close hooks, and drops all that is not written back.
func (t *Task) Close() {
	_ = t.closeOps() // it is logged, and the task ends anyway
	for _, node := range t.stage.Nodes {
		if op := t.byNode[node]; op.Background != nil {
			op.Background.Close()
		}
	}
}

// closeOps logs the hooks' failures, and returns a panic in Weir.
func (t *Task) closeOps() (err error) {
	for _, op := range t.ops {
		for _, hook := range slices.Backward(op.onClose) {
			t.step.failure = nil
			t.guard(hook)
			if t.step.failure != nil {
				t.env.Policy.Log.Error("a close hook failed", "task", t.ID, "step", op.node.Label, "error", t.step.failure)
			}
			if errors.As(t.step.failure, new(*ownPanicError)) {
				err = fmt.Errorf("task %s: closing %s: %w", t.ID, op.node.Label, t.step.failure)
			}
		}
	}
	t.ops = nil
	return err
}

// StopAt makes the task take nothing from its topic at or beyond an offset.
func (t *Task) StopAt(topic *plan.Topic, offset int64) {
	for _, in := range t.inputs {
		if in.topic == topic {
			in.stopAt = offset
		}
	}
}

// Positions yields each input's position as last sealed.
func (t *Task) Positions(yield func(*plan.Topic, *wire.Position)) {
	for _, in := range t.inputs {
		yield(in.topic, &in.sealed)
	}
}
