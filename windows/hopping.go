package windows

import (
	"fmt"
	"math"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// hop builds tumbling and hopping windows. A record's span is the windows that are
// open to it.
func (a *aggregation[K, V, A]) hop(s processor.Stream[K, V]) (processor.Stream[Key[K], A], processor.Stream[K, V]) {
	g := grid{a.size.Milliseconds(), a.advance.Milliseconds(), a.grace.Milliseconds()}
	assigned, late := a.assign(s, func(c *processor.Context) judge[K] {
		var (
			windows  span
			from, to int64 // the times that those windows hold
		)
		return func(_ K, time int64) (span, bool, error) {
			if time < from || time >= to {
				windows, from, to = g.holding(time)
			}
			if windows.empty() {
				return span{}, false, errBefore1970(time)
			}
			open := g.stillOpen(windows, c.RecordWatermark())
			return open, open.empty(), nil
		}
	})

	shared, layout := a.merge != nil && a.emit == Final && g.size > g.advance, a.layout()
	if shared {
		layout += ", in shared panes"
	}
	store := kstore.Define(a.name, slotCodec{}, storedCodec(a.values), kstore.Layout(layout))
	serve(s.Topology(), a, store, a.findInPanes(g))
	timers := processor.NewTimerSet(a.name+"-timers", closeTimerCodec{}, processor.EventTime)
	return processor.Process(assigned, a.label(), func(c *processor.Context, emit processor.Emit[Key[K], A]) (processor.Handler[paneKey[K], V], error) {
		h := &hopper[K, V, A]{aggregation: a, grid: g, c: c, out: emit, reducer: a.newReducer(), shared: shared, merged: newRowMap[A]()}
		h.panes = panes[A]{store.Open(c), cellCodec(a.values)}
		if a.merge != nil && a.emit == Final && h.fixed {
			h.intake = &intake[A]{rows: map[span]*rowMap[A]{}}
			task.OpOf(c).FlushesToStore = true
			c.OnFlush(func() error {
				h.storeIntake(math.MaxInt64)
				return nil
			})
		}
		h.timers, h.pauser = timers.Open(c, h.fire), a.openPauser(c, h.add)
		task.OpOf(c).Mend(a.name+"-timers", task.Mending{Split: h.split, Park: h.park, Again: h.again})
		task.OpOf(c).OnErase(a.name, h.erase)
		c.Hold(func(watermark int64) int64 { return g.start(g.firstOpen(watermark)) })
		return h.handle, nil
	}, a.pausing(!shared && g.size > fewWindows*g.advance, a.resources(store, timers, plan.ByPane))...), late
}

// fewWindows is how many a record may be in with no need to pause, which takes a changelog.
const fewWindows = 16

func errBefore1970(time int64) error {
	return fmt.Errorf("the event time %d is before 1970, where the first window starts", time)
}

// A hopper keeps one task's tumbling or hopping windows.
type hopper[K, V, A any] struct {
	aggregation *aggregation[K, V, A]
	grid
	reducer[V, A]
	c      *processor.Context
	out    processor.Emit[Key[K], A]
	panes  panes[A]
	timers *processor.Timers[closeTimer]
	pauser pauser[paneKey[K], V]
	intake *intake[A] // nil if each record goes straight to the store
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
	// No watermark is ahead of the one that the record was assigned by, unless an
	// input was replaced. Even then a closed window must not open again.
	r.Key.span = h.stillOpen(r.Key.span, h.c.Watermark())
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
	return Key[K]{key, h.start(window), h.start(window) + h.size}
}
