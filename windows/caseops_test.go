package windows_test

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

var (
	caseIn  = processor.NewTopic("in", codec.String, codec.JSON[caseInput]())
	caseOut = processor.NewTopic("out", codec.None, codec.JSON[caseRow]())
)

// caseOps start each op's drivers, and return the function that feeds them an input.
var caseOps = map[string]func(*caseRun) func(caseInput){
	"tumbling": (*caseRun).aggregate, "hopping": (*caseRun).aggregate, "sliding": (*caseRun).aggregate, "session": (*caseRun).aggregate,
	"stream-stream-inner": (*caseRun).streamJoin, "stream-stream-left": (*caseRun).streamJoin, "stream-stream-outer": (*caseRun).streamJoin,
	"stream-table-inner": (*caseRun).tableJoin, "stream-table-left": (*caseRun).tableJoin,
	"table-table-inner": (*caseRun).tableJoin, "table-table-left": (*caseRun).tableJoin, "table-table-outer": (*caseRun).tableJoin,
	"fk-inner": (*caseRun).tableJoin, "fk-left": (*caseRun).tableJoin,
	"count-sliding": (*caseRun).stormClock, "storm-clock-window": (*caseRun).stormClock,
	"storm-event-window": (*caseRun).stormEvents, "storm-watermark": (*caseRun).stormEvents,
	"murmur2": (*caseRun).murmur2,
}

type caseRun struct {
	t *testing.T
	caseParams
	op      string
	hasTime bool // and so a late topic
	main    *processortest.Driver
	drivers []*processortest.Driver
}

func (r *caseRun) start(define func(*processor.Topology), with ...processortest.Option) *processortest.Driver {
	r.main = processortest.New(r.t, define, with...)
	r.drivers = append(r.drivers, r.main)
	return r.main
}

func (in caseInput) record() processor.Record[string, caseInput] {
	if in.Key == nil {
		return processor.Record[string, caseInput]{NullKey: true, Value: in, Time: in.TS}
	}
	return processor.Record[string, caseInput]{Key: *in.Key, Value: in, Time: in.TS}
}

func (r *caseRun) send(in caseInput) { processortest.Send(r.main, caseIn, in.record()) }

// branch returns one side's records, with their nulls and without the controls.
func branch(s processor.Stream[string, caseInput], side string) processor.Stream[string, caseInput] {
	return processor.Process(s, "branch "+side, func(_ *processor.Context, emit processor.Emit[string, caseInput]) (processor.Handler[string, caseInput], error) {
		return func(r processor.Record[string, caseInput]) error {
			r.NullValue = r.Value.Value == nil
			if r.Value.Control == "" && (side == "" || side == r.Value.Side) {
				emit(r)
			}
			return nil
		}, nil
	}, processor.KeepsKey)
}

func sides(t *processor.Topology) (left, right textStream) {
	s, text := caseIn.Read(t), func(_ string, in caseInput) (string, error) { return *in.Value, nil }
	return processor.MapValues(branch(s, "left"), text), processor.MapValues(branch(s, "right"), text)
}

func writeRows[K, V any](s processor.Stream[K, V], describe func(K, V) caseRow) {
	processor.Process(s, "rows", func(_ *processor.Context, emit processor.Emit[struct{}, caseRow]) (processor.Handler[K, V], error) {
		return func(r processor.Record[K, V]) error {
			row := describe(r.Key, r.Value)
			row["ts"] = r.Time
			if r.NullKey {
				row["key"] = nil
			}
			if r.NullValue {
				row["value"] = nil
			}
			emit(processor.Record[struct{}, caseRow]{Value: row})
			return nil
		}, nil
	}).To(caseOut)
}

func inArrivalOrder(inputs []caseInput) []*string {
	list := []*string{}
	for _, in := range slices.SortedFunc(slices.Values(inputs), func(a, b caseInput) int { return cmp.Compare(a.Index, b.Index) }) {
		list = append(list, in.Value)
	}
	return list
}

