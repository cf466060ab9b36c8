package windows

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/codec"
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

// runs are one key's, in order. There are at most three more than the grace and the
// lag have room for gaps.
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

var runsCodec = codec.Func(func(dst []byte, rs runs) ([]byte, error) {
	var previous int64
	for _, r := range rs {
		dst, previous = appendVarints(dst, r.start-previous, r.end-r.start, r.floor-r.start), r.end
	}
	return dst, nil
}, func(src []byte) (rs runs, err error) {
	for previous := int64(0); len(src) > 0 && err == nil; {
		var r run
		src, err = readVarints(src, &r.start, &r.end, &r.floor)
		r.start += previous
		r.end, r.floor = r.end+r.start, r.floor+r.start
		rs, previous = append(rs, r), r.end
	}
	return rs, err
})
