package windows

import (
	"iter"
	"math"
	"math/bits"

	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
)

// A key with n records in a sliding window has about 2n steps there, and each record counts in
// half of them. So for final results that can be merged, a record goes only to the few steps at
// each end of its span. The rest it covers with blocks, which are aligned runs of 2, 4, 8 or more
// starts. A window is then its step and at most one block of each level, so neither a record nor
// a result costs more than the logarithm of the size, in whatever order the records come.
//
// The ends are cut at the roundest numbers that leave them few steps. So a key with few records
// has no blocks, and those of any other are no finer than its records. Running totals were
// turned down as they need an inverse of merge, and a pair of stacks as it needs records in order.
//
// Each block has a step at its start and at its end. As steps close they hand on which blocks
// they are in, so none is searched for, and each is deleted by the step at its end.
const (
	fewSteps  = 8 // a record goes to this many before it looks for blocks
	edgeSteps = 4
)

// A block is the 2^level starts from one on. In the store, one of level 0 is a step, however long.
type block struct {
	start int64
	level int
}

func blockAround(start int64, level int) block { return block{start &^ (1<<level - 1), level} }

// of returns a block's place in the store. No two have one middle, and all come before the steps.
func (b block) of(key string) moment {
	if b.level == 0 {
		return moment{key, b.start}
	}
	return moment{key, math.MinInt64 + b.start + 1<<(b.level-1)}
}

// possibleLevels has a bit for each level whose blocks fit a record's span.
func (r ruler) possibleLevels() uint64 { return 1<<bits.Len64(uint64(r.size+1)) - 2 }

func eachLevel(levels uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for levels != 0 && yield(bits.TrailingZeros64(levels)) {
			levels &= levels - 1
		}
	}
}

// blocksOver yields the fewest blocks that make up a range, in order.
func blocksOver(s startRange) iter.Seq[block] {
	return func(yield func(block) bool) {
		for s.from < s.to {
			b := block{s.from, min(bits.TrailingZeros64(uint64(s.from)), bits.Len64(uint64(s.to-s.from))-1)}
			if !yield(b) {
				return
			}
			s.from += 1 << b.level
		}
	}
}

// roundest returns the number in [low, high] that ends in the most zero bits. Low is above 0.
func roundest(low, high int64) int64 {
	return blockAround(high, bits.Len64(uint64((low-1)^high))-1).start
}

// cellsOf yields those that make up a step's result: its own, and its blocks' of some levels.
func cellsOf[A any](steps *kstore.Store[moment, step[A]], at moment, own cell[A], levels uint64) iter.Seq[cell[A]] {
	return func(yield func(cell[A]) bool) {
		if own.filled && !yield(own) {
			return
		}
		for level := range eachLevel(levels) {
			if b, _ := steps.Get(blockAround(at.time, level).of(at.key)); b.filled && !yield(b.cell) {
				return
			}
		}
	}
}

// pieces yields, in order, steps and blocks that cover each start between two steps once. There
// is a step where each begins, so the rest can be left at any of them.
func (w *slider[K, V, A]) pieces(from, to moment) iter.Seq2[block, step[A]] {
	return func(yield func(block, step[A]) bool) {
		seen := 0
		for at, s := range w.steps.Range(from, to) {
			if w.makesBlocks && seen == fewSteps {
				w.crowdedPieces(at, to, yield)
				return
			}
			if !yield(block{start: at.time}, s) {
				return
			}
			seen++
		}
	}
}

func (w *slider[K, V, A]) crowdedPieces(from, to moment, yield func(block, step[A]) bool) {
	begin := moment{from.key, roundest(from.time, edgeOf(w.steps.Range(from, to), from.time))}
	end := moment{from.key, roundest(edgeOf(w.steps.Backward(from, to), to.time), to.time)}
	if begin.time >= end.time {
		w.eachStep(from, to, yield)
		return
	}
	w.stepAt(begin) // now, as it copies the step before, which is about to get the record
	if !w.eachStep(from, begin, yield) {
		return
	}
	for b := range blocksOver(startRange{begin.time, end.time}) {
		if !yield(b, w.openBlock(from.key, b)) {
			return
		}
	}
	w.eachStep(end, to, yield)
}

// edgeOf returns the time of the last of a scan's first few steps.
func edgeOf[A any](scan iter.Seq2[moment, step[A]], otherwise int64) int64 {
	time, seen := otherwise, 0
	for at := range scan {
		time, seen = at.time, seen+1
		if seen == edgeSteps {
			break
		}
	}
	return time
}

func (w *slider[K, V, A]) eachStep(from, to moment, yield func(block, step[A]) bool) (more bool) {
	for at, s := range w.steps.Range(from, to) {
		if !yield(block{start: at.time}, s) {
			return false
		}
	}
	return true
}

// openBlock returns a block that has a step at its start, and sees to it that one is at its end.
func (w *slider[K, V, A]) openBlock(key string, b block) step[A] {
	stored, found := w.steps.Get(b.of(key))
	if found && b.level > 0 {
		return stored
	}
	w.stepAt(moment{key, b.start + 1<<b.level})
	if b.level > 0 {
		start := moment{key, b.start}
		s := w.stepAt(start)
		s.levels |= 1 << b.level
		w.steps.Put(start, s)
	}
	return stored
}

func (w *slider[K, V, A]) stepAt(at moment) step[A] {
	s, _, err := w.split(at, false)
	task.OpOf(w.c).Fail(err)
	return s
}
