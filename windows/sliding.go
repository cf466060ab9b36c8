package windows

import (
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// A ruler measures sliding windows, which are known by their starts.
type ruler struct{ size, grace int64 }

func (r ruler) closesAt(start int64) int64      { return start + r.size + r.grace + 1 }
func (r ruler) firstOpen(watermark int64) int64 { return watermark - r.size - r.grace }

// endingAt returns the first window that holds a time.
func (r ruler) endingAt(time int64) int64 { return max(0, time-r.size) }

// slide builds sliding windows. A record's span is the starts of the open windows
// that can hold it, so the last of them is its own time.
func (a *aggregation[K, V, A]) slide(s processor.Stream[K, V]) (processor.Stream[Key[K], A], processor.Stream[K, V]) {
	r := ruler{a.size.Milliseconds(), a.grace.Milliseconds()}
	starts := kstore.Define(a.name+"-starts", momentCodec{}, codec.None, kstore.Layout(a.layout()),
		kstore.EventTTL(max(a.size+a.grace, 0)+2*time.Millisecond))
	assigned, late := a.assign(s, func(c *processor.Context) judge[K] {
		keys, starts := keyEncoder[K]{keys: a.keys}, starts.Open(c)
		return func(key K, time int64) (span, bool, error) {
			if time < 0 {
				return span{}, false, errBefore1970(time)
			}
			encoded, err := keys.encode(key)
			open := span{max(r.endingAt(time), r.firstOpen(c.RecordWatermark())), time}
			return open, err == nil && !r.admit(starts, encoded, open), err
		}
	}, starts, noting(starts.Name(), plan.ByMoment, a.keys), judgesNotes(starts.Name(), either))

	timers := processor.NewTimerSet(a.name+"-timers", codec.String, processor.EventTime)
	store := kstore.Define(a.name, momentCodec{}, stepCodec(a.values), kstore.Layout(a.layout()))
	serve(s.Topology(), a, store, a.findInSteps(r))
	graph := plan.GraphOf(s.Topology())
	return processor.Process(assigned, a.label(), func(c *processor.Context, emit processor.Emit[Key[K], A]) (processor.Handler[paneKey[K], V], error) {
		w := &slider[K, V, A]{ruler: r, reducer: a.newReducer(), keyEncoder: keyEncoder[K]{keys: a.keys}, final: a.emit == Final, c: c, out: stamping(c, a.shape, emit)}
		w.steps, w.timers = store.Open(c), timers.Open(c, w.close)
		w.pauser = a.openPauser(c, w.add)
		w.makesBlocks = w.final && a.merge != nil && !graph.Unpaused // the first release cannot read them
		if a.emit == Latest && a.merge != nil && !task.OpOf(c).Node().StepsShow {
			w.postponed = map[string]*postponement[A]{}
			c.OnFlush(w.flush)
		}
		task.OpOf(c).Mend(a.name+"-timers", task.Mending{Park: w.park, Dropped: w.dropped, Again: w.again})
		c.Hold(func(watermark int64) int64 { return r.firstOpen(watermark) + bit(a.stampEnd)*r.size })
		return w.handle, nil
	}, a.pausing(true, append(a.resources(store, timers, plan.ByMoment), a.asOrigin()))...), late
}

// admit reports whether a record is in an open window, and if so notes those it makes.
func (r ruler) admit(starts *kstore.Store[moment, struct{}], key string, open span) bool {
	if open.first == r.endingAt(open.last) {
		starts.Put(moment{key, open.first}, struct{}{})
	} else if _, _, found := first(starts.Range(moment{key, open.first}, moment{key, open.last + 1})); !found {
		return false
	}
	starts.Put(moment{key, open.last + 1}, struct{}{})
	return true
}

// A slider keeps one task's sliding windows.
type slider[K, V, A any] struct {
	ruler
	reducer[V, A]
	keyEncoder[K]
	final, makesBlocks bool
	closing            moment                      // the step whose timer last fired
	postponed          map[string]*postponement[A] // by key; nil if nothing may be
	c                  *processor.Context
	out                processor.Emit[Key[K], A]
	steps              *kstore.Store[moment, step[A]]
	timers             *processor.Timers[string]
	pauser             pauser[paneKey[K], V]
}

func (w *slider[K, V, A]) handle(r processor.Record[paneKey[K], V]) error {
	r.Key.first = max(r.Key.first, w.firstOpen(w.c.Watermark()))
	switch {
	case r.Key.empty(): // see hopper.handle
		w.c.Late()
		return nil
	case w.pauser.Behind():
		return w.pauser.leave(r, bookmark{})
	}
	return w.add(r, bookmark{})
}

// add goes through a record's steps and blocks. The bookmark has the start of the next, and its
// flag says that the window after them is new.
func (w *slider[K, V, A]) add(r processor.Record[paneKey[K], V], mark bookmark) error {
	key, err := w.encode(r.Key.key)
	if err != nil {
		return err
	}
	from, to := moment{key, r.Key.first}, moment{key, r.Key.last + 1}
	next, isNew, err := w.split(to, true)
	switch {
	case mark.begun:
		from.time, isNew = mark.time, mark.flag
	case err == nil:
		_, _, err = w.split(from, from.time == w.endingAt(r.Time))
	}
	if err != nil {
		return err
	}
	x, p := addition[K, V]{Record: r, key: key, from: from.time, isNew: isNew}, w.postponed[key]
	rest := startRange{from.time, to.time}
	if emitted, found := p.emittedIn(rest); found {
		if err := w.addOver(&x, startRange{rest.from, emitted.from}); err != nil || x.paused {
			return err
		}
		if err := w.postpone(p, emitted, &r); err != nil {
			return err
		}
		rest.from = emitted.to
	}
	if err := w.addOver(&x, rest); err != nil || x.paused {
		return err
	}
	if w.postponed != nil && (p != nil || x.pieces > fewSteps) {
		w.noteEmitted(key, startRange{from.time, to.time})
	}
	if isNew && !w.final {
		return w.emit(r.Key.key, to.time, next)
	}
	return nil
}

// A startRange is the starts from one step up to another.
type startRange struct{ from, to int64 }

// An addition is a record on its way through its steps.
type addition[K, V any] struct {
	processor.Record[paneKey[K], V]
	key           string
	from          int64 // where it began, or went on after a pause
	pieces        int   // that it has been added to
	isNew, paused bool
}

func (w *slider[K, V, A]) addOver(x *addition[K, V], starts startRange) error {
	headers := packedIn(x.Headers)
	for b, s := range w.pieces(moment{x.key, starts.from}, moment{x.key, starts.to}) {
		if b.start > x.from && w.pauser.Due() {
			x.paused = true
			return w.pauser.leave(x.Record, bookmark{begun: true, time: b.start, flag: x.isNew})
		}
		if err := w.addTo(&s.cell, x.Value, x.Time, headers); err != nil {
			return err
		}
		w.steps.Put(b.of(x.key), s)
		x.pieces++
		if !w.final {
			if err := w.emit(x.Key.key, b.start, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// split sees to it that a step begins at a moment, and reports whether that has
// made a window.
func (w *slider[K, V, A]) split(at moment, isWindow bool) (s step[A], isNew bool, err error) {
	s, found := w.steps.Get(at)
	if found && (s.isWindow || !isWindow) {
		return s, false, nil
	}
	if !found {
		if _, s, _ = w.before(at); s.filled {
			s.value, err = w.copy(s.value)
		}
		s.levels = 0
		w.timers.Set(at.key, w.closesAt(at.time))
	}
	s.isWindow = isWindow
	w.steps.Put(at, s)
	return s, isWindow, err
}

// before returns the previous step. It may miss an empty one with no blocks, as only those
// can be longer than a window.
func (w *slider[K, V, A]) before(at moment) (moment, step[A], bool) {
	return first(w.steps.Backward(moment{at.key, at.time - w.size - 1}, at))
}

func (w *slider[K, V, A]) emit(key K, start int64, s step[A]) error {
	if !s.isWindow || !s.filled {
		return nil
	}
	return emitCopy(w.out, w.copier, Key[K]{key, start, start + w.size}, s.cell)
}
