package windows

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/processor"
)

// A task closes a window for all of its keys, and a pane does not say which of its windows have
// gone out. Tasks that are merged may have closed different ones, or be part of the way through
// one. Only their timers say how far each has come, so those are read first.
//
// Each row is then stored as if its records had come late, for just the windows that its key has
// yet to be given. Those that so come to one pane are merged, and so are the rows of piles. No pane
// then covers a block that has begun, so the summaries are dropped, and of the timers only those
// that begin a window are left. A hopper needs to know nothing of the move.

// A frontier is how far one task has closed its windows.
type frontier struct {
	// window is the first that it has not finished with. Once that has begun, it is owed only
	// to the keys that are listed and, if there is a run, to those from its first on.
	window      int64
	begun, runs bool
	from        []byte
	listed      map[string]bool
}

// firstOwed returns the first window that a key has not been given.
func (f *frontier) firstOwed(key []byte) int64 {
	owed := !f.begun || f.runs && bytes.Compare(key, f.from) >= 0 || f.listed[string(key)]
	return f.window + bit(!owed)
}

// A paneMover recasts the stores of one aggregate, in one move.
type paneMover struct {
	*grid
	frontiers  map[int32]*frontier
	key, value []byte
}

func (a *aggregation[K, V, A]) dealingPanes() processor.Resource {
	return plan.Declare(func(g *plan.Graph, _ *plan.Node) {
		store, timers := g.Store(a.name), g.Store(a.name+"-timers")
		if store == nil || timers == nil { // the topology has been refused
			return
		}
		m := new(paneMover)
		timers.Dealing = plan.Dealing{Owner: nobodys, Copied: true, Recast: func() plan.Recaster {
			*m = paneMover{grid: a.newGrid(), frontiers: map[int32]*frontier{}}
			return m.recastTimer
		}}
		store.Dealing = plan.Dealing{Owner: ownerOfSlot, After: timers, Recast: func() plan.Recaster { return m.recastSlot }}
		if a.merge != nil {
			store.Dealing.Merge = a.mergeStored
		}
	})
}

func nobodys([]byte) (_ []byte, owned bool, _ error) { return nil, false, nil }

func ownerOfSlot(key []byte) (_ []byte, owned bool, _ error) {
	if len(key) < slotKeyStart {
		return nil, false, errMalformed
	}
	return key[slotKeyStart:], key[0] == inSegments, nil
}

func (a *aggregation[K, V, A]) mergeStored(ours, theirs []byte) (_ []byte, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = task.Recovered(value)
		}
	}()
	values, r := storedCodec(a.values), reducer[V, A]{merge: a.merge}
	total, ourErr := values.Decode(ours)
	other, theirErr := values.Decode(theirs)
	if err := cmp.Or(ourErr, theirErr); err != nil {
		return nil, err
	}
	r.mergeInto(&total.cell, other.cell)
	return values.Append(nil, total)
}

// recastTimer is given each task's timers in the order that they would fire.
func (m *paneMover) recastTimer(from int32, key, _ []byte, give func(key, value []byte)) error {
	userKey, at, isTimer := task.CutTimer(key)
	if !isTimer {
		return nil
	}
	c, err := closeTimerCodec{}.Decode(userKey)
	if err != nil {
		return err
	}
	f, window := m.frontiers[from], m.closing(at)
	if f == nil {
		f = &frontier{window: window, begun: c.phase != beginPhase, listed: map[string]bool{}}
		m.frontiers[from] = f
	}
	switch {
	case window != f.window, c.phase != phaseOf(0):
	case c.mode == oneKey:
		f.listed[string(c.from.key)] = true
	case !f.runs || bytes.Compare(c.from.key, f.from) < 0:
		f.runs, f.from = true, c.from.key
	}
	begin, err := closeTimerCodec{}.Append(nil, closeTimer{})
	give(task.StoredTimer(begin, at))
	return err
}

var errNoTimer = errors.New("a task has open windows, and no timer that would close them")

func (m *paneMover) recastSlot(from int32, key, value []byte, give func(key, value []byte)) error {
	f := m.frontiers[from]
	switch {
	case f == nil:
		return errNoTimer
	case len(key) < slotKeyStart || len(value) == 0:
		return errMalformed
	}
	at, _ := slotCodec{}.Decode(key[:slotKeyStart]) // it is long enough
	pane := span{at.window - int64(at.width), at.window}
	switch {
	case at.area == byLast:
		m.giveListing(pane, f.window, give)
		m.giveListing(pane, f.window+bit(f.begun), give)
	case at.area == byFirst:
	case at.level == 0:
		m.giveRow(pane, f, key[slotKeyStart:], value, give)
	case at.level >= firstPile:
		return m.giveChunk(pane, f, value[1:], give)
	}
	return nil
}

func (m *paneMover) giveListing(pane span, from int64, give func(key, value []byte)) {
	pane.first = max(pane.first, from)
	if !pane.empty() {
		first, last := indexSlots(pane)
		give(m.encode(first), []byte{0})
		give(m.encode(last), []byte{0})
	}
}

func (m *paneMover) giveRow(pane span, f *frontier, key, value []byte, give func(key, value []byte)) {
	pane.first = max(pane.first, f.firstOwed(key))
	if !pane.empty() {
		give(m.encode(segment{span: pane}.slot(key)), value)
	}
}

func (m *paneMover) giveChunk(pane span, f *frontier, chunk []byte, give func(key, value []byte)) error {
	for len(chunk) > 0 {
		key, afterKey, keyErr := readSized(chunk)
		cell, rest, err := readSized(afterKey)
		if err = cmp.Or(keyErr, err); err != nil {
			return err
		}
		chunk, m.value = rest, append(append(m.value[:0], 0), cell...)
		m.giveRow(pane, f, key, m.value, give)
	}
	return nil
}

func (m *paneMover) encode(s slot) []byte {
	m.key, _ = slotCodec{}.Append(m.key[:0], s) // it cannot fail
	return m.key
}
