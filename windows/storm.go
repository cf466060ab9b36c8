package windows

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Storm describes windows as Apache Storm has them. Each holds the last Length of
// all of a task's records, whatever their keys, and there is one for each Slide.
//
// A slide of time ends a window at each multiple of it, and a slide of n records at
// every nth. A length of time holds (end-length, end]. An empty window is skipped.
type Storm struct {
	// Length and Slide mix freely. If Slide is left out it is Length: the windows tumble.
	Length, Slide Extent
	// Clock is event time by default. Records are then in order of time, a window is
	// evaluated once the watermark has passed its end, and any record below the
	// watermark is late. On the wall clock a record's time is that of its arrival.
	Clock processor.Clock
	// AtEnd evaluates a window as soon as the watermark reaches its end, as Storm does.
	// It suits a topic whose producer sets the watermarks. A record that is just at
	// the watermark misses the window that ends there, and is late if it has no other.
	// With no lag, that is every record at a window's end.
	AtEnd bool
}

// An Extent is a number of records or a length of time.
type Extent struct {
	records  int64
	duration time.Duration
}

// Records is an extent of n records.
func Records(n int) Extent { return Extent{records: int64(n)} }

// Time is an extent of time.
func Time(d time.Duration) Extent { return Extent{duration: d} }

func (e Extent) String() string {
	if e.duration != 0 {
		return e.duration.String()
	}
	return fmt.Sprintf("%d records", e.records)
}

func (e Extent) check(c checker, what string) {
	if e.duration != 0 {
		c.duration(what, e.duration, time.Millisecond)
	} else if e.records < 1 {
		c.refuse("the %s is %d: it must be at least 1 record or 1ms", what, e.records)
	}
}

func (w Storm) check(c checker) {
	w.Length.check(c, "length")
	if w.Slide != w.Length {
		w.Slide.check(c, "slide")
	}
	if 0 < w.Length.records && w.Length.records < w.Slide.records || 0 < w.Length.duration && w.Length.duration < w.Slide.duration {
		c.refuse("the slide, %v, is more than the length, %v, so some records would be in no window", w.Slide, w.Length)
	}
	if w.Clock != processor.EventTime && w.Clock != processor.WallClock {
		c.refuse("Clock is %d: it must be EventTime or WallClock", w.Clock)
	}
}

// Evaluate hands a function each of Storm's windows, with the records that are new
// and those that have expired. Late records go to the late topic, and to the second
// stream. Null keys and values are kept. The resources are the evaluator's.
//
// Each task has its own windows, over whichever records reach it: choose them with a
// grouping. They live in the store, so they may be larger than memory, and an
// evaluation commits with what it emits, so a recovery repeats none.
func Evaluate[K, V, K2, V2 any](
	s processor.Stream[K, V], store *kstore.Definition[K, V], w Storm, open Evaluator[K, V, K2, V2], uses ...processor.Resource,
) (results processor.Stream[K2, V2], late processor.Stream[K, V]) {
	if w.Slide == (Extent{}) {
		w.Slide = w.Length
	}
	check := checker{s.Topology(), store.Name()}
	w.check(check)
	layout := fmt.Sprintf("Storm's windows, length %v, slide %v, at the end: %t", w.Length, w.Slide, w.AtEnd)
	stores, rejected := defineJournal(check, store, w.Clock, layout), processor.NewOutput[K, V]("late")
	results = processor.Process(s.Local(), "window "+store.Name(), func(c *processor.Context, emit processor.Emit[K2, V2]) (processor.Handler[K, V], error) {
		evaluate, err := openEvaluator(c, open, emit)
		b := &bolt[K, V]{
			journal: stores.open(c, w.Clock, evaluate), reject: openLate(c, rejected), delay: w.delay(),
			length: w.Length.duration.Milliseconds(), slide: w.Slide.duration.Milliseconds(),
			lengthRecords: w.Length.records, slideRecords: w.Slide.records,
		}
		b.advance = b.endWindow
		// There is nothing to hold back, but a hold has a drain see every window out.
		// Those of the last n records, each so often, never run out.
		if b.lengthRecords == 0 || b.slide == 0 {
			c.Hold(func(watermark int64) int64 { return watermark })
		}
		return b.handle, err
	}, append(stores.resources(uses), rejected)...)
	return results, processor.OutputOf(results, rejected)
}

// delay returns how long after its end a window is evaluated.
func (w Storm) delay() int64 {
	switch {
	case w.Clock == processor.WallClock && w.Slide.records > 0:
		return -1 // at once: its last record is stamped with the end of this millisecond
	case w.Clock == processor.WallClock || w.AtEnd:
		return 0
	default:
		return 1
	}
}

// missedTurn sorts a record after the window that ends at its time. Whether that
// has been evaluated yet depends on the other partitions, so it is taken to be.
const missedTurn = 1 << 62

// A bolt keeps one task's Storm windows. Of each pair of extents, one is zero.
type bolt[K, V any] struct {
	*journal[K, V]
	length, lengthRecords int64
	slide, slideRecords   int64
	delay                 int64
	reject                processor.Emit[K, V]
}

func ceilTo(time, multiple int64) int64 { return -floorDiv(-time, multiple) * multiple }

func (b *bolt[K, V]) handle(r processor.Record[K, V]) error {
	cur := b.cursor()
	at, end := position{Time: r.Time}, r.Time
	switch watermark := b.c.RecordWatermark(); {
	case b.wall:
		at.Time = b.stamp(cur)
		end = at.Time
	case r.Time < watermark:
		b.reject(r)
		return nil
	case r.Time+b.delay == watermark:
		at.Turn, end = missedTurn, end+1
	}
	if b.slide > 0 {
		if end = ceilTo(end, b.slide); b.length > 0 && r.Time <= end-b.length && !b.wall {
			b.reject(r)
			return nil
		}
	}
	if !b.wall || b.slide > 0 || (cur.Appended+1)%b.slideRecords == 0 {
		b.timers.Set(advanceStep, end+b.delay)
	}
	return b.append(cur, at, r)
}

// endWindow finds the next window, if one ends by now.
func (b *bolt[K, V]) endWindow(at int64) {
	cur, end := b.cursor(), at-b.delay
	b.count(cur, position{end, missedTurn}, b.slideRecords)
	switch {
	case b.slide == 0 && cur.Pending.Len < b.slideRecords, b.slide > 0 && end <= cur.End:
		return
	case b.slide == 0:
		end = cur.Last.Time
		b.timers.Set(advanceStep, at) // the next may end at the same time
	default:
		cur.Stamp = max(cur.Stamp, end+1)
	}
	window, start := b.trim(interval{cur.Window.From, cur.Pending.To, cur.Window.Len + cur.Pending.Len}, end)
	if window.Len == 0 { // the last window stays, to be reported as expired in the next
		return
	}
	cur.Start, cur.End, cur.Unneeded = start, end, window.From
	b.present(cur, window, at)
	if b.slide > 0 {
		b.timers.Set(repeatStep, at+b.slide)
	}
}

// trim drops the records that are too old for a window, and returns its start.
func (b *bolt[K, V]) trim(window interval, end int64) (_ interval, start int64) {
	for at := range b.entries.Range(window.From, window.To) {
		if b.length > 0 && at.Time > end-b.length {
			break
		}
		if window.Len <= b.lengthRecords {
			return window, at.Time - 1
		}
		window.From, window.Len = at.next(), window.Len-1
	}
	return window, end - b.length
}
