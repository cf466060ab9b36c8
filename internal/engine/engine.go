// Package engine is the shell around the tasks: it owns the Kafka clients, the
// goroutines and the clock.
//
// One goroutine, the loop, decides everything: which tasks exist (reconcile.go),
// which run (schedule.go) and when they are sealed and committed (epochs.go). It
// never blocks. Whatever takes time runs in a goroutine of its own and posts its
// result back, and a task is lent to one such goroutine at a time, so none of this
// state needs a lock.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/instance/slot"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/metrics"
	"github.com/weirstream/weir/internal/serve/web"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
)

var (
	errInputGrew = errors.New("an input has more partitions than it had")
	errUnopened  = errors.New("the local state cannot be opened")
)

// A disk that corrupts fresh state this many times is not worth another try.
const maxRebuilds = 3

// An instance is what lasts from one session to the next.
type instance struct {
	settings *config.Settings
	graph    *plan.Graph
	meter    *metrics.Meter
	server   *web.Server // nil if there is none
}

// Run runs one instance until the context ends, settings.Until is met or it fails.
func Run(ctx context.Context, settings config.Settings, graph *plan.Graph) error {
	if err := settings.Validate(); err != nil {
		return err
	}
	home, err := slot.Lock(&settings)
	if err != nil {
		return err
	}
	defer home.Unlock()
	if settings.InstanceID == "" {
		settings.InstanceID = home.InstanceID
	}
	log, self := settings.Log(), &instance{settings: &settings, graph: graph, meter: metrics.New(&settings)}
	if settings.HTTP.Addr != "" {
		if self.server, err = web.Listen(&settings, self.meter); err != nil {
			return err
		}
		defer self.server.Close()
	}
	for rebuilds := 0; ; {
		err := withDB(home, &settings, func(db *state.DB) error { return self.runSession(ctx, db) })
		switch {
		case errors.Is(err, errInputGrew), errors.Is(err, manifest.ErrReplayed):
			log.Info("starting again", "reason", err)
		case (state.Corrupt(err) || errors.Is(err, errUnopened)) && rebuilds < maxRebuilds:
			log.Error("the local state is damaged, and will be rebuilt from the changelogs", "dir", home.Dir, "error", err)
			if err := home.Wipe(); err != nil {
				return err
			}
			rebuilds++
		case errors.Is(err, syscall.ENOSPC):
			return fmt.Errorf("the disk under %s is full: free some space or give another --state-dir; nothing committed is lost: %w", home.Dir, err)
		case ctx.Err() != nil && (err == nil || errors.Is(err, ctx.Err())):
			return interrupted(&settings)
		case errors.Is(err, errFinished):
			return nil
		default:
			return err
		}
	}
}

func interrupted(settings *config.Settings) error {
	if settings.Until != config.UntilCancelled {
		return errors.New("stopped before the end of the input; what was processed is committed")
	}
	return nil
}

func withDB(home *slot.Slot, settings *config.Settings, use func(*state.DB) error) error {
	db, err := state.Open(home.DataDir(), state.Options{Memory: settings.Memory * task.PebbleShare / 100, Log: settings.Log()})
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EROFS), errors.Is(err, syscall.EMFILE), errors.Is(err, fs.ErrPermission):
		return err
	case err != nil:
		return fmt.Errorf("%w: %w", errUnopened, err)
	}
	if err = use(db); errors.Is(err, errAbandoned) {
		return err // something may still be using it
	}
	if db.Err() == nil {
		if flushErr := db.Flush(); flushErr != nil {
			err = flushErr
		}
	}
	closed := make(chan error, 1)
	go func() { closed <- db.Close() }()
	select {
	case <-closed:
	case <-time.After(abandonAfter): // a failed Pebble may never finish its flush
	}
	return err
}
