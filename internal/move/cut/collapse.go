package cut

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A changelog is collapsed by a merge sort. Its changes pile up in memory, each full pile goes to a
// table as a sorted run of chunks, and the runs are merged, in passes if they are too many for one.
// To set each change in a table would be simpler, but takes three times as long, and fills the
// memtables that a running app needs.

// A pile and a merge each hold about 2 MiB.
const pileBytes, chunkBytes, mostRuns = 2 << 20, 16 << 10, 128

// Collapse yields each key's last value among some changes, in order, unless that is a deletion.
func (s *Scratch) Collapse(ctx context.Context, changes Records) Records {
	return s.collapse(ctx, changes, pileBytes, mostRuns)
}

func (s *Scratch) collapse(ctx context.Context, changes Records, pileBytes, mostRuns int) Records {
	return func(yield func(*record.Raw, error) bool) {
		sorter := &sorter{ctx: ctx, scratch: s}
		defer sorter.drop()
		next := sorter.sort(changes, pileBytes, mostRuns)
		var raw record.Raw
		for c, ok := next(); ok && sorter.err == nil; c, ok = next() {
			raw.Key, raw.Value = c.key, c.value
			if c.value != nil && !yield(&raw, nil) {
				return
			}
		}
		if err := cmp.Or(sorter.err, ctx.Err()); err != nil {
			yield(nil, err)
		}
	}
}

// A change has a nil value if it is a deletion.
type change struct{ key, value []byte }

// A run gives one change for each of some keys, in order. They stay valid.
type run func() (_ change, ok bool)

func emptyRun() (change, bool) { return change{}, false }

// merge takes runs from the oldest to the newest.
func merge(runs []run) run {
	switch len(runs) {
	case 0:
		return emptyRun
	case 1:
		return runs[0]
	}
	nextOlder, nextNewer := merge(runs[:len(runs)/2]), merge(runs[len(runs)/2:])
	older, hasOlder := nextOlder()
	newer, hasNewer := nextNewer()
	return func() (c change, ok bool) {
		order := 1
		if hasOlder && hasNewer {
			order = bytes.Compare(older.key, newer.key)
		} else if hasOlder {
			order = -1
		}
		if order <= 0 {
			c, ok = older, true
			older, hasOlder = nextOlder()
		}
		if order >= 0 {
			c, ok = newer, hasNewer
			newer, hasNewer = nextNewer()
		}
		return c, ok
	}
}

// A pile is changes in the order that they came.
type pile struct {
	bytes []byte
	items []item
}

// An item is where a change lies in its pile. A deletion's value has a length of -1.
type item struct{ at, key, value, turn int32 }

const itemBytes = 16

func (p *pile) add(raw *record.Raw) {
	it := item{int32(len(p.bytes)), int32(len(raw.Key)), int32(len(raw.Value)), int32(len(p.items))}
	if raw.Value == nil {
		it.value = -1
	}
	p.items, p.bytes = append(p.items, it), append(append(p.bytes, raw.Key...), raw.Value...)
}

func (p *pile) key(it item) []byte { return p.bytes[it.at:][:it.key:it.key] }

// sorted returns a run that is valid until the next add.
func (p *pile) sorted() run {
	slices.SortFunc(p.items, func(a, b item) int {
		if order := bytes.Compare(p.key(a), p.key(b)); order != 0 {
			return order
		}
		return int(b.turn - a.turn)
	})
	items := slices.CompactFunc(p.items, func(a, b item) bool { return bytes.Equal(p.key(a), p.key(b)) })
	return func() (c change, ok bool) {
		if len(items) == 0 {
			return c, false
		}
		it := items[0]
		items, c.key = items[1:], p.key(it)
		if it.value >= 0 {
			c.value = p.bytes[it.at+it.key:][:it.value:it.value]
		}
		return c, true
	}
}

// A sorter has the runs that are on disk. They end early once it has failed.
type sorter struct {
	ctx     context.Context
	scratch *Scratch
	err     error
	// table has the latest pass's runs, and chunks counts those that it has been given.
	table  *Table
	chunks uint64
	runs   []run
}

func (s *sorter) sort(changes Records, pileBytes, mostRuns int) run {
	p := pile{bytes: []byte{}} // an empty value is not nil
	for raw, err := range changes {
		if s.err = cmp.Or(s.err, err); s.err != nil {
			return emptyRun
		}
		if len(p.bytes)+len(p.items)*itemBytes >= pileBytes {
			s.spill(p.sorted())
			p.bytes, p.items = p.bytes[:0], p.items[:0]
		}
		p.add(raw)
	}
	for len(s.runs) > mostRuns && s.err == nil {
		table, runs := s.table, s.runs
		s.table, s.runs = nil, nil
		for some := range slices.Chunk(runs, mostRuns) {
			s.spill(merge(some))
			clear(some)
		}
		s.err = errors.Join(s.err, table.Drop())
	}
	return merge(append(s.runs, p.sorted()))
}

func chunkKey(number uint64) []byte { return binary.BigEndian.AppendUint64(nil, number) }

func (s *sorter) spill(next run) {
	if s.err == nil && s.table == nil {
		s.table, s.err = s.scratch.Table()
	}
	first, chunk := s.chunks, []byte(nil)
	for more := true; more && s.err == nil; {
		var c change
		if c, more = next(); more {
			chunk = wire.AppendNullable(wire.AppendSized(chunk, c.key), c.value)
		}
		if len(chunk) >= chunkBytes || !more && len(chunk) > 0 {
			s.table.Set(chunkKey(s.chunks), chunk)
			s.chunks, chunk = s.chunks+1, chunk[:0]
		}
	}
	s.runs = append(s.runs, s.stored(s.table, first, s.chunks))
}

// stored returns the run that lies in a table's chunks from one up to another.
func (s *sorter) stored(table *Table, from, to uint64) run {
	var chunk wire.Cursor
	return func() (change, bool) {
		if len(chunk.Rest) == 0 && from < to && s.err == nil {
			chunk.Rest, s.err = table.get(s.ctx, chunkKey(from))
			from++
		}
		if len(chunk.Rest) == 0 {
			return change{}, false
		}
		return change{chunk.Take(chunk.Uvarint()), chunk.Nullable()}, true
	}
}

func (t *Table) get(ctx context.Context, key []byte) ([]byte, error) {
	for raw, err := range t.Under(ctx, key) {
		if err != nil {
			return nil, err
		}
		return bytes.Clone(raw.Value), nil
	}
	return nil, errors.New("what was being sorted has gone from the disk")
}

func (s *sorter) drop() {
	if s.table != nil {
		_ = s.table.Drop() // else Clear will
	}
}