func (r *caseRun) aggregate() func(caseInput) {
	emit, known := map[string]windows.Emit{"update": windows.Updates, "final": windows.Final}[r.Emit]
	if !known || r.Aggregate != "count" && r.Aggregate != "list" {
		r.t.Fatalf("unknown emit %q or aggregate %q", r.Emit, r.Aggregate)
	}
	w := map[string]windows.Windows{
		"tumbling": windows.Tumbling{Size: ms(r.Size), Grace: ms(r.Grace), Emit: emit},
		"hopping":  windows.Hopping{Size: ms(r.Size), Advance: ms(r.Advance), Grace: ms(r.Grace), Emit: emit},
		"sliding":  windows.Sliding{Size: ms(r.Size), Grace: ms(r.Grace), Emit: emit},
		"session":  windows.Session{Gap: ms(r.Gap), Grace: ms(r.Grace), Emit: emit},
	}[r.op]
	row := func(k window, value any) caseRow {
		return caseRow{"key": k.Key, "start": k.Start, "end": k.End, "value": value}
	}
	r.hasTime = true
	r.start(func(t *processor.Topology) {
		s := branch(caseIn.Read(t), "")
		if r.Aggregate == "count" {
			results, _ := windows.Count(s, counts, w)
			writeRows(results, func(k window, n int64) caseRow { return row(k, n) })
			return
		}
		lists := processor.MapValues(s, func(_ string, in caseInput) ([]caseInput, error) { return []caseInput{in}, nil })
		results, _ := windows.Aggregate(lists, kstore.Define("lists", codec.String, codec.JSON[[]caseInput]()), w,
			func(a, b []caseInput) []caseInput { return append(a, b...) })
		writeRows(results, func(k window, list []caseInput) caseRow { return row(k, inArrivalOrder(list)) })
	})
	return r.send
}

type joinedValues = [2]*string

func both(l, r maybe) (values joinedValues) {
	for i, side := range []maybe{l, r} {
		if side.Present {
			values[i] = &side.Value
		}
	}
	return values
}

func joinRow(key string, values joinedValues) caseRow { return caseRow{"key": key, "value": values} }

func (r *caseRun) streamJoin() func(caseInput) {
	r.hasTime = true
	r.start(func(t *processor.Topology) {
		left, right := sides(t)
		w := windows.Within{Before: ms(r.Before), After: ms(r.After), Grace: ms(r.Grace)}
		writeRows(joinStreams(strings.TrimPrefix(r.op, "stream-stream-"), left, right, w, both), joinRow)
	})
	return r.send
}

func (r *caseRun) tableJoin() func(caseInput) {
	outer := func(_ string, l, r maybe) (joinedValues, error) { return both(l, r), nil }
	onLeft := func(key, l string, r maybe) (joinedValues, error) { return outer(key, some(l), r) }
	inner := func(key, l, r string) (joinedValues, error) { return onLeft(key, l, some(r)) }
	foreignKey := func(_, value string) (string, bool) {
		_, key, found := strings.Cut(value, r.Separator)
		return key, found
	}
	r.start(func(t *processor.Topology) {
		left, right := sides(t)
		table := right.ToTable(rights)
		switch r.op {
		case "stream-table-inner":
			writeRows(processor.JoinTable(left, table, inner), joinRow)
		case "stream-table-left":
			writeRows(processor.LeftJoinTable(left, table, onLeft), joinRow)
		case "table-table-inner":
			writeRows(processor.JoinTables(left.ToTable(lefts), table, inner), joinRow)
		case "table-table-left":
			writeRows(processor.LeftJoinTables(left.ToTable(lefts), table, onLeft), joinRow)
		case "table-table-outer":
			writeRows(processor.OuterJoinTables(left.ToTable(lefts), table, outer), joinRow)
		case "fk-inner":
			writeRows(processor.JoinForeignKey("fk", left.ToTable(lefts), table, foreignKey, inner), joinRow)
		case "fk-left":
			writeRows(processor.LeftJoinForeignKey("fk", left.ToTable(lefts), table, foreignKey, onLeft), joinRow)
		}
	})
	return r.send
}

// murmur2 gives the hash only if a repartition has put the key where it says.
func (r *caseRun) murmur2() func(caseInput) {
	const tasks = 13
	r.start(func(t *processor.Topology) {
		routed := caseIn.Read(t).Route("routed", caseIn.Keys(), caseIn.Values()).Partitions(tasks).ByKey()
		hashes := processor.Process(routed, "hash", func(c *processor.Context, emit processor.Emit[string, int32]) (processor.Handler[string, caseInput], error) {
			task, _ := c.Task()
			return func(r processor.Record[string, caseInput]) error {
				if hash := partition.Murmur2([]byte(r.Key)); int(hash&0x7fffffff)%tasks == task {
					emit(processor.WithValue(r, hash))
				}
				return nil
			}, nil
		})
		writeRows(hashes, func(key string, hash int32) caseRow { return caseRow{"key": key, "value": hash} })
	})
	return r.send
}

