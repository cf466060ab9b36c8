package windows

import (
	"fmt"
	"math"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// hop builds the windows of a grid. A record's span is the windows that are open to it.
func (a *aggregation[K, V, A]) hop(s processor.Stream[K, V]) (processor.Stream[Key[K], A], processor.Stream[K, V]) {
	assigned, late := a.assign(s, func(c *processor.Context) judge[K] {
		if a.clock == processor.WallClock { // the hopper's clock decides
			return func(K, int64) (span, bool, error) { return span{}, false, nil }
		}
		return judgeOnGrid[K](c, a.newGrid())
	})

	overlap := a.newGrid().overlap
	shared, layout := a.merge != nil && a.emit == Final && overlap > 1, a.layout()
	if shared {
		layout += ", in shared panes"
	}
	store := kstore.Define(a.name, slotCodec{}, storedCodec(a.values), kstore.Layout(layout))
	serve(s.Topology(), a, store, a.findInPanes)
	timers := processor.NewTimerSet(a.name+"-timers", closeTimerCodec{}, a.clock)
	uses := append(a.resources(store, timers, plan.ByPane), a.asOrigin(), a.dealingPanes())
	var readings *kstore.Definition[string, int64]
	if a.clock == processor.WallClock {
		readings = kstore.Define(a.name+"-clock", codec.String, codec.Varint)
		uses = append(uses, readings, tasksOwnNote(readings.Name()))
	}
	return processor.Process(assigned, a.label(), func(c *processor.Context, emit processor.Emit[Key[K], A]) (processor.Handler[paneKey[K], V], error) {
		h := &hopper[K, V, A]{aggregation: a, grid: a.newGrid(), c: c, out: stamping(c, a.shape, emit), reducer: a.newReducer(), shared: shared, merged: newRowMap[A](task.OpOf(c))}
		h.panes = panes[A]{store.Open(c), cellCodec(a.values)}
		if a.merge != nil && a.emit == Final && h.fixed {
			h.intake = &intake[A]{op: task.OpOf(c), rows: map[span]*rowMap[A]{}}
			task.OpOf(c).FlushesToStore = true
			c.OnFlush(func() error {
				h.storeIntake(math.MaxInt64)
				return nil
			})
		}
		h.timers, h.pauser = timers.Open(c, h.fire), a.openPauser(c, h.add)
		task.OpOf(c).Mend(a.name+"-timers", task.Mending{Split: h.split, Park: h.park, Again: h.again})
		task.OpOf(c).OnErase(a.name, h.erase)
		if readings != nil {
			h.wall = openSteadyClock(c, h.grid, readings.Open(c))
		} else {
			c.Hold(h.hold(a.stampEnd))
		}
		return h.handle, nil
	}, a.pausing(!shared && overlap > fewWindows, uses)...), late
}

// fewWindows is how many a record may be in with no need to pause, which takes a changelog.
const fewWindows = 16

func errBefore1970(time int64) error {
	return fmt.Errorf("the event time %d is before 1970, where the first window starts", time)
}

// A hopper keeps one task's windows of a grid.
type hopper[K, V, A any] struct {
	aggregation *aggregation[K, V, A]
	*grid
	reducer[V, A]
	c      *processor.Context
	out    processor.Emit[Key[K], A]
	panes  panes[A]
	timers *processor.Timers[closeTimer]
	pauser pauser[paneKey[K], V]
	intake *intake[A]   // nil if each record goes straight to the store
	wall   *steadyClock // nil on event time
	// shared means that a pane serves many windows. Otherwise each has its own.
	shared bool

	listed    span // the pane that was last added to the index, if anyListed
	anyListed bool
	key       []byte
	rows      []row[A]
	merged    *rowMap[A]
	rest      leftover[A]
}

func (h *hopper[K, V, A]) handle(r processor.Record[paneKey[K], V]) error {
	if h.wall != nil {
		r.Key.span = h.wall.windows()
	} else {
		// No watermark is ahead of the one that the record was assigned by, unless an
		// input was replaced. Even then a closed window must not open again.
		r.Key.span = h.stillOpen(r.Key.span, h.c.Watermark())
	}
	switch {
	case r.Key.empty():
		h.c.Late()
		return nil
	case h.pauser.Behind():
		return h.pauser.leave(r, bookmark{})
	}
	return h.add(r, bookmark{})
}

// add needs no bookmark, as a record's span is the windows that it has yet to be added to.
func (h *hopper[K, V, A]) add(r processor.Record[paneKey[K], V], _ bookmark) (err error) {
	open := r.Key.span
	if h.key, err = h.aggregation.keys.Append(h.key[:0], r.Key.key); err != nil {
		return err
	}
	if h.shared {
		return h.addToPane(open, &r)
	}
	for window := open.first; window <= open.last && err == nil; window++ {
		if window > open.first && h.pauser.Due() {
			r.Key.first = window
			return h.pauser.leave(r, bookmark{})
		}
		err = h.addToPane(span{window, window}, &r)
	}
	return err
}

func (h *hopper[K, V, A]) addToPane(pane span, r *processor.Record[paneKey[K], V]) error {
	if h.intake != nil {
		rows, isNew := h.intake.of(pane)
		if isNew {
			h.notePane(pane)
		}
		total, added := rows.Find(h.key)
		h.c.Reserve(2 * added) // it is sorted beside itself
		if len(r.Headers) > 0 || len(rows.headers) > 0 {
			h.c.Reserve(rows.note(h.key, total, packedIn(r.Headers), r.Time))
		}
		return h.addToPart(total, r.Value, r.Time)
	}
	at := segment{span: pane}.slot(h.key)
	total, found := h.panes.Get(at)
	if !found {
		h.notePane(pane)
	}
	if err := h.addTo(&total.cell, r.Value, r.Time, packedIn(r.Headers)); err != nil {
		return err
	}
	h.panes.Put(at, total)
	if h.aggregation.emit == Final {
		return nil
	}
	return emitCopy(h.out, h.copier, h.keyOf(r.Key.key, pane.first), total.cell)
}

// notePane sees to it that a pane's windows will close.
func (h *hopper[K, V, A]) notePane(pane span) {
	if h.anyListed && pane == h.listed {
		return
	}
	if !h.shared || h.panes.list(pane) {
		h.timers.Set(closeTimer{}, h.closesAt(pane.first))
	}
	h.listed, h.anyListed = pane, true
}

func (h *hopper[K, V, A]) storeIntake(window int64) {
	if h.intake != nil {
		task.OpOf(h.c).Unmetered(func() { h.intake.store(h.panes, window, h.mergeInto) })
	}
}

func (h *hopper[K, V, A]) keyOf(key K, window int64) Key[K] {
	return Key[K]{key, h.start(window), h.end(window)}
}
