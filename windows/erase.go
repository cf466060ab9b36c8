package windows

import (
	"bytes"
	"math"

	"github.com/weirstream/weir/internal/task/sweep"
)

// erase takes some keys out of every pane, summary and pile.
func (h *hopper[K, V, A]) erase(s *sweep.Sweep) {
	h.rest = leftover[A]{}
	for key := range s.Keys() {
		from := slot{window: math.MinInt64}
		if s.From != nil {
			from, _ = slotCodec{}.Decode(s.From) // it was written below
		}
		for {
			at, _, found := first(h.panes.Range(from, slot{area: byFirst, window: math.MinInt64}))
			if !found {
				break
			}
			seg := segment{span{at.window - int64(at.width), at.window}, at.level}
			start, _ := slotCodec{}.Append(nil, seg.slot(nil))
			if s.StopsAt(start) {
				break
			}
			switch {
			case seg.level < pileCount:
				s.Delete(append(start, key...))
			case seg.level >= firstPile:
				h.panes.unpile(seg, key)
			}
			from = seg.slot(nil)
			from.level++ // no pile has the highest
		}
	}
}

// unpile writes again, without a key's row, the chunk that may have one.
func (p panes[A]) unpile(pile segment, key []byte) {
	at, chunk, found := first(p.entries(pile, key, nil))
	if !found || chunk.packed == nil {
		return
	}
	var kept, last []byte
	for rest := *chunk.packed; len(rest) > 0; {
		other, afterKey, _ := readSized(rest)
		_, next, err := readSized(afterKey)
		if err != nil { // the window will say so as it closes
			return
		}
		if !bytes.Equal(other, key) {
			kept, last = append(kept, rest[:len(rest)-len(next)]...), other
		}
		rest = next
	}
	if len(kept) == len(*chunk.packed) {
		return
	}
	p.Delete(at)
	if len(kept) > 0 {
		p.Put(pile.slot(last), stored[A]{packed: &kept})
	}
}

// erase takes some keys' records out of the journal, and out of the windows that count them.
func (j *journal[K, V]) erase(s *sweep.Sweep) {
	from := origin
	if s.From != nil {
		from, _ = positionCodec.Decode(s.From) // it was written below
	}
	var place, key []byte
	for at, e := range j.entries.From(from) {
		place, _ = positionCodec.Append(place[:0], at)
		if s.StopsAt(place) {
			return
		}
		if e.NullKey {
			continue
		}
		key, _ = j.keys.values.Append(key[:0], e.Key) // as it did to be stored
		if s.Erases(key) {
			j.entries.Delete(at)
			j.cursor().discount(at)
		}
	}
}

func (cur *cursor) discount(erased position) {
	for _, counted := range []*interval{&cur.Pending, &cur.Window, &cur.Previous} {
		if !erased.before(counted.From) && erased.before(counted.To) {
			counted.Len--
		}
	}
}
