package physical

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/sql/internal/aggregate"
	"github.com/weirstream/weir/sql/internal/types"
)

// windowed are the totals of an aggregate in windows. Its methods are called by many tasks at once.
type windowed struct {
	*totals
	key, input, results *types.Type
}

// A tally is a window's state.
type tally struct {
	cells []aggregate.Cell
	// members has the mask of each value, after the number of its set.
	members map[string]uint64
}

// An outcome is a window's results.
type outcome struct {
	Results types.Row
	Failure string
}

func (w *windowed) filled(t tally) tally {
	if t.cells == nil {
		t.cells = w.newCells()
	}
	return t
}

func (w *windowed) add(t tally, a addend) (_ tally, err error) {
	var room [8]types.Value
	t, values := w.filled(t), w.input.Layout.Unpack(room[:0], a.inputs)
	if a.part < 0 {
		err = w.totals.add(t.cells, values, 1)
	}
	for i := range w.sets {
		set := &w.sets[i]
		if mask := set.mask(values); mask != 0 && (a.part == allCalls || a.part == i) {
			t.note(string(set.t.AppendKey(binary.AppendUvarint(nil, uint64(i)), values[set.value])), mask)
		}
	}
	return t, err
}

func (t *tally) note(member string, mask uint64) {
	if t.members == nil {
		t.members = map[string]uint64{}
	}
	t.members[member] |= mask
}

// merged changes its first tally, which must be filled.
func (w *windowed) merged(into, from tally) tally {
	if from.cells != nil {
		w.merge(into.cells, from.cells)
	}
	for member, mask := range from.members {
		into.note(member, mask)
	}
	return into
}

// count gives the calls their sets' members, once no more can come.
func (w *windowed) count(t *tally) (err error) {
	*t = w.filled(*t)
	for member, mask := range t.members {
		in := wire.Cursor{Rest: []byte(member)}
		set := int(in.Uvarint())
		err = cmp.Or(err, w.addMember(t.cells, set, in.Rest, mask, 1))
	}
	t.members = nil
	return err
}

func (w *windowed) outcome(t tally) outcome {
	countErr := w.count(&t)
	values, err := w.appendResults(nil, t.cells)
	o := outcome{Results: w.results.Layout.Pack(values...)}
	if err = cmp.Or(countErr, err); err != nil {
		o.Failure = err.Error()
	}
	return o
}

func (w *windowed) appendTally(dst []byte, t tally) ([]byte, error) {
	dst = w.appendCells(dst, w.filled(t).cells)
	for _, member := range slices.Sorted(maps.Keys(t.members)) {
		dst = binary.AppendUvarint(wire.AppendSized(dst, member), t.members[member])
	}
	return dst, nil
}

func (w *windowed) decodeTally(src []byte) (tally, error) {
	in := wire.Cursor{Rest: src}
	t := tally{cells: w.newCells()}
	w.readCells(&in, t.cells)
	for len(in.Rest) > 0 {
		t.note(string(in.Take(in.Uvarint())), in.Uvarint())
	}
	return t, in.Err()
}