func (r *caseRun) storm(s processor.Stream[string, caseInput], w windows.Storm) processor.Stream[struct{}, caseRow] {
	extent := func(records int, duration int64) windows.Extent {
		if records > 0 {
			return windows.Records(records)
		}
		return windows.Time(ms(duration))
	}
	list := func(records iter.Seq[processor.Record[string, caseInput]]) []*string {
		var inputs []caseInput
		for record := range records {
			inputs = append(inputs, record.Value)
		}
		return inArrivalOrder(inputs)
	}
	w.Length, w.Slide = extent(r.SizeCount, r.Size), extent(r.AdvanceCount, r.Advance)
	data := s.Filter(func(_ string, in caseInput) bool { return in.Control == "" })
	rows, _ := windows.Evaluate(data, kstore.Define("held", caseIn.Keys(), caseIn.Values()), w,
		windows.Each(func(w *windows.Window[string, caseInput], emit func(struct{}, caseRow)) error {
			row := caseRow{"start": w.Start, "end": w.End, "value": list(w.All()), "new": list(w.New()), "expired": list(w.Expired())}
			if r.Aggregate == "count" {
				row["value"] = w.Len
			}
			emit(struct{}{}, row)
			return nil
		}))
	return rows
}

// stormClock has a record arrive during the millisecond that ends at its time.
func (r *caseRun) stormClock() func(caseInput) {
	d := r.start(func(t *processor.Topology) {
		r.storm(caseIn.Read(t), windows.Storm{Clock: processor.WallClock}).To(caseOut)
	}, processortest.StartAt(time.UnixMilli(-1)))
	advanceTo := func(now int64) { d.Advance(max(0, time.UnixMilli(now).Sub(d.Now()))) }
	return func(in caseInput) {
		if in.Control == "clock" {
			advanceTo(in.TS)
			return
		}
		advanceTo(in.TS - 1)
		r.send(in)
	}
}

// stormEvents has two apps, since Storm's watermark moves only on a tick. The first
// has a partition for each stream, and says on a tick what its watermark is. That
// goes to the second as a producer's watermark.
func (r *caseRun) stormEvents() func(caseInput) {
	ticks := processor.NewTopic("ticks", codec.None, codec.Int64)
	clock := r.start(func(t *processor.Topology) {
		ticker := processor.NewTicker("ticker", time.Second, processor.WallClock)
		timed := processor.NewTimerSet("timed", codec.None, processor.EventTime) // a watermark moves only for timers
		all := caseIn.WithLag(ms(r.Lag)).Read(t).Route("all", caseIn.Keys(), caseIn.Values()).Global()
		processor.Process(all, "watch", func(c *processor.Context, emit processor.Emit[struct{}, int64]) (processor.Handler[string, caseInput], error) {
			ticker.Open(c, func(int64) error {
				emit(processor.Record[struct{}, int64]{Value: c.Watermark()})
				return nil
			})
			return func(processor.Record[string, caseInput]) error { return nil }, nil
		}, ticker, timed).To(ticks)
	}, processortest.Partitions(max(1, len(r.Streams)), caseIn.Name()))

	r.hasTime = true
	r.start(func(t *processor.Topology) {
		s := caseIn.WithWatermarks(func(_ string, in caseInput) (int64, bool) { return in.TS, in.Control == "watermark" }).Read(t)
		if r.op == "storm-event-window" {
			r.storm(s, windows.Storm{AtEnd: true}).To(caseOut)
			return
		}
		r.SizeCount = 1 // a window is there only to find records late
		r.storm(s, windows.Storm{})
		writeRows(s.Filter(func(_ string, in caseInput) bool { return in.Control != "" }), func(string, caseInput) caseRow { return caseRow{} })
	})

	watermark := processor.NoTime
	return func(in caseInput) {
		switch in.Control {
		case "":
			processortest.SendTo(clock, caseIn, max(0, slices.Index(r.Streams, in.Side)), in.record())
			r.send(in)
			return
		case "tick":
			clock.Advance(time.Second)
			in.Control, in.TS = "watermark", processortest.Read(clock, ticks)[0].Value
		}
		if in.TS > watermark {
			watermark = in.TS
			r.send(in)
		}
	}
}
