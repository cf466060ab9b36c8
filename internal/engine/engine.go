// Package engine runs one instance's share of an app. It is the shell around package
// core: it carries out the core's orders, and tells it how they ended.
//
// One goroutine, the loop, has the core and never blocks. Whatever takes time runs
// beside it and posts its result back. All of that reaches the clock and Kafka only
// through a kafka.Cluster, so the simulator runs this same code.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/engine/core"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
)

// Config has the settings that an engine depends on.
type Config struct {
	core.Config
	Identity    group.Identity
	Policy      task.Policy
	Guarantee   config.Guarantee
	Start       config.Start
	Abandon     []string
	Until       config.Until
	Memory      int64
	Standbys    int
	KeepPlace   bool
	IdleAdvance bool
	// WatchInterval is the least time between looks at the manifest and the topics.
	WatchInterval time.Duration
	Sorting       restore.Sorting
	// URL is where the instance answers queries, if it does.
	URL string
	// Savepoints is nil if the app takes none.
	Savepoints config.Storage
}

// ConfigOf returns the configuration that valid settings give.
func ConfigOf(s *config.Settings) Config {
	identity := group.Identity{AppID: s.AppID, InstanceID: s.InstanceID, SessionTimeout: s.SessionTimeout, TransactionTimeout: s.TransactionTimeout}
	return Config{
		Config: core.Config{
			Threads: s.Threads, MaxRate: s.MaxRate, CommitInterval: s.CommitInterval, BacklogCommitInterval: s.BacklogCommitInterval,
			FlushInterval: s.CheckpointInterval, TidyInterval: 30 * time.Second, CopyLifetime: 10 * time.Minute,
			TransactionTimeout: commit.TimeoutOf(identity), EraseWithin: s.EraseWithin,
			SavepointInterval: s.SavepointInterval, KeepSavepoints: s.KeepSavepoints,
		},
		Savepoints: s.Savepoints.Storage,

		Identity: identity, Policy: task.PolicyOf(s), Guarantee: s.Guarantee, Start: s.Start, Until: s.Until, Memory: s.Memory,
		Standbys: s.Standbys, KeepPlace: s.KeepPlace, IdleAdvance: s.IdleAdvance, Abandon: s.Abandon, WatchInterval: 2 * time.Second,
		Sorting: restore.Sorting{From: 50_000, LegBytes: 256 << 20},
	}
}

// An Observer is told what an engine does. Its calls must be quick.
type Observer interface {
	restore.Observer
	Rebalanced(active, standby []plan.TaskID)
	Committed(g *plan.Graph, epochs []*task.Epoch, began, ended time.Time)
	Aborted()
	// Publish may keep the standing.
	Publish(standing *Standing)
}

// Checkpoints keeps copies of the stores outside Kafka.
type Checkpoints interface {
	restore.Checkpoints
	// Upload brings the tasks' checkpoints up to their local copies, beside the tasks.
	// It takes less of the cores while there is a backlog, and keeps no base from before the horizon.
	Upload(ctx context.Context, ids []plan.TaskID, horizon time.Time, backlog func() bool)
	// Close ends the calls that are waiting.
	Close()
}

// Parts are what an engine works with.
type Parts struct {
	Cluster     kafka.Cluster
	Graph       *plan.Graph // bound
	DB          *state.DB
	Observer    Observer
	Checkpoints Checkpoints // nil if there are none
}

// An Engine is one stay of an instance on one disk, with one set of topics.
type Engine struct {
	// These do not change, and any goroutine may use them.
	Parts
	config    Config
	ctx       context.Context // outlives the caller's, for the last commit
	cancel    context.CancelFunc
	log       *slog.Logger
	admission *manifest.Admission
	env       *task.Env
	order     commit.Order
	restorer  *restore.Restorer
	member    *group.Member
	mailbox   mailbox
	judged    host.Signal   // an entry has passed its trial
	waiting   host.Signal   // a task waits for others upstream
	stopAt    kafka.Offsets // where the inputs ended at the start, if the run is to end; see also lapseCarriage
	warm      sync.Map      // of the plan.TaskID of each standby that has caught up
	backlog   atomic.Bool
	// keepsOrder is set if a task may wait for others upstream.
	keepsOrder bool

	// The rest is the loop's own.
	core          *core.Core
	runners       map[plan.TaskID]*runner
	spawned       int
	writer        *commit.Writer
	cancelCommit  context.CancelFunc
	cancelSave    context.CancelFunc
	nextPublish   time.Time
	commitTrouble commitTrouble
}

