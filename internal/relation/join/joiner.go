package join

import (
	"bytes"
	"encoding/binary"
	"hash"
	"hash/fnv"

	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/relation/members"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
)

// A joiner is a join in one task.
type joiner struct {
	Join
	op      *task.Op
	group   *members.Group
	pauser  *task.Pauser
	timers  *task.Timers // nil unless events expire, or are InWindows
	results Results
	counted bool
	chunked [2]bool
	waiting *task.Buffer[waiting] // nil unless a side is chunked

	hash                     hash.Hash64
	scratch, member, partner []byte
	in                       [2]struct {
		version uint64
		time    int64
	}
}

func openJoiner(op *task.Op, join Join, sides, paused string) *joiner {
	j := &joiner{Join: join, op: op, group: members.Open(op.Store(sides)), results: join.Open(op), counted: join.counts(), hash: fnv.New64a()}
	j.pauser = op.Pauser(paused, func(rest []byte) error {
		f, err := decodeFanOut(rest)
		if err != nil {
			return err
		}
		j.group.Load(f.joinKey)
		return j.fanOut(&f)
	})
	j.chunked = [2]bool{join.chunks(Left), join.chunks(Right)}
	if j.chunked[Left] || j.chunked[Right] {
		j.waiting, op.FlushesToStore = new(task.NewBuffer(op, j.storeWaiting)), true
	}
	if join.expires() {
		j.timers = op.Timers(Expiries(join.Name), true, j.expire)
	}
	if join.InWindows {
		j.timers, op.Hold = op.Timers(Expiries(join.Name), false, j.closeWindow), func(watermark int64) int64 { return watermark }
	}
	return j
}

// A kept row is a member's value.
type kept struct {
	time, matches int64
	row           []byte
}

func (j *joiner) appendKept(dst []byte, k kept) []byte {
	dst = binary.AppendVarint(dst, k.time)
	if j.counted {
		dst = binary.AppendVarint(dst, k.matches)
	}
	return append(dst, k.row...)
}

func (j *joiner) keptOf(stored []byte) (k kept) {
	c := wire.Cursor{Rest: stored}
	k.time = c.Varint()
	if j.counted {
		k.matches = c.Varint()
	}
	k.row = c.Rest
	return k
}

func (j *joiner) take(side int, e relation.Entry) error {
	swap, err := relation.SwapOf(e.Value)
	if err != nil {
		return err
	}
	switch {
	case j.InWindows && e.Time < j.op.RecordWatermark():
		j.op.Late()
		return nil
	case j.InWindows:
		j.scratch = wire.AppendSized(j.scratch[:0], e.Key)
		j.timers.Set(j.scratch, e.Time+1)
	case j.timers != nil && j.hasEvents(side):
		j.scratch = append(append(wire.AppendSized(j.scratch[:0], e.Key), byte(side)), swap.In...)
		j.timers.Set(j.scratch, j.op.Now()+j.TTL.Milliseconds())
	}
	return j.apply(side, e.Key, swap, e.Time)
}

func (j *joiner) expire(timer []byte, _ int64) {
	c := wire.Cursor{Rest: bytes.Clone(timer)}
	joinKey := c.Take(c.Uvarint())
	side := int(c.Byte() & 1)
	j.op.Fail(j.apply(side, joinKey, relation.Expiry(c.Rest), 0))
}

func (j *joiner) closeWindow(timer []byte, at int64) {
	c := wire.Cursor{Rest: timer}
	joinKey := c.Take(c.Uvarint())
	w, added := j.waiting.Find(joinKey)
	j.op.Reserve(added)
	if *w = (waiting{}); !j.group.ClearSome(joinKey) {
		j.timers.Set(timer, at)
	}
}

func (j *joiner) apply(side int, joinKey []byte, swap relation.Swap, time int64) error {
	j.group.Load(joinKey)
	if j.waiting != nil {
		w, added := j.waiting.Find(joinKey)
		j.op.Reserve(added)
		j.store(w, 1-side)
		if j.chunked[side] {
			return j.takeEvent(side, w, joinKey, swap, time)
		}
	}
	own := &j.group.Sets[side]
	f := fanOut{side: side, time: time, joinKey: joinKey, member: swap.In, expired: swap.IsExpiry()}
	if swap.In != nil {
		f.is = swap.Value
	}
	if swap.Out != nil {
		stored, found := own.Get(swap.Out)
		if !found {
			return relation.ErrNeverAsserted
		}
		old := j.keptOf(stored)
		f.member, f.was, f.time, f.wasMatched = swap.Out, old.row, max(f.time, old.time), old.matches > 0
	}
	j.scratch = j.appendKept(j.scratch[:0], kept{time: f.time, row: f.is})
	switch {
	case f.was == nil:
		own.Add(f.member, j.scratch)
		f.flips = own.Len() == 1
	case f.is == nil:
		own.Remove(f.member)
		f.flips = own.Len() == 0
	case bytes.Equal(f.was, f.is):
		return nil
	default:
		own.Replace(f.member, j.scratch)
	}
	j.group.Save()
	return j.fanOut(&f)
}

// identify notes a side's row in hand, and returns its key.
func (j *joiner) identify(side int, member []byte, time int64) (key []byte) {
	c := wire.Cursor{Rest: member}
	j.in[side].version, j.in[side].time = c.Uvarint(), time
	return c.Rest
}

func (j *joiner) emitPair(f *fanOut, had, has bool) {
	j.emit(f, Result{Sides: [2]bool{true, true}, Had: had, Has: has})
}

func (j *joiner) emitAlone(f *fanOut, side int, had, has, wasMatched, isMatched bool) {
	r := Result{Had: had && j.Kind.alone[side].holds(wasMatched), Has: has && j.Kind.alone[side].holds(isMatched), WasMatched: wasMatched, IsMatched: isMatched}
	r.Sides[side] = true
	if r.Had || r.Has {
		j.emit(f, r)
	}
}

// emit gives a result the version that its join key and its rows' versions make.
func (j *joiner) emit(f *fanOut, r Result) {
	r.Time, r.Expired = f.time, f.expired
	j.scratch = append(j.scratch[:0], f.joinKey...)
	for side, present := range r.Sides {
		if present {
			j.scratch, r.Time = binary.BigEndian.AppendUint64(j.scratch, j.in[side].version), max(r.Time, j.in[side].time)
		}
	}
	j.hash.Reset()
	_, _ = j.hash.Write(j.scratch)
	r.Version = j.hash.Sum64()
	j.results.Emit(r)
}
