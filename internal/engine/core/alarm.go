package core

import "time"

const longestSleep = time.Second

// An alarm is the time, and the earliest that any decision is waiting for.
type alarm struct{ now, next time.Time }

func (a *alarm) reset(now time.Time) { a.now, a.next = now, now.Add(longestSleep) }

func (a *alarm) set(at time.Time) {
	if at.Before(a.next) {
		a.next = at
	}
}

// due reports whether a time has come, and else sets the alarm for it.
func (a *alarm) due(at time.Time) bool {
	if a.now.Before(at) {
		a.set(at)
		return false
	}
	return true
}

// A period comes round at an interval.
type period struct {
	interval time.Duration
	next     time.Time
}

// elapsed reports whether it has come round, and if so starts the next.
func (p *period) elapsed(a *alarm) bool {
	if !a.due(p.next) {
		return false
	}
	p.next = a.now.Add(p.interval)
	a.set(p.next)
	return true
}
