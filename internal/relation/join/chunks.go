package join

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/wire"
)

// An event is never withdrawn, so nothing looks one up, and it need not be a member of its own.
// Those that come for one key wait until a flush, or until the other side has to meet them, and are
// then stored together as a chunk that never changes. A backlog so costs an entry of the cache, the
// changelog and the disk for each key in each commit, and not for each event. The chunk's member is
// that of its first event, and a row's is that and its place.

// chunkBytes bounds the work of a step that may pause only between chunks.
const chunkBytes = 16 << 10

// A chunk has each row's time, and the row after its length.
type chunk struct {
	member, rows []byte
	count        uint64
}

// waiting are one key's chunks that have yet to be stored.
type waiting [2]chunk

// chunks reports whether a side's rows are kept so. One that expires or counts its matches is not.
func (j Join) chunks(side int) bool { return j.hasEvents(side) && j.TTL == 0 && !j.counts() }

func (j *joiner) storeWaiting(joinKey []byte, w *waiting) {
	if w[Left].count+w[Right].count > 0 {
		j.group.Load(joinKey)
		j.store(w, Left)
		j.store(w, Right)
	}
}

// store adds a side's chunk to the group that is loaded.
func (j *joiner) store(w *waiting, side int) {
	if c := w[side]; c.count > 0 {
		j.group.Sets[side].Add(c.member, c.rows)
		j.group.Save()
		w[side] = chunk{}
	}
}

func (j *joiner) takeEvent(side int, w *waiting, joinKey []byte, swap relation.Swap, time int64) error {
	c := &w[side]
	if c.count == 0 {
		c.member = bytes.Clone(swap.In)
	}
	j.member = binary.AppendUvarint(append(j.member[:0], c.member...), c.count)
	f := fanOut{side: side, time: time, joinKey: joinKey, member: j.member, is: swap.Value, flips: c.count == 0 && j.group.Sets[side].Len() == 0}
	held := len(c.rows)
	if need := len(swap.Value) + 2*binary.MaxVarintLen64; need > cap(c.rows)-held {
		c.rows = slices.Grow(c.rows, max(need, held)) // append would copy a chunk four times over
	}
	c.rows, c.count = wire.AppendSized(binary.AppendVarint(c.rows, time), swap.Value), c.count+1
	j.op.Reserve(len(c.rows) - held)
	if len(c.rows) >= chunkBytes {
		j.store(w, side)
	}
	return j.fanOut(&f)
}

// rowsOf calls a function for each row of a side's member, until it returns false.
func (j *joiner) rowsOf(side int, member, stored []byte, each func(member []byte, row kept) bool) bool {
	if !j.chunked[side] {
		return each(member, j.keptOf(stored))
	}
	in := wire.Cursor{Rest: stored}
	for place := uint64(0); len(in.Rest) > 0; place++ {
		j.partner = binary.AppendUvarint(append(j.partner[:0], member...), place)
		if !each(j.partner, kept{time: in.Varint(), row: in.Take(in.Uvarint())}) {
			return false
		}
	}
	return true
}
