package over

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/timeorder"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/sql/internal/aggregate"
	"github.com/weirstream/weir/sql/internal/types"
)

// A tally is for an aggregate of distinct values that can withdraw them. Merging sets of them
// would cost each row as much as its frame has. Instead a ledger counts the frame's rows with
// each value, and has one cell that a value is in while its count is above 0.
//
// Only one row's part has a value, and only a completed frame's has a cell.
type tally struct {
	sequence
	function *aggregate.Function
}

func (tally) extend(older, _ *part) { *older = part{} }

func (t tally) result(frame *part, _ types.Row) (types.Value, error) {
	return t.function.Result(&frame.cell)
}

func (t tally) write(dst []byte, p *part) []byte {
	return t.function.AppendCell(t.sequence.write(dst, p), &p.cell)
}

func (t tally) read(in *wire.Cursor, into *part) {
	t.sequence.read(in, into)
	t.function.ReadCell(in, &into.cell)
}

// A ledger is the codec of states that have tallies.
type ledger struct {
	codec.Codec[[]part]
	all trackers
}

var _ timeorder.Ledger[[]part] = ledger{}

func (all trackers) withLedger(states codec.Codec[[]part]) codec.Codec[[]part] {
	for _, t := range all {
		if _, is := t.tracker.(tally); is {
			return ledger{states, all}
		}
	}
	return states
}

func (l ledger) Encoding() encoding.Name { return encoding.Of(l.Codec) }

func cellAddress(call int) timeorder.Address {
	return timeorder.Address{Kind: timeorder.LedgerKind, Number: int64(call)}
}

func countsAddress(call int, key []byte) timeorder.Address {
	digest := sha256.Sum256(key)
	return timeorder.Address{Kind: timeorder.LedgerKind - 1 - int64(call), Number: int64(binary.BigEndian.Uint64(digest[:]))}
}

func (l ledger) Post(entries *timeorder.State, row []part, weight int64) {
	for call, tracked := range l.all {
		t, is := tracked.tracker.(tally)
		if !is || len(row[call].values) == 0 {
			continue
		}
		v := row[call].values[0]
		key := t.list.Element.AppendKey(nil, v)
		at := countsAddress(call, key)
		counts, was, err := recount(entries.Get(at), key, weight)
		entries.Fail(err)
		keep(entries, at, counts, len(counts) > 0)
		if was == 0 || was+weight == 0 {
			cell, values := t.load(entries, call)
			entries.Fail(t.function.Add(&cell, v, "", weight))
			values += weight
			keep(entries, cellAddress(call), t.function.AppendCell(wire.AppendVarints(nil, values), &cell), values > 0)
		}
	}
}

func (l ledger) Complete(entries *timeorder.State, frame []part) {
	for call, tracked := range l.all {
		if t, is := tracked.tracker.(tally); is {
			cell, _ := t.load(entries, call)
			frame[call] = part{cell: cell}
		}
	}
}

// load returns a call's cell, and how many values are in it.
func (t tally) load(entries *timeorder.State, call int) (cell aggregate.Cell, values int64) {
	if in := (wire.Cursor{Rest: entries.Get(cellAddress(call))}); len(in.Rest) > 0 {
		values = in.Varint()
		t.function.ReadCell(&in, &cell)
		entries.Fail(in.Err())
	}
	return cell, values
}

// recount adds a weight to a key's count, among those of the keys that have one digest.
func recount(counts, key []byte, weight int64) (changed []byte, was int64, _ error) {
	in := wire.Cursor{Rest: counts}
	for len(in.Rest) > 0 && !in.Broken {
		other, count := in.Take(in.Uvarint()), in.Varint()
		if bytes.Equal(other, key) {
			was = count
		} else {
			changed = wire.AppendVarints(wire.AppendSized(changed, other), count)
		}
	}
	if was+weight != 0 {
		changed = wire.AppendVarints(wire.AppendSized(changed, key), was+weight)
	}
	return changed, was, in.Err()
}

func keep(entries *timeorder.State, at timeorder.Address, entry []byte, needed bool) {
	if needed {
		entries.Put(at, entry)
	} else {
		entries.Delete(at)
	}
}
