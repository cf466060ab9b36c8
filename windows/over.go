package windows

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/timeorder"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// A Frame says which records a running aggregate covers. It is [LastRows] or [LastSpan].
type Frame interface{ overFrame(checker) overFrame }

// LastRows covers a record and those before it, Count in all. Grace is as for [Sort].
type LastRows struct {
	Count int
	Grace time.Duration
}

// LastSpan covers the records from Size before a record's time up to it, both included.
// So records of one time have one result, as in SQL's RANGE. Grace is as for [Sort].
type LastSpan struct{ Size, Grace time.Duration }

// An overFrame is any Frame, in one form.
type overFrame struct {
	count, span int64 // count is 0 for a span
	grace       time.Duration
	layout      string
}

func (f LastRows) overFrame(check checker) overFrame {
	if f.Count < 1 {
		check.refuse("the count of rows is %d: it must be at least 1", f.Count)
	}
	return overFrame{count: int64(f.Count), grace: f.Grace, layout: fmt.Sprintf("the last %d rows", f.Count)}
}

func (f LastSpan) overFrame(check checker) overFrame {
	check.duration("size", f.Size, 0)
	return overFrame{span: f.Size.Milliseconds(), grace: f.Grace, layout: fmt.Sprintf("the rows of the last %v", f.Size)}
}

// Over gives one result for each record: the merge of its key's values in the frame that
// ends at it. It sorts as [Sort] does, and a result has its record's time and headers.
// Null keys and values are ignored.
//
// Merge must be associative. It is given the older value first, and may change and return
// either. A record costs a number of merges that is logarithmic in the size of its frame.
// One whose merge fails is left out of all frames, under the error policy.
func Over[K, V any](s processor.Stream[K, V], store *kstore.Definition[K, V], f Frame, merge func(V, V) V) (results, late processor.Stream[K, V]) {
	frame := f.overFrame(checker{s.Topology(), store.Name()})
	checkSorting(s.Topology(), store, frame.grace)
	return timeorder.Operator[K, V, V]{
		Verb: "over", Layout: frame.layout, Store: store, Grace: frame.grace,
		Results: store.Values(), Uses: []processor.Resource{plan.Aggregating, plan.Folding},
		Open: func(state *timeorder.State, values codec.Codec[V], emit processor.Emit[K, V]) timeorder.Handler[K, V] {
			return &overRunner[K, V]{overFrame: frame, rows: overRows[V]{State: state, values: values, merge: merge}, vet: value.Vetter(merge), out: emit}
		},
	}.Apply(s)
}

// The kinds of a key's entries. Those from 0 up are the levels of its rows.
const (
	overHead  = -1 - iota // the numbers of overRows, and those of the peers
	overPeer              // the headers of a row whose result waits for others of its time
	overTotal             // the result of those peers, so far
)

// An overRunner is one task's share of a running aggregate. Its numbers are those of the
// key being handled.
type overRunner[K, V any] struct {
	overFrame
	rows overRows[V]
	vet  func(V)
	out  processor.Emit[K, V]
	// answered is the first row that has had no result, and newest the time of the last row.
	answered, newest int64
}

func (o *overRunner[K, V]) Take(r processor.Record[K, V]) error {
	if o.vet != nil {
		o.vet(r.Value)
	}
	o.load()
	if o.count > 0 {
		o.takeInRows(r)
	} else {
		o.takeInSpan(r)
	}
	o.save()
	return nil
}

func (o *overRunner[K, V]) takeInRows(r processor.Record[K, V]) {
	if o.rows.end-o.rows.first == o.count {
		o.rows.dropFirst()
	}
	o.rows.add(r.Time, r.Value)
	o.out(processor.WithValue(r, o.rows.total()))
}

// takeInSpan merges now, though the result has to wait, so that a failure is the record's.
func (o *overRunner[K, V]) takeInSpan(r processor.Record[K, V]) {
	o.advance(r.Key, r.Time)
	o.rows.Put(timeorder.Address{Kind: overPeer, Number: o.rows.end}, wire.AppendHeaders(nil, r.Headers))
	o.rows.add(r.Time, r.Value)
	o.rows.write(timeorder.Address{Kind: overTotal}, r.Time, o.rows.total())
	o.newest = r.Time
}

func (o *overRunner[K, V]) Wake(key K, alarm int64) error {
	o.load()
	o.advance(key, alarm)
	o.save()
	return nil
}

// advance answers the rows before a time, and drops those that its frame does not cover.
func (o *overRunner[K, V]) advance(key K, now int64) {
	for o.answered < o.rows.end && o.newest < now {
		o.answerPeer(key)
		if o.rows.IsFull() {
			return
		}
	}
	for o.rows.first < o.rows.end && o.rows.firstTime()+o.span < now {
		o.rows.dropFirst()
		if o.rows.IsFull() {
			return
		}
	}
}

func (o *overRunner[K, V]) answerPeer(key K) {
	peer, total := timeorder.Address{Kind: overPeer, Number: o.answered}, timeorder.Address{Kind: overTotal}
	headers := timeorder.ReadHeaders(&wire.Cursor{Rest: o.rows.Get(peer)})
	o.out(processor.Record[K, V]{Key: key, Value: o.rows.read(total), Time: o.newest, Headers: headers})
	o.rows.Delete(peer)
	o.answered++
	if o.answered == o.rows.end {
		o.rows.Delete(total)
	}
}

func (o *overRunner[K, V]) load() {
	in := wire.Cursor{Rest: o.rows.Get(timeorder.Address{Kind: overHead})}
	o.rows.first, o.rows.end, o.answered, o.newest = in.Varint(), in.Varint(), in.Varint(), in.Varint()
}

// save also sets the alarm for what a span has to do next.
func (o *overRunner[K, V]) save() {
	head := timeorder.Address{Kind: overHead}
	if o.rows.first == o.rows.end {
		o.rows.Delete(head)
		return
	}
	o.rows.Put(head, appendVarints(nil, o.rows.first, o.rows.end, o.answered, o.newest))
	switch {
	case o.count > 0:
	case o.answered < o.rows.end:
		o.rows.SetAlarm(o.newest + 1)
	default:
		o.rows.SetAlarm(o.rows.firstTime() + o.span + 1)
	}
}
