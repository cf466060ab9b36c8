package task

import (
	"iter"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A forecast notices that an input's records miss a cache with their own keys. The store is then
// told the keys of those that are waiting, and reads them ahead between steps.
type forecast struct {
	// misses counts them since a record, by its number in the input.
	misses int
	since  int64
	// through is the last record that has been looked at.
	through int64
}

const (
	// It takes so many misses within so many records.
	missesToForecast, missSpan = 8, 64
	// What is read ahead may take this part of the task's caches.
	aheadPart = 3
)

// noteMiss is called if the head's step has read a copy.
func (t *Task) noteMiss(in *input) {
	f, taken := &in.forecast, in.position.Taken
	if taken < f.through || in.shelf != nil {
		return
	}
	var missed []*store
	for _, store := range t.work.stores.own {
		if store.Missed(in.head.Key) {
			missed = append(missed, store)
		}
	}
	if len(missed) == 0 {
		return
	}
	if taken-f.since > missSpan {
		*f = forecast{since: taken}
	}
	if f.misses++; f.misses < missesToForecast {
		return
	}
	*f = forecast{}
	room := t.room.cache / aheadPart / int64(len(missed))
	for _, store := range missed {
		store.Expect(func(yield func([]byte) bool) {
			f.through = taken
			for key := range in.keysAhead() {
				if f.through++; !yield(key) {
					return
				}
			}
		}, room)
	}
	t.work.stores.expecting = true
}

// keysAhead yields those of the records that have arrived after the head.
func (in *input) keysAhead() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !in.packed {
			in.reader.Preview(func(r *record.Raw) bool { return yield(r.Key) })
		} else if yieldKeys(in.pack, in.position.Index+1, yield) {
			in.reader.Preview(func(pack *record.Raw) bool { return yieldKeys(pack, 0, yield) })
		}
	}
}

// yieldKeys goes through a pack from an entry on, and reports whether it has come to the end.
func yieldKeys(pack *record.Raw, from int, yield func([]byte) bool) bool {
	var u wire.Unpacker
	err := u.Reset(pack.Value)
	for i := 0; err == nil && u.More(); i++ {
		if err = u.Next(); err == nil && i >= from && !u.IsAnnouncement && !yield(u.Key) {
			return false
		}
	}
	return err == nil
}

// readAhead does a little of that, if there is any to do.
func (s *stores) readAhead() bool {
	for _, store := range s.own {
		if store.ReadAhead() {
			return true
		}
	}
	s.expecting = false
	return false
}
