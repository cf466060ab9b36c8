package windows

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// sessions builds session windows. A record's span is its run's floor and start.
func (a *aggregation[K, V, A]) sessions(s processor.Stream[K, V]) (processor.Stream[Key[K], A], processor.Stream[K, V]) {
	gap, wait := a.size.Milliseconds(), (a.size + a.grace).Milliseconds()
	keep := wait + a.linger().Milliseconds()
	ttl := kstore.EventTTL(max(a.size+a.grace+a.linger(), 0) + time.Millisecond)
	books := kstore.Define(a.name+"-runs", a.keys, runBookCodec, kstore.Layout(a.layout()), ttl)
	spilled := kstore.Define(a.name+"-spilled-runs", momentCodec{}, runCodec, kstore.Layout(a.layout()), ttl)
	assigned, late := a.assign(s, func(c *processor.Context) judge[K] {
		k := &runKeeper[K]{keyEncoder: keyEncoder[K]{keys: a.keys}, gap: gap, keep: keep, wait: wait, op: task.OpOf(c)}
		k.books, k.spilled = books.Open(c), spilled.Open(c)
		return k.judge
	}, books, noting(books.Name(), plan.ByKey, a.keys), judgesNotes(books.Name(), runBookMerger(gap)),
		spilled, noting(spilled.Name(), plan.ByMoment, a.keys), judgesNotes(spilled.Name(), longerRun))

	timers := processor.NewTimerSet(a.name+"-timers", codec.String, processor.EventTime)
	store := kstore.Define(a.name, momentCodec{}, sessionCodec(a.values), kstore.Layout(a.layout()))
	serve(s.Topology(), a, store, findInSessions[A](wait))
	return processor.Process(assigned, a.label(), func(c *processor.Context, emit processor.Emit[Key[K], A]) (processor.Handler[paneKey[K], V], error) {
		w := &sessionKeeper[K, V, A]{gap: gap, keep: keep, reducer: a.newReducer(), keyEncoder: keyEncoder[K]{keys: a.keys}, emit: a.emit, out: emit}
		w.sessions, w.timers = store.Open(c), timers.Open(c, w.close)
		c.Hold(func(watermark int64) int64 { return watermark - keep })
		if a.emit == Latest {
			w.changes = map[moment]change[K, A]{}
			c.OnFlush(w.flush)
		}
		return w.handle, nil
	}, append(a.resources(store, timers, plan.ByMoment), a.asOrigin())...), late
}

// A sessionCell is stored under its end, which is its cell's time. Starts would not
// do: a session can overlap one that had closed for its records.
type sessionCell[A any] struct {
	cell[A]
	start int64
}

func sessionCodec[A any](values codec.Codec[A]) codec.Codec[sessionCell[A]] {
	cells := cellCodec(values)
	return codec.Func(func(dst []byte, s sessionCell[A]) ([]byte, error) {
		return cells.Append(appendVarints(dst, s.start), s.cell)
	}, func(src []byte) (s sessionCell[A], err error) {
		if src, err = readVarints(src, &s.start); err == nil {
			s.cell, err = cells.Decode(src)
		}
		return s, err
	})
}

// A sessionKeeper keeps one task's sessions.
type sessionKeeper[K, V, A any] struct {
	gap  int64
	keep int64 // from a session's end to the last moment that it can be joined
	reducer[V, A]
	keyEncoder[K]
	emit     Emit
	out      processor.Emit[Key[K], A]
	sessions *kstore.Store[moment, sessionCell[A]]
	timers   *processor.Timers[string]
	replaced []Key[K]
	// changes are kept for [Latest]. Stream.Latest would not do: it would withdraw
	// every set of bounds that a session has had, though few were ever emitted.
	changes map[moment]change[K, A]
}

type change[K, A any] struct {
	key Key[K]
	cell[A]
	unseen bool // nothing has been emitted with these bounds
}

// handle relies on a combiner's results crossing in the order that they began, so
// that the rest of a run is here before anything that joins it.
func (w *sessionKeeper[K, V, A]) handle(r processor.Record[paneKey[K], V]) error {
	key, err := w.encode(r.Key.key)
	if err != nil {
		return err
	}
	floor, merged := r.Key.first, sessionCell[A]{start: r.Key.last}
	w.replaced = w.replaced[:0]
	for at, s := range w.sessions.Range(moment{key, max(floor, merged.start-w.gap)}, endOf(key)) {
		if s.start > r.Time+w.gap {
			break
		}
		w.replaced = append(w.replaced, Key[K]{r.Key.key, s.start, at.time})
		w.mergeInto(&merged.cell, s.cell)
		merged.start = min(merged.start, s.start)
	}
	if err := w.addTo(&merged.cell, r.Value, r.Time, packedIn(r.Headers)); err != nil {
		return err
	}
	for _, old := range w.replaced {
		if old.End != merged.time {
			w.sessions.Delete(moment{key, old.End})
			w.timers.Cancel(key, old.End+w.keep+1)
		}
	}
	w.sessions.Put(moment{key, merged.time}, merged)
	w.timers.Set(key, merged.time+w.keep+1)

	result := Key[K]{r.Key.key, merged.start, merged.time}
	switch w.emit {
	case Updates:
		if result.Start != result.End { // as Kafka Streams does, even if the bounds are the same
			for _, old := range w.replaced {
				w.withdraw(old)
			}
		}
		return emitCopy(w.out, w.copier, result, merged.cell)
	case Latest:
		w.noteChange(key, change[K, A]{result, merged.cell, true})
	case Final:
	}
	return nil
}

func (w *sessionKeeper[K, V, A]) withdraw(session Key[K]) {
	w.out(processor.Record[Key[K], A]{Key: session, Time: session.End, NullValue: true})
}

func (w *sessionKeeper[K, V, A]) noteChange(key string, c change[K, A]) {
	for _, old := range w.replaced {
		at := moment{key, old.End}
		unseen := w.changes[at].unseen
		delete(w.changes, at)
		if old.Start == c.key.Start && old.End == c.key.End {
			c.unseen = unseen
		} else if !unseen {
			w.withdraw(old)
		}
	}
	w.changes[moment{key, c.key.End}] = c
}

func (w *sessionKeeper[K, V, A]) flush() error {
	defer clear(w.changes)
	for _, at := range slices.SortedFunc(maps.Keys(w.changes), func(a, b moment) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.key, b.key))
	}) {
		if err := emitCopy(w.out, w.copier, w.changes[at].key, w.changes[at].cell); err != nil {
			return err
		}
	}
	return nil
}

func (w *sessionKeeper[K, V, A]) close(encoded string, closedAt int64) error {
	at := moment{encoded, closedAt - w.keep - 1}
	s, _ := w.sessions.Get(at)
	w.sessions.Delete(at)
	if w.emit != Final {
		return nil
	}
	key, err := w.keys.Decode([]byte(encoded))
	if err != nil {
		return err
	}
	return emitCell(w.out, Key[K]{key, s.start, at.time}, s.cell)
}
