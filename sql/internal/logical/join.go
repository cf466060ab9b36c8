package logical

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/relation/join"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

// A Join has the left columns and then, by its kind, the right ones or a mark.
type Join struct {
	Kind join.Kind
	Keys []KeyPair
	// Rest must hold too, of the left columns and then the right. An inner join has a filter
	// behind it instead.
	Rest []*scalar.Expr
	// At most one of these is set.
	Interval *Interval
	AsOf     *AsOf
}

// A KeyPair is a column of each side, which must be equal.
type KeyPair struct {
	Columns [2]int
	// NullSafe lets NULL equal NULL.
	NullSafe bool
}

// Side returns one side's key columns.
func (j *Join) Side(side int) []int {
	columns := make([]int, len(j.Keys))
	for i, key := range j.Keys {
		columns[i] = key.Columns[side]
	}
	return columns
}

func (j *Join) identity() string {
	return fmt.Sprint(j.Kind, j.Keys, identities(j.Rest), j.Interval, j.AsOf)
}

func (j *Join) derive(n *Node) {
	left, right := n.Inputs[join.Left], n.Inputs[join.Right]
	for side, in := range n.Inputs {
		columns := plain(in.Columns)
		switch {
		case j.Kind.KeepsUnmatched(1 - side):
			for i := range columns {
				columns[i].NotNull = false
			}
		case j.Interval != nil && j.Interval.InWindows:
			columns = slices.Clone(in.Columns)
			keepWindowRoles(columns)
		case j.Interval != nil:
			if time := j.Interval.Times[side]; in.Columns[time].Role == EventTime {
				columns[time].Role = EventTime
			}
		case j.AsOf != nil && side == join.Left:
			columns = j.AsOf.columns(in)
		}
		n.Columns = append(n.Columns, columns...)
	}
	if !j.Kind.HasPairs() {
		n.Columns = n.Columns[:left.Width()]
	}
	if j.Kind == join.Mark {
		n.Columns = append(n.Columns, Column{Name: "matched", Type: types.BooleanType, NotNull: true})
	}
	n.Changes = j.Interval == nil && j.AsOf == nil && (left.Changes || right.Changes || j.Kind.KeepsUnmatched(join.Left))
}

// A joining is a join's inputs and conditions, on their way to being a node.
type joining struct {
	Join
	sides [2]*Node
	// widths are those of the sides before their keys were added.
	widths [2]int
}

// Join joins on conditions over the left columns and then the right.
func (p *Planner) Join(kind join.Kind, left, right *Node, on ...*scalar.Expr) *Node {
	if !p.afford(on...) {
		on = nil
	}
	width, on := left.Width(), Conjuncts(on...)
	if !kind.KeepsUnmatched(join.Left) {
		var sunk []*scalar.Expr
		sunk, on = Split(on, func(e *scalar.Expr) bool { return isMovable(e) && Within(e, 0, width) })
		left = p.Filter(left, sunk...)
	}
	if !kind.KeepsUnmatched(join.Right) {
		var sunk []*scalar.Expr
		sunk, on = Split(on, func(e *scalar.Expr) bool { return isMovable(e) && Within(e, width, width+right.Width()) })
		for i, e := range sunk {
			sunk[i] = Shift(e, -width)
		}
		right = p.Filter(right, sunk...)
	}
	j := p.findKeys(Join{Kind: kind}, left, right, on)
	if !left.Changes && !right.Changes {
		j.Interval = j.findInterval()
	}
	if j.Interval != nil && !kind.HasPairs() {
		if rewritten := p.testInWindows(j); rewritten != nil {
			return rewritten
		}
		j.Interval = nil
	}
	return p.finishJoin(j)
}

// findKeys takes each equality between the sides for a key, and makes columns of those that are not.
func (p *Planner) findKeys(of Join, left, right *Node, on []*scalar.Expr) *joining {
	j := &joining{Join: of, sides: [2]*Node{left, right}, widths: [2]int{left.Width(), right.Width()}}
	var keys [2][]*scalar.Expr
	for _, condition := range on {
		pair, nullSafe, isKey := j.asKey(condition)
		if !isKey {
			j.Rest = append(j.Rest, condition)
			continue
		}
		j.Keys = append(j.Keys, KeyPair{NullSafe: nullSafe})
		keys[join.Left], keys[join.Right] = append(keys[join.Left], pair[join.Left]), append(keys[join.Right], Shift(pair[join.Right], -left.Width()))
	}
	for side := range j.sides {
		var columns []int
		j.sides[side], columns = p.Columns(j.sides[side], keys[side])
		for i, column := range columns {
			j.Keys[i].Columns[side] = column
		}
	}
	added := j.sides[join.Left].Width() - left.Width()
	for i, condition := range j.Rest {
		j.Rest[i] = condition.Substitute(func(c *scalar.Expr) *scalar.Expr {
			if c.Index < left.Width() {
				return c
			}
			return Shift(c, added)
		})
	}
	return j
}

