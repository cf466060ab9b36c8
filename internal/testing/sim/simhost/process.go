package simhost

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/host"
)

// A Process is a host.Host.
type Process struct {
	Name  string
	world *World
	log   *slog.Logger

	troubles *host.Troubles

	frozen, dead bool
	missed       []func() // what came due while it was frozen
}

// Start returns a process that has no goroutines yet.
func (w *World) Start(name string) *Process {
	p := &Process{Name: name, world: w, log: slog.New(slog.DiscardHandler)}
	if w.Recording {
		p.log = slog.New(slog.NewTextHandler(transcriber{p}, &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: withoutTime}))
	}
	p.troubles = host.NewTroubles(p.log)
	return p
}

type transcriber struct{ *Process }

func (t transcriber) Write(line []byte) (int, error) {
	t.world.Note(t.Name, "%s", strings.TrimPrefix(strings.TrimSpace(string(line)), "msg="))
	return len(line), nil
}

func withoutTime(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey || a.Key == slog.LevelKey {
		return slog.Attr{}
	}
	return a
}

// Kill ends the process at once. It must be called by the world, not by a process.
func (p *Process) Kill() {
	p.dead = true
	w := p.world
	for _, r := range slices.Clone(w.routines) {
		if r.process == p {
			w.kill(r)
		}
	}
	w.routines = slices.DeleteFunc(w.routines, func(r *routine) bool { return r.process == p })
}

// Dead reports whether the process has been killed.
func (p *Process) Dead() bool { return p.dead }

// Freeze stops the process for a while, as SIGSTOP would.
func (p *Process) Freeze(d time.Duration) {
	if p.frozen {
		return
	}
	p.frozen = true
	p.world.After(d, func() {
		p.world.Note(p.Name, "thaws")
		p.frozen = false
		missed := p.missed
		p.missed = nil
		for _, f := range missed {
			p.fire(f)
		}
	})
}

// Now returns the world's time.
func (p *Process) Now() time.Time { return p.world.Now() }

// Log writes to the transcript.
func (p *Process) Log() *slog.Logger { return p.log }

// Troubles returns what is failing in the process.
func (p *Process) Troubles() *host.Troubles { return p.troubles }

// Go starts a goroutine.
func (p *Process) Go(f func()) {
	if !p.dead {
		p.world.routines = append(p.world.routines, &routine{process: p, body: f})
	}
}

// Wait lets others run, even if the signal has been sent.
func (p *Process) Wait(ctx context.Context, signal host.Signal, patience time.Duration) error {
	w := p.world
	r := w.running
	r.ctx, r.signal, r.deadline = ctx, signal, w.now+min(patience, host.Forever-w.now)
	for {
		r.wait()
		switch {
		case ctx.Err() != nil && (len(signal) == 0 || w.Chance(0.5)):
			return ctx.Err()
		case signal.Take():
			return nil
		case r.deadline <= w.now:
			return host.ErrTimeout
		}
	}
}

// Sleep waits, unless the context ends first.
func (p *Process) Sleep(ctx context.Context, d time.Duration) error {
	_ = p.Wait(ctx, nil, d)
	return ctx.Err()
}

// AfterFunc starts a timer, which a freeze delays and death stops.
func (p *Process) AfterFunc(d time.Duration, f func()) (stop func() bool) {
	pending := true
	stop = func() (was bool) {
		was, pending = pending, false
		return was
	}
	p.world.After(d, func() {
		p.fire(func() {
			if stop() {
				f()
			}
		})
	})
	return stop
}

func (p *Process) fire(f func()) {
	switch {
	case p.dead:
	case p.frozen:
		p.missed = append(p.missed, f)
	default:
		f()
	}
}

// WithTimeout returns a context that is cancelled by the simulated clock.
func (p *Process) WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	p.AfterFunc(d, cancel)
	return ctx, cancel
}
