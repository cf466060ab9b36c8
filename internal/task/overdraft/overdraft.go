// Package overdraft bounds what an instance's tasks hold beyond their shares of the budget.
//
// A task stops for a commit once it is over its share, but the step that took it there may
// have been a large one. If each of many tasks did that, or several threads at once, the
// shares would bound nothing. So what is over is owed to a pool until it has committed, no
// task begins a step while the pool is overdrawn, and one step at a time may be large.
//
// Nothing here blocks. Whoever owes is waiting only for a commit, which needs no step.
package overdraft

import (
	"slices"
	"sync"
	"sync/atomic"
)

// A Pool is an instance's. Its zero value is overdrawn by any debt.
type Pool struct {
	// Size is how much may be owed before tasks wait.
	Size atomic.Int64

	owed    atomic.Int64 // written under mu
	mu      sync.Mutex
	large   *Account // whose step may be large
	waiting []*Account
}

func (p *Pool) overdrawn() bool { return p.owed.Load() > p.Size.Load() }

// An Account is one task's, and is used by whoever has the task.
type Account struct {
	pool *Pool
	wake func()
	// open and sealed are what its two epochs owe.
	open, sealed int64
	large        bool
}

// Open returns an account. Wake is called when a refusal may no longer hold.
func (p *Pool) Open(wake func()) *Account { return &Account{pool: p, wake: wake} }

// Admit reports whether a step may begin or, if large is set, be large. That lasts until Owe.
func (a *Account) Admit(large bool) bool {
	return !large && !a.pool.overdrawn() || a.admit(large)
}

func (a *Account) admit(large bool) bool {
	p := a.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case a.large:
	case p.overdrawn(), large && p.large != nil:
		if !slices.Contains(p.waiting, a) {
			p.waiting = append(p.waiting, a)
		}
		return false
	case large:
		p.large, a.large = a, true
	}
	return true
}

// Owe says, between steps, how far the open epoch is over the task's share.
func (a *Account) Owe(bytes int64) {
	if bytes = max(bytes, 0); bytes != a.open || a.large {
		a.set(bytes, a.sealed)
	}
}

// Seal moves the debt to the epoch that is to be committed.
func (a *Account) Seal() { a.set(0, a.sealed+a.open) }

// Committed ends that debt, and reports whether another task was waiting for it.
func (a *Account) Committed() (awaited bool) { return a.sealed > 0 && a.set(a.open, 0) }

// Close ends all.
func (a *Account) Close() { a.set(0, 0) }

func (a *Account) set(open, sealed int64) (wokeOthers bool) {
	p := a.pool
	p.mu.Lock()
	p.owed.Add(open + sealed - a.open - a.sealed)
	if a.large {
		p.large = nil
	}
	a.open, a.sealed, a.large = open, sealed, false
	var woken []*Account
	if !p.overdrawn() {
		woken, p.waiting = p.waiting, nil
	}
	p.mu.Unlock()
	for _, other := range woken {
		other.wake()
		wokeOthers = wokeOthers || other != a
	}
	return wokeOthers
}