func (j *joining) asKey(e *scalar.Expr) (pair [2]*scalar.Expr, nullSafe, isKey bool) {
	if nullSafe = e.Op == "NOT" && e.Args[0].Op == "IS DISTINCT FROM"; nullSafe {
		e = e.Args[0]
	} else if e.Op != "=" {
		return pair, false, false
	}
	width, all := j.widths[join.Left], j.widths[join.Left]+j.widths[join.Right]
	pair = [2]*scalar.Expr(e.Args)
	if !Within(pair[join.Left], 0, width) {
		slices.Reverse(pair[:])
	}
	// A constant is better a filter of the other side, unless that is looked up by its key.
	isLeft := Within(pair[join.Left], 0, width) && (j.AsOf != nil || !Within(pair[join.Left], width, all))
	isRight := Within(pair[join.Right], width, all) && !Within(pair[join.Right], 0, width)
	// Rows are equal by their fields, which may be NULL, and keys by their bytes.
	return pair, nullSafe, isLeft && isRight && !e.Has(scalar.Volatile) && (nullSafe || pair[join.Left].Type.Kind != types.RowKind)
}

// finishJoin adds the node, and hides the columns that were added for its keys.
func (p *Planner) finishJoin(j *joining) *Node {
	var filter []*scalar.Expr
	if j.Kind == join.Inner {
		filter, j.Rest = j.Rest, nil
	}
	n, split := p.add(&j.Join, j.sides[:]...), j.sides[join.Left].Width()
	end := n.Width()
	if j.Kind.HasPairs() {
		end = split + j.widths[join.Right]
	}
	return p.calc(n, filter, slices.Concat(n.Refs(0, j.widths[join.Left]), n.Refs(split, end)))
}

// filterJoin makes a join again, with what it can use of the conditions on its results.
func (p *Planner) filterJoin(n *Node, j *Join, conditions []*scalar.Expr) *Node {
	left, right := n.Inputs[join.Left], n.Inputs[join.Right]
	kind := j.kindUnder(conditions, left.Width())
	switch {
	case j.AsOf != nil:
		n, conditions = p.filterFirstInput(n, conditions)
	case kind == join.Inner:
		return p.Join(kind, left, right, slices.Concat(p.conditionsOf(n, j), conditions)...)
	case kind != j.Kind:
		return p.Filter(p.Join(kind, left, right, p.conditionsOf(n, j)...), conditions...)
	case kind != join.FullOuter:
		n, conditions = p.filterFirstInput(n, conditions)
	}
	return p.calc(n, conditions, n.All())
}

// kindUnder leaves out the unmatched rows that some conditions would drop.
func (j *Join) kindUnder(conditions []*scalar.Expr, leftWidth int) join.Kind {
	var needsLeft, needsRight bool
	for _, condition := range conditions {
		for _, column := range nonNullIn(condition) {
			needsLeft, needsRight = needsLeft || column < leftWidth, needsRight || column >= leftWidth
		}
	}
	switch {
	case needsRight && (j.Kind == join.LeftOuter || j.Kind == join.FullOuter && needsLeft):
		return join.Inner
	case needsLeft && j.Kind == join.FullOuter:
		return join.LeftOuter
	}
	return j.Kind
}

func (p *Planner) conditionsOf(n *Node, j *Join) (on []*scalar.Expr) {
	left, right := n.Inputs[join.Left], n.Inputs[join.Right]
	for _, key := range j.Keys {
		on = append(on, p.Equality(left.Ref(key.Columns[join.Left]), Shift(right.Ref(key.Columns[join.Right]), left.Width()), key.NullSafe))
	}
	return append(on, j.Rest...)
}

// Equality returns the condition that two values of one type are equal.
func (p *Planner) Equality(a, b *scalar.Expr, nullSafe bool) *scalar.Expr {
	if nullSafe {
		return p.Apply("NOT", p.Apply("IS DISTINCT FROM", a, b))
	}
	return p.Apply("=", a, b)
}

// RightJoin is the left join of the sides the other way round.
func (p *Planner) RightJoin(left, right *Node, on ...*scalar.Expr) *Node {
	var swapped []*scalar.Expr
	for _, e := range left.All() {
		swapped = append(swapped, Shift(e, right.Width()))
	}
	swapped = append(swapped, right.All()...)
	return p.Project(p.Join(join.LeftOuter, right, left, inline(on, swapped)...), swapped...)
}
