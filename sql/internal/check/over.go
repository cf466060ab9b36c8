package check

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/sql/internal/aggregate"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/over"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

var (
	rankingFunctions = []string{"ROW_NUMBER", "RANK", "DENSE_RANK", "LAG"}
	rowNumber        = over.Call{Name: "ROW_NUMBER", Column: -1, Filter: -1, Default: -1, Type: types.BigIntType}
)

// An overUse is a call with OVER. The columns of its frame and its call are places in exprs.
type overUse struct {
	frame logical.Over
	call  over.Call
	exprs []*scalar.Expr
	// column is its own, once it has been added.
	column int
}

func (u *overUse) columnOf(e *scalar.Expr) int {
	if e == nil {
		return -1
	}
	u.exprs = append(u.exprs, e)
	return len(u.exprs) - 1
}

func (b *block) over(call *syntax.Call, in place) (*scalar.Expr, error) {
	if len(b.overs) == maxColumns {
		return nil, syntax.Errorf(call, "a query may have up to %d calls with OVER", maxColumns)
	}
	in.name, in.overs = "another OVER", false
	u := &overUse{call: rowNumber}
	u.call.Name, u.frame.Pos = call.Name, call.Pos
	window, err := b.completeWindow(call.Over, b.windows)
	if err == nil {
		err = b.overFrame(u, window, in)
	}
	if err == nil {
		err = b.overCall(u, call, in)
	}
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(u.exprs, func(e *scalar.Expr) bool { return uses(e, overSpace) }) { // by an alias
		return nil, syntax.Errorf(call, "OVER cannot use another OVER: work that out in a subquery, and use its column")
	}
	i := slices.IndexFunc(b.overs, u.sameNumber)
	if i < 0 {
		i, b.overs = len(b.overs), append(b.overs, u)
	}
	return scalar.Column(overSpace+i, u.call.Type), nil
}

// sameNumber finds a ROW_NUMBER that is written twice, so that a bound on one is a bound on both.
func (u *overUse) sameNumber(other *overUse) bool {
	return u.call.Name == rowNumber.Name && other.call.Name == rowNumber.Name &&
		sameFrame(u.frame, other.frame) && slices.EqualFunc(u.exprs, other.exprs, (*scalar.Expr).Equal)
}

// completeWindow fills a window in from the one that it names.
func (b *block) completeWindow(w *syntax.Window, known []syntax.NamedWindow) (syntax.Window, error) {
	if w.Base.Name == "" {
		return *w, nil
	}
	var names []string
	for _, named := range known {
		names = append(names, named.Name.Name)
	}
	i := slices.Index(names, w.Base.Name)
	if i < 0 {
		return *w, syntax.Errorf(w.Base, "the WINDOW clause has no %q%s", w.Base.Name, syntax.Suggest(w.Base.Name, names))
	}
	base, err := b.completeWindow(known[i].Window, known[:i])
	if err == nil && (w.PartitionBy != nil || w.OrderBy != nil && base.OrderBy != nil || w.Frame != "" && base.Frame != "") {
		err = syntax.Errorf(w, "a window that builds on %s can only add an ORDER BY or a frame that that one lacks", w.Base.Name)
	}
	if w.OrderBy != nil {
		base.OrderBy = w.OrderBy
	}
	if w.Frame != "" {
		base.Frame, base.Preceding = w.Frame, w.Preceding
	}
	return base, err
}

func (b *block) overFrame(u *overUse, w syntax.Window, in place) (err error) {
	u.exprs, err = b.exprs(w.PartitionBy, in)
	if err != nil {
		return err
	}
	u.frame.Partition = logical.Span(0, len(u.exprs))
	for _, term := range w.OrderBy {
		e, err := b.expr(term.Expr, in)
		if err != nil {
			return err
		}
		u.frame.Order = append(u.frame.Order, sortOf(term, u.columnOf(e)))
	}
	u.frame.Range, u.frame.Preceding = w.Frame != "ROWS", -1
	zero, _ := w.Preceding.(*syntax.Literal)
	switch {
	case w.OrderBy == nil:
		return syntax.Errorf(w, "a stream has no end, so OVER needs an ORDER BY: for a whole partition's total, join with a GROUP BY")
	case w.Preceding == nil:
	case !u.frame.Range || zero != nil && zero.Text == "0":
		u.frame.Preceding, err = b.count(w.Preceding, "ROWS", 0)
	default:
		u.frame.Preceding, err = b.length(w.Preceding, "RANGE")
		if u.frame.Preceding < 0 {
			err = syntax.Errorf(w.Preceding, "RANGE cannot be negative")
		}
	}
	return err
}

