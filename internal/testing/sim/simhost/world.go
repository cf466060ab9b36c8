// Package simhost runs processes on a simulated clock, one goroutine at a time, in an
// order that a seed picks.
package simhost

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"time"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// A World is a clock, and the processes and events that share it. It must be closed.
type World struct {
	Random *rand.Rand
	// Transcript has what has happened, if Recording is set.
	Transcript []string
	Recording  bool
	// Stalls is the chance that a goroutine which could run has to wait for a core.
	Stalls float64

	now      time.Duration
	events   events
	serial   int
	routines []*routine
	runnable []*routine // reused
	running  *routine
	idle     []*coroutine
}

// New returns an empty world.
func New(seed uint64) *World { return &World{Random: rand.New(rand.NewPCG(seed, 0))} }

// Now returns the simulated time.
func (w *World) Now() time.Time { return epoch.Add(w.now) }

// Note adds a line to the transcript.
func (w *World) Note(who, format string, args ...any) {
	if w.Recording {
		w.Transcript = append(w.Transcript, fmt.Sprintf("%8.3f %-6s %s", w.now.Seconds(), who, fmt.Sprintf(format, args...)))
	}
}

// Chance is true with that probability.
func (w *World) Chance(p float64) bool { return p > 0 && w.Random.Float64() < p }

// Within returns a time from zero up to a limit.
func (w *World) Within(limit time.Duration) time.Duration {
	return time.Duration(w.Random.Int64N(int64(limit)))
}

// After has the world itself call a function, which must not wait. Those that are due
// at one time are called in the order that they were given.
func (w *World) After(d time.Duration, f func()) {
	w.serial++
	heap.Push(&w.events, &event{at: w.now + d, serial: w.serial, f: f})
}

// Run lets time pass.
func (w *World) Run(d time.Duration) { w.RunUntil(d, func() bool { return false }) }

// RunUntil lets time pass until a condition holds, and reports whether it did within
// the limit. The condition is tested whenever nothing can run.
func (w *World) RunUntil(limit time.Duration, met func() bool) bool {
	for end := w.now + limit; w.now < end; {
		for len(w.events) > 0 && w.events[0].at <= w.now {
			heap.Pop(&w.events).(*event).f()
		}
		next := w.findRunnable(end)
		switch {
		case len(w.runnable) > 0:
			w.step(w.runnable[w.Random.IntN(len(w.runnable))])
		case met():
			return true
		case len(w.events) > 0:
			w.now = max(w.now, min(next, w.events[0].at))
		default:
			w.now = next
		}
	}
	return met()
}

// findRunnable returns when, before a limit, the clock alone will make another so.
func (w *World) findRunnable(limit time.Duration) (next time.Duration) {
	w.runnable, next = w.runnable[:0], limit
	for _, r := range w.routines {
		switch {
		case r.process.frozen:
		case r.stalledUntil > w.now:
			next = min(next, r.stalledUntil)
		case r.deadline <= w.now || len(r.signal) > 0 || r.ctx.Err() != nil:
			w.runnable = append(w.runnable, r)
		default:
			next = min(next, r.deadline)
		}
	}
	return next
}

// Close ends every goroutine.
func (w *World) Close() {
	for len(w.routines) > 0 {
		w.routines[0].process.Kill()
	}
	for _, c := range w.idle {
		c.stop()
	}
}

type event struct {
	at     time.Duration
	serial int
	f      func()
}

type events []*event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)   { *e = append(*e, x.(*event)) }

func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].serial < e[j].serial
}

func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
