package logical

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// A WindowKind is the name of a table function.
type WindowKind string

// The kinds.
const (
	Tumble   WindowKind = "TUMBLE"
	Hop      WindowKind = "HOP"
	Cumulate WindowKind = "CUMULATE"
	Session  WindowKind = "SESSION"
)

// A Window has its lengths in milliseconds. The zero Window is none.
type Window struct {
	Kind WindowKind
	// Size is a session's gap. Slide is the step of cumulating windows, and the size of tumbling ones.
	Size, Slide, Offset int64
	// Zoned means that the time is an instant, and the bounds are as the session's clocks show them.
	Zoned, OnClock bool
}

func (w Window) String() string {
	length := func(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }
	text := fmt.Sprint(w.Kind, " of ", length(w.Size))
	if w.Kind == Hop || w.Kind == Cumulate {
		text += fmt.Sprint(" every ", length(w.Slide))
	}
	if w.Offset != 0 {
		text += fmt.Sprint(", offset ", length(w.Offset))
	}
	if w.OnClock {
		text += ", on the wall clock"
	}
	return text
}

// Period is the time after which the windows' starts repeat.
func (w Window) Period() int64 {
	if w.Kind == Cumulate {
		return w.Size
	}
	return w.Slide
}

// OffsetIn returns the offset that gives the same windows in UTC, if there is one.
func (w Window) OffsetIn(zone *time.Location) (offset int64, exists bool) {
	if !w.Zoned || w.Kind == Session {
		return w.Offset, true
	}
	winter := time.Date(2030, time.January, 1, 0, 0, 0, 0, zone)
	_, seconds := winter.Zone()
	_, summer := winter.AddDate(0, 6, 0).Zone()
	start, end := winter.ZoneBounds()
	// Event times may be of any year, and the wall clock's only of those to come.
	exists = start.IsZero() && end.IsZero() || w.OnClock && int64(summer-seconds)*types.Second%w.Period() == 0
	return w.Offset - int64(seconds)*types.Second, exists
}

// IsDays reports whether the windows are the session's days on the wall clock.
func (w Window) IsDays() bool {
	return w.OnClock && w.Kind == Tumble && w.Size == types.Day && w.Offset >= 0 && w.Offset < types.Day
}

// WindowColumns is the number of those that a window adds: its start, its end and its time.
const WindowColumns = 3

func (w Window) columns(timed bool) []Column {
	bound, last := types.Sized(types.Timestamp, 3), types.Sized(types.Timestamp, 3)
	if w.Zoned {
		last = types.Sized(types.TimestampLTZ, 3)
	}
	columns := []Column{{"window_start", bound, timed, WindowStart, w}, {"window_end", bound, timed, WindowEnd, w}, {"window_time", last, timed, EventTime, w}}
	if w.OnClock {
		columns[2].Role = ProcessingTime
	}
	if !timed {
		return plain(columns)
	}
	return columns
}

// A Windowing gives a row for each window that holds one of its input's. While the start and
// the end keep their roles, a row's record has its window's last millisecond as its time.
type Windowing struct {
	syntax.Pos
	Window Window
	Time   int
	// Partition is a session's.
	Partition []int
}

// Windowing adds a window's columns.
func (p *Planner) Windowing(in *Node, w Windowing) *Node { return p.add(&w, in) }

func (w *Windowing) identity() string {
	return fmt.Sprint(w.Window, w.Window.Zoned, w.Time, w.Partition)
}

func (w *Windowing) derive(n *Node) {
	n.Columns = append(plain(n.Input().Columns), w.Window.columns(!n.Changes)...)
}

// closesWith reports whether some columns have the start and the end of a window, and the
// watermark says when that has had all of its rows.
func closesWith(n *Node, columns []int) bool {
	for _, start := range n.pick(columns) {
		isEnd := func(end Column) bool { return end.Role == WindowEnd && end.Window == start.Window }
		if start.Role == WindowStart && slices.ContainsFunc(n.pick(columns), isEnd) {
			return !start.Window.OnClock
		}
	}
	return false
}

// A WindowAggregate is an Aggregate that puts rows in windows itself, so that overlapping ones
// share their work. Its columns are the keys, the calls and the window's.
type WindowAggregate struct {
	Aggregate
	Window Window
	Time   int
}

