// Package core makes an instance's decisions: which tasks it has, which of them run,
// when they commit, what a failure means, and when it is over.
//
// It has no goroutine, client or clock. It is told the time and what has happened, and
// gives orders to a Shell, which reports back when it has carried them out. A task is
// lent to one such order at a time, so nothing here needs a lock. Nothing is decided in
// a map's order, so the same events always give the same orders.
package core

import (
	"time"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// Config has the settings that the decisions depend on.
type Config struct {
	Threads int
	// MaxRate caps the input records a second. Zero is no cap.
	MaxRate                               float64
	CommitInterval, BacklogCommitInterval time.Duration
	TransactionTimeout                    time.Duration
	FlushInterval, TidyInterval           time.Duration
	// CopyLifetime is how long a task that has left keeps its copy, in case it comes back.
	CopyLifetime time.Duration
	// EraseWithin is the setting, and LastPurge the disk's.
	EraseWithin time.Duration
	LastPurge   time.Time
	// SavepointInterval is zero if the app takes none.
	SavepointInterval time.Duration
	KeepSavepoints    int
}

// A Shell carries out orders. None may block, or call the Core before it returns. Those
// that take time name the method that reports their end.
type Shell interface {
	// Assigned tells of a new assignment, before any order that follows from it.
	Assigned(view group.View)
	// Release gives up the group's claims on all tasks that are neither assigned nor held.
	Release(held func(plan.TaskID) bool)
	Rejoin()

	// Open restores and opens tasks: Opened, or NotOpened, for each.
	Open(ids []plan.TaskID)
	// StandBy follows a task's changelogs: Warmed, and in the end NotOpened.
	StandBy(id plan.TaskID)
	// Cancel ends an Open or a StandBy early.
	Cancel(id plan.TaskID)
	// Lend has a task take a turn: Returned.
	Lend(turn Turn)
	// Interrupt ends a turn after its current record.
	Interrupt(id plan.TaskID)
	// Close closes a task, after a last turn if there is one: Closed.
	Close(id plan.TaskID, last *Turn)

	// Place changes the manifest so that a task can go on past a stray: Placed.
	Place(stray *plan.Stray)

	// RenewWriter waits, and replaces the writer with one for a tenure: WriterRenewed.
	RenewWriter(tenure group.Tenure, wait time.Duration)
	// Commit commits epochs together: Committed, or CommitFailed.
	Commit(epochs []*task.Epoch)
	CancelCommit()
	// Refuse has a record fail its step, when that is done again.
	Refuse(rejection kafka.Rejection)
	// Ration limits what the tasks may gather for one commit. Zero lifts the limit.
	Ration(bytes int64)

	// Flush puts the local copies on disk: Flushed.
	Flush()
	// Upload checkpoints the tasks' copies, if there is anywhere to keep them: Uploaded. No
	// checkpoint may keep a base from before the horizon.
	Upload(ids []plan.TaskID, horizon time.Time)
	// Purge has the changelogs compacted by an age, and compacts the disk: Purged.
	Purge(began time.Time, age time.Duration)
	// Trim deletes the records before each cut.
	Trim(cuts []kafka.Cut)
	// ListCopies finds the copies on the disk: CopiesListed.
	ListCopies()
	// Wipe deletes a copy before it returns.
	Wipe(id CopyID)

	// ListSavepoints finds those that the app has taken on its schedule: SavepointsListed.
	ListSavepoints()
	// Save takes one, unless the app's state has a digest: Saved.
	Save(unless string)
	// PruneSavepoints deletes some, and what killed saves have left: SavepointsPruned.
	PruneSavepoints(names []string)
	// CancelSave ends any of those three early.
	CancelSave()
}

// A Core is used by one goroutine.
type Core struct {
	shell Shell
	graph *plan.Graph

	alarm     alarm
	roster    roster
	scheduler scheduler
	rota      rota
	cadence   cadence
	committer committer
	pause     pause
	ration    ration
	writer    writer
	flusher   flusher
	janitor   janitor
	purger    purger
	saver     saver
	shutdown  shutdown
	draining  bool
	placing   bool
	// nextReview is when all the tasks may next be looked at.
	nextReview time.Time
}

// New returns the core of an instance that has no tasks yet.
func New(config Config, graph *plan.Graph, shell Shell, now time.Time) *Core {
	return &Core{
		shell: shell, graph: graph, alarm: alarm{now: now},
		roster:    roster{byID: map[plan.TaskID]*entry{}},
		scheduler: newScheduler(config.Threads, config.MaxRate),
		rota:      rota{threads: config.Threads},
		cadence:   cadence{interval: config.CommitInterval, backlogInterval: config.BacklogCommitInterval},
		ration:    ration{timeout: config.TransactionTimeout},
		flusher:   flusher{period: period{config.FlushInterval, now.Add(config.FlushInterval)}},
		janitor:   janitor{period: period{config.TidyInterval, now.Add(config.TidyInterval)}, lifetime: config.CopyLifetime},
		purger:    purger{always: graph.Erases(), within: config.EraseWithin, last: config.LastPurge},
		saver:     newSaver(config, graph),
	}
}

// Most decisions look at every task, and each task brings events. So among many the decisions
// are made only so often, and in between threads just go to the tasks that are next.
const (
	fewTasks         = 32
	reviewGapPerTask = 5 * time.Microsecond
)

// Tick sets the time, for the events and the Decide that follow.
func (c *Core) Tick(now time.Time) { c.alarm.reset(now) }

// Decide gives the orders that are due. It returns when it must be called again though
// nothing has happened, or else why the instance has stopped.
func (c *Core) Decide(view group.View) (next time.Time, stopped error) {
	if !c.alarm.due(c.nextReview) {
		c.dispatch()
		return c.alarm.next, nil
	}
	if tasks := len(c.roster.entries); tasks > fewTasks {
		c.nextReview = c.alarm.now.Add(time.Duration(tasks) * reviewGapPerTask)
	}
	c.reconcile(view)
	c.place()
	c.advanceCommit()
	c.flush()
	c.tidy()
	c.purge()
	c.save()
	c.schedule()
	return c.alarm.next, c.shutdown.over(&c.alarm, len(c.roster.entries) == 0 && !c.committer.busy())
}
