package windows

import (
	"bytes"
	"iter"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/task"
)

// A backlog brings a pane thousands of keys in one commit, and the window soon reads
// them back in order and deletes them. As one entry each, they would cost a lookup, a
// changelog record and a tombstone apiece, and overflow the cache.
//
// So final results of a fixed size are first merged in memory. At a commit, a pane with
// many new rows gets them as a pile: sorted, packed in chunks, and never changed. To a
// window that is one more segment to merge. Few rows, or a pane with many piles already,
// go to the pane's own entries, so piles never need compacting.
const (
	maxPiles   = 16
	chunkBytes = 2 << 10
	// Each second pile must be twice as large as those before, so small ones are few.
	minPileRows = 64

	// The levels of a pane's count of piles, and of its first pile.
	pileCount = 127
	firstPile = 128
)

// A stored is a value of the store: a row's cell, or else a chunk or a count of piles.
type stored[A any] struct {
	cell[A]
	packed *[]byte // a pointer, to keep rows small
}

func storedCodec[A any](values codec.Codec[A]) codec.Codec[stored[A]] {
	cells := cellCodec(values)
	return codec.Func(func(dst []byte, s stored[A]) ([]byte, error) {
		dst = append(dst, byte(bit(s.packed != nil)))
		if s.packed != nil {
			return append(dst, *s.packed...), nil
		}
		return cells.Append(dst, s.cell)
	}, func(src []byte) (s stored[A], err error) {
		switch {
		case len(src) == 0:
			err = errMalformed
		case src[0] == 0:
			s.cell, err = cells.Decode(src[1:])
		default:
			s.packed = new(bytes.Clone(src[1:]))
		}
		return s, err
	})
}

func (p panes[A]) countPiles(pane span) byte {
	if count, _ := p.Get(segment{pane, pileCount}.slot(nil)); count.packed != nil && len(*count.packed) > 0 {
		return (*count.packed)[0]
	}
	return 0
}

// withPiles appends a pane's own segment, and its piles.
func (p panes[A]) withPiles(segments []segment, pane span) []segment {
	segments = append(segments, segment{span: pane})
	for pile := range p.countPiles(pane) {
		segments = append(segments, segment{pane, firstPile + pile})
	}
	return segments
}

// pile reports whether it could store the sorted rows so. A chunk is under its last key.
func (p panes[A]) pile(pane span, rows []row[A], from *rowMap[A]) bool {
	count := p.countPiles(pane)
	if count == maxPiles || len(rows) < minPileRows<<(count/2) {
		return false
	}
	var (
		chunks       []row[A]
		packed       [][]byte
		chunk, value []byte
		err          error
	)
	for i, r := range rows {
		// As an entry, a row that cannot be stored is blamed on its record.
		c := from.cellOf(r)
		if value, err = p.cells.Append(value[:0], c); err != nil || len(r.key)+len(c.headers) > chunkBytes {
			return false
		}
		if chunk = appendSized(appendSized(chunk, r.key), value); len(chunk) >= chunkBytes || i == len(rows)-1 {
			chunks, packed, chunk = append(chunks, r), append(packed, bytes.Clone(chunk)), chunk[:0]
		}
	}
	for i, last := range chunks {
		p.Put(segment{pane, firstPile + count}.slot(last.key), stored[A]{packed: new(packed[i])})
	}
	p.Put(segment{pane, pileCount}.slot(nil), stored[A]{packed: &[]byte{count + 1}})
	return true
}

// piled yields a pile's keys in [from, to), and their cells still encoded.
func (p panes[A]) piled(seg segment, from, to []byte, failure *error) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, cell []byte) bool) {
		for _, chunk := range p.entries(seg, from, nil) {
			if chunk.packed == nil {
				*failure = errMalformed
				return
			}
			for rest := *chunk.packed; len(rest) > 0; {
				var key, cell []byte
				if key, rest, *failure = readSized(rest); *failure == nil {
					cell, rest, *failure = readSized(rest)
				}
				if *failure == nil && from != nil && bytes.Compare(key, from) < 0 {
					continue
				}
				from = nil
				if *failure != nil || to != nil && bytes.Compare(key, to) >= 0 || !yield(key, cell) {
					return
				}
			}
		}
	}
}

// An intake has the rows that a task's panes have been given since they were last stored.
type intake[A any] struct {
	op     *task.Op
	panes  []span // in the order that they came
	rows   map[span]*rowMap[A]
	spare  []*rowMap[A]
	sorted []row[A]
}

// Spare maps keep their size, so only a few are kept.
const maxSpareMaps = 4

func (in *intake[A]) of(pane span) (rows *rowMap[A], isNew bool) {
	if rows = in.rows[pane]; rows != nil {
		return rows, false
	}
	if last := len(in.spare) - 1; last >= 0 {
		rows, in.spare = in.spare[last], in.spare[:last]
	} else {
		rows = newRowMap[A](in.op)
	}
	in.panes, in.rows[pane] = append(in.panes, pane), rows
	return rows, true
}

// store moves to the store the panes that count in a window, or in one before it.
func (in *intake[A]) store(p panes[A], window int64, merge func(into *cell[A], other cell[A])) {
	in.panes = slices.DeleteFunc(in.panes, func(pane span) bool {
		if pane.first > window {
			return false
		}
		rows, from := in.sorted[:0], in.rows[pane]
		for key, c := range from.DrainSorted() {
			rows = append(rows, row[A]{key, *c})
		}
		if len(rows) < minPileRows || !p.pile(pane, rows, from) {
			for _, r := range rows {
				at := segment{span: pane}.slot(r.key)
				total, _ := p.Get(at)
				merge(&total.cell, from.cellOf(r))
				p.Put(at, total)
			}
		}
		clear(rows)
		if in.sorted = rows; int64(len(rows))*rowBytes > in.op.BufferBytes() { // the task had borrowed
			in.sorted = nil
		}
		clear(from.headers)
		if len(in.spare) < maxSpareMaps {
			in.spare = append(in.spare, from)
		}
		delete(in.rows, pane)
		return true
	})
}
