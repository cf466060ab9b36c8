package windows_test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

type textWindow = windows.Window[string, string]

var (
	held    = kstore.Define("held", codec.String, codec.String)
	reports = processor.NewTopic("reports", codec.None, codec.String)
)

func values(records func(func(click) bool)) []string {
	list := []string{}
	for r := range records {
		list = append(list, r.Value)
	}
	return list
}

var report = windows.Each(func(w *textWindow, emit func(struct{}, string)) error {
	emit(struct{}{}, fmt.Sprint(w.Number, w.Start, w.End, w.Len, w.First.Offset, w.Last.Offset, values(w.All()), values(w.New()), values(w.Expired())))
	return nil
})

func readReports(d *processortest.Driver) []string {
	var rows []string
	for _, r := range processortest.Read(d, reports) {
		rows = append(rows, r.Value)
	}
	return rows
}

// An extent is a count, or else a time.
type extent struct {
	n       int64
	isCount bool
}

func (e extent) build() windows.Extent {
	if e.isCount {
		return windows.Records(int(e.n))
	}
	return windows.Time(ms(e.n))
}

func drawExtents(t *rapid.T) (length, slide extent) {
	length = extent{rapid.Int64Range(1, 6).Draw(t, "length"), rapid.Bool().Draw(t, "length is a count")}
	return length, extent{rapid.Int64Range(1, length.n).Draw(t, "slide"), rapid.Bool().Draw(t, "slide is a count")}
}

// stormModel reports the windows that end by a time. A record that has missed the
// window at its own time counts from the next millisecond on.
func stormModel(events []event, length, slide extent, until int64, missed func(event) bool) (rows []string) {
	due := func(e event) int64 {
		if missed(e) {
			return e.time + 1
		}
		return e.time
	}
	events = slices.Clone(events)
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(due(a), due(b))) })
	var previous []event
	only := func(these, notThose []event) (list ids) {
		for _, e := range these {
			if !slices.Contains(notThose, e) {
				list = append(list, e.id)
			}
		}
		return list
	}
	evaluate := func(so []event, end int64) {
		start := end - length.n
		if length.isCount {
			so = so[max(0, len(so)-int(length.n)):]
		} else {
			so = slices.DeleteFunc(slices.Clone(so), func(e event) bool { return e.time <= start })
		}
		if len(so) == 0 {
			return
		}
		if length.isCount {
			start = so[0].time - 1
		}
		rows = append(rows, fmt.Sprint(len(rows)+1, start, end, len(so), so[0].id, so[len(so)-1].id, only(so, nil), only(so, previous), only(previous, so)))
		previous = so
	}
	for n := int(slide.n); slide.isCount && n <= len(events); n += int(slide.n) {
		evaluate(events[:n], events[n-1].time)
	}
	for end := int64(0); !slide.isCount && end <= until; end += slide.n {
		evaluate(slices.DeleteFunc(slices.Clone(events), func(e event) bool { return due(e) > end }), end)
	}
	return rows
}

func numbered(events []event) (records []click) {
	for _, e := range events {
		records = append(records, click{Key: e.key, Value: strconv.Itoa(e.id), Time: e.time})
	}
	return records
}

func TestStormEventWindowsAgreeWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		length, slide := drawExtents(t)
		lag, atEnd := rapid.Int64Range(0, 4).Draw(t, "lag"), rapid.Bool().Draw(t, "at end")
		events := drawEvents(t, 1, false, length.n+lag)
		d := withDriver(t, 1, func(topology *processor.Topology) {
			w := windows.Storm{Length: length.build(), Slide: slide.build(), AtEnd: atEnd}
			results, _ := windows.Evaluate(clicks.WithLag(ms(lag)).Read(topology), held, w, report)
			results.To(reports)
		})
		play(t, d, events, func(_ int, batch []event) { processortest.Send(d, clicks, numbered(batch)...) })
		until := events[len(events)-1].watermark + 2*length.n
		d.AdvanceWatermark(until)
		if !atEnd {
			until--
		}

		missed := func(e event) bool { return atEnd && e.time == e.watermark-lag }
		var late []string
		events = slices.DeleteFunc(events, func(e event) bool {
			isLate := e.time < e.watermark-lag || missed(e) && length == slide && !slide.isCount && e.time%slide.n == 0
			if isLate {
				late = append(late, strconv.Itoa(e.id))
			}
			return isLate
		})
		same(t, "windows", readReports(d), stormModel(events, length, slide, until, missed)...)
		same(t, "late records", lateValues(d), late...)
	})
}

var epoch = processortest.StartAt(time.UnixMilli(0))

// arrive sends each event in the millisecond that ends at its time, which it sets.
func arrive(t *rapid.T, d *processortest.Driver, events []event, reach int64) {
	play(t, d, events, func(_ int, batch []event) {
		for len(batch) > 0 {
			d.Advance(ms(rapid.Int64Range(0, reach).Draw(t, "wait")))
			n := rapid.IntRange(1, min(len(batch), 4)).Draw(t, "together")
			processortest.Send(d, clicks, numbered(batch[:n])...)
			for _, e := range batch[:n] {
				events[e.id].time = d.Now().UnixMilli() + 1
			}
			batch = batch[n:]
		}
	})
	d.Advance(ms(2 * reach))
}

func TestStormClockWindowsAgreeWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		length, slide := drawExtents(t)
		events := drawEvents(t, 1, false, 5)
		d := processortest.New(t, func(topology *processor.Topology) {
			w := windows.Storm{Length: length.build(), Slide: slide.build(), Clock: processor.WallClock}
			results, _ := windows.Evaluate(clicks.Read(topology), held, w, report)
			results.To(reports)
		}, epoch)
		arrive(t, d, events, length.n+1)
		same(t, "windows", readReports(d), stormModel(events, length, slide, d.Now().UnixMilli(), func(event) bool { return false })...)
	})
}

func TestBatchesAgreeWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(0, 5).Draw(t, "size")
		every := rapid.Int64Range(int64(1-min(size, 1)), 6).Draw(t, "every")
		events := drawEvents(t, 1, false, 5)
		d := processortest.New(t, func(topology *processor.Topology) {
			windows.Batch(clicks.Read(topology), held, windows.Batches{Size: size, Every: ms(every)}, report).To(reports)
		}, epoch)
		arrive(t, d, events, every+1)

		var (
			want  []string
			batch ids
		)
		for i, e := range events {
			batch = append(batch, e.id)
			if len(batch) == size || every > 0 && (i+1 == len(events) || (e.time-1)/every != (events[i+1].time-1)/every) {
				want = append(want, fmt.Sprint(len(want)+1, events[batch[0]].time-1, e.time, len(batch), batch[0], e.id, batch, batch, ids{}))
				batch = nil
			}
		}
		same(t, "batches", readReports(d), want...)
		same(t, "stored entries, with the cursor", []int{d.StoredEntries()}, len(batch)+1)
	})
}

func TestStormWindowLargerThanTheCache(t *testing.T) {
	const length = 2500
	d := processortest.New(t, func(t *processor.Topology) {
		results, _ := windows.Evaluate(clicks.Read(t), held, windows.Storm{Length: windows.Time(ms(length))},
			windows.Each(func(w *textWindow, emit func(struct{}, string)) error {
				emit(struct{}{}, fmt.Sprint(w.End, len(values(w.All())), len(values(w.Expired()))))
				return nil
			}))
		results.To(reports)
	}, processortest.TinyCaches())
	processortest.Send(d, clicks, at("a", upTo(length+2)...)...)
	d.Drain()
	same(t, "windows", readReports(d), "0 1 0", "2500 2500 1", "5000 1 2500")
	same(t, "stored entries: the last window and the cursor", []int{d.StoredEntries()}, 2)
}

func TestWindowsGoOnAfterOneFails(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		results, _ := windows.Evaluate(clicks.Read(t), held, windows.Storm{Length: windows.Time(ms(20)), Slide: windows.Time(ms(10))},
			windows.Each(func(w *textWindow, emit func(struct{}, string)) error {
				emit(struct{}{}, fmt.Sprint(values(w.All())))
				if w.End == 20 {
					return errRefused
				}
				return nil
			}))
		results.To(reports)
	})
	processortest.Send(d, clicks, at("a", 5, 15)...)
	d.Drain()
	same(t, "windows", readReports(d), "[5]", "[15]")
	letters := processortest.Read(d, processortest.DeadLetters)
	if want := "the 2 records from test-clicks/0:0 to test-clicks/0:1: refused"; len(letters) != 1 || !strings.Contains(reasonOf(letters[0]), want) {
		t.Fatalf("the dead letters are %v, want one that says %q", letters, want)
	}
}

func TestDrainEndsWindowsThatNeverRunOut(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		results, _ := windows.Evaluate(clicks.Read(t), held, windows.Storm{Length: windows.Records(2), Slide: windows.Time(ms(10))},
			windows.Each(func(w *textWindow, emit func(struct{}, string)) error {
				emit(struct{}{}, fmt.Sprint(w.End, values(w.All())))
				return nil
			}))
		results.To(reports)
	})
	processortest.Send(d, clicks, at("a", 1, 2, 15)...)
	d.Drain()
	same(t, "windows", readReports(d), "10 [1 2]", "20 [2 15]")
}

func TestBatchKeepsRecordsWholeAcrossACrash(t *testing.T) {
	sent := []click{
		{Key: "a", Value: "1", Time: 7, Headers: []processor.Header{{Key: "h", Value: []byte("x")}, {Key: "null"}, {Key: "empty", Value: []byte{}}}},
		{NullKey: true, Value: "2", Time: 3},
		{Key: "c", NullValue: true, Time: 5},
		{Time: 9},
	}
	var got []click
	d := processortest.New(t, func(t *processor.Topology) {
		windows.Batch(clicks.Read(t), held, windows.Batches{Every: time.Second}, windows.Each(func(w *textWindow, _ func(struct{}, string)) error {
			got = slices.Collect(w.All())
			return nil
		})).To(reports)
	})
	processortest.Send(d, clicks, sent...)
	d.Crash()
	d.Advance(time.Second)
	if !reflect.DeepEqual(got, sent) {
		t.Fatalf("the batch is\n%+v, want\n%+v", got, sent)
	}
}
