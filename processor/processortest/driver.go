// Package processortest runs a topology in a test, with no broker and no waiting.
//
// It drives the engine's own tasks, stores and commit logic over logs in memory.
// Each call returns once everything that follows from it has been processed and
// committed, through every repartition. That includes asynchronous calls, but not
// retries that wait for the clock: [Driver.Advance] brings those on.
package processortest

import (
	"log/slog"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/trial"
	"github.com/weirstream/weir/internal/testing/memkafka"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/processor"
)

// T is the part of testing.TB that a driver uses.
type T interface {
	Helper()
	Fatal(args ...any)
	Cleanup(func())
}

// A Driver is one instance of an app that owns all of its tasks.
type Driver struct {
	t       T
	options options
	clock   clock
	cluster *memkafka.Cluster
	disk    vfs.FS
	idler   grouptime.Idler
	woken   chan struct{}
	calling bool // a task is waiting for an asynchronous call

	env, last *task.Env
	letters   []record.Raw // that have not been resent
	tasks     []*task.Task
	globals   []*restore.Global

	written map[string][]written // by Kafka's name for the topic, until read
	chosen  map[choice]bool
	events  map[task.Event]int64
	turn    int32
	stopped error
	holding bool // within Together
}

// New builds a topology and opens its tasks, or fails the test. If t is nil, as
// in an example, a failure is a panic.
//
// Topics have one partition, the idle timeout is off, and the wall clock stands at
// the start of 2030, unless options say otherwise.
func New(t T, define func(*processor.Topology), with ...Option) *Driver {
	d := &Driver{
		t: t, disk: vfs.NewMem(), woken: make(chan struct{}, 1),
		written: map[string][]written{}, chosen: map[choice]bool{}, events: map[task.Event]int64{},
		options: options{settings: config.Default("test"), start: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)},
	}
	if t == nil {
		d.t = panicking{}
	}
	d.t.Helper()
	settings := &d.options.settings
	settings.Partitions, settings.IdleTimeout, settings.Logger = 1, 0, slog.New(slog.DiscardHandler)
	for _, option := range with {
		option.apply(&d.options)
	}
	d.check(settings.Validate())
	d.clock.now.Store(new(d.options.start))
	d.cluster = memkafka.New(d.Now)
	d.t.Cleanup(d.close)
	d.open(d.build(define))
	return d
}

func (d *Driver) check(err error) {
	if err != nil {
		d.t.Helper()
		d.t.Fatal(err)
	}
}

func (d *Driver) build(define func(*processor.Topology)) *plan.Graph {
	d.t.Helper()
	graph, err := plan.Build(define)
	d.check(err)
	d.admit(graph)
	return graph
}

func (d *Driver) admit(graph *plan.Graph) {
	d.t.Helper()
	d.check(d.cluster.Admit(graph, &d.options.settings, d.options.partitions))
}

func (d *Driver) open(graph *plan.Graph) {
	d.t.Helper()
	settings := &d.options.settings
	db, err := state.Open("", state.Options{FS: d.disk, Memory: 1 << 20, Log: settings.Log()})
	d.check(err)
	var verdicts map[string]trial.Verdict
	if d.last != nil && d.last.Graph == graph {
		verdicts = d.last.Trials.Exchange(nil)
	}
	d.env, d.stopped = &task.Env{Host: &d.clock, Graph: graph, Policy: task.PolicyOf(settings), DB: db, Reloads: d.cluster.Manifest.Reloads}, nil
	d.idler = grouptime.Idler{Timeout: settings.IdleTimeout, Advance: settings.IdleAdvance}
	d.env.Chosen.Open = d.openChosen
	d.env.Trials.Exchange(verdicts)
	d.env.Limit(settings.Memory, 1)
	d.env.Share(settings.Memory, graph.Tasks())
	if d.options.tiny {
		d.env.CacheBytes.Store(1 << 10)
		d.env.BufferBytes.Store(1 << 10)
	}
	d.globals, err = d.cluster.OpenGlobals(d.env)
	d.check(err)
	for _, id := range graph.Tasks() {
		opened, err := d.cluster.OpenTask(d.env, id, d.wake)
		d.check(err)
		d.tasks = append(d.tasks, opened)
	}
	d.settle()
}

func (d *Driver) wake() {
	select {
	case d.woken <- struct{}{}:
	default:
	}
}

func (d *Driver) close() {
	for _, t := range d.tasks {
		t.Close()
	}
	if d.env != nil {
		d.check(d.env.DB.Close())
	}
	d.tasks, d.env, d.last = nil, nil, d.env
}

// Restart checkpoints, stops, and starts again on the same disk.
func (d *Driver) Restart() {
	d.t.Helper()
	graph := d.env.Graph
	d.stop()
	d.open(graph)
}

// Upgrade restarts with another topology, over the same topics and disk. It fails the test
// if the app would be refused; the options may change its settings. Any migration that is due is applied.
func (d *Driver) Upgrade(define func(*processor.Topology), with ...Option) {
	d.t.Helper()
	d.check(d.TryUpgrade(define, with...))
}

// TryUpgrade is [Driver.Upgrade] that returns a refusal, after which the version before
// goes on.
func (d *Driver) TryUpgrade(define func(*processor.Topology), with ...Option) error {
	d.t.Helper()
	options, migrations := d.options, d.cluster.Migrations
	for _, option := range with {
		option.apply(&options)
	}
	graph, err := plan.Build(define)
	if err == nil {
		err = d.cluster.Admit(graph, &options.settings, options.partitions)
	}
	if err != nil {
		return err
	}
	d.options = options
	d.stop()
	if d.cluster.Migrations > migrations { // no copy is of any use
		d.disk = vfs.NewMem()
	}
	d.open(graph)
	return nil
}

func (d *Driver) stop() {
	d.t.Helper()
	for _, t := range d.tasks {
		_, err := t.WriteBack()
		d.check(err)
	}
	d.check(d.env.DB.Flush())
	d.close()
}

// Crash starts again on an empty disk, so all state comes from the changelogs.
func (d *Driver) Crash() {
	d.t.Helper()
	graph := d.env.Graph
	d.close()
	d.disk = vfs.NewMem()
	d.open(graph)
}

// Err returns the failure that the error policy has stopped the app at, if any.
func (d *Driver) Err() error { return d.stopped }

type panicking struct{}

func (panicking) Helper()           {}
func (panicking) Cleanup(func())    {}
func (panicking) Fatal(args ...any) { panic(args[0]) }