func (a *WindowAggregate) identity() string {
	return a.Aggregate.identity() + fmt.Sprint(a.Window, a.Window.Zoned, a.Time)
}

func (a *WindowAggregate) derive(n *Node) {
	n.Columns = append(plain(a.columns(n.Input())), a.Window.columns(!a.Window.OnClock)...)
}

// aggregateInWindows returns nil unless the input is a Windowing, and only the keys use its columns.
func (p *Planner) aggregateInWindows(in *Node, a *Aggregate) *Node {
	windowed, filter, exprs := in, []*scalar.Expr(nil), in.All()
	for {
		calc, isCalc := windowed.Op.(*Calc)
		above := slices.Concat(filter, exprs)
		if !isCalc || !p.afford(above...) || !calc.canMerge(above) && !calc.canInline(above) {
			break
		}
		windowed, filter, exprs = windowed.Input(), slices.Concat(calc.Filter, inline(filter, calc.Exprs)), inline(exprs, calc.Exprs)
	}
	w, isWindowing := windowed.Op.(*Windowing)
	if !isWindowing || in.Changes {
		return nil
	}
	source := windowed.Input()
	usesWindow := func(e *scalar.Expr) bool { return !Within(e, 0, source.Width()) }
	direct := &WindowAggregate{Aggregate: Aggregate{Calls: a.Calls}, Window: w.Window, Time: len(exprs)}
	var bounds []int
	for _, key := range a.Keys {
		if column := ColumnOf(exprs[key]); column >= source.Width() {
			bounds = append(bounds, column-source.Width())
		} else {
			direct.Keys = append(direct.Keys, key)
		}
	}
	_, isRegular := w.Window.OffsetIn(p.Scope.Zone)
	if !slices.Contains(bounds, 0) || !slices.Contains(bounds, 1) || !isRegular && !w.Window.IsDays() || w.Window.Slide > w.Window.Size ||
		slices.ContainsFunc(filter, usesWindow) || slices.ContainsFunc(direct.Reads(), func(c int) bool { return usesWindow(exprs[c]) }) ||
		w.Window.Kind == Session && !samePartition(w.Partition, direct.Keys, exprs) {
		return nil
	}
	inputs := append(slices.Clone(exprs), source.Ref(w.Time))
	for i, e := range exprs {
		if usesWindow(e) {
			inputs[i] = NullOf(e.Type)
		}
	}
	n := p.add(direct, p.Project(p.Filter(source, filter...), inputs...))

	var results []*scalar.Expr
	firstBound := n.Width() - WindowColumns
	for _, key := range a.Keys {
		place := slices.Index(direct.Keys, key)
		if place < 0 {
			place = firstBound + ColumnOf(exprs[key]) - source.Width()
		}
		results = append(results, n.Ref(place))
	}
	return p.Project(n, append(results, n.Refs(len(direct.Keys), firstBound)...)...)
}

func samePartition(partition, keys []int, exprs []*scalar.Expr) bool {
	var grouped []int
	for _, key := range keys {
		grouped = append(grouped, ColumnOf(exprs[key]))
	}
	return isSubset(partition, grouped) && isSubset(grouped, partition)
}

func isSubset(some, all []int) bool {
	return !slices.ContainsFunc(some, func(c int) bool { return !slices.Contains(all, c) })
}

// AllOf returns the condition that all of some are true.
func (p *Planner) AllOf(conditions []*scalar.Expr) *scalar.Expr {
	switch len(conditions) {
	case 0:
		return True
	case 1:
		return conditions[0]
	}
	return p.Apply("AND", conditions...)
}

// NotTimed is the error of an operator that is given a plain column for its time.
func NotTimed(what string, n *Node) error {
	if n.Changes {
		return fmt.Errorf("%s needs rows that only append, and these are updated or deleted", what)
	}
	var timed []string
	for _, c := range n.Columns {
		if c.Role == EventTime || c.Role == ProcessingTime {
			timed = append(timed, c.Name)
		}
	}
	if timed != nil {
		return fmt.Errorf("%s needs a column with a WATERMARK, or one of PROCTIME(): here that is %s, with nothing worked out from it", what, strings.Join(timed, " or "))
	}
	return fmt.Errorf("%s needs a column with a WATERMARK, or one of PROCTIME(), and there is none here: "+
		"declare one in CREATE TABLE, and note that it is lost in a GROUP BY, and in a join with no bound in time", what)
}
