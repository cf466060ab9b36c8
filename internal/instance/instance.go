// Package instance puts an engine on a real machine: it gives it a directory, Pebble,
// franz-go, Redis and the HTTP server, and starts it again when that is the cure.
package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/core"
	"github.com/weirstream/weir/internal/instance/slot"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/serve/lookup"
	"github.com/weirstream/weir/internal/serve/metrics"
	"github.com/weirstream/weir/internal/serve/web"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
)

var errUnopened = errors.New("the local state cannot be opened")

const (
	// A disk that corrupts fresh state this many times is not worth another try.
	maxRebuilds = 3
	// closePatience bounds the wait for Pebble, which may never close once it has failed.
	closePatience = 3 * time.Second
)

// An instance is what lasts from one engine to the next.
type instance struct {
	settings *config.Settings
	config   engine.Config
	graph    *plan.Graph
	home     *slot.Slot
	meter    *metrics.Meter
	server   *web.Server // nil if there is none
	// closed is that of the last DB to be opened.
	closed chan struct{}
	// keptPlace means that an engine has stayed in the group for the next, and none has joined since.
	keptPlace bool
}

// Run runs one instance until the context ends, settings.Until is met or it fails.
func Run(ctx context.Context, settings config.Settings, graph *plan.Graph) error {
	return run(ctx, &settings, graph, engine.ConfigOf)
}

func run(ctx context.Context, settings *config.Settings, graph *plan.Graph, configure func(*config.Settings) engine.Config) (err error) {
	if err := settings.Validate(); err != nil {
		return err
	}
	if err := graph.Bind(settings); err != nil {
		return err
	}
	i := &instance{settings: settings, graph: graph}
	if i.home, err = slot.Lock(settings.StateDir, settings.AppID); err != nil {
		return err
	}
	defer i.unlock()
	settings.InstanceID = cmp.Or(settings.InstanceID, i.home.InstanceID)
	i.config, i.meter = configure(settings), metrics.New(settings)
	if err := i.openSavepoints(ctx); err != nil {
		return err
	}
	if settings.HTTP.Addr != "" {
		if i.server, err = web.Listen(settings, i.meter, i.home.Dir); err != nil {
			return err
		}
		defer i.server.Close()
		i.config.URL = i.server.URL
	}
	return i.keepRunning(ctx)
}

// unlock keeps the slot for as long as Pebble has its files. The next Run in this process
// would be unable to open them, and would take them for damaged.
func (i *instance) unlock() {
	if i.closed != nil {
		select {
		case <-i.closed:
		default:
			go func() {
				<-i.closed
				i.home.Unlock()
			}()
			return
		}
	}
	i.home.Unlock()
}

func (i *instance) keepRunning(ctx context.Context) error {
	log := i.settings.Log()
	for rebuilds := 0; ; {
		err := i.withDB(func(db *state.DB) error { return i.runEngine(ctx, db) })
		if i.keptPlace && core.Leaves(err, i.config.KeepPlace) {
			err = core.Verdict(err, i.vacate(ctx))
		}
		switch {
		case core.Restarts(err), errors.Is(err, restore.ErrReload):
			log.Info("starting again", "reason", err)
		case state.Gone(err):
			log.Warn("the state directory has been deleted, and will be rebuilt from the changelogs", "dir", i.home.Dir, "error", err)
			if err := i.moveHome(); err != nil {
				return err
			}
		case (state.Corrupt(err) || errors.Is(err, errUnopened)) && rebuilds < maxRebuilds:
			log.Error("the local state is damaged, and will be rebuilt from the changelogs", "dir", i.home.Dir, "error", err)
			if err := i.home.Wipe(); err != nil {
				return err
			}
			rebuilds++
		case errors.Is(err, syscall.ENOSPC):
			return fmt.Errorf("the disk under %s is full: free some space or give another --state-dir; nothing committed is lost: %w", i.home.Dir, err)
		case errors.Is(err, core.ErrInterrupted) && i.settings.Until != config.UntilCancelled:
			return errors.New("stopped before the end of the input; what was processed is committed")
		case errors.Is(err, core.ErrInterrupted), errors.Is(err, core.ErrFinished):
			return nil
		default:
			return err
		}
	}
}

// vacate is for an instance that is stopped, or fails, between two engines.
func (i *instance) vacate(ctx context.Context) error {
	i.keptPlace = false
	client, err := franz.NewClient(i.settings)
	if err != nil {
		return err
	}
	defer client.Close()
	return engine.Vacate(context.WithoutCancel(ctx), client, i.config)
}

// moveHome keeps the instance's ID, and so its place in the group.
func (i *instance) moveHome() error {
	home, err := i.home.Renew()
	if err != nil {
		return fmt.Errorf("%s was deleted while the app ran, and cannot be made again; nothing committed is lost: %w", i.home.Dir, err)
	}
	i.home = home
	return home.Wipe()
}

func (i *instance) withDB(use func(*state.DB) error) error {
	db, err := state.Open(i.home.DataDir(), state.Options{Memory: i.settings.Memory * task.PebbleShare / 100, Log: i.settings.Log()})
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EROFS), errors.Is(err, syscall.EMFILE), errors.Is(err, fs.ErrPermission):
		return err
	case err != nil: // not wrapped, since a file that is missing from the start is damage
		return fmt.Errorf("%w: %s", errUnopened, err.Error())
	}
	err = use(db)
	if db.Err() == nil {
		if unflushed := db.Flush(); !state.Gone(unflushed) { // with no directory, there is nothing to keep
			err = core.Verdict(err, unflushed)
		}
	}
	closed := make(chan struct{})
	i.closed = closed
	go func() {
		defer close(closed)
		_ = db.Close() // all that matters is flushed
	}()
	select {
	case <-closed:
	case <-time.After(closePatience):
	}
	return err
}

func (i *instance) runEngine(ctx context.Context, db *state.DB) error {
	client, err := franz.Connect(ctx, i.settings, i.meter.Client("main"))
	if err != nil {
		return engine.OrInterrupted(ctx, err)
	}
	defer client.Close()
	defer i.meter.Troubles.Clear()
	client.Failing, client.Dir, client.MaxRecordBytes = i.meter.Troubles, i.home.Dir, i.settings.Memory/4
	client.Measure = func() kgo.Opt { return i.meter.Client("producer") }

	// What serves the engine outlasts the caller's context, as the engine does.
	var serving sync.WaitGroup
	defer serving.Wait()
	lifetime, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	parts := engine.Parts{Cluster: client, Graph: i.graph, DB: db, Observer: i.meter}
	if i.settings.Redis.Given() || i.settings.Checkpoints.Given() {
		if parts.Checkpoints, err = i.openCheckpoints(lifetime, client, db); err != nil {
			return err
		}
	}
	e, err := engine.New(ctx, parts, i.config)
	if err != nil {
		return engine.OrInterrupted(ctx, err)
	}
	if i.server != nil {
		i.meter.Expect(i.graph)
		// The first survey comes before any work, as the figures over time count from it.
		i.survey(ctx, parts)
		serving.Go(func() { i.keepSurveying(lifetime, parts) })
		serving.Go(func() { i.server.Serve(lifetime, client, &lookup.Router{Graph: i.graph, Log: client.Log(), Engine: e}) })
	}
	err = e.Run(ctx)
	if e.HasJoined() {
		i.keptPlace = core.Restarts(err)
	}
	return err
}
