// Package shares divides the caches' memory among an instance's tasks.
//
// Equal shares would leave most of it with tasks that have a few keys, or are quiet, while a
// join misses on every record. So a task is sure of only a part of an equal share, and the rest
// goes by how much each has lately had to bring into its caches. One that is given too little
// misses more, and so gets more.
package shares

import (
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// whole is an equal share, in the units of a portion.
	whole   = 1 << 10
	assured = whole / 4
	// The portions are reckoned anew each time that the caches have taken in this part of their size.
	roundsPerFill = 8
	// Each round forgets this part of the demand before it.
	fading = 8
)

// A Pool is an instance's. Its portions add up to as many equal shares as it has tasks.
type Pool struct {
	mu    sync.Mutex
	all   []*Share
	fresh int64 // what has been taken in this round
}

// A Share is one task's. The nil Share is that of a task with no stores.
type Share struct {
	pool    *Pool
	portion atomic.Int64
	wake    func()
	demand  int64 // under the pool's lock
}

// Open returns an equal share. Wake is called when it has fallen, so that a quiet task gives
// its memory up.
func (p *Pool) Open(wake func()) *Share {
	s := &Share{pool: p, wake: wake}
	s.portion.Store(whole)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all = append(p.all, s)
	return s
}

// Close leaves the pool to the others.
func (s *Share) Close() {
	if s == nil {
		return
	}
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all = slices.DeleteFunc(p.all, func(other *Share) bool { return other == s })
	p.divide()
}

// Of returns what the task's caches may hold, given an equal share in bytes.
func (s *Share) Of(equal int64) int64 {
	if s == nil {
		return equal
	}
	return equal * s.portion.Load() / whole
}

// Report takes the bytes that the task has brought into its caches.
func (s *Share) Report(added, equal int64) {
	if added == 0 {
		return
	}
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	s.demand, p.fresh = s.demand+added, p.fresh+added
	if p.fresh*roundsPerFill < equal*int64(len(p.all)) {
		return
	}
	p.divide()
	for _, other := range p.all {
		other.demand -= other.demand / fading
	}
	p.fresh = 0
}

func (p *Pool) divide() {
	var demand int64
	for _, s := range p.all {
		demand += s.demand + 1
	}
	spare := (whole - assured) * int64(len(p.all))
	for _, s := range p.all {
		portion := assured + spare*(s.demand+1)/demand
		if portion < s.portion.Swap(portion) {
			s.wake()
		}
	}
}
