package tables

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash"
	"hash/fnv"

	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/relation/members"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
)

const leftSide, rightSide = 0, 1

// A joinKind says which results a join has: the pairs or not, and when each side's rows stand alone.
type joinKind struct {
	name  string
	pairs bool
	alone [2]condition
}

type condition int

const (
	never condition = iota
	ifUnmatched
	ifMatched
)

func (c condition) holds(matched bool) bool { return c != never && matched == (c == ifMatched) }

var (
	innerJoin = joinKind{name: "inner", pairs: true}
	leftJoin  = joinKind{name: "left", pairs: true, alone: [2]condition{ifUnmatched, never}}
	fullJoin  = joinKind{name: "full", pairs: true, alone: [2]condition{ifUnmatched, ifUnmatched}}
	semiJoin  = joinKind{name: "semi", alone: [2]condition{ifMatched, never}}
	antiJoin  = joinKind{name: "anti", alone: [2]condition{ifUnmatched, never}}
)

// A joiner is a join in one task, without its types. Each join key is a group, with a set for
// each side. A member is a row's version and key, and its value the row's time and the row.
type joiner struct {
	joinKind
	op      *task.Op
	group   *members.Group
	pauser  *task.Pauser
	results results

	hash    hash.Hash64
	scratch []byte
	in      [2]struct {
		version uint64
		time    int64
	}
}

// results makes typed changes of the two rows that were last loaded.
type results interface {
	// load takes nil for a half that the row lacks.
	load(side int, key, was, is []byte) error
	loadPartner(side int, key, row []byte) error
	emit(sides [2]bool, had, has bool, version uint64, time int64)
}

func openJoiner(op *task.Op, kind joinKind, group *members.Group, paused string, r results) *joiner {
	j := &joiner{joinKind: kind, op: op, group: group, results: r, hash: fnv.New64a()}
	j.pauser = op.Pauser(paused, func(rest []byte) error {
		f, err := decodeFanOut(rest)
		if err != nil {
			return err
		}
		group.Load(f.joinKey)
		return j.fanOut(f)
	})
	return j
}

// A fanOut is a change that has been stored, and has yet to meet the partners from next on.
type fanOut struct {
	side            int
	time            int64
	joinKey, member []byte
	was, is         []byte // nil if there was or is no row
	// flips is set if the row is its side's first or was its last.
	flips bool
	next  []byte
}

func (j *joiner) take(side int, e relation.Entry) error {
	swap, err := relation.SwapOf(e.Value)
	if err != nil {
		return err
	}
	j.group.Load(e.Key)
	own := &j.group.Sets[side]
	f := fanOut{side: side, time: e.Time, joinKey: e.Key, member: swap.In}
	if swap.In != nil {
		f.is = swap.Value
	}
	if swap.Out != nil {
		stored, found := own.Get(swap.Out)
		if !found {
			return relation.ErrNeverAsserted
		}
		time, row := cutTime(stored)
		f.member, f.was, f.time = swap.Out, row, max(f.time, time)
	}
	j.scratch = append(binary.AppendVarint(j.scratch[:0], f.time), f.is...)
	switch {
	case f.was == nil:
		own.Add(f.member, j.scratch)
		f.flips = own.Len() == 1
	case f.is == nil:
		own.Remove(f.member)
		f.flips = own.Len() == 0
	case bytes.Equal(f.was, f.is):
		return nil
	default:
		own.Replace(f.member, j.scratch)
	}
	j.group.Save()
	return j.fanOut(f)
}

func cutTime(stored []byte) (time int64, row []byte) {
	c := wire.Cursor{Rest: stored}
	time = c.Varint()
	return time, c.Rest
}

// partnersAtOnce bounds a step whose results all combine, and so never fill it.
const partnersAtOnce = 4096

func (j *joiner) fanOut(f fanOut) error {
	other, had, has := 1-f.side, f.was != nil, f.is != nil
	partners := &j.group.Sets[other]
	standsAlone := f.next == nil && j.alone[f.side].holds(partners.Len() > 0)
	flipsPartners := f.flips && j.alone[other] != never
	meetsPartners := partners.Len() > 0 && (j.pairs || flipsPartners)
	if !standsAlone && !meetsPartners {
		return nil
	}
	if err := j.results.load(f.side, j.identify(f.side, f.member, f.time), f.was, f.is); err != nil {
		return err
	}
	if standsAlone {
		j.emit(f, only(f.side), had, has)
	}
	if !meetsPartners {
		return nil
	}
	met := 0
	for member, stored := range partners.From(f.next) {
		if met > 0 && j.pauser.Due() || met >= partnersAtOnce && j.pauser.Allowed() {
			f.next = member
			j.pauser.Leave(f.encode())
			break
		}
		met++
		time, row := cutTime(stored)
		if err := j.results.loadPartner(other, j.identify(other, member, time), row); err != nil || j.op.Failed() {
			return err
		}
		// What comes goes before what it takes the place of, so that nothing downstream dips.
		if j.pairs && has {
			j.emit(f, both, had, has)
		}
		if flipsPartners {
			j.emit(f, only(other), j.alone[other].holds(had), j.alone[other].holds(has))
		}
		if j.pairs && !has {
			j.emit(f, both, had, has)
		}
	}
	return nil
}

var both = [2]bool{true, true}

func only(side int) (sides [2]bool) {
	sides[side] = true
	return sides
}

// identify notes a side's row in hand, and returns its key.
func (j *joiner) identify(side int, member []byte, time int64) (key []byte) {
	c := wire.Cursor{Rest: member}
	j.in[side].version, j.in[side].time = c.Uvarint(), time
	return c.Rest
}

// emit gives a result the version that its join key and its rows' versions make.
func (j *joiner) emit(f fanOut, sides [2]bool, had, has bool) {
	time := f.time
	j.scratch = append(j.scratch[:0], f.joinKey...)
	for side, present := range sides {
		if present {
			j.scratch, time = binary.BigEndian.AppendUint64(j.scratch, j.in[side].version), max(time, j.in[side].time)
		}
	}
	j.hash.Reset()
	_, _ = j.hash.Write(j.scratch)
	j.results.emit(sides, had, has, j.hash.Sum64(), time)
}

func (f fanOut) encode() []byte {
	var flips int64
	if f.flips {
		flips = 1
	}
	encoded := wire.AppendVarints(nil, int64(f.side), flips, f.time)
	for _, field := range [][]byte{f.joinKey, f.member, f.was, f.is, f.next} {
		encoded = wire.AppendNullable(encoded, field)
	}
	return encoded
}

func decodeFanOut(encoded []byte) (f fanOut, _ error) {
	var side, flips int64
	rest, err := wire.CutVarints(encoded, &side, &flips, &f.time)
	f.side, f.flips = int(side&1), flips != 0
	c := wire.Cursor{Rest: rest}
	for _, field := range []*[]byte{&f.joinKey, &f.member, &f.was, &f.is, &f.next} {
		*field = c.Nullable()
	}
	return f, cmp.Or(err, c.Err())
}
