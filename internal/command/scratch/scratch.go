// Package scratch gives a command a disk on which to sort an app's state.
package scratch

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/instance/slot"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
)

// With calls use with a scratch that stays within the memory budget. It lies in the state
// directory, in a slot that the next command clears if this one is killed.
func With(ctx context.Context, settings *config.Settings, use func(context.Context, *cut.Scratch) error) error {
	home, err := slot.Lock(settings.StateDir, settings.AppID+"~scratch")
	if err != nil {
		return err
	}
	defer home.Unlock()
	if err := home.Wipe(); err != nil {
		return err
	}
	defer func() { _ = home.Wipe() }() // else the next will
	db, err := state.Open(home.DataDir(), state.Options{Memory: settings.Memory * task.PebbleShare / 100, Log: settings.Log()})
	if err == nil {
		err = withDB(ctx, db, use)
	}
	if errors.Is(err, syscall.ENOSPC) && errors.As(err, new(state.DiskError)) {
		return fmt.Errorf("the disk under %s is too small to sort the state on: free some space or give another --state-dir: %w", home.Dir, err)
	}
	return err
}

// withDB does not wait for use once the disk has failed, as Pebble may then never return.
func withDB(ctx context.Context, db *state.DB, use func(context.Context, *cut.Scratch) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		scratch, err := cut.NewScratch(db)
		if err == nil {
			err = use(ctx, scratch)
		}
		done <- err
	}()
	select {
	case err := <-done:
		_ = db.Close() // nothing in it is wanted
		return err
	case <-db.Failed():
		return db.Err()
	}
}
