package async

import (
	"slices"

	"github.com/weirstream/weir/internal/task/sweep"
)

// erase gives up the calls of some keys. Their tombstones go on, as they have no value, and
// whatever follows may be waiting to hear of a deletion.
func (s *Step[O]) erase(keys *sweep.Sweep) {
	for key := range keys.Keys() {
		if s.lastOfKey[string(key)] == nil {
			continue
		}
		delete(s.lastOfKey, string(key))
		for _, c := range s.callsOf(key) {
			c.follower = nil
			if c.Value != nil {
				s.giveUp(c)
			} else {
				s.follow(c)
			}
		}
	}
}

func (s *Step[O]) callsOf(key []byte) (calls []*call[O]) {
	for e := s.pending.Front(); e != nil; e = e.Next() {
		if c := e.Value.(*call[O]); c.Key != nil && string(c.Key) == string(key) {
			calls = append(calls, c)
		}
	}
	return calls
}

func (s *Step[O]) giveUp(c *call[O]) {
	s.remove(c)
	s.store.Delete(c.storeKey[:])
	for _, queue := range []*[]*call[O]{&s.startable, &s.resting, &s.finished} {
		*queue = slices.DeleteFunc(*queue, func(other *call[O]) bool { return other == c })
	}
	if s.failing == c {
		s.failing, s.failure = nil, nil
	}
	if c.cancel != nil {
		c.cancel()
	}
	c.erased = true
}
