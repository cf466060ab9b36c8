package logical

import (
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/relation/join"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

// An Interval says how far apart a join's events may be, and so for how long they are kept.
// It may be wider than the join's conditions, which are still tried.
type Interval struct {
	// Before and After are how much earlier and later than the left the right may be, in milliseconds.
	Before, After int64
	// Times has each side's event time. InWindows means that the keys have a window's bounds
	// instead, and so the records have one time.
	Times     [2]int
	InWindows bool
}

// longestInterval keeps the sums of an interval's bounds within a time.Duration.
const longestInterval = math.MaxInt64 / int64(time.Millisecond) / 4

func (j *joining) findInterval() *Interval {
	left, right := j.sides[join.Left], j.sides[join.Right]
	var alike []int
	for _, key := range j.Keys {
		l, r := left.Columns[key.Columns[join.Left]], right.Columns[key.Columns[join.Right]]
		if l.Role == r.Role && l.Window == r.Window {
			alike = append(alike, key.Columns[join.Left])
		}
	}
	if closesWith(left, alike) {
		return &Interval{InWindows: true}
	}
	var bounds []bound
	for _, key := range j.Keys {
		bounds = append(bounds, bound{key.Columns, "=", 0})
	}
	for _, condition := range j.Rest {
		if b, isBound := j.asBound(condition); isBound {
			bounds = append(bounds, b)
		}
	}
	for _, first := range bounds {
		found := Interval{Before: math.MaxInt64, After: math.MaxInt64, Times: first.times}
		for _, b := range bounds {
			if b.times == first.times && b.op[0] != '<' {
				found.Before = min(found.Before, max(-b.distance, 0))
			}
			if b.times == first.times && b.op[0] != '>' {
				found.After = min(found.After, max(b.distance, 0))
			}
		}
		l, r := left.Columns[first.times[join.Left]], right.Columns[first.times[join.Right]]
		if l.Role == EventTime && r.Role == EventTime && max(found.Before, found.After) < longestInterval {
			return &found
		}
	}
	return nil
}

// A bound is the condition: right time, op, left time + distance.
type bound struct {
	times    [2]int
	op       string
	distance int64
}

func (j *joining) asBound(e *scalar.Expr) (b bound, isBound bool) {
	if mirrored[e.Op] == "" {
		return b, false
	}
	width := j.sides[join.Left].Width()
	right, rightShift := ShiftedColumn(e.Args[0])
	left, leftShift := ShiftedColumn(e.Args[1])
	if b.op = e.Op; right < left {
		left, right, leftShift, rightShift, b.op = right, left, rightShift, leftShift, mirrored[e.Op]
	}
	b.times, b.distance = [2]int{left, right - width}, leftShift-rightShift
	return b, left >= 0 && left < width && right >= width
}

// ShiftedColumn reads a column plus or minus constant intervals. The column is -1 for anything else.
func ShiftedColumn(e *scalar.Expr) (column int, shift int64) {
	for e.Op == scalar.RetypeOp {
		e = e.Args[0]
	}
	if e.Op != "+" && e.Op != "-" || len(e.Args) != 2 || e.Args[1].Op != scalar.ConstantOp || e.Args[1].Type.Kind != types.DayTime {
		return ColumnOf(e), 0
	}
	column, shift = ShiftedColumn(e.Args[0])
	if e.Op == "-" {
		return column, shift - e.Args[1].Value.N
	}
	return column, shift + e.Args[1].Value.N
}

// testInWindows makes a semi or anti join in windows of one with pairs, which keeps nothing
// once a window has closed. It returns nil if there is no such join.
func (p *Planner) testInWindows(j *joining) *Node {
	if !j.Interval.InWindows {
		return nil
	}
	if j.Kind != join.Anti && len(j.Rest) > 0 {
		j = p.onKeysAlone(j)
	}
	left, right := j.sides[join.Left], j.sides[join.Right]
	paired := Join{Kind: join.LeftOuter, Keys: slices.Clone(j.Keys), Rest: j.Rest, Interval: j.Interval}
	if len(j.Rest) == 0 { // so that a row has at most one partner
		var keys []*scalar.Expr
		for i, key := range j.Keys {
			keys, paired.Keys[i].Columns[join.Right] = append(keys, right.Ref(key.Columns[join.Right])), i
		}
		right = p.Aggregate(right, keys, nil)
	}
	if j.Kind == join.Semi {
		paired.Kind = join.Inner
	}
	n := p.add(&paired, left, p.Extend(right, True))
	unmatched, columns := p.Apply("IS NULL", n.Ref(n.Width()-1)), n.Refs(0, j.widths[join.Left])
	switch j.Kind {
	case join.Anti:
		return p.calc(n, []*scalar.Expr{unmatched}, columns)
	case join.Mark:
		columns = append(columns, p.Apply("NOT", unmatched))
	}
	return p.Project(n, columns...)
}

// onKeysAlone returns a test with the same results and no other conditions. Its right rows are the
// pairs that match, and its keys are all that the conditions read of the left.
func (p *Planner) onKeysAlone(j *joining) *joining {
	pairs := p.add(&Join{Kind: join.Inner, Keys: j.Keys, Interval: j.Interval}, j.sides[:]...)
	test := &joining{Join{Kind: j.Kind, Interval: j.Interval}, [2]*Node{j.sides[join.Left], p.calc(pairs, j.Rest, pairs.All())}, j.widths}
	read := slices.AppendSeq(j.Side(join.Left), p.AllOf(j.Rest).Columns())
	for column := range j.sides[join.Left].Width() {
		if slices.Contains(read, column) {
			test.Keys = append(test.Keys, KeyPair{[2]int{column, column}, true})
		}
	}
	return test
}
