package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

const (
	longestWindow = 36_500 * types.Day
	// maxOverlap is the most windows that may hold one row.
	maxOverlap = 100_000
)

// timeColumn returns the column of an event time or a processing time.
func timeColumn(n *logical.Node, e *scalar.Expr, what string) (int, error) {
	column := logical.ColumnOf(e)
	if column >= 0 && column < n.Width() && (n.Columns[column].Role == logical.EventTime || n.Columns[column].Role == logical.ProcessingTime) {
		return column, nil
	}
	return 0, logical.NotTimed(what, n)
}

// length checks a constant interval, and returns its milliseconds.
func (c *checker) length(e syntax.Expr, what string) (int64, error) {
	interval, err := c.newBlock(within{}).expr(e, place{name: what})
	if err != nil {
		return 0, err
	}
	if interval.Op != scalar.ConstantOp || interval.Type.Kind != types.DayTime || interval.Value.Null || max(interval.Value.N, -interval.Value.N) > longestWindow {
		return 0, syntax.Errorf(e, "%s takes a constant of days, hours, minutes or seconds, such as INTERVAL '5' MINUTE, of up to 100 years", what)
	}
	return interval.Value.N, nil
}

var windowParameters = map[logical.WindowKind][]string{
	logical.Tumble: {"size", "offset"}, logical.Hop: {"slide", "size", "offset"}, logical.Cumulate: {"step", "size", "offset"}, logical.Session: {"gap"},
}

func (c *checker) window(call syntax.Node, kind logical.WindowKind, intervals []syntax.Expr) (logical.Window, error) {
	w, parameters := logical.Window{Kind: kind}, windowParameters[kind]
	required := slices.DeleteFunc(slices.Clone(parameters), func(p string) bool { return p == "offset" })
	if len(intervals) < len(required) || len(intervals) > len(parameters) {
		return w, syntax.Errorf(call, "after its time, %s takes these intervals: %s", kind, strings.Replace(strings.Join(parameters, ", "), "offset", "and perhaps an offset", 1))
	}
	for i, interval := range intervals {
		length, err := c.length(interval, string(kind))
		switch {
		case err != nil:
			return w, err
		case i == len(required):
			w.Offset = length
		case length <= 0:
			return w, syntax.Errorf(interval, "a window's %s must be more than zero", parameters[i])
		case i == 0:
			w.Slide, w.Size = length, length
		default:
			w.Size = length
		}
	}
	switch {
	case kind == logical.Cumulate && w.Size%w.Slide != 0:
		return w, syntax.Errorf(intervals[1], "the size must be a whole number of steps, which come first")
	case w.Size/w.Slide > maxOverlap:
		return w, syntax.Errorf(intervals[0], "a row would be in more than %d windows: make the %s longer", maxOverlap, parameters[0])
	}
	return w, nil
}

// addWindows gives a node a window's columns.
func (c *checker) addWindows(n *logical.Node, w logical.Windowing, time *scalar.Expr) (_ *logical.Node, err error) {
	what := string(w.Window.Kind)
	if n.Changes && w.Window.Kind != logical.Session && time.Type.IsTimestamp() { // such windows never close
		var columns []int
		n, columns = c.Columns(n, []*scalar.Expr{time})
		w.Time = columns[0]
	} else {
		w.Time, err = timeColumn(n, time, what)
		if err != nil {
			return nil, err
		}
	}
	w.Window.Zoned, w.Window.OnClock = time.Type.Kind == types.TimestampLTZ, n.Columns[w.Time].Role == logical.ProcessingTime
	if w.Window.OnClock && w.Window.Kind == logical.Session {
		return nil, fmt.Errorf("%s on a processing time is not supported: use an event time, such as a column of METADATA FROM 'timestamp' with a WATERMARK", what)
	}
	return c.Windowing(n, w), nil
}

