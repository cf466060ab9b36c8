package windows_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

func TestBadSettingsAreRefused(t *testing.T) {
	type define = func(textStream)
	const second = time.Second
	count := func(w windows.Windows) define { return func(s textStream) { windows.Count(s, counts, w) } }
	storm := func(w windows.Storm) define { return func(s textStream) { windows.Evaluate(s, held, w, report) } }
	batch := func(b windows.Batches) define { return func(s textStream) { windows.Batch(s, held, b, report) } }
	join := func(w windows.Within) define { return func(s textStream) { joinStreams("outer", s, s, w, plus) } }
	joinIn := func(w windows.Windows) define { return func(s textStream) { joinInWindows("outer", s, s, w) } }
	top := func(w windows.Windows, n int) define { return func(s textStream) { rankCounts(counted(w)(s), n) } }
	add := func(a, b string) (string, error) { return a + b, nil }
	for _, test := range []struct {
		define define
		want   string
	}{
		{count(windows.Tumbling{}), "the size is 0s: it must be at least 1ms"},
		{count(windows.Tumbling{Size: 1500 * time.Microsecond}), "whole number of milliseconds"},
		{count(windows.Tumbling{Size: second, Grace: -second}), "the grace is -1s"},
		{count(windows.Tumbling{Size: second, Emit: 7}), "Emit is 7"},
		{count(windows.Hopping{Size: second}), "the advance is 0s"},
		{count(windows.Hopping{Size: second, Advance: 2 * second}), "is more than the size"},
		{count(windows.Hopping{Size: time.Hour, Advance: time.Millisecond}), "advance by more"},
		{count(windows.Tumbling{Size: second, Offset: time.Microsecond}), "the offset is 1µs"},
		{count(windows.Tumbling{Size: second, Clock: 5}), "Clock is 5"},
		{count(windows.Tumbling{Size: second, Grace: second, Clock: processor.WallClock}), "no record is late on the wall clock"},
		{count(windows.Cumulating{Size: second}), "the step is 0s"},
		{count(windows.Cumulating{Size: 3 * second, Step: 2 * second}), "a whole number of steps"},
		{count(windows.Cumulating{Size: time.Hour, Step: time.Millisecond}), "step by more"},
		{count(windows.Calendar{Zone: time.UTC}), "the period must be"},
		{count(windows.Calendar{Period: windows.WeekFrom(-1), Zone: time.UTC}), "the period must be"},
		{count(windows.Calendar{Period: windows.WeekFrom(7), Zone: time.UTC}), "the period must be"},
		{count(windows.Calendar{Period: windows.Day}), "there is no zone"},
		{count(windows.Calendar{Period: windows.Day, Zone: time.Local}), "differs between machines"},
		{count(windows.Calendar{Period: windows.Day, Zone: time.UTC, DayStart: 24 * time.Hour}), "under 24h"},
		{joinIn(windows.Session{Gap: second}), "use Join and Within"},
		{joinIn(windows.Tumbling{Size: second, Emit: windows.Latest}), "leave Emit out"},
		{joinIn(windows.Tumbling{Size: second, Clock: processor.WallClock}), "must be on event time"},
		{top(windows.Tumbling{Size: second}, 0), "from 1 to 1000"},
		{top(windows.Tumbling{Size: second, Emit: windows.Updates}, 1), "would count every version"},
		{top(windows.Tumbling{Size: second, Clock: processor.WallClock}, 1), "cannot be ranked"},
		{top(windows.Cumulating{Size: 2 * second, Step: second}, 1), "set StampEnd"},
		{count(windows.Sliding{Size: -second}), "the size is -1s"},
		{count(windows.Sliding{Size: second, Grace: -time.Hour}), "the grace is -1h"},
		{count(windows.Session{}), "the gap is 0s"},
		{func(s textStream) { windows.Fold(s, held, windows.Session{Gap: second}, add) }, "use FoldSessions"},
		{func(s textStream) { windows.Fold(rekeyed(s), held, windows.Sliding{Size: second}, add) }, "add a Repartition"},
		{join(windows.Within{Before: -second}), "the time before is -1s"},
		{join(windows.Within{After: -second}), "the time after is -1s"},
		{join(windows.Within{Grace: -second}), "the grace is -1s"},
		{func(s textStream) {
			windows.Join(s, s, lefts, lefts, windows.Within{}, func(_, l, r string) (string, error) { return add(l, r) })
		}, "a store of its own"},
		{storm(windows.Storm{}), "the length is 0"},
		{storm(windows.Storm{Length: windows.Records(2), Slide: windows.Records(-1)}), "the slide is -1"},
		{storm(windows.Storm{Length: windows.Time(-second)}), "the length is -1s"},
		{storm(windows.Storm{Length: windows.Records(2), Slide: windows.Records(3)}), "is more than the length"},
		{storm(windows.Storm{Length: windows.Time(second), Slide: windows.Time(2 * second)}), "is more than the length"},
		{storm(windows.Storm{Length: windows.Records(1), Clock: 5}), "Clock is 5"},
		{batch(windows.Batches{}), "give a size, a time or both"},
		{batch(windows.Batches{Size: -1, Every: second}), "give a size, a time or both"},
		{batch(windows.Batches{Every: -second}), "the time between batches is -1s"},
	} {
		_, err := plan.Build(func(t *processor.Topology) { test.define(clicks.Read(t)) })
		if !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("the error is %v, want one with %q", err, test.want)
		}
	}
}

func TestJoinTakesTopicsOfDifferentWidths(t *testing.T) {
	d := processortest.New(t, joinOfTwoTopics, processortest.Partitions(8, "clicks"), processortest.Partitions(2, "others"))
	for _, key := range strings.Fields("a b c d e f g h") {
		processortest.Send(d, clicks, at(key, 1)...)
		processortest.Send(d, others, at(key, 1)...)
	}
	if got := processortest.Read(d, joined); len(got) != 8 {
		t.Errorf("the results are %v, want one for each of 8 keys", got)
	}
}

func joinOfTwoTopics(t *processor.Topology) {
	joinStreams("inner", clicks.Read(t), others.Read(t), windows.Within{}, plus).To(joined)
}

func TestJoinFindsAKeyInAnyPartition(t *testing.T) {
	d := processortest.New(t, joinOfTwoTopics, processortest.Partitions(2))
	processortest.Send(d, clicks, at("a", 1)...)
	for partition := range 2 {
		processortest.SendTo(d, others, partition, at("a", 1)...)
	}
	if got := processortest.Read(d, joined); len(got) != 2 {
		t.Errorf("the results are %v, want one for each partition's record", got)
	}
}
