package task

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire/record"
)

// Without a repartition, a record finds every timer fired that its partition's watermark has
// passed. Behind one, the operator's watermark is the lowest of all partitions, so a payment
// could find its order still open, hours after the deadline. There a record first fires the
// timers of its own key, up to the watermark that it carries.
//
// A timer that has fired so stays, as a mark, until the watermark comes. A record of that
// key from a partition that is behind is judged by it, just as if both had come through one
// partition. Windows need none of this, as they hold the watermark and judge each record.

// FiresEarly readies the timers for FireFor, and reports whether that is needed.
func (ts *Timers) FiresEarly() bool {
	node := ts.op.node
	ts.early = !ts.wall && (node.RunsAhead() || ts.op.App().Moved > 0 && node.RunsAheadOfMovedCalls())
	ts.mayIndex = ts.mayIndex || ts.early
	return ts.early
}

// findIndex sees whether the timers have one, as they may from another version.
func (ts *Timers) findIndex() {
	ts.cache.Scan(state.Span{From: []byte{indexTag}, Backward: true}, func(key []byte, at int64) bool {
		ts.mayIndex = true
		if key[0] == lastMarkTag {
			ts.lastMark = at
		}
		return false
	})
}

// index lets the timers up to a time be found by their keys. Most never need to be.
//
// It stops once it has written some bytes, and then reports that there is more to do.
func (ts *Timers) index(through, most int64) (more bool) {
	if through > ts.indexedThrough {
		if ts.unindexed.To == nil {
			ts.unindexed.From = bytes.Clone(ts.key(nil, max(ts.indexedThrough+1, ts.next)))
		}
		ts.unindexed.To, ts.indexedThrough = bytes.Clone(ts.key(nil, through+1)), through
	}
	if ts.unindexed.To == nil {
		return false
	}
	stores := &ts.op.task.work.stores
	span, before := ts.unindexed, stores.DirtyBytes
	ts.unindexed = state.Span{}
	ts.cache.Scan(span, func(key []byte, value int64) bool {
		if more = stores.DirtyBytes-before > most; more {
			ts.unindexed = state.Span{From: bytes.Clone(key), To: span.To}
		} else if value&indexed == 0 {
			ts.put(key, value|indexed)
		}
		return !more
	})
	return more
}

// indexAhead does between steps, a portion at a time, what a record far ahead of the
// watermark would have to do for all the timers at once. It reports whether more is left.
func (t *Task) indexAhead(in *input) bool {
	for _, ts := range t.jobs.timers {
		if ts.early && ts.op.Hold == nil && in.origin > ts.op.time.incoming && ts.next <= in.origin && in.topic.HasOneSource() && ts.index(in.origin, t.portion) {
			return true
		}
	}
	return false
}

var lastMarkKey = []byte{lastMarkTag}

func indexPrefix(userKey []byte) []byte {
	return append(binary.AppendUvarint([]byte{indexTag}, uint64(len(userKey))), userKey...)
}

// indexKey turns a timer's key in the store round, so that a key's timers are side by side.
// One that has more than its owner's key has that again at the end.
func (ts *Timers) indexKey(timerKey []byte) []byte {
	owner, _ := ts.ownerOf(timerKey)
	key := append(indexPrefix(owner), timerKey[1:timerKeyStart]...)
	if userKey := timerKey[timerKeyStart:]; len(userKey) > len(owner) {
		key = append(key, userKey...)
	}
	return key
}

// ownerIndexKey returns a timer's second place in the index, under the key of the records that the
// user has said it belongs to. It is nil if there is none.
func (ts *Timers) ownerIndexKey(timerKey []byte) []byte {
	if ts.owned == nil {
		return nil
	}
	userKey := timerKey[timerKeyStart:]
	owner, _, err := ts.owned.Owner(userKey)
	if ts.op.Fail(err); err != nil || bytes.Equal(owner, userKey) {
		return nil
	}
	return slices.Concat(indexPrefix(owner), timerKey[1:])
}

