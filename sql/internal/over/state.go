package over

import (
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/aggregate"
	"github.com/weirstream/weir/sql/internal/types"
)

// A part is one call's state for a run of consecutive rows. Its tracker uses only some of the fields.
type part struct {
	cell   aggregate.Cell
	values []types.Value
	ranks  ranks
}

// A tracker is the way of one call. It never changes.
type tracker interface {
	// begin fills a zero part with one row.
	begin(p *part, r timedRow) error
	// extend adds the run that comes right after.
	extend(older, newer *part)
	result(frame *part, own types.Row) (types.Value, error)
	write(dst []byte, p *part) []byte
	read(in *wire.Cursor, into *part)
}

// A described tracker has all that its state's meaning depends on.
type described struct {
	tracker
	meaning string
}

// trackers are those of a pass. A state has a part for each, or none if it has had no row.
type trackers []described

func (w Window) trackers(calls []placedCall) (all trackers) {
	for _, c := range calls {
		meaning := fmt.Sprintf("%s(%d) filter %d distinct %t offset %d", c.Name, c.Column, c.Filter, c.Distinct, c.Offset)
		if c.Function != nil {
			meaning += fmt.Sprintf(" %q", c.Function.Detail)
		}
		t := w.tracker(c.Call)
		if _, is := t.(tally); is {
			meaning += " tallied"
		}
		all = append(all, described{t, meaning})
	}
	return all
}

func (w Window) tracker(c Call) tracker {
	arg := argument{w.slot(c.Column), w.slot(c.Filter), c.Function == nil || c.Function.KeepsNulls}
	if c.Column < 0 && c.Function == nil {
		return ranking{name: c.Name, hasPeers: !w.Arrival}
	}
	if c.Column < 0 {
		return merging{arg, c.Function}
	}
	kept := sequence{argument: arg, list: types.ArrayOf(w.Input.Fields[c.Column].Type), finish: inOrder(c.Function)}
	switch {
	case c.Function == nil:
		kept.trim, kept.finish = last(min(c.Offset, types.Unbounded)+1), lag(c.Offset, w.slot(c.Default))
	case c.Name == "FIRST_VALUE":
		kept.trim = first
	case c.Name == "LAST_VALUE":
		kept.trim = last(1)
	case c.Distinct && c.Function.Retracts && !c.Function.Ordered && !c.Function.KeepsValues():
		return tally{kept, c.Function}
	case c.Distinct && c.Function.Extreme == 0:
		kept.trim = distinct(kept.list.Element)
	case !c.Function.Ordered:
		return merging{arg, c.Function}
	}
	return kept
}

// slot is nil for no column.
func (w Window) slot(column int) *types.Slot {
	if column < 0 {
		return nil
	}
	return &w.Input.Layout.Slots[column]
}

func (all trackers) accumulator() processor.Accumulator[timedRow, []part, []part] {
	name := encoding.Compose("sql-over")
	for _, t := range all {
		name.Parts = append(name.Parts, encoding.Compose(t.meaning))
	}
	states := encoding.Attach(name, codec.Func(all.write, all.read))
	return processor.Accumulator[timedRow, []part, []part]{
		Codec: all.withLedger(states), Add: all.add, Merge: all.merge,
		Result: func(state []part) []part { return state },
	}
}

func (all trackers) add(older []part, r timedRow) ([]part, error) {
	state := make([]part, len(all))
	for i, t := range all {
		if err := t.begin(&state[i], r); err != nil {
			return nil, err
		}
	}
	return all.merge(older, state), nil
}

func (all trackers) merge(older, newer []part) []part {
	if len(older) == 0 {
		return newer
	}
	for i := range newer {
		all[i].extend(&older[i], &newer[i])
	}
	return older
}

func (all trackers) write(dst []byte, state []part) ([]byte, error) {
	for i := range state {
		dst = all[i].write(dst, &state[i])
	}
	return dst, nil
}

func (all trackers) read(src []byte) ([]part, error) {
	if len(src) == 0 {
		return nil, nil
	}
	in, state := wire.Cursor{Rest: src}, make([]part, len(all))
	for i, t := range all {
		t.read(&in, &state[i])
	}
	return state, in.Err()
}
