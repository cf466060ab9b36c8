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

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task/chosen"
	"github.com/weirstream/weir/internal/task/memo"
	"github.com/weirstream/weir/internal/task/overdraft"
	"github.com/weirstream/weir/internal/task/shares"
	"github.com/weirstream/weir/internal/task/trial"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// An Env is what the tasks of one instance share.
type Env struct {
	// Host runs the asynchronous calls.
	Host   host.Host
	Graph  *plan.Graph
	Policy Policy
	DB     *state.DB
	// Reloads counts the times that the global stores have had to be loaded afresh.
	Reloads int
	Trials  trial.Trials
	// AnnounceInterval is the least time between a task's watermark announcements.
	AnnounceInterval time.Duration
	// GlobalVersion rises whenever a global store has changed.
	GlobalVersion atomic.Int64
	// CacheBytes and BufferBytes are an equal share of the memory budget for each task.
	CacheBytes, BufferBytes atomic.Int64
	// Ration, unless zero, is the most that Share gives to all the buffers.
	Ration int64
	// Erasures, if set, returns those that the manifest last had. Any goroutine may call it.
	Erasures func() *plan.Erasures
	// Lookups has what asynchronous calls have cached, and Chosen the outputs that records have named.
	Lookups memo.Caches
	Chosen  chosen.Topics

	refusals refusals
	limits   limits
	shares   shares.Pool
	pool     overdraft.Pool
}

// An Input is one partition that a task reads, and where it left off.
type Input struct {
	Topic    *plan.Topic
	Position wire.Position
	Reader   record.Reader // at Position.Offset
	// Overtaken has, for a carried input, the strays that are older than what the task took of
	// their keys before the switch: their offsets by partition, in order.
	Overtaken map[int32][]int64
}

// A Task is used by one goroutine at a time.
type Task struct {
	ID   plan.TaskID
	env  *Env
	wake func()

	inputs    inputs
	operators operators
	jobs      jobs
	merge     merge
	unsettled unsettled
	clock     clock
	announcer announcer
	step      step
	work      work
	recovery  recovery
	epoch     openEpoch
	pauses    pauses
	eraser    eraser
	allowance allowance
	share     *shares.Share
	room      room  // for the slice in hand
	portion   int64 // what a step writes before it is full

	lastEntrance struct {
		entry plan.Entry
		plan.Entrance
	}
}

// Open starts a task on stores that are restored up to its inputs' positions.
// Wake, which any goroutine may call, asks for another Run.
func Open(env *Env, id plan.TaskID, inputs []Input, now time.Time, wake func()) (*Task, error) {
	t := &Task{
		ID: id, env: env, wake: wake,
		operators: operators{stage: env.Graph.Stage(id.Stage)},
		clock:     clock{now: now.UnixMilli(), maxFuture: env.Policy.MaxFuture},
		announcer: announcer{task: id.Partition, interval: env.AnnounceInterval.Milliseconds(), sent: map[*plan.Topic]wire.Announcement{}},
		recovery:  recovery{retryAt: record.NoTime},
	}
	t.announcer.merge = &t.merge
	t.openAllowance()
	t.inputs.open(env, inputs, id.Partition, &t.clock)
	t.eraser.open(t.inputs.all)
	t.eraser.hear(env)
	if err := t.work.open(env, id, &t.step); err != nil {
		return nil, err
	}
	t.inputs.openShelves(&t.work.stores)
	if t.step.failure != nil {
		return nil, t.step.failure
	}
	if len(t.work.stores.all) > 0 {
		t.share = env.shares.Open(wake)
	}
	t.unsettled = unsettledOf(t.operators.stage)
	if err := t.openOperators(); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// openOperators opens children first, since a parent binds their handlers.
func (t *Task) openOperators() error {
	t.step, t.jobs, t.merge, t.pauses = step{}, jobs{}, merge{}, pauses{}
	t.eraser.reopen()
	t.clock.watch(nil)
	t.announcer.watch(nil)
	ops := t.operators.renew(t)
	t.inputs.attach(t.operators.byNode, t.takeLetter)
	for _, op := range slices.Backward(ops) {
		t.step.guard(func() {
			t.step.fail(op.node.Open(op))
			op.openExpiry()
		})
		if t.step.failure != nil {
			return t.openFailed(fmt.Errorf("opening %s: %w", op.node.Label, t.step.failure))
		}
	}
	t.step.guard(t.work.stores.openRest)
	t.step.fail(t.pauses.load())
	if t.step.failure != nil {
		return t.openFailed(t.step.failure)
	}
	t.recovery.opened()
	t.jobs = jobsOf(ops)
	t.operators.noteEager()
	t.merge.watch(ops)
	t.announcer.watch(ops)
	t.clock.watch(ops)
	t.clock.propagate(true)
	return nil
}

// closeOperators logs the hooks' failures, and returns a panic in Weir.
func (t *Task) closeOperators() (err error) {
	t.operators.close(&t.step, func(op *Op, failure error) {
		t.env.Policy.Log.Error("a close hook failed", "task", t.ID, "step", op.node.Label, "error", failure)
		if errors.As(failure, new(*ownPanicError)) {
			err = fmt.Errorf("task %s: closing %s: %w", t.ID, op.node.Label, failure)
		}
	})
	return err
}

// Close runs the operators' close hooks, and drops all that is not written back.
func (t *Task) Close() {
	_ = t.closeOperators() // it is logged, and the task ends anyway
	t.operators.closeBackgrounds()
	t.allowance.Close()
	t.share.Close()
}

// StopAt makes the task take nothing from its topic at or beyond an offset.
func (t *Task) StopAt(topic *plan.Topic, offset int64) {
	for _, in := range t.inputs.all {
		if in.topic == topic {
			in.stopAt = offset
		}
	}
}

// Positions yields each input's position as last sealed.
func (t *Task) Positions(yield func(*plan.Topic, *wire.Position)) {
	for _, in := range t.inputs.all {
		yield(in.topic, &in.sealed)
	}
}

// Drain turns draining on or off. A draining task takes no more input from outside the
// app, and reports how far time must move to close its windows.
func (t *Task) Drain(on bool) {
	for _, in := range t.inputs.all {
		in.position.Draining = on
	}
}

// Follow moves the watermarks of idle or draining inputs up to their targets.
func (t *Task) Follow(targets Targets) { t.inputs.follow(targets) }
