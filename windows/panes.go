package windows

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
)

// A segment has an aggregate for each key, which counts in all the windows of a span.
// At level 0 it is a pane, made from records. Above, it is a summary of panes or,
// from firstPile on, more of a pane.
type segment struct {
	span
	level byte
}

func (seg segment) slot(key []byte) slot {
	return slot{area: inSegments, window: seg.last, width: uint32(seg.last - seg.first), level: seg.level, key: key}
}

// The areas of the store. The last two are an index of the shared panes.
const (
	inSegments = iota // by last window, so what expires together is side by side
	byFirst
	byLast
)

// A slot is a key of the store, which sorts by these fields in turn.
type slot struct {
	area   byte
	window int64
	width  uint32 // how many windows after the first
	level  byte
	key    []byte
}

type slotCodec struct{}

const slotKeyStart = 1 + 8 + 4 + 1

func (slotCodec) Append(dst []byte, s slot) ([]byte, error) {
	dst = binary.BigEndian.AppendUint32(appendOrdered(append(dst, s.area), s.window), s.width)
	return append(append(dst, s.level), s.key...), nil
}

func (slotCodec) Decode(src []byte) (slot, error) {
	if len(src) < slotKeyStart {
		return slot{}, errMalformed
	}
	key := make([]byte, len(src)-slotKeyStart)
	copy(key, src[slotKeyStart:])
	return slot{src[0], ordered(src[1:]), binary.BigEndian.Uint32(src[9:]), src[13], key}, nil
}

// panes is the store of tumbling or hopping windows.
type panes[A any] struct {
	*kstore.Store[slot, stored[A]]
	cells codec.Codec[cell[A]]
}

func indexSlots(pane span) (first, last slot) {
	width := uint32(pane.last - pane.first)
	return slot{area: byFirst, window: pane.first, width: width}, slot{area: byLast, window: pane.last, width: width}
}

// list adds a pane to the index, and reports whether it is new.
func (p panes[A]) list(pane span) bool {
	first, last := indexSlots(pane)
	if _, listed := p.Get(first); listed {
		return false
	}
	p.Put(first, stored[A]{})
	p.Put(last, stored[A]{})
	return true
}

func (p panes[A]) unlist(pane span) {
	first, last := indexSlots(pane)
	p.Delete(first)
	p.Delete(last)
}

// listed yields the panes whose first or last window, as the area says, is in a span.
func (p panes[A]) listed(area byte, in span) iter.Seq[span] {
	return func(yield func(span) bool) {
		for s := range p.Range(slot{area: area, window: in.first}, slot{area: area, window: in.last + 1}) {
			pane := span{s.window, s.window + int64(s.width)}
			if area == byLast {
				pane = span{s.window - int64(s.width), s.window}
			}
			if !yield(pane) {
				return
			}
		}
	}
}

// entries scans a segment's entries in [from, to). A nil to is the segment's end.
func (p panes[A]) entries(seg segment, from, to []byte) iter.Seq2[slot, stored[A]] {
	end := seg.slot(to)
	if to == nil {
		end.level++
	}
	return p.Range(seg.slot(from), end)
}

// rows yields a segment's rows in [from, to), and with withValues their cells.
func (p panes[A]) rows(seg segment, from, to []byte, withValues bool, failure *error) iter.Seq2[row[A], packedHeaders] {
	return func(yield func(row[A], packedHeaders) bool) {
		if seg.level < firstPile {
			for at, s := range p.entries(seg, from, to) {
				if !yield(row[A]{at.key, s.part}, s.headers) {
					return
				}
			}
			return
		}
		for key, encoded := range p.piled(seg, from, to, failure) {
			var c cell[A]
			if withValues {
				c, *failure = p.cells.Decode(encoded)
			}
			if *failure != nil || !yield(row[A]{key, c.part}, c.headers) {
				return
			}
		}
	}
}

// justAfter returns the lowest key above another.
func justAfter(key []byte) []byte { return append(bytes.Clone(key), 0) }
