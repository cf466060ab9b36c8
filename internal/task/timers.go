package task

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// The keys of a timer store begin with one of these.
const (
	timerTag    = iota // then the time and the user's key
	deadlineTag        // then a key of the store that this one expires
	armedTag           // likewise, for the time of its timer if that is before its deadline
	indexTag           // then the user's key after its length, and the time
	lastMarkTag        // alone, for the latest timer that has fired early
)

const timerKeyStart = 1 + 8

// The bits of a timer's value.
const (
	notDrained = 1 << iota // a drain does not move time on to fire it
	indexed
	fired // early, so that it is only a mark
)

// Timers are (time, key) pairs in a store, so they commit and recover with the
// rest of the state. As a Job, they fire the earliest.
type Timers struct {
	op     *Op
	store  string
	cache  state.Cache[int64]
	wall   bool
	layout plan.Split    // of the user's keys, if those are more than records'
	owned  *plan.Dealing // if the user has said whose they are
	fire   func(key []byte, at int64)
	// Background keeps a drain from waiting for these timers.
	Background bool
	// Awaited makes a timer on the wall clock that is due count as unfinished work.
	Awaited bool
	expires bool // a store's keys
	mending Mending
	// shift is how much later each timer fires than its key says.
	shift int64
	// These are for timers that fire early.
	early, mayIndex          bool
	indexedThrough, lastMark int64
	unindexed                state.Span // of the timers up to indexedThrough; empty if To is nil

	next    int64  // the earliest timer's time, or never
	nextKey []byte // and its key in the store
	firing  []byte
	scratch []byte
}

// Timers opens a store of timers, on the wall clock or on event time.
func (op *Op) Timers(store string, wall bool, fire func(key []byte, at int64)) *Timers {
	return op.shiftedTimers(store, wall, 0, fire)
}

func (op *Op) shiftedTimers(store string, wall bool, shift int64, fire func(key []byte, at int64)) *Timers {
	ts := &Timers{op: op, store: store, cache: state.CacheOf(op.Store(store), codec.Varint), wall: wall, fire: fire, shift: shift, indexedThrough: record.NoTime, lastMark: record.NoTime}
	op.OnResend(ts.entry(), ts.again)
	if owners, _ := op.task.env.Graph.Store(store).Erasable(); owners.At == plan.ByJoinTimer {
		ts.layout = owners.At
	}
	if how := &op.task.env.Graph.Store(store).Dealing; how.Chosen {
		ts.owned = how
	}
	ts.findNext([]byte{timerTag})
	ts.findIndex()
	op.time.timers = append(op.time.timers, ts)
	return ts
}

func (ts *Timers) key(key []byte, at int64) []byte {
	ts.scratch = append(binary.BigEndian.AppendUint64(append(ts.scratch[:0], timerTag), uint64(at-ts.shift)^1<<63), key...)
	return ts.scratch
}

func (ts *Timers) timeOf(key []byte) int64 {
	return int64(binary.BigEndian.Uint64(key[1:])^1<<63) + ts.shift
}

// IsTick reports whether a key in a store of timers could be a ticker's.
func IsTick(key []byte) bool { return len(key) == timerKeyStart }

var timersEnd = []byte{timerTag + 1}

// findNext looks from a key on, and not from the start, where the deletions of
// all the fired timers lie.
func (ts *Timers) findNext(from []byte) {
	ts.next = never
	ts.cache.Scan(state.Span{From: from, To: timersEnd}, func(key []byte, _ int64) bool {
		ts.next, ts.nextKey = ts.timeOf(key), append(ts.nextKey[:0], key...)
		return false
	})
}

// Empty reports whether no timer is set.
func (ts *Timers) Empty() bool { return ts.next == never }

// Next returns the earliest timer's time, or the highest number if none is set.
func (ts *Timers) Next() int64 { return ts.next }

// Set sets a timer, unless it is set.
func (ts *Timers) Set(userKey []byte, at int64) {
	if at <= record.NoTime || at >= -record.NoTime {
		ts.op.Fail(fmt.Errorf("the timer's time, %d, is not a time in milliseconds", at))
		return
	}
	key := ts.key(userKey, at)
	value, set := ts.cache.Get(key)
	if set && value&fired == 0 {
		return
	}
	value &= indexed
	// A timer that sets the next would keep a drain going for ever. A window's
	// do end, and it is known by holding the watermark.
	if ts.Background || ts.op.Firing() && ts.op.Hold == nil {
		value |= notDrained
	}
	if at <= ts.indexedThrough {
		value |= indexed
	}
	ts.put(key, value)
	if ts.Empty() || bytes.Compare(key, ts.nextKey) < 0 {
		ts.next, ts.nextKey = at, append(ts.nextKey[:0], key...)
	}
}

// Cancel removes a timer, if it is set.
func (ts *Timers) Cancel(userKey []byte, at int64) {
	key := ts.key(userKey, at)
	if value, set := ts.cache.Get(key); set && value&fired == 0 {
		ts.remove(key)
	}
}

func (ts *Timers) put(key []byte, value int64) {
	ts.cache.Put(key, value)
	if value&indexed != 0 {
		ts.cache.Put(ts.indexKey(key), value)
		if byOwner := ts.ownerIndexKey(key); byOwner != nil {
			ts.cache.Put(byOwner, value)
		}
	}
}

// erase returns the value that the timer had, if it may have any but notDrained.
func (ts *Timers) erase(key []byte) (value int64) {
	if ts.mayIndex {
		value, _ = ts.cache.Get(key)
	}
	ts.cache.Delete(key)
	if value&indexed != 0 {
		ts.cache.Delete(ts.indexKey(key))
		if byOwner := ts.ownerIndexKey(key); byOwner != nil {
			ts.cache.Delete(byOwner)
		}
	}
	return value
}

func (ts *Timers) remove(key []byte) {
	ts.erase(key)
	if bytes.Equal(key, ts.nextKey) {
		ts.findNext(key)
		ts.op.task.clock.moved = true
	}
}

func (ts *Timers) due() bool {
	if ts.wall {
		return ts.next <= ts.op.task.clock.now
	}
	return ts.next <= ts.op.time.incoming
}

// precede orders the sets of one clock, so that what a timer finds does not depend on how far
// time has leapt. A tie leaves them as listed, with a store's expiries after its users' timers.
func (ts *Timers) precede(other *Timers) bool { return ts.wall == other.wall && ts.next < other.next }

func (ts *Timers) lastToDrain() (last int64, found bool) {
	if ts.wall || ts.Background || ts.Empty() {
		return 0, false
	}
	ts.cache.Scan(state.Span{From: ts.nextKey, To: timersEnd, Backward: true}, func(key []byte, value int64) bool {
		last, found = ts.timeOf(key), value&notDrained == 0
		return !found
	})
	return last, found
}

// Run fires the earliest timer.
func (ts *Timers) Run() {
	at := ts.next
	ts.op.task.step.timers, ts.op.task.work.stores.Lent = ts, 0
	if ts.wall {
		ts.op.Resume(at, ts.op.time.incoming)
	} else {
		ts.op.Resume(at, at-1)
		if m := &ts.op.task.merge; m.anyUnsorted { // then what made it due is a matter of luck
			m.current.Cause = wire.Cause{Time: at}
		}
	}
	ts.firing = append(ts.firing[:0], ts.nextKey...)
	value := ts.erase(ts.firing)
	ts.findNext(ts.firing)
	ts.op.keyWatermark = record.NoTime
	ts.dropMarks()
	if value&fired == 0 {
		ts.fire(ts.firing[timerKeyStart:], at)
	}
}
