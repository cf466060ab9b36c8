// Package sweep takes some keys' entries out of a store, a portion at a time.
package sweep

import (
	"bytes"
	"iter"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// A Func does a sweep, until it is stopped. It is then called again in a later step.
type Func func(*Sweep)

// A Sweep is one store's part in an erasure.
type Sweep struct {
	Store *state.Store
	// From is where it was last stopped, within a key or a scan; nil at the start.
	From []byte

	keys           [][]byte // sorted
	done           int      // of those
	full           func() bool
	moved, stopped bool
}

// New returns the sweep of some encoded keys.
func New(store *state.Store, keys [][]byte) *Sweep {
	slices.SortFunc(keys, bytes.Compare)
	return &Sweep{Store: store, keys: slices.CompactFunc(keys, bytes.Equal)}
}

// Run goes on until full says that the step has done enough, and reports whether that was all.
func (s *Sweep) Run(sweep Func, full func() bool) (done bool) {
	s.full, s.moved, s.stopped = full, false, false
	sweep(s)
	return !s.stopped
}

// Erases reports whether a key is one of the sweep's.
func (s *Sweep) Erases(key []byte) bool {
	_, found := slices.BinarySearchFunc(s.keys, key, bytes.Compare)
	return found
}

// Keys yields those that are left, until the sweep is stopped.
func (s *Sweep) Keys() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for s.done < len(s.keys) && yield(s.keys[s.done]) && !s.stopped {
			s.done, s.From = s.done+1, nil
			if s.done < len(s.keys) && s.full() {
				s.Stop(nil)
				return
			}
		}
	}
}

// StopsAt comes before each piece of work, and reports whether that must be left. The place
// is then From. Each step gets something done.
func (s *Sweep) StopsAt(place []byte) bool {
	if s.moved && s.full() {
		s.Stop(place)
	}
	s.moved = true
	return s.stopped
}

// Stop leaves the rest to a later step.
func (s *Sweep) Stop(place []byte) { s.From, s.stopped = bytes.Clone(place), true }

// Under visits the store's keys that begin with a prefix, from where it was stopped.
func (s *Sweep) Under(prefix []byte, visit func(key []byte)) {
	span := state.BeginningWith(prefix)
	if s.From != nil {
		span.From = s.From
	}
	s.Store.Keys(span, func(key []byte) bool {
		if !s.StopsAt(key) {
			visit(key)
		}
		return !s.stopped
	})
}

// Delete removes an entry if it is there, as a tombstone would spread the key to other tasks.
func (s *Sweep) Delete(key []byte) {
	if s.Store.Has(key) {
		s.Store.Delete(key)
	}
}

// Of returns the sweep of a layout, or nil if only the store's operator can do it.
func Of(layout plan.Split) Func {
	return map[plan.Split]Func{plan.ByKey: byKey, plan.ByGroup: byGroup, plan.ByMoment: byGroup, plan.ByJoinSide: byJoinSide}[layout]
}

func byKey(s *Sweep) {
	for key := range s.Keys() {
		switch {
		case !s.Store.Has(key):
		case s.Store.Expire != nil: // a table tells of its deletions
			s.Store.Expire(key)
		default:
			s.Store.Delete(key)
		}
	}
}

func byGroup(s *Sweep) {
	for key := range s.Keys() {
		head := wire.AppendSized(nil, key)
		s.Delete(head) // which no scan need cover
		s.Under(head, s.Store.Delete)
	}
}

// A record's place in a join is a zero, its key, its time and its turn. While it waits for a
// match it has a second, with a one and the time first.
func byJoinSide(s *Sweep) {
	for key := range s.Keys() {
		prefix := wire.AppendSized([]byte{0}, key)
		s.Under(prefix, func(place []byte) {
			time, turn := place[len(prefix):][:8], place[len(prefix)+8:]
			s.Delete(slices.Concat([]byte{1}, time, prefix[1:], turn))
			s.Store.Delete(place)
		})
	}
}

// OwnerOf returns the record key in the key of a timer or of a repartition's record.
func OwnerOf(layout plan.Split, key []byte) (_ []byte, owned bool) {
	c := wire.Cursor{Rest: key}
	switch layout {
	case plan.ByJoinTimer: // its kind, and a place; one that is all zeros is the whole join's
		c.Take(2)
		owner := c.Take(c.Uvarint())
		return owner, !c.Broken && (len(owner) > 0 || key[0] != 0 || !bytes.Equal(c.Rest, zeroPlace))
	case plan.ByPane: // a span of windows, and the key
		c.Varint()
		c.Varint()
	default:
	}
	return c.Rest, !c.Broken && key != nil
}

// SizedOwner is the plan.Dealing.Owner of keys that begin with a record's, after its length.
func SizedOwner(key []byte) (_ []byte, owned bool, _ error) {
	c := wire.Cursor{Rest: key}
	owner := c.Take(c.Uvarint())
	return owner, true, c.Err()
}

var zeroPlace = []byte{0: 0x80, 8: 0x80, 15: 0}