// RecordKeys returns the codec in which FireFor needs a record's key.
func (ts *Timers) RecordKeys(own plan.Codec) plan.Codec {
	if ts.owned != nil {
		return ts.owned.Keys
	}
	return own
}

// An earlyTimer is one that the step's record may fire.
type earlyTimer struct {
	timers *Timers
	key    []byte // the user's
	at     int64
	mark   []byte // the key of the one before it, if that has fired early
}

// FireFor comes before the handler of each record. KeyFor encodes the record's key for one of
// the sets.
func (op *Op) FireFor(sets []*Timers, keyFor func(set int) []byte) {
	s := &op.task.step
	op.keyWatermark = record.NoTime
	if op.Hold != nil {
		return
	}
	through := op.time.incoming
	if s.origin > through {
		through = op.time.aheadFor(s)
	}
	for s.failure == nil {
		first := earlyTimer{at: never}
		for i, ts := range sets {
			if ts.next <= max(through, ts.lastMark) {
				op.Unmetered(func() { ts.index(through, never) })
				if e := ts.firstOf(keyFor(i)); e.at < first.at {
					first = e
				}
			}
		}
		if first.at > through || first.at <= op.time.incoming { // that one is about to fire anyway
			return
		}
		first.fire()
	}
}

// aheadFor returns the watermark that an operator would have if the step's record had
// crossed no repartition.
func (o *opTime) aheadFor(s *step) int64 {
	watermark := int64(never)
	for _, parent := range o.parents {
		switch from := parent.op; {
		case s.input != nil && s.input.op == from && from.node.Topic.HasOneSource(), s.job != nil && s.job == Job(from.Background):
			watermark = min(watermark, s.origin)
		case from.Hold != nil || len(parent.parents) == 0:
			watermark = min(watermark, parent.outgoing)
		default:
			watermark = min(watermark, parent.aheadFor(s))
		}
	}
	return watermark
}

// firstOf returns the first timer of a record's key that has not fired, and notes the key's mark.
func (ts *Timers) firstOf(owner []byte) earlyTimer {
	first, prefix := earlyTimer{timers: ts, at: never}, indexPrefix(owner)
	owner = prefix[len(prefix)-len(owner):]
	ts.cache.Scan(state.Span{From: prefix, To: append(slices.Clip(prefix), 0xff)}, func(key []byte, value int64) bool {
		at, userKey := ts.timeOf(key[len(prefix)-1:]), key[len(prefix)+timerKeyStart-1:]
		if len(userKey) == 0 {
			userKey = owner
		} else if now, set := ts.cache.Get(ts.key(userKey, at)); !set || now != value {
			return true // a version with other owners has left it
		}
		if value&fired != 0 {
			ts.op.keyWatermark, first.mark = max(ts.op.keyWatermark, at), append(first.mark[:0], ts.key(userKey, at)...)
		} else {
			first.key, first.at = bytes.Clone(userKey), at
		}
		return value&fired != 0
	})
	return first
}

func (e earlyTimer) fire() {
	ts, userKey, at := e.timers, e.key, e.at
	op, t := ts.op, ts.op.task
	if e.mark != nil { // a key needs only its last
		ts.remove(e.mark)
	}
	ts.firing = append(ts.firing[:0], ts.key(userKey, at)...)
	ts.put(ts.firing, indexed|fired)
	if at > ts.lastMark {
		ts.lastMark = at
		ts.cache.Put(lastMarkKey, at)
	}
	outer := t.step
	t.step.timers, op.keyWatermark = ts, record.NoTime
	op.Resume(at, at-1)
	ts.fire(userKey, at)
	if t.step.failure != nil {
		return
	}
	t.step.timers, t.step.time, t.step.origin = outer.timers, outer.time, outer.origin
}

// dropMarks forgets the last mark, once the watermark has come to it.
func (ts *Timers) dropMarks() {
	if ts.lastMark != record.NoTime && ts.next > ts.lastMark {
		ts.lastMark = record.NoTime
		ts.cache.Delete(lastMarkKey)
	}
}
