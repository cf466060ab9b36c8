package windows

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/weirstream/weir/processor"
)

// With [Latest], a sliding window has one result a commit, however many records change it. So a
// record goes at once only to the steps that have had none since the last flush, which is where it
// may have to pause. For the others it waits in blocks, in memory. The flush adds those to the
// steps, whose new results replace the ones that are waiting for it downstream.
//
// The store so never has blocks, and serves for [Updates] too. If a merge fails, the records are
// done again with a flush after each, and the one that is to blame fails alone.

// A postponement is what one key has in memory until the next flush.
type postponement[A any] struct {
	emitted []startRange // which cover all the blocks, and may overlap
	blocks  map[block]cell[A]
	closed  int64 // the last step that has closed, or -1
}

const (
	// recentRanges is how many a record looks at. Each input partition may be at another time.
	recentRanges   = 16
	postponedBytes = 128 // about what a block or a startRange takes, beside its value
)

// find returns the place of a range that overlaps another, or -1.
func (p *postponement[A]) find(s startRange) int {
	for i := len(p.emitted) - 1; i >= max(0, len(p.emitted)-recentRanges); i-- {
		if p.emitted[i].from < s.to && s.from < p.emitted[i].to {
			return i
		}
	}
	return -1
}

// emittedIn returns a part of a range whose results are waiting for the flush.
func (p *postponement[A]) emittedIn(s startRange) (_ startRange, found bool) {
	if p == nil {
		return s, false
	}
	i := p.find(s)
	if i < 0 {
		return s, false
	}
	return startRange{max(s.from, p.emitted[i].from), min(s.to, p.emitted[i].to)}, true
}

func (p *postponement[A]) cellsAt(start int64, r ruler) iter.Seq[cell[A]] {
	return func(yield func(cell[A]) bool) {
		for level := range eachLevel(r.possibleLevels() | 1) {
			if c, found := p.blocks[blockAround(start, level)]; found && !yield(c) {
				return
			}
		}
	}
}

func (w *slider[K, V, A]) noteEmitted(key string, s startRange) {
	p := w.postponed[key]
	if p == nil {
		p = &postponement[A]{blocks: map[block]cell[A]{}, closed: -1}
		w.postponed[key] = p
		w.c.Reserve(postponedBytes + len(key))
	}
	if i := p.find(s); i >= 0 {
		p.emitted[i] = startRange{min(s.from, p.emitted[i].from), max(s.to, p.emitted[i].to)}
		return
	}
	p.emitted = append(p.emitted, s)
	w.c.Reserve(postponedBytes)
}

func (w *slider[K, V, A]) postpone(p *postponement[A], s startRange, r *processor.Record[paneKey[K], V]) error {
	var own cell[A]
	if err := w.addTo(&own, r.Value, r.Time, packedIn(r.Headers)); err != nil {
		return err
	}
	for b := range blocksOver(s) {
		value, size, err := w.weigh(own.value)
		if err != nil {
			return err
		}
		c, found := p.blocks[b]
		if !found {
			size += postponedBytes + len(own.headers)
		}
		w.mergeInto(&c, cell[A]{part[A]{value, own.time, true}, own.headers})
		p.blocks[b] = c
		w.c.Reserve(size)
	}
	return nil
}

// closePostponed gives a step's last result. The step stays as it is until the flush, since a
// new one that began as its copy would get the blocks twice.
func (w *slider[K, V, A]) closePostponed(p *postponement[A], at moment, s step[A]) error {
	p.closed = at.time
	if !s.isWindow {
		return nil
	}
	total, err := w.mergeCopies(p.cellsAt(at.time, w.ruler))
	if err != nil || !total.filled {
		return err
	}
	if s.value, err = w.copy(s.value); err != nil {
		return err
	}
	w.mergeInto(&s.cell, total)
	return w.emitTotal(at, s.cell)
}

func (w *slider[K, V, A]) flush() error {
	defer clear(w.postponed)
	for _, encoded := range slices.Sorted(maps.Keys(w.postponed)) {
		if p := w.postponed[encoded]; len(p.blocks) > 0 {
			if err := w.flushKey(encoded, p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *slider[K, V, A]) flushKey(encoded string, p *postponement[A]) error {
	key, err := w.keys.Decode([]byte(encoded))
	if err != nil {
		return err
	}
	slices.SortFunc(p.emitted, func(a, b startRange) int { return cmp.Compare(a.from, b.from) })
	done := p.closed
	for _, starts := range p.emitted {
		for at, s := range w.steps.Range(moment{encoded, max(done, starts.from)}, moment{encoded, starts.to}) {
			more, err := w.mergeCopies(p.cellsAt(at.time, w.ruler))
			if err == nil && more.filled {
				w.mergeInto(&s.cell, more)
				w.steps.Put(at, s)
			}
			if err == nil && more.filled && at.time > p.closed {
				err = w.emit(key, at.time, s)
			}
			if err != nil {
				return err
			}
		}
		done = max(done, starts.to)
	}
	return nil
}
