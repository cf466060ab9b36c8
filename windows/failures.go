package windows

import (
	"errors"

	"github.com/weirstream/weir/internal/wire/letter"
)

// Merging a key's panes can fail as its window closes, as when their sum overflows. The
// run of keys is then split, with no letter. A key that fails in a summary gets an empty
// cell there, which sends each window of the block to the key's own panes. One that fails
// in a window becomes a letter that holds those panes, since the store is about to let
// them go, and a resend merges them again.

var errNoSummary = errors.New("a key has no summary")

// panesOf returns the segments of the panes that count in all of some windows.
func (h *hopper[K, V, A]) panesOf(windows span) (segments []segment) {
	if !h.shared {
		return h.panes.withPiles(nil, windows)
	}
	for pane := range h.panes.listed(byLast, span{windows.last, windows.first + h.overlap}) {
		if pane.first <= windows.first {
			segments = h.panes.withPiles(segments, pane)
		}
	}
	return segments
}

func (h *hopper[K, V, A]) split(key []byte, at int64) bool {
	c, err := closeTimerCodec{}.Decode(key)
	switch {
	case err != nil, c.phase == beginPhase, c.phase == sweepPhase, c.mode == rescue:
		return false
	case c.mode == runOfKeys:
		return true
	case levelOf(c.phase) > 0:
		h.panes.Put(blockOf(h.closing(at), levelOf(c.phase)).slot(c.from.key), stored[A]{})
		return true
	}
	return false
}

var errUnclosed = errors.New("a window cannot be closed, and none of its results would come")

func (h *hopper[K, V, A]) park(l *letter.Letter) error {
	c, err := closeTimerCodec{}.Decode(l.Key)
	if err != nil || c.mode != oneKey || c.phase != phaseOf(0) {
		return errUnclosed
	}
	window := h.closing(l.Time)
	l.Key = append(appendOrdered(appendOrdered(nil, h.start(window)), h.end(window)), c.from.key...)
	l.Value = []byte{}
	for _, seg := range h.panesOf(span{window, window}) {
		var unread error
		for r, headers := range h.panes.rows(seg, c.from.key, justAfter(c.from.key), true, &unread) {
			encoded, err := h.panes.cells.Append(nil, cell[A]{r.part, headers})
			if err != nil {
				return err
			}
			l.Value = appendSized(l.Value, encoded)
		}
		if unread != nil {
			return unread
		}
	}
	return nil
}

func (h *hopper[K, V, A]) again(l *letter.Letter) error {
	key, err := KeyCodec(h.aggregation.keys).Decode(l.Key)
	if err != nil || l.Action == letter.Discard {
		return err
	}
	total, err := h.mergeParked(l.Value)
	if err != nil {
		return err
	}
	return emitCell(h.out, key, total)
}
