package windows

import (
	"fmt"
	"math"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Storm's windows and batches keep a task's records in a journal: a store with one
// entry for each, in order. A window is two positions in it, so it takes no memory.
//
// Timers do the rest, in three steps. The first moves the positions, the second
// calls the user's function, and the third deletes, a bounded run at a time, what
// is no longer needed. A failure in the second is then undone without the first,
// so the windows after it still come.
const (
	evaluateStep int64 = iota // those of one time fire in this order
	sweepStep
	advanceStep
	repeatStep // an advanceStep that another has set
)

// A position orders the journal.
type position struct{ Time, Turn int64 }

var origin = position{Time: math.MinInt64}

func (p position) next() position { return position{p.Time, p.Turn + 1} }

func (p position) before(q position) bool {
	return p.Time < q.Time || p.Time == q.Time && p.Turn < q.Turn
}

var positionCodec = codec.Func(func(dst []byte, p position) ([]byte, error) {
	return appendOrdered(appendOrdered(dst, p.Time), p.Turn), nil
}, func(src []byte) (position, error) {
	if len(src) != 16 {
		return position{}, errMalformed
	}
	return position{ordered(src), ordered(src[8:])}, nil
})

// An interval is the positions [From, To), which hold Len records.
type interval struct {
	From, To position
	Len      int64
}

// A cursor is all that a journal knows beside its records.
type cursor struct {
	Appended int64    // how many records there have been
	Stamp    int64    // the last one's arrival, on the wall clock
	Topics   []string // those of the message IDs
	// Pending are the records after the window that have been counted.
	Pending interval

	// Window is the last to be evaluated, or the one about to be.
	Window, Previous interval
	Number           int64
	First, Last      position
	Start, End       int64
	// Latest is the highest event time that has been counted.
	Latest int64
	// Records before Swept are gone, and those before Unneeded can go.
	Swept, Unneeded position
	// Parked are the windows whose evaluations are dead letters.
	Parked []parked `json:",omitempty"`
}

// journalStores describes a journal.
type journalStores[K, V any] struct {
	source  *kstore.Definition[K, V]
	entries *kstore.Definition[position, entry[K, V]]
	cursor  *kstore.Definition[struct{}, *cursor]
	timers  *processor.TimerSet[int64]
}

func defineJournal[K, V any](check checker, store *kstore.Definition[K, V], clock processor.Clock, layout string) journalStores[K, V] {
	check.codecs(store.Keys() != nil && store.Values() != nil)
	return journalStores[K, V]{
		source:  store,
		entries: kstore.Define(store.Name(), positionCodec, entryCodec[K, V]{store.Keys(), store.Values()}, kstore.Layout(layout)),
		cursor:  kstore.Define(store.Name()+"-cursor", codec.None, codec.JSON[*cursor]()),
		timers:  processor.NewTimerSet(store.Name()+"-timers", codec.OrderedInt64, clock),
	}
}

func (s journalStores[K, V]) resources(others []processor.Resource) []processor.Resource {
	return append([]processor.Resource{
		plan.Wrapper(s.source),
		s.entries, holding(s.entries.Name(), plan.ByTask, false, s.source.Keys(), s.source.Values()),
		s.cursor, noting(s.cursor.Name(), plan.ByTask, codec.None),
		s.timers, plan.Ownerless(s.source.Name() + "-timers"),
	}, others...)
}

// A journal is one task's.
type journal[K, V any] struct {
	c        *processor.Context
	entries  *kstore.Store[position, entry[K, V]]
	cursors  *kstore.Store[struct{}, *cursor]
	timers   *processor.Timers[int64]
	keys     *copier[K]
	values   *copier[V]
	wall     bool
	evaluate func(*Window[K, V]) error
	advance  func(at int64)
}

func (s journalStores[K, V]) open(c *processor.Context, clock processor.Clock, evaluate func(*Window[K, V]) error) *journal[K, V] {
	j := &journal[K, V]{
		c: c, entries: s.entries.Open(c), cursors: s.cursor.Open(c), wall: clock == processor.WallClock,
		keys: newCopier(s.source.Keys()), values: newCopier(s.source.Values()), evaluate: evaluate,
	}
	j.timers = s.timers.Open(c, j.fire)
	task.OpOf(c).Mend(s.source.Name()+"-timers", task.Mending{Park: j.park, Again: j.again})
	task.OpOf(c).OnErase(s.source.Name(), j.erase)
	return j
}

// cursor returns the cursor, to be changed in place during this step.
func (j *journal[K, V]) cursor() *cursor {
	cur, found := j.cursors.Get(struct{}{})
	if !found {
		none := interval{From: origin, To: origin}
		cur = &cursor{Pending: none, Window: none, Previous: none, Swept: origin, Unneeded: origin, End: processor.NoTime, Latest: processor.NoTime}
	}
	j.cursors.Put(struct{}{}, cur)
	return cur
}

// stamp returns a record's arrival: the end of the millisecond that is running.
// It never goes back, whatever the clock does.
func (j *journal[K, V]) stamp(cur *cursor) int64 {
	cur.Stamp = max(cur.Stamp, j.c.Now()+1)
	return cur.Stamp
}

// append files a record under a position, to whose turn it adds the record's number.
func (j *journal[K, V]) append(cur *cursor, at position, r processor.Record[K, V]) (err error) {
	if !r.NullKey {
		r.Key, err = j.keys.copy(r.Key)
	}
	if !r.NullValue && err == nil {
		r.Value, err = j.values.copy(r.Value)
	}
	id, _ := j.c.MessageID()
	topic := slices.Index(cur.Topics, id.Topic)
	if topic < 0 {
		topic, cur.Topics = len(cur.Topics), append(cur.Topics, id.Topic)
	}
	at.Turn += cur.Appended
	cur.Appended++
	j.entries.Put(at, entry[K, V]{r, int64(topic), int64(id.Partition), id.Offset, int64(id.Index)})
	return err
}

// count adds the records before a limit to the pending ones, until there are enough.
func (j *journal[K, V]) count(cur *cursor, limit position, enough int64) {
	for at, e := range j.entries.Range(cur.Pending.To, limit) {
		cur.Pending.To, cur.Last, cur.Latest = at.next(), at, max(cur.Latest, e.Time)
		cur.Pending.Len++
		if cur.Pending.Len == enough {
			return
		}
	}
}

// present makes some records the window, and has it evaluated.
func (j *journal[K, V]) present(cur *cursor, window interval, at int64) {
	cur.Previous, cur.Window, cur.Pending = cur.Window, window, interval{From: window.To, To: window.To}
	cur.First, _, _ = first(j.entries.Range(window.From, window.To))
	cur.Number++
	j.timers.Set(evaluateStep, at)
	j.timers.Set(sweepStep, at)
}

func (j *journal[K, V]) fire(step, at int64) error {
	switch step {
	case evaluateStep:
		return j.evaluateAt(j.cursor())
	case sweepStep:
		j.sweep(j.cursor(), at)
	default:
		j.advance(at)
	}
	return nil
}

func (j *journal[K, V]) evaluateAt(cur *cursor) error {
	if cur.Window.Len == 0 { // its records have been erased
		return nil
	}
	w := j.window(cur)
	if err := j.evaluate(w); err != nil {
		return fmt.Errorf("the %d records from %s to %s: %w", w.Len, describeID(w.First), describeID(w.Last), err)
	}
	return nil
}

func describeID(id processor.MessageID) string {
	if id.Topic == "" {
		return "a timer's"
	}
	return fmt.Sprintf("%s/%d:%d", id.Topic, id.Partition, id.Offset)
}

func (j *journal[K, V]) sweep(cur *cursor, at int64) {
	deleted := 0
	for p := range j.entries.Range(cur.Swept, cur.Unneeded) {
		deleted++
		if deleted > rowsPerTimer {
			j.timers.Set(sweepStep, at)
			return
		}
		if !slices.ContainsFunc(cur.Parked, func(w parked) bool { return w.holds(p) }) {
			j.entries.Delete(p)
		}
		cur.Swept = p
	}
}

func (j *journal[K, V]) window(cur *cursor) *Window[K, V] {
	id := func(at position) processor.MessageID {
		e, _ := j.entries.Get(at)
		return processor.MessageID{Topic: cur.Topics[e.topic], Partition: int32(e.partition), Offset: e.offset, Index: int(e.index)}
	}
	w := &Window[K, V]{
		Start: cur.Start, End: cur.End, Time: cur.End, Number: cur.Number, Len: int(cur.Window.Len),
		First: id(cur.First), Last: id(cur.Last), entries: j.entries, held: cur.Window, previous: cur.Previous,
	}
	if j.wall {
		w.Time = max(cur.Latest, j.c.Watermark())
	}
	return w
}
