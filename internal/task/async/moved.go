package async

import (
	"bytes"
	"container/list"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// Move reads a stored record, and returns it as another task must store it.
//
// A step holds its watermark at that of its oldest record, which is the lowest only as long as
// they have all come to one task. So one that has moved holds it back altogether.
func Move(stored []byte) (_ *Record, moved []byte, _ error) {
	r, err := recordCodec{}.Decode(stored)
	if err != nil {
		return nil, nil, err
	}
	changed := *r
	changed.watermark, changed.ticket.Moved = record.NoTime, r.Cause() != wire.Cause{}
	moved, err = recordCodec{}.Append(nil, &changed)
	return r, moved, err
}

// Cause is zero unless the step keeps order.
func (r *Record) Cause() wire.Cause { return r.ticket.Cause }

// WasMoved reports whether later records in its store may come before it.
func (r *Record) WasMoved() bool { return r.ticket.Moved }

// A task may inherit the calls of one that was far ahead, and the unread input of one that was
// behind. Where results keep their order, that input must pass those calls. So they take none of
// the step's room, and each waits until nothing older can come. The same rule puts the records
// in the same places when they are read from the store.

// insert puts a call at the end of the queue, or before the moved ones there that are newer.
func (s *Step[O]) insert(c *call[O]) *list.Element {
	s.weigh(c, 1)
	for e := s.pending.Back(); e != nil; e = e.Prev() {
		ahead := e.Value.(*call[O])
		if c.ticket.Moved || !ahead.ticket.Moved || !c.Cause().Before(ahead.Cause()) || c.Key != nil && bytes.Equal(c.Key, ahead.Key) {
			return s.pending.InsertAfter(c, e)
		}
	}
	return s.pending.PushFront(c)
}

func (s *Step[O]) remove(c *call[O]) {
	s.pending.Remove(c.place)
	s.weigh(c, -1)
}

func (s *Step[O]) weigh(c *call[O], sign int) {
	if c.ticket.Moved {
		s.moved += sign
	} else {
		s.pendingBytes += int64(sign * c.size())
	}
}
