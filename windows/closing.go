package windows

import (
	"bytes"
	"math"

	"github.com/weirstream/weir/internal/task"
)

// Closing a window merges, key by key, the panes that count in it.
//
// With 600 panes to a window, reading them all each time would cost far more than
// the records did. So windows form blocks of 8, those form blocks of 64, and so on.
// When a block's first window closes, the panes that count in all of the block are
// merged into a summary. A block, or a window, then reads its parent's summary and
// the few panes that begin or end inside the parent. Running totals were turned
// down as they need an inverse of merge, and a pair of stacks as it writes every
// pane to the changelog twice more.
//
// All of this goes in timers for the window's closing time, which each handle a
// bounded run of keys and set the next. The task can commit in between.

const (
	blockBits = 3

	rowsPerTimer   = 2048
	bytesPerTimer  = 1 << 20
	minSegmentRows = 8
	// pileAdvantage is how many of a pile's rows count as one entry.
	pileAdvantage = 16
	// rowBytes is about what a row takes in memory, without its key and what its value leads to.
	rowBytes = 256
)

// A closeTimer is a timer's key. Those of one window fire in the order of these fields.
type closeTimer struct {
	phase byte
	mode  byte
	from  slot // only its key matters, except in a sweep
}

// The phases between these two are the levels, from the highest down to the window.
const (
	beginPhase = 0
	sweepPhase = math.MaxUint8
)

func phaseOf(level byte) byte { return sweepPhase - 1 - level }
func levelOf(phase byte) byte { return sweepPhase - 1 - phase }

// A timer that fails is dropped, and the rest of its window must not go with it.
// So a run of keys has a rescue behind it, which it cancels by succeeding. The
// rescue gives each key of the run a timer of its own; see failures.go.
const (
	oneKey = iota
	runOfKeys
	rescue
)

type closeTimerCodec struct{}

func (closeTimerCodec) Append(dst []byte, c closeTimer) ([]byte, error) {
	return slotCodec{}.Append(append(dst, c.phase, c.mode), c.from)
}

func (closeTimerCodec) Decode(src []byte) (closeTimer, error) {
	if len(src) < 2 {
		return closeTimer{}, errMalformed
	}
	from, err := slotCodec{}.Decode(src[2:])
	return closeTimer{src[0], src[1], from}, err
}

func (h *hopper[K, V, A]) fire(c closeTimer, at int64) error {
	window := h.closing(at)
	switch c.phase {
	case beginPhase:
		h.storeIntake(window)
		h.begin(window, at)
	case sweepPhase:
		h.sweep(c.from, at)
	default:
		return h.mergeRun(c, window, at)
	}
	return nil
}

// topLevel is that of the largest blocks that are worth a summary.
func (h *hopper[K, V, A]) topLevel() (level byte) {
	for h.shared && 2<<(blockBits*(level+1)) <= h.overlap {
		level++
	}
	return level
}

// blockOf returns the segment of the block that holds a window.
func blockOf(window int64, level byte) segment {
	mask := int64(1)<<(blockBits*level) - 1
	return segment{span{window &^ mask, window | mask}, level}
}

// begin sets all of a window's timers, and the next window's first.
func (h *hopper[K, V, A]) begin(window, at int64) {
	if due := h.closesAt(window); due > at { // its zone's rules have been revised
		h.timers.Set(closeTimer{}, due)
		return
	}
	if h.wall != nil {
		h.wall.reach(at)
	}
	if h.aggregation.emit == Final {
		for level := byte(0); level <= h.topLevel() && blockOf(window, level).first == window; level++ {
			h.setRun(phaseOf(level), nil, at)
		}
	}
	h.timers.Set(closeTimer{phase: sweepPhase, from: slot{window: window}}, at)
	if !h.shared {
		return
	}
	for pane := range h.panes.listed(byLast, span{window + 1, window + h.overlap}) {
		if pane.first <= window+1 {
			h.timers.Set(closeTimer{}, h.closesAt(window+1))
			if h.wall != nil {
				h.panes.list(span{window + 1, window + 1}) // see firstOpenOnWall
			}
			return
		}
	}
}

func (h *hopper[K, V, A]) setRun(phase byte, from []byte, at int64) {
	h.timers.Set(closeTimer{phase, runOfKeys, slot{key: from}}, at)
	h.timers.Set(closeTimer{phase, rescue, slot{key: from}}, at)
}

// sources returns the segments that make up a block. Between them they count, once
// each, the panes that cover it.
func (h *hopper[K, V, A]) sources(block segment) (segments []segment) {
	if !h.shared {
		return h.panes.withPiles(nil, block.span)
	}
	ending, begunBy := span{block.last, block.first + h.overlap}, block.first
	if block.level < h.topLevel() {
		parent := blockOf(block.first, block.level+1)
		segments = append(segments, parent)
		for pane := range h.panes.listed(byFirst, span{parent.first + 1, block.first}) {
			if pane.last >= block.last {
				segments = h.panes.withPiles(segments, pane)
			}
		}
		ending.last, begunBy = parent.last-1, parent.first
	}
	for pane := range h.panes.listed(byLast, ending) {
		if pane.first <= begunBy {
			segments = h.panes.withPiles(segments, pane)
		}
	}
	return segments
}

// A leftover is the rows of a run that its timer had no room to pass on.
type leftover[A any] struct {
	phase byte
	at    int64
	rows  []row[A]
	to    []byte
}