func (b *block) windowing(t *syntax.Windowing) (s source, err error) {
	s, err = b.source(t.Input)
	if err != nil {
		return s, err
	}
	w := logical.Windowing{Pos: t.Pos}
	w.Window, err = b.window(t, logical.WindowKind(t.Function), t.Intervals)
	if err != nil {
		return s, err
	}
	var named []syntax.Expr
	for _, ident := range append([]syntax.Ident{t.Time}, t.PartitionBy...) {
		named = append(named, &syntax.Name{Pos: ident.Pos, Parts: []syntax.Ident{ident}})
	}
	columns, err := b.beside(s).exprs(named, place{name: t.Function})
	if err != nil {
		return s, err
	}
	if t.PartitionBy != nil && w.Window.Kind != logical.Session {
		return s, syntax.Errorf(t.PartitionBy[0], "only SESSION takes PARTITION BY: put the column in GROUP BY")
	}
	s.node, w.Partition = b.Columns(s.node, columns[1:])
	node, err := b.addWindows(s.node, w, columns[0])
	if err != nil {
		return s, at(t.Time, err)
	}
	var r rows
	var exprs []*scalar.Expr
	for _, n := range s.names {
		r.names, exprs = append(r.names, n.column), append(exprs, n.value)
	}
	for i := node.Width() - logical.WindowColumns; i < node.Width(); i++ {
		added := node.Columns[i].Name
		if slices.Contains(r.names, added) {
			return s, syntax.Errorf(t.Input, "%s adds a column %s, and its input already has one: rename that with AS", t.Function, added)
		}
		r.names, exprs = append(r.names, added), append(exprs, node.Ref(i))
	}
	r.node = b.Project(node, exprs...)
	return b.withAlias(r, t.Alias, "")
}

// A groupWindow is the older spelling of a window, as in GROUP BY TUMBLE(ts, INTERVAL '1' HOUR).
type groupWindow struct {
	call   *syntax.Call
	window logical.Window
	time   *scalar.Expr
	bounds []*scalar.Expr
}

func isGroupWindow(name string) bool { return name == "TUMBLE" || name == "HOP" || name == "SESSION" }

func (b *block) groupWindowOf(call *syntax.Call) (_ *groupWindow, err error) {
	kind, _, _ := strings.Cut(call.Name, "_")
	if len(call.Args) == 0 || call.Distinct || call.Filter != nil || call.Over != nil {
		return nil, syntax.Errorf(call, "%s takes a time column, and then intervals", call.Name)
	}
	w := &groupWindow{call: call}
	w.time, err = b.expr(call.Args[0], place{name: call.Name})
	if err == nil {
		w.window, err = b.window(call, logical.WindowKind(kind), call.Args[1:])
	}
	return w, err
}

// addGroupWindow makes keys of the window's columns. A session is of the other keys.
func (b *block) addGroupWindow() error {
	w := logical.Windowing{Pos: b.groupWindow.call.Pos, Window: b.groupWindow.window}
	if w.Window.Kind == logical.Session {
		b.node, w.Partition = b.Columns(b.node, b.keyValues)
		for i, column := range w.Partition {
			b.keyValues[i] = scalar.Column(column, b.keys[i].Type)
		}
	}
	node, err := b.addWindows(b.node, w, b.groupWindow.time)
	if err != nil {
		return at(b.groupWindow.call.Args[0], err)
	}
	b.node, b.groupWindow.bounds = node, node.Refs(node.Width()-logical.WindowColumns, node.Width())
	for i := range b.sets {
		b.sets[i] = slices.Concat(b.sets[i], logical.Span(len(b.keys), len(b.keys)+logical.WindowColumns))
	}
	b.keys, b.keyValues = append(b.keys, b.groupWindow.bounds...), append(b.keyValues, b.groupWindow.bounds...)
	return nil
}

// windowBound checks TUMBLE_START and the like.
func (b *block) windowBound(call *syntax.Call) (*scalar.Expr, error) {
	kind, suffix, _ := strings.Cut(call.Name, "_")
	bound, exists := map[string]int{"START": 0, "END": 1, "ROWTIME": 2, "PROCTIME": 2}[suffix]
	if !exists {
		return nil, syntax.Errorf(call, "there is no function %s: there are %[2]s_START, %[2]s_END and %[2]s_ROWTIME", call.Name, kind)
	}
	w, err := b.groupWindowOf(call)
	if err != nil {
		return nil, err
	}
	if grouped := b.groupWindow; grouped == nil || grouped.bounds == nil || grouped.window != w.window || !grouped.time.Equal(w.time) {
		return nil, syntax.Errorf(call, "%s needs GROUP BY %s with the same arguments", call.Name, kind)
	}
	return b.groupWindow.bounds[bound], nil
}
