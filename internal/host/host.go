// Package host is what the engine needs of its machine: a clock, goroutines and a log.
//
// Code that waits only through a Host can be straight-line and still be simulated.
// The simulator's Host runs one goroutine at a time on a clock of its own, so a seed
// fixes the order of everything. Such code has no go statement, select or timer, and
// holds no lock while it waits.
package host

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"time"
)

// Forever is the patience of a wait with no limit.
const Forever = time.Duration(math.MaxInt64)

// ErrTimeout means that a wait has run out of patience.
var ErrTimeout = errors.New("timed out")

// A Host runs an instance.
type Host interface {
	Now() time.Time
	// Go runs a function beside its caller.
	Go(f func())
	// Wait takes a signal. It fails if the context ends or the patience runs out first.
	Wait(ctx context.Context, signal Signal, patience time.Duration) error
	// Sleep fails if the context ends first.
	Sleep(ctx context.Context, d time.Duration) error
	// AfterFunc is time.AfterFunc, for a function that does not wait.
	AfterFunc(d time.Duration, f func()) (stop func() bool)
	WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc)
	Log() *slog.Logger
	Troubles() *Troubles
}

// System is the machine itself.
type System struct {
	Logger  *slog.Logger
	Failing *Troubles
}

// Real is the machine, for code that is never simulated and has no log.
var Real System

// Now returns the wall clock.
func (System) Now() time.Time { return time.Now() }

// Go starts a goroutine.
func (System) Go(f func()) { go f() }

// Wait takes a signal.
func (System) Wait(ctx context.Context, signal Signal, patience time.Duration) error {
	var expired <-chan time.Time
	if patience != Forever {
		timer := time.NewTimer(patience)
		defer timer.Stop()
		expired = timer.C
	}
	select {
	case <-signal:
		return nil
	case <-expired:
		return ErrTimeout
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Sleep waits, unless the context ends first.
func (s System) Sleep(ctx context.Context, d time.Duration) error {
	_ = s.Wait(ctx, nil, d)
	return ctx.Err()
}

// AfterFunc starts a timer.
func (System) AfterFunc(d time.Duration, f func()) (stop func() bool) {
	return time.AfterFunc(d, f).Stop
}

// WithTimeout is context.WithTimeout.
func (System) WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, d)
}

// Log returns the logger.
func (s System) Log() *slog.Logger { return s.Logger }

// Troubles returns what is failing.
func (s System) Troubles() *Troubles { return s.Failing }
