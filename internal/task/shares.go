package task

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Equal shares of the caches' memory would leave most of it with tasks that have a few keys,
// or are quiet, while a join misses on every record. So a task is sure of only a part of an
// equal share, and the rest goes by how much each has lately had to bring into its caches. One
// that is given too little misses more, and so gets more.

const (
	// whole is an equal share, in the units of a portion.
	whole   = 1 << 10
	assured = whole / 4
	// The portions are reckoned anew each time that the caches have taken in this part of their size.
	roundsPerFill = 8
	// Each round forgets this part of the demand before it.
	fading = 8
)

// cacheShares are those of an instance's tasks that have stores.
type cacheShares struct {
	mu    sync.Mutex
	all   []*cacheShare
	fresh int64 // what has been taken in this round
}

type cacheShare struct {
	portion atomic.Int64
	wake    func()
	demand  int64 // under the lock
}

// join and leave keep the sum of the portions that of equal shares.
func (s *cacheShares) join(share *cacheShare) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = append(s.all, share)
}

func (s *cacheShares) leave(share *cacheShare) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := slices.Index(s.all, share); at >= 0 {
		s.all = slices.Delete(s.all, at, at+1)
		s.divide()
	}
}

// report takes the bytes that a task has brought into its caches.
func (s *cacheShares) report(share *cacheShare, added, equalShare int64) {
	if added == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	share.demand, s.fresh = share.demand+added, s.fresh+added
	if s.fresh*roundsPerFill < equalShare*int64(len(s.all)) {
		return
	}
	s.divide()
	for _, other := range s.all {
		other.demand -= other.demand / fading
	}
	s.fresh = 0
}

// divide wakes each task whose portion has fallen, so that a quiet one gives its memory up.
func (s *cacheShares) divide() {
	var demand int64
	for _, share := range s.all {
		demand += share.demand + 1
	}
	spare := (whole - assured) * int64(len(s.all))
	for _, share := range s.all {
		portion := assured + spare*(share.demand+1)/demand
		if portion < share.portion.Swap(portion) {
			share.wake()
		}
	}
}

// cacheBytes returns what the task's caches may hold.
func (t *Task) cacheBytes() int64 { return t.env.CacheBytes.Load() * t.share.portion.Load() / whole }

func (t *Task) openShare() {
	t.share.wake = t.wake
	t.share.portion.Store(whole)
	if len(t.work.stores.all) > 0 {
		t.env.shares.join(&t.share)
	}
}

func (t *Task) reportDemand() {
	stores := &t.work.stores
	t.env.shares.report(&t.share, stores.AddedBytes, t.env.CacheBytes.Load())
	stores.AddedBytes = 0
}