// mergeRun merges a run of keys into a summary or, at level 0, into results. If they are
// too much for one step, the rest is a run of its own.
func (h *hopper[K, V, A]) mergeRun(c closeTimer, window, at int64) error {
	block := blockOf(window, levelOf(c.phase))
	if c.mode == runOfKeys {
		h.timers.Cancel(closeTimer{c.phase, rescue, c.from}, at)
	}
	rows, to, err := h.rowsFor(c, block, at)
	if err != nil {
		return err
	}
	for i, r := range rows {
		if i > 0 && task.OpOf(h.c).StepIsFull() {
			h.setRun(c.phase, r.key, at)
			if c.mode == runOfKeys {
				h.rest = leftover[A]{c.phase, at, rows[i:], to}
			}
			return nil
		}
		switch {
		case c.mode == rescue:
			h.timers.Set(closeTimer{c.phase, oneKey, slot{key: r.key}}, at)
		case block.level > 0:
			h.panes.Put(block.slot(r.key), stored[A]{cell: h.merged.cellOf(r)})
		default:
			key, err := h.aggregation.keys.Decode(r.key)
			if err == nil {
				err = emitCell(h.out, h.keyOf(key, window), h.merged.cellOf(r))
			}
			if err != nil {
				return err
			}
		}
	}
	if to != nil && c.mode != oneKey {
		h.setRun(c.phase, to, at)
	}
	clear(h.rows)
	if task.OpOf(h.c).Node().StepsShow { // see runBytes
		h.rows, h.merged = nil, newRowMap[A](task.OpOf(h.c))
	}
	return nil
}

// runBytes is the memory that a run may take. All tasks close a window at once, and each keeps
// its run until the last of it has been passed on, so that is the task's share. Where steps
// must not depend on the budget, one step takes the whole run, and nothing is kept.
func (h *hopper[K, V, A]) runBytes() int {
	op := task.OpOf(h.c)
	if op.Node().StepsShow {
		return math.MaxInt
	}
	return int(op.BufferBytes())
}

// quota returns the rows and the bytes that one of so many segments may give to a run.
func (h *hopper[K, V, A]) quota(seg segment, segments int) (rows, bytes int) {
	rows, room := max(rowsPerTimer/segments, minSegmentRows), h.runBytes()/segments
	if seg.level >= firstPile {
		rows *= pileAdvantage
	}
	return min(rows, max(room/rowBytes, minSegmentRows)), min(bytesPerTimer/segments, room)
}

// rowsFor returns a timer's rows, and the key at which the next run begins. What the last
// timer has left need not be merged again, as no record can reach a window that is closing.
func (h *hopper[K, V, A]) rowsFor(c closeTimer, block segment, at int64) (rows []row[A], to []byte, err error) {
	rest := h.rest
	h.rest = leftover[A]{}
	switch {
	case c.mode == oneKey: // a summary may be what has failed
		to, err = h.gather(h.panesOf(block.span), c.from.key, justAfter(c.from.key), true)
	case c.mode == runOfKeys && len(rest.rows) > 0 && rest.phase == c.phase && rest.at == at && bytes.Equal(rest.rows[0].key, c.from.key):
		return rest.rows, rest.to, nil
	default:
		to, err = h.gather(h.sources(block), c.from.key, nil, c.mode != rescue)
	}
	return h.rows, to, err
}

type row[A any] struct {
	key []byte
	part[A]
}

// gather merges the segments' keys in [from, to) into h.rows, in order. It lowers to
// as far as it must to keep the work bounded, and returns it. Nil is no bound.
func (h *hopper[K, V, A]) gather(segments []segment, from, to []byte, withValues bool) (_ []byte, err error) {
	h.merged.Reset()
	clear(h.merged.headers)
	for _, seg := range segments {
		rowsLeft, bytesLeft := h.quota(seg, len(segments))
		var unread error
		for r, headers := range h.panes.rows(seg, from, to, withValues, &unread) {
			if rowsLeft == 0 || bytesLeft < 0 {
				to = r.key
				break
			}
			var size int
			total, _ := h.merged.Find(r.key)
			if withValues && !r.filled {
				return nil, errNoSummary
			}
			if withValues {
				if r.value, size, err = h.weigh(r.value); err != nil {
					return nil, err
				}
				if headers != "" || len(h.merged.headers) > 0 {
					size += h.merged.note(r.key, total, headers, r.time)
				}
				h.mergeParts(total, r.part)
			}
			rowsLeft, bytesLeft = rowsLeft-1, bytesLeft-size-len(r.key)
		}
		if unread != nil {
			return nil, unread
		}
	}
	h.rows = h.rows[:0]
	for key, total := range h.merged.DrainSorted() {
		if to != nil && bytes.Compare(key, to) >= 0 {
			break
		}
		h.rows = append(h.rows, row[A]{key, *total})
	}
	return to, nil
}

// sweep deletes the segments whose last window has closed.
func (h *hopper[K, V, A]) sweep(from slot, at int64) {
	deleted := 0
	for s := range h.panes.Range(from, slot{window: from.window + 1}) {
		deleted++
		if deleted > rowsPerTimer || deleted > 1 && task.OpOf(h.c).StepIsFull() {
			h.timers.Set(closeTimer{phase: sweepPhase, from: s}, at)
			return
		}
		h.panes.Delete(s)
	}
	if h.shared {
		for pane := range h.panes.listed(byLast, span{from.window, from.window}) {
			h.panes.unlist(pane)
		}
	}
}
