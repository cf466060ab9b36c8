package task

import (
	"slices"

	"github.com/weirstream/weir/internal/wire"
)

// oldestStalled returns the feed of the oldest record, if the task waits for a lane.
func (m *merge) oldestStalled() *feed {
	i := slices.IndexFunc(m.heads, func(f *feed) bool { return f.filled && (f.in == nil || f.in.head != nil) })
	if !m.waiting || i < 0 {
		return nil
	}
	return m.heads[i]
}

func (m *merge) stalled() bool { return m.oldestStalled() != nil }

// A probe is a head that waits, and how far a feed has come if it has nothing older.
type probe struct {
	head  Ticket
	reach wire.Cause
}

// probe returns the oldest record that waits or, if there is none, the newest announcement.
// That may stand for a record in another stage, which waits for this one. It is passed on
// as it is: to go beyond it would keep a loop announcing for ever.
func (m *merge) probe() *probe {
	if stalled := m.oldestStalled(); stalled != nil {
		return &probe{stalled.head, justAfter(stalled.head.Cause)}
	}
	if !m.waiting || len(m.heads) == 0 {
		return nil
	}
	newest := m.heads[len(m.heads)-1].head
	return &probe{newest, newest.Cause}
}

// progress returns a cause that nothing still to come to a sink is older than, of all that
// has been written to the inputs.
//
// A stage may write to itself, and its oldest record then waits for word from the tasks
// that it holds up. So the answer must not wait for that record to go.
func (m *merge) progress(sink *Op) wire.Cause {
	return sink.task.pauses.bound(sink, m.progressOfFeeds(sink))
}

func (m *merge) progressOfFeeds(sink *Op) wire.Cause {
	taken, stalled, probe := wire.NoCause, m.oldestStalled(), m.probe()
	var bounds []wire.Cause
	for _, f := range m.feeds {
		if !f.op.node.Reaches(sink.node) {
			continue
		}
		if next, more := f.next(sink, probe); more {
			bounds = append(bounds, next)
		}
		if taken.Before(f.lastTaken) && !slices.ContainsFunc(f.paces, func(via *feed) bool { return via.op.node.Reaches(sink.node) }) {
			taken = f.lastTaken
		}
	}
	switch {
	case len(bounds) > 0:
		return later(taken, slices.MinFunc(bounds, wire.Cause.Compare))
	case stalled != nil:
		return justAfter(later(taken, stalled.head.Cause))
	}
	return justAfter(taken)
}

// placeOfWatermark returns the cause that a sink's watermark goes with. The last record may
// only have gone into a call, and the reader would take its cause to mean that the older
// calls have ended.
func (m *merge) placeOfWatermark(sink *Op) wire.Cause {
	place := sink.task.pauses.bound(sink, m.current.Cause)
	for _, f := range m.feeds {
		if f.in == nil && f.op.node.Reaches(sink.node) {
			if oldest, found, _ := f.op.Background.Oldest(); found && oldest.Cause.Before(place) {
				place = oldest.Cause
			}
		}
	}
	return place
}

// next returns the oldest cause that a feed may still give, unless it has nothing to give.
func (f *feed) next(sink *Op, p *probe) (_ wire.Cause, more bool) {
	in := f.in
	switch {
	case in == nil:
		oldest, found, _ := f.op.Background.Oldest()
		return oldest.Cause, found
	case f.unsorted:
		return wire.Cause{Time: sink.time.outgoing}, true
	case in.shelf == nil && f.filled:
		return f.head.Cause, true
	case in.shelf == nil:
		return f.lastTaken, in.behind() || in.ordered && !in.stopped() && in.undecided()
	case in.shelf.stale:
		return f.lastTaken, true
	}
	first := in.shelf.first
	switch {
	case first != nil && !in.shelf.mayPrecede(Ticket{Cause: first.cause(), input: in.ticket.input, offset: first.pack.Offset, rank: in.op.node.Rank + first.bias()}, in):
		return first.cause(), true
	case p == nil || in.shelf.mayPrecede(p.head, in):
		return f.lastTaken, true
	case first != nil && !p.head.Cause.Before(first.cause()):
		return first.cause(), true
	}
	return p.reach, true
}

func later(a, b wire.Cause) wire.Cause {
	if a.Before(b) {
		return b
	}
	return a
}

func justAfter(c wire.Cause) wire.Cause {
	c.Offset++
	return c
}
