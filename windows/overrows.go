package windows

import (
	"math/bits"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/timeorder"
	"github.com/weirstream/weir/internal/wire"
)

// A merge has no inverse, so a row that leaves a frame cannot be taken out of a total. Instead
// the rows are numbered, and each aligned run of 2, 4, 8 or more is merged into a block when its
// last row comes. That is one block for each row on average, and any frame is a logarithmic
// number of them. Two stacks would merge less, but turn a whole frame over in one step.

// overRows are the rows of one key's frame. An entry is a time and a value.
type overRows[V any] struct {
	*timeorder.State
	values codec.Codec[V]
	merge  func(V, V) V
	// The rows are those from first up to end. Exactly the blocks within them are stored.
	first, end int64
}

// overBlock returns the address of the 2^level rows from one on.
func overBlock(level int, from int64) timeorder.Address {
	return timeorder.Address{Kind: int64(level), Number: from}
}

func (r *overRows[V]) add(time int64, v V) {
	r.write(overBlock(0, r.end), time, v)
	r.end++
	for level := 1; r.end%(1<<level) == 0 && r.end-1<<level >= r.first; level++ {
		from, half := r.end-1<<level, int64(1)<<(level-1)
		r.write(overBlock(level, from), time, r.merged(r.read(overBlock(level-1, from)), overBlock(level-1, from+half)))
	}
}

// topLevel returns that of the largest block that starts at a row.
func (r *overRows[V]) topLevel(from int64) int {
	return min(bits.TrailingZeros64(uint64(from)), bits.Len64(uint64(r.end-from))-1)
}

func (r *overRows[V]) dropFirst() {
	for level := range r.topLevel(r.first) + 1 {
		r.Delete(overBlock(level, r.first))
	}
	r.first++
}

// total merges all the rows, of which there must be some.
func (r *overRows[V]) total() V {
	level := r.topLevel(r.first)
	total := r.read(overBlock(level, r.first))
	for from := r.first + 1<<level; from < r.end; from += 1 << level {
		level = r.topLevel(from)
		total = r.merged(total, overBlock(level, from))
	}
	return total
}

// merged never gives the user's function what a failed step has read.
func (r *overRows[V]) merged(older V, newer timeorder.Address) V {
	v := r.read(newer)
	if r.Failed() {
		return older
	}
	return r.merge(older, v)
}

// after merges a value onto an entry's, if there is one.
func (r *overRows[V]) after(older timeorder.Address, v V) V {
	entry := r.Get(older)
	if len(entry) == 0 {
		return v
	}
	total := r.decode(entry)
	if r.Failed() {
		return v
	}
	return r.merge(total, v)
}

func (r *overRows[V]) firstTime() int64 {
	in := wire.Cursor{Rest: r.Get(overBlock(0, r.first))}
	return in.Varint()
}

func (r *overRows[V]) write(at timeorder.Address, time int64, v V) {
	entry, err := r.values.Append(appendVarints(nil, time), v)
	r.Fail(err)
	r.Put(at, entry)
}

func (r *overRows[V]) read(at timeorder.Address) V { return r.decode(r.Get(at)) }

func (r *overRows[V]) decode(entry []byte) V {
	in := wire.Cursor{Rest: entry}
	in.Varint()
	v, err := r.values.Decode(in.Rest)
	r.Fail(err)
	return v
}
