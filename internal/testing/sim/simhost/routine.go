package simhost

import (
	"context"
	"iter"
	"runtime"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/host"
)

// A routine is one goroutine of a process, and what it is waiting for.
type routine struct {
	process   *Process
	body      func()
	coroutine *coroutine // nil until it has begun

	ctx          context.Context
	signal       host.Signal
	deadline     time.Duration
	stalledUntil time.Duration
}

// A coroutine runs one routine after another, so that its stack grows only once.
type coroutine struct {
	resume  func() (finished, ok bool)
	stop    func()
	suspend func(finished bool) bool
}

func (w *World) newCoroutine() *coroutine {
	if n := len(w.idle) - 1; n >= 0 {
		c := w.idle[n]
		w.idle = w.idle[:n]
		return c
	}
	c := new(coroutine)
	c.resume, c.stop = iter.Pull(func(suspend func(bool) bool) {
		c.suspend = suspend
		for alive := true; alive; alive = suspend(true) {
			w.running.body()
		}
	})
	return c
}

// step runs a routine until it waits or ends. That takes a little time, so that one
// which spins cannot stop the clock.
func (w *World) step(r *routine) {
	if w.Chance(w.Stalls) {
		r.stalledUntil = w.now + w.Within(60*time.Millisecond)
		return
	}
	if r.coroutine == nil {
		r.coroutine = w.newCoroutine()
	}
	w.now += 20 * time.Microsecond
	w.running = r
	finished, _ := r.coroutine.resume()
	w.running = nil
	if finished {
		w.idle = append(w.idle, r.coroutine)
		w.routines = slices.DeleteFunc(w.routines, func(other *routine) bool { return other == r })
	}
}

func (r *routine) wait() {
	if r.process.dead || !r.coroutine.suspend(false) {
		runtime.Goexit() // a panic could be recovered, by a task that took it for a handler's
	}
}

// kill unwinds the routine. The Goexit spreads to whoever stops a coroutine, so another
// goroutine does that.
func (w *World) kill(r *routine) {
	if r.coroutine == nil {
		return
	}
	w.running = r
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		r.coroutine.stop()
	}()
	<-stopped
	w.running = nil
}
