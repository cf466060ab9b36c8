package windows

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
)

// Whether a record is late for a session depends on the records before it, and has
// to be settled before they are combined. So each task keeps the bounds of the open
// sessions that its own input forms, which are called runs. A record is then keyed
// by its run, and a session costs one record a commit to repartition.
type run struct {
	start, end int64
	// floor is the earliest end that could be joined when the start was set. Sessions
	// below it were gone for this run, though the next stage may still have them.
	floor int64
}

func (r run) compare(other run) int {
	return cmp.Or(cmp.Compare(r.start, other.start), cmp.Compare(r.floor, other.floor))
}

// runs are one key's, in order.
type runs []run

// add drops the runs that end below the floor, and joins a time to those within
// the gap of it. If that would make a run that ends below open, the record is late.
func (rs runs) add(time, gap, floor, open int64) (_ runs, joined run, late bool) {
	endingFrom := func(end int64) int {
		i, _ := slices.BinarySearchFunc(rs, end, func(r run, end int64) int { return cmp.Compare(r.end, end) })
		return i
	}
	rs = rs[endingFrom(floor):]
	from := endingFrom(time - gap)
	joined, to := run{time, time, floor}, from
	for ; to < len(rs) && rs[to].start <= time+gap; to++ {
		joined.end = max(joined.end, rs[to].end)
		if rs[to].start <= joined.start {
			joined.start, joined.floor = rs[to].start, rs[to].floor
		}
	}
	if joined.end < open {
		return nil, run{}, true
	}
	return slices.Replace(rs, from, to, joined), joined, false
}

// with returns two lists as a new one, in which runs that a record would have joined are one.
func (rs runs) with(others runs, gap int64) runs {
	all := slices.Concat(rs, others)
	slices.SortFunc(all, run.compare)
	joined := all[:0]
	for _, r := range all {
		last := len(joined) - 1
		if last < 0 || r.end > joined[last].end && joined[last].end < max(r.start-gap, r.floor) {
			joined = append(joined, r)
		} else {
			joined[last].end = max(joined[last].end, r.end)
		}
	}
	return joined
}

// A runBook is a key's entry, with all of its runs but those that are spilled.
type runBook struct {
	runs runs
	// No spilled run that matters ends after lastSpilled. Those that end by lastMixed may be from
	// several tasks, and so lie inside another. Either is NoTime if there are none.
	lastSpilled, lastMixed int64
}

var emptyRunBook = runBook{lastSpilled: processor.NoTime, lastMixed: processor.NoTime}

var runBookCodec = codec.Func(func(dst []byte, b runBook) ([]byte, error) {
	if b.lastSpilled != processor.NoTime || b.lastMixed != processor.NoTime {
		dst = appendVarints(append(dst, extended...), b.lastSpilled, b.lastMixed)
	}
	var previous int64
	for _, r := range b.runs {
		dst, previous = appendRun(dst, r, previous), r.end
	}
	return dst, nil
}, func(src []byte) (b runBook, err error) {
	b = emptyRunBook
	if rest, hasSpilled := cutExtended(src); hasSpilled {
		src, err = readVarints(rest, &b.lastSpilled, &b.lastMixed)
	}
	for r := (run{}); len(src) > 0 && err == nil; {
		r, src, err = readRun(src, r.end)
		b.runs = append(b.runs, r)
	}
	return b, err
})

var runCodec = codec.Func(func(dst []byte, r run) ([]byte, error) {
	return appendRun(dst, r, 0), nil
}, func(src []byte) (run, error) {
	r, _, err := readRun(src, 0)
	return r, err
})

func appendRun(dst []byte, r run, previousEnd int64) []byte {
	return appendVarints(dst, r.start-previousEnd, r.end-r.start, r.floor-r.start)
}

func readRun(src []byte, previousEnd int64) (r run, rest []byte, err error) {
	rest, err = readVarints(src, &r.start, &r.end, &r.floor)
	r.start += previousEnd
	return run{r.start, r.end + r.start, r.floor + r.start}, rest, err
}