// New readies the cluster for the graph, and returns an engine that must be run.
func New(ctx context.Context, parts Parts, c Config) (*Engine, error) {
	applicant := manifest.Applicant{InstanceID: c.Identity.InstanceID, Start: c.Start, OnGap: c.Policy.OnGap, Abandon: c.Abandon}
	admitted, err := move.Admit(ctx, parts.Cluster, parts.Graph, parts.DB, applicant)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		Parts: parts, config: c, log: parts.Cluster.Log(), admission: admitted, order: commit.OrderFor(c.Guarantee, parts.Graph),
		mailbox: mailbox{filled: host.NewSignal()}, judged: host.NewSignal(), waiting: host.NewSignal(), runners: map[plan.TaskID]*runner{},
	}
	e.keepsOrder = slices.ContainsFunc(e.Graph.Topics, func(t *plan.Topic) bool { return t.Shelf != nil })
	e.ctx, e.cancel = context.WithCancel(context.WithoutCancel(ctx))
	e.env = &task.Env{Graph: e.Graph, Policy: c.Policy, Host: e.Cluster, DB: e.DB, Reloads: admitted.Latest().Reloads, AnnounceInterval: announceInterval(e.Graph)}
	e.env.Erasures = admitted.Erasures
	// Long enough to hear, through the manifest, that another instance has done better.
	e.env.Trials.Patience, e.env.Trials.Changed = 2*c.WatchInterval, e.judged.Send
	e.env.Limit(c.Memory, c.Threads)
	e.env.Share(c.Memory, e.Graph.Tasks())
	e.restorer = &restore.Restorer{
		Cluster: e.Cluster, Fetcher: e.Cluster.Fetcher(e.ctx, c.Memory*task.FetchShare/100), DB: e.DB, Graph: e.Graph,
		Checkpoints: e.Checkpoints, Observer: e.Observer, Threads: host.NewSemaphore(c.Threads), Sorting: c.Sorting,
	}
	e.member = group.New(e.Cluster, c.Identity, e.report, e.mailbox.filled.Send)
	c.LastPurge = e.DB.LastPurge()
	if c.Savepoints == nil {
		c.SavepointInterval = 0
	}
	e.core = core.New(c.Config, e.Graph, shell{e}, e.Cluster.Now())
	e.core.HearErasures(admitted.Erasures())
	return e, nil
}

// announceInterval lets watermark traffic grow in step with the partitions: every
// announcement goes to each of them.
func announceInterval(g *plan.Graph) time.Duration {
	var widest int32
	for _, stage := range g.Stages {
		widest = max(widest, stage.Partitions)
	}
	return min(max(25*time.Millisecond, time.Duration(widest)*8*time.Millisecond), 2*time.Second)
}

// Run returns why it stopped, which is never nil. The orderly reasons are package core's.
func (e *Engine) Run(ctx context.Context) error {
	if err := e.start(ctx); err != nil {
		return e.finish(OrInterrupted(ctx, err))
	}
	return e.finish(e.loop(ctx))
}

// OrInterrupted returns core.ErrInterrupted for a start that failed only because its
// context ended, and else the error.
func OrInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return core.ErrInterrupted
	}
	return err
}

func (e *Engine) start(ctx context.Context) (err error) {
	e.stopAt = e.admission.Latest().Untils(e.Graph)
	lapsing := e.stopAt != nil
	if e.config.Until != config.UntilCancelled && !lapsing {
		fromOutside := e.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.Reader != nil && len(t.Writers) == 0 })
		if e.stopAt, err = e.ends(ctx, fromOutside); err != nil {
			return err
		}
	}
	if err := e.admission.ShareVerdicts(ctx, &e.env.Trials); err != nil {
		return err
	}
	// Before joining, or tasks would be taken from others only to wait.
	for _, topic := range e.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.Feeds != nil }) {
		if err := e.loadGlobal(ctx, topic); err != nil {
			return err
		}
	}
	e.trimLapsed(ctx)
	e.logArrangement()
	e.log.Info("joining the group", "app", e.Graph.App.ID, "instance", e.member.InstanceID)
	e.serveChosen()
	e.watch(e.member.Run)
	e.watch(e.beat)
	e.watch(e.watchTopics)
	if e.keepsOrder {
		e.watch(e.clearLanes)
	}
	if e.mayIdle() {
		e.watch(e.followGroup)
	}
	if lapsing {
		e.watch(e.lapseCarriage)
	} else if e.config.Until != config.UntilCancelled {
		e.watch(e.runToEnd)
	}
	return nil
}

// loadGlobal returns once a global store holds what its topic does now, and leaves it
// following the topic.
func (e *Engine) loadGlobal(ctx context.Context, topic *plan.Topic) error {
	e.log.Info("loading a global store", "store", topic.Feeds.Name, "topic", topic.Kafka)
	loaded := host.NewSignal()
	loading, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	e.watch(func(ctx context.Context) error {
		err := restore.FollowGlobal(ctx, e.Cluster, e.env, topic, e.config.Memory*task.FetchShare/400, loaded.Send)
		err = fmt.Errorf("global store %s: %w", topic.Feeds.Name, err)
		fail(err)
		return err
	})
	if err := e.Cluster.Wait(loading, loaded, host.Forever); err != nil {
		return cmp.Or(ctx.Err(), context.Cause(loading))
	}
	return nil
}