func (b *block) overCall(u *overUse, call *syntax.Call, in place) error {
	if aggregate.Is(call.Name) {
		use, err := b.use(call, in)
		if err == nil {
			u.call.Function, u.call.Type, u.call.Distinct = use.Function, use.Type, use.Distinct
			u.call.Column, u.call.Filter = u.columnOf(use.Value), u.columnOf(use.Filter)
		}
		return err
	}
	switch {
	case call.Name == "LEAD":
		return syntax.Errorf(call, "LEAD is not supported, as a stream's next row has yet to come: use LAG from that row")
	case !slices.Contains(rankingFunctions, call.Name):
		return syntax.Errorf(call, "%s is not supported with OVER%s", call.Name, syntax.Suggest(call.Name, b.scope.Others))
	case call.Distinct || call.Filter != nil || call.IgnoreNulls:
		return syntax.Errorf(call, "%s takes no DISTINCT, FILTER or IGNORE NULLS", call.Name)
	case call.Name != "LAG" && len(call.Args) > 0:
		return syntax.Errorf(call, "%s takes no arguments", call.Name)
	}
	// By their meaning, these see all the rows so far whatever the frame.
	u.frame.Range, u.frame.Preceding = call.Name != "ROW_NUMBER" && (u.frame.Range || call.Name != "LAG"), -1
	if call.Name == "LAG" {
		return b.lag(u, call, in)
	}
	return nil
}

func (b *block) lag(u *overUse, call *syntax.Call, in place) (err error) {
	if len(call.Args) < 1 || len(call.Args) > 3 {
		return syntax.Errorf(call, "LAG takes a value, and perhaps a number of rows and a default")
	}
	written := call.Args[:1]
	u.call.Offset = 1
	if len(call.Args) > 1 {
		written = slices.Concat(written, call.Args[2:])
		u.call.Offset, err = b.count(call.Args[1], "LAG's number of rows", 0)
		if err != nil {
			return err
		}
	}
	values, err := b.exprs(written, in)
	if err == nil {
		values, err = b.unite(values)
	}
	if err != nil {
		return at(call, err)
	}
	u.call.Column, u.call.Type = u.columnOf(values[0]), values[0].Type
	if len(values) > 1 {
		u.call.Default = u.columnOf(values[1])
	}
	return nil
}

// addOvers adds an operator for each frame. A ROW_NUMBER has its own, and those come last, so
// that a filter can make a Top-N of one.
func (b *block) addOvers() error {
	var frames, numbers [][]*overUse
	for _, u := range b.overs {
		if b.correlation != nil {
			return syntax.Errorf(u.frame, "OVER is not supported in a subquery that uses the columns of an outer query")
		}
		if err := cmp.Or(b.placeOver(u), b.Err()); err != nil {
			return err
		}
		i := slices.IndexFunc(frames, func(others []*overUse) bool { return sameFrame(others[0].frame, u.frame) })
		switch {
		case u.call.Name == rowNumber.Name:
			numbers = append(numbers, []*overUse{u})
		case i < 0:
			frames = append(frames, []*overUse{u})
		default:
			frames[i] = append(frames[i], u)
		}
	}
	for _, sharing := range append(frames, numbers...) {
		frame := sharing[0].frame
		for i, u := range sharing {
			frame.Calls, u.column = append(frame.Calls, u.call), b.node.Width()+i
		}
		b.node = b.Over(b.node, frame)
	}
	return nil
}

func sameFrame(a, b logical.Over) bool {
	return slices.Equal(a.Partition, b.Partition) && slices.Equal(a.Order, b.Order) && a.Range == b.Range && a.Preceding == b.Preceding
}

// placeOver gives a use the node's own columns.
func (b *block) placeOver(u *overUse) error {
	exprs, err := b.place(u.exprs...)
	if err != nil {
		return err
	}
	var columns []int
	b.node, columns = b.Columns(b.node, exprs)
	places := []*int{&u.call.Column, &u.call.Filter, &u.call.Default}
	for i := range u.frame.Partition {
		places = append(places, &u.frame.Partition[i])
	}
	for i := range u.frame.Order {
		places = append(places, &u.frame.Order[i].Column)
	}
	for _, place := range places {
		if *place >= 0 {
			*place = columns[*place]
		}
	}
	return nil
}
