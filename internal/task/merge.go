package task

import (
	"cmp"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A backlog must give what record-by-record gives, so a task takes its records in the order
// of their causes: the input records that led to them, oldest first. That is easy among
// inputs, whose next records can be seen. But an older record may also be on its way, in a
// call or in a stage upstream.
//
// So wherever records wait is a feed: an input, or an asynchronous step whose results must
// keep their places. A feed's head goes only when no feed that it meets has an older one, or
// may yet get one. A repartition has a lane for each task that writes to it, and a lane that
// is empty may. It stops mattering when it gets a record, or word of how far its task has
// come, or a Clearance: proof that its task had nothing more when the head was written.
// That last is why no record waits for a topic that is merely quiet.

// A Ticket is a record's place in a task's order.
type Ticket struct {
	Cause wire.Cause
	// input and offset say where the task read it, for a Clearance.
	input  int
	offset int64
	// rank is that of the node where it waits.
	rank int
	// Moved says that it has come from another task, so that this one may yet read older records.
	Moved bool
}

const unknownOffset = -1

// TicketOf returns the ticket of a record that was read before the operators were opened.
func TicketOf(cause wire.Cause) Ticket { return Ticket{Cause: cause, offset: unknownOffset} }

// Ticket returns that of the step.
func (op *Op) Ticket() Ticket { return op.task.merge.current }

// A feed is a place where records wait for their steps.
type feed struct {
	op *Op
	in *input // nil for an asynchronous step
	// awaits has the feeds that it meets, and paces the steps that pause it when they are full.
	// Sources has those that it paces.
	awaits, paces, sources []*feed

	head      Ticket
	filled    bool
	held      bool       // its records follow a remainder, so it counts as empty
	ready     bool       // the head could go, if it were the oldest
	place     wire.Cause // the head's, unless it must follow one that makes room for it
	rank      int
	lastTaken wire.Cause
	unsorted  bool // it is a repartition that is read as it comes
}

func (f *feed) compare(other *feed) int {
	return cmp.Or(f.place.Compare(other.place), cmp.Compare(f.rank, other.rank))
}

// A merge decides whose record is next.
type merge struct {
	feeds   []*feed // children first
	heads   []*feed // reused
	current Ticket
	// waiting means that a head waits for a lane, and again that it is worth another look.
	waiting, again bool
	anyUnsorted    bool
	lone           bool // there is one feed, which has no lanes
}

// watch replaces the feeds. The operators must be open.
func (m *merge) watch(ops []*Op) {
	*m = merge{current: TicketOf(wire.NoCause)}
	byNode := map[*plan.Node]*feed{}
	for _, op := range slices.Backward(ops) {
		if in := op.time.input; in != nil || op.node.KeepsOrder() {
			f := &feed{op: op, in: in, lastTaken: wire.NoCause, unsorted: in != nil && in.packed && in.shelf == nil}
			byNode[op.node], m.feeds, m.anyUnsorted = f, append(m.feeds, f), m.anyUnsorted || f.unsorted
		}
	}
	m.lone = len(m.feeds) == 1 && !m.feeds[0].isSorted()
	for _, f := range m.feeds {
		for _, node := range f.op.node.Awaits {
			if other := byNode[node]; other != nil && !slices.Contains(f.awaits, other) {
				f.awaits = append(f.awaits, other)
			}
		}
		for _, other := range m.feeds {
			if other != f && other.in == nil && f.op.node.Reaches(other.op.node) {
				f.paces, other.sources = append(f.paces, other), append(other.sources, f)
			}
		}
	}
}

// nextFeed returns the feed whose head is to be handled, or nil. A record that cannot be
// decoded fails the step.
func (t *Task) nextFeed() (*feed, error) {
	m := &t.merge
	m.heads, m.waiting, m.again = m.heads[:0], false, false
	if m.lone {
		return t.loneFeed(m.feeds[0])
	}
	for _, f := range m.feeds {
		if known, err := t.look(f); !known {
			return nil, err
		}
		if f.filled {
			m.heads = append(m.heads, f)
		}
	}
	if len(m.heads) > 0 && !m.emptyAreKnown() {
		return nil, nil
	}
	if len(m.heads) > 1 {
		slices.SortFunc(m.heads, (*feed).compare)
	}
	for _, f := range m.heads {
		if !f.ready {
			continue
		}
		switch free, err := t.isFree(f); {
		case err != nil || m.again:
			return nil, err
		case free:
			m.waiting = false
			return f, nil
		}
	}
	return nil, m.readOn()
}

// emptyAreKnown reports whether no input that seems empty may have a record from before the heads.
func (m *merge) emptyAreKnown() bool {
	var arrived time.Time
	for _, f := range m.heads {
		if f.in != nil && f.in.reader.Arrived().After(arrived) {
			arrived = f.in.reader.Arrived()
		}
	}
	return !slices.ContainsFunc(m.feeds, func(f *feed) bool { return !f.filled && !f.held && f.in != nil && !f.in.hasNothingOlder(arrived) })
}

// loneFeed is nextFeed for most tasks, which have nothing to choose from.
func (t *Task) loneFeed(f *feed) (*feed, error) {
	filled, known, err := t.inputs.look(f.in, &t.step)
	f.head, f.filled = f.in.ticket, filled
	if !filled || !known || f.op.blocked() {
		return nil, err
	}
	return f, nil
}

// readOn reads each repartition as far as progress needs it read.
func (m *merge) readOn() (err error) {
	oldest := m.oldestStalled()
	for _, f := range m.feeds {
		if in := f.in; m.waiting && !m.again && err == nil && f.isSorted() &&
			(f.filled && in.shelf.mayPrecede(f.head, in) || oldest != nil && in.shelf.mayPrecede(oldest.head, in)) {
			m.again, err = in.shelve()
		}
	}
	return err
}

func (f *feed) isSorted() bool { return f.in != nil && f.in.shelf != nil }

// look brings a feed up to date. It reports false if its head may be the oldest of all, and
// cannot be seen yet.
func (t *Task) look(f *feed) (known bool, err error) {
	f.rank = f.op.node.Rank
	if in := f.in; in == nil {
		f.head, f.filled, f.ready = f.op.Background.Oldest()
		f.ready = f.ready && !f.op.blocked()
	} else {
		if f.filled, known, err = t.inputs.look(in, &t.step); !known {
			t.merge.again = in.shelf != nil && err == nil
			return false, err
		}
		f.head = in.ticket
		f.ready = !f.op.blocked() && (!in.returns || !t.jobs.full())
		if in.shelf != nil && f.filled {
			f.rank += in.shelf.first.bias()
		}
	}
	f.held = false
	if t.pauses.any() {
		t.pauses.restrain(f)
	}
	f.place, f.head.rank = f.head.Cause, f.rank
	for _, below := range f.paces {
		if below.op.Background.Full() && f.compare(below) < 0 {
			f.place, f.rank = below.place, below.rank+1
		}
	}
	return true, nil
}

// isFree reports whether nothing that a head meets is older, or may be.
func (t *Task) isFree(f *feed) (bool, error) {
	if f.place.Time == record.NoTime {
		return true, nil
	}
	awaits := f.awaits
	if f.head.Moved {
		awaits = slices.Concat(awaits, f.sources)
	}
	for _, other := range awaits {
		if other != f && other.filled && other.compare(f) < 0 {
			return false, nil
		}
	}
	for _, other := range awaits {
		if in := other.in; other.isSorted() && in.shelf.mayPrecede(f.head, in) {
			shelved, err := in.shelve()
			if shelved || err != nil || in.shelf.mayPrecede(f.head, in) {
				t.merge.again, t.merge.waiting = shelved, true
				return false, err
			}
		}
	}
	return true, nil
}
