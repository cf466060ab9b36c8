// Package over works out the functions of SQL's OVER, by windows.AccumulateOver.
package over

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/aggregate"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
	"github.com/weirstream/weir/windows"
)

// A Window is a frame, and the calls over it.
type Window struct {
	// Name is that of its repartition, and begins those of its stores.
	Name string
	// Input is a row type, and so is Key, which is that of PARTITION BY.
	Input, Key *types.Type
	// Arrival orders by processing time, in which no two rows are peers. Otherwise the records' times do.
	Arrival bool
	// Range is set for RANGE, and not for ROWS.
	Range bool
	// Preceding is in rows or milliseconds, and -1 if the frame is unbounded.
	Preceding int64
	Calls     []Call
	// TTL is 0 for none. A bounded RANGE needs none, as its rows go when they leave it.
	TTL time.Duration
}

// A Call is one function over a window.
type Call struct {
	// Name is ROW_NUMBER, RANK, DENSE_RANK or LAG, which need an unbounded frame, or else an aggregate's.
	Name string
	// Function is nil for those four.
	Function *aggregate.Function
	// Column has the value, and Filter a BOOLEAN. Either is -1 if there is none.
	Column, Filter int
	Distinct       bool
	// Offset and Default are LAG's. Default is a column of the value's type, or -1.
	Offset  int64
	Default int
	Type    *types.Type
}

type rows = processor.Stream[types.Key, types.Row]

// Apply gives each row with a field more for each call, after Input's, and with its record's
// time. Output is that row type. The stream's keys are as format.KeyCodec(w.Key) has them.
func Apply(s rows, w Window) (results rows, output *types.Type) {
	fields := slices.Clone(w.Input.Fields)
	var positional, aggregates []placedCall
	for _, call := range w.Calls {
		if call.Function == nil {
			positional = append(positional, placedCall{call, len(fields)})
		} else {
			aggregates = append(aggregates, placedCall{call, len(fields)})
		}
		fields = append(fields, types.Field{Name: fmt.Sprintf("over$%d", len(fields)), Type: call.Type})
	}
	output = types.RowOf(fields...)
	if !w.Range || w.Arrival || len(positional) == 0 {
		return w.pass(s, output, slices.Concat(positional, aggregates)), output
	}
	// A row's position takes no account of the peers that follow it, and an aggregate does.
	byRows := w
	byRows.Range = false
	results = byRows.pass(s, output, positional)
	if len(aggregates) > 0 {
		w.Name, w.Input = w.Name+"-peers", output
		results = w.pass(results, output, aggregates)
	}
	return results, output
}

// A placedCall has the field of the output that it fills.
type placedCall struct {
	Call
	field int
}

// A timedRow has its record's time first, since an accumulator sees only values.
type timedRow = codec.Pair[int64, types.Row]

// pass fills the fields of some calls. Any others that are beyond the input's are NULL.
func (w Window) pass(s rows, output *types.Type, calls []placedCall) rows {
	timed := processor.Process(s, "time "+w.Name, func(_ *processor.Context, emit processor.Emit[types.Key, timedRow]) (processor.Handler[types.Key, types.Row], error) {
		return func(r processor.Record[types.Key, types.Row]) error {
			emit(processor.WithValue(r, timedRow{First: r.Time, Second: r.Value}))
			return nil
		}, nil
	}, processor.KeepsKey)
	timedRows := newTimedCodec(w.Input)
	store := kstore.Define[types.Key, timedRow](w.Name, format.KeyCodec(w.Key), timedRows)
	all := w.trackers(calls)
	results, _ := windows.AccumulateOver(timed, store, w.frame(s.Topology()), all.accumulator(), func(_ types.Key, own timedRow, frame []part) (_ types.Row, err error) {
		values := w.Input.Layout.Unpack(make([]types.Value, 0, len(output.Fields)), own.Second)
		for len(values) < len(output.Fields) {
			values = append(values, types.Null)
		}
		for i, t := range all {
			values[calls[i].field], err = t.result(&frame[i], own.Second)
			if err != nil {
				return "", err
			}
		}
		return output.Layout.Pack(values...), nil
	})
	timedRows.showResults(plan.GraphOf(s.Topology()))
	return results
}

func (w Window) frame(t *processor.Topology) windows.Frame {
	clock := processor.EventTime
	if w.Arrival {
		clock = processor.WallClock
	}
	switch {
	case w.Range && w.Preceding < 0:
		return windows.LastSpan{Size: windows.Forever, TTL: w.TTL, Clock: clock}
	case w.Range:
		longest := windows.Forever.Milliseconds()
		if w.Preceding > longest {
			t.Refuse(fmt.Errorf("a RANGE may be at most %d days: use UNBOUNDED PRECEDING", longest/types.Day))
		}
		return windows.LastSpan{Size: time.Duration(min(w.Preceding, longest)) * time.Millisecond, Clock: clock}
	case w.Preceding < 0, w.Preceding >= math.MaxInt:
		return windows.AllRows{TTL: w.TTL, Clock: clock}
	}
	return windows.LastRows{Count: int(w.Preceding) + 1, TTL: w.TTL, Clock: clock}
}
