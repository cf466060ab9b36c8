package join

import (
	"bytes"
	"cmp"

	"github.com/weirstream/weir/internal/wire"
)

// A fanOut is a change that has been stored, and has yet to meet the partners from next on.
type fanOut struct {
	side            int
	time            int64
	joinKey, member []byte
	was, is         []byte // nil if there was or is no row
	// flips is set if the row is its side's first or was its last.
	flips, expired bool
	// wasMatched, and the matches so far, are for a join that counts them.
	wasMatched bool
	matches    int64
	next       []byte
}

// partnersAtOnce bounds a step whose results all combine, and so never fill it.
const partnersAtOnce = 4096

func (j *joiner) fanOut(f *fanOut) error {
	if j.counted {
		return j.fanOutCounting(f)
	}
	other, had, has := 1-f.side, f.was != nil, f.is != nil
	matched := j.group.Sets[other].Len() > 0
	standsAlone := f.next == nil && j.Kind.alone[f.side].holds(matched)
	flipsPartners := f.flips && j.Kind.alone[other] != never
	meetsPartners := matched && (j.Kind.pairs || flipsPartners)
	if !standsAlone && !meetsPartners {
		return nil
	}
	if err := j.load(f); err != nil {
		return err
	}
	if standsAlone {
		j.emitAlone(f, f.side, had, has, matched, matched)
	}
	if !meetsPartners {
		return nil
	}
	_, err := j.meet(f, func([]byte, kept) {
		// What comes goes before what it takes the place of, so that nothing downstream dips.
		if j.Kind.pairs && has {
			j.emitPair(f, had, has)
		}
		if flipsPartners {
			j.emitAlone(f, other, true, true, had, has)
		}
		if j.Kind.pairs && !has {
			j.emitPair(f, had, has)
		}
	})
	return err
}

// fanOutCounting tries each partner. One stays matched by a row that has only expired.
func (j *joiner) fanOutCounting(f *fanOut) error {
	other, had, has := 1-f.side, f.was != nil, f.is != nil
	j.group.Load(f.joinKey) // it is to be saved again, and was given bytes that will change
	if err := j.load(f); err != nil {
		return err
	}
	var recounted [][2][]byte
	done, err := j.meet(f, func(member []byte, partner kept) {
		was, is := j.results.Match(had, has)
		f.matches += count(is)
		if j.Kind.pairs && is {
			j.emitPair(f, was, is)
		}
		if was != is && j.Kind.alone[other] != never && !f.expired {
			wasMatched := partner.matches > 0
			partner.matches += count(is) - count(was)
			recounted = append(recounted, [2][]byte{bytes.Clone(member), j.appendKept(nil, partner)})
			if wasMatched != (partner.matches > 0) {
				j.emitAlone(f, other, true, true, wasMatched, !wasMatched)
			}
		}
		if j.Kind.pairs && was && !is {
			j.emitPair(f, was, is)
		}
	})
	for _, partner := range recounted {
		j.group.Sets[other].Replace(partner[0], partner[1])
	}
	if done && j.Kind.alone[f.side] != never {
		if f.matches > 0 {
			j.group.Sets[f.side].Replace(f.member, j.appendKept(nil, kept{f.time, f.matches, f.is}))
		}
		j.emitAlone(f, f.side, had, has, f.wasMatched, f.matches > 0)
	}
	j.group.Save()
	return err
}

func (j *joiner) load(f *fanOut) error {
	return j.results.Load(f.side, j.identify(f.side, f.member, f.time), f.was, f.is)
}

// meet loads each partner in turn, until it has to pause.
func (j *joiner) meet(f *fanOut, each func(member []byte, partner kept)) (done bool, err error) {
	other, met := 1-f.side, 0
	meetRow := func(member []byte, partner kept) bool {
		met++
		err = j.results.LoadPartner(other, j.identify(other, member, partner.time), partner.row)
		if err != nil || j.op.Failed() {
			return false
		}
		each(member, partner)
		return true
	}
	for member, stored := range j.group.Sets[other].From(f.next) {
		if met > 0 && j.pauser.Due() || met >= partnersAtOnce && j.pauser.Allowed() {
			f.next = member
			j.pauser.Leave(f.encode())
			return false, nil
		}
		if !j.rowsOf(other, member, stored, meetRow) {
			return false, err
		}
	}
	return true, nil
}

func count(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func (f *fanOut) encode() []byte {
	flags := count(f.flips) | count(f.expired)<<1 | count(f.wasMatched)<<2
	encoded := wire.AppendVarints(nil, int64(f.side), flags, f.time, f.matches)
	for _, field := range [][]byte{f.joinKey, f.member, f.was, f.is, f.next} {
		encoded = wire.AppendNullable(encoded, field)
	}
	return encoded
}

func decodeFanOut(encoded []byte) (f fanOut, _ error) {
	var side, flags int64
	rest, err := wire.CutVarints(encoded, &side, &flags, &f.time, &f.matches)
	f.side, f.flips, f.expired, f.wasMatched = int(side&1), flags&1 != 0, flags&2 != 0, flags&4 != 0
	c := wire.Cursor{Rest: rest}
	for _, field := range []*[]byte{&f.joinKey, &f.member, &f.was, &f.is, &f.next} {
		*field = c.Nullable()
	}
	return f, cmp.Or(err, c.Err())
}
