package windows

import (
	"github.com/weirstream/weir/internal/wire/letter"
)

// close gives a step's result. Merging its blocks can fail, as when their sum overflows. The step
// is then retired all the same, and its letter has the cells, which a resend merges again.
func (w *slider[K, V, A]) close(encoded string, closedAt int64) error {
	at := moment{encoded, w.firstOpen(closedAt - 1)}
	w.closing = at
	s := w.retire(at)
	if p := w.postponed[encoded]; p != nil {
		return w.closePostponed(p, at, s)
	}
	if !w.final || !s.isWindow {
		return nil
	}
	total, err := w.mergeCopies(cellsOf(w.steps, at, s.cell, s.levels))
	if err != nil {
		return err
	}
	return w.emitTotal(at, total)
}

func (w *slider[K, V, A]) emitTotal(at moment, total cell[A]) error {
	if !total.filled {
		return nil
	}
	key, err := w.keys.Decode([]byte(at.key))
	if err != nil {
		return err
	}
	return emitCell(w.out, Key[K]{key, at.time, at.time + w.size}, total)
}

// retire keeps a step that has closed, for the windows that may yet begin inside it. It deletes
// the step before, and the blocks that have ended.
func (w *slider[K, V, A]) retire(at moment) step[A] {
	s, _ := w.steps.Get(at)
	own := s.levels
	if previous, earlier, found := w.before(at); found {
		w.steps.Delete(previous)
		for level := range eachLevel(earlier.levels) {
			if b := blockAround(previous.time, level); b == blockAround(at.time, level) {
				s.levels |= 1 << level
			} else {
				w.steps.Delete(b.of(at.key))
			}
		}
	}
	switch {
	case s.levels != own:
		w.steps.Put(at, s)
	case !s.filled && s.levels == 0:
		w.steps.Delete(at)
	}
	return s
}

// dropped retires the step of a timer that has failed, as the later ones depend on that.
func (w *slider[K, V, A]) dropped(closedAt int64) {
	if w.closesAt(w.closing.time) == closedAt {
		w.retire(w.closing)
	}
}

func (w *slider[K, V, A]) park(l *letter.Letter) error {
	at := moment{string(l.Key), w.firstOpen(l.Time - 1)}
	s, _ := w.steps.Get(at)
	if !w.final || !s.isWindow {
		return nil
	}
	cells := cellCodec(w.values)
	for c := range cellsOf(w.steps, at, s.cell, w.possibleLevels()) {
		encoded, err := cells.Append(nil, c)
		if err != nil {
			return err
		}
		l.Value = appendSized(l.Value, encoded)
	}
	return nil
}

func (w *slider[K, V, A]) again(l *letter.Letter) error {
	switch {
	case l.Action == letter.Discard:
		return nil
	case len(l.Value) == 0: // an earlier release has left the step in the store
		return w.close(string(l.Key), l.Time)
	}
	total, err := w.mergeParked(l.Value)
	if err != nil {
		return err
	}
	return w.emitTotal(moment{string(l.Key), w.firstOpen(l.Time - 1)}, total)
}
