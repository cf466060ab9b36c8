package windows_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

func TestOpenWindowsKeepTheirEmitMode(t *testing.T) {
	for _, shape := range []func(windows.Emit) windows.Windows{
		func(emit windows.Emit) windows.Windows { return windows.Tumbling{Size: time.Second, Emit: emit} },
		func(emit windows.Emit) windows.Windows { return windows.Sliding{Size: time.Second, Emit: emit} },
		func(emit windows.Emit) windows.Windows {
			return windows.Hopping{Size: 2 * time.Second, Advance: time.Second, Emit: emit}
		},
	} {
		emitting := func(emit windows.Emit) func(*processor.Topology) {
			return func(t *processor.Topology) {
				results, _ := windows.Count(clicks.Read(t), counts, shape(emit))
				results.To(totals)
			}
		}
		d := processortest.New(t, emitting(windows.Final))
		processortest.Send(d, clicks, hundredKeys()...)
		for _, next := range []func(*processor.Topology){emitting(windows.Latest), func(t *processor.Topology) { clicks.Read(t).To(shown) }} {
			if err := d.TryUpgrade(next); err == nil || !strings.Contains(err.Error(), "--drain") {
				t.Errorf("%T: over open windows, the upgrade gives %v", shape(0), err)
			}
		}
		d.Drain()
		if n := len(readTotals(d)); n != 100 {
			t.Errorf("%T: there are %d results", shape(0), n)
		}
		d.Upgrade(emitting(windows.Latest))
		processortest.Send(d, clicks, at("k", 9000)...)
		d.Upgrade(emitting(windows.Updates))
	}
}

func TestAnAddedInputOpensNoWindowAgain(t *testing.T) {
	more := processor.NewTopic("more", codec.String, codec.String)
	counting := func(read func(*processor.Topology) processor.Stream[string, string]) func(*processor.Topology) {
		return func(t *processor.Topology) {
			results, _ := windows.Count(read(t), counts, windows.Tumbling{Size: 10 * time.Millisecond})
			results.To(totals)
		}
	}
	d := processortest.New(t, counting(clicks.Read))
	processortest.Send(d, clicks, at("k", 1, 2, 25)...)
	d.Upgrade(counting(func(t *processor.Topology) processor.Stream[string, string] {
		return clicks.Read(t).Merge(more.Read(t))
	}))
	processortest.Send(d, more, at("k", 3, 26)...)
	processortest.Send(d, clicks, at("k", 4)...)
	d.Drain()
	got, late := readTotals(d), processortest.Read(d, processortest.Late)
	if !slices.Equal(got, []string{"k 0..10: 2", "k 20..30: 2"}) || len(late) != 2 {
		t.Errorf("the results are %q, with %d late records", got, len(late))
	}
}

func TestAnUnfinishedBatchIsNotLeftBehind(t *testing.T) {
	d := processortest.New(t, pairs("first", nil))
	processortest.Send(d, clicks, at("k", 1)...)
	if err := d.TryUpgrade(pairs("second", nil)); err == nil || !strings.Contains(err.Error(), "--abandon first ") {
		t.Errorf("the upgrade gives %v", err)
	}
	processortest.Send(d, clicks, at("k", 2)...)
	d.Upgrade(pairs("second", nil))
	expectShown(t, d, "k=1", "k=2")
}
