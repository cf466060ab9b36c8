package processor_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

type sending struct {
	to processor.Topic[string, string]
	text
}

// everyWay expects the same results record by record and as a backlog, on one partition and three.
func everyWay(t *testing.T, define func(*processor.Topology), records []sending, want ...string) {
	t.Helper()
	for seed := range uint64(8) {
		d := processortest.New(t, define, processortest.Partitions(1+2*int(seed/2%2)), processortest.Shuffled(seed))
		send := func() {
			for _, r := range records {
				processortest.Send(d, r.to, r.text)
			}
		}
		if seed%2 == 0 {
			send()
		} else {
			d.Together(send)
		}
		expectAnyOrder(t, processortest.Read(d, output), want...)
	}
}

func TestAReKeyedBacklogMeetsTheRowsOfItsTime(t *testing.T) {
	var (
		records []sending
		want    []string
	)
	for i := range int64(100) {
		records = append(records, sending{rightTopic, text{Key: "EUR", Value: fmt.Sprint(i), Time: 1000 * i}}, sending{leftTopic, text{Key: "eur", Value: fmt.Sprint(i), Time: 1000*i + 500}})
		want = append(want, fmt.Sprintf("EUR=%d+%[1]d", i))
	}
	upper := func(s stream, name string) stream {
		return processor.KeyBy(s, func(key, _ string) string { return strings.ToUpper(key) }).Repartition(name, codec.String, codec.String)
	}
	everyWay(t, func(t *processor.Topology) {
		processor.JoinTable(upper(leftTopic.Read(t), "orders"), rightTopic.Read(t).ToTable(rightRows), pair).To(output)
	}, records, want...)
	everyWay(t, func(t *processor.Topology) {
		processor.JoinTable(upper(leftTopic.Read(t), "orders"), upper(rightTopic.Read(t), "rates").ToTable(rightRows), pair).To(output)
	}, records, want...)
}

func timeInValue(topic processor.Topic[string, string]) processor.Topic[string, string] {
	return topic.WithEventTime(func(_, value string) int64 {
		time, _ := strconv.ParseInt(value, 10, 64)
		return time
	})
}

func TestATombstoneHasATimeOfItsOwn(t *testing.T) {
	define := func(t *processor.Topology) {
		processor.LeftJoinTable(timeInValue(leftTopic).Read(t), timeInValue(rightTopic).Read(t).ToTable(rightRows), leftPair).To(output)
	}
	everyWay(t, define, []sending{
		{rightTopic, text{Key: "k", Value: "1000", Time: 1000}}, {leftTopic, text{Key: "k", Value: "5000", Time: 5000}},
		{rightTopic, text{Key: "k", NullValue: true, Time: 9000}}, {leftTopic, text{Key: "k", Value: "9500", Time: 9500}},
	}, "k=5000+1000", "k=9500+-")

	const loaded = 1_700_000_000_000 // long after the events
	everyWay(t, define, []sending{
		{rightTopic, text{Key: "k", Value: "1000", Time: loaded}}, {leftTopic, text{Key: "k", Value: "5000", Time: loaded}},
		{rightTopic, text{Key: "k", NullValue: true, Time: loaded}}, {rightTopic, text{Key: "k", Value: "7000", Time: loaded}},
		{leftTopic, text{Key: "k", Value: "8000", Time: loaded}},
	}, "k=5000+1000", "k=8000+7000")
}

func hourly(n int64) (records []sending) {
	for hour := range n {
		records = append(records, sending{input, text{Key: "k", Value: fmt.Sprint(hour), Time: hour * time.Hour.Milliseconds()}})
	}
	return records
}

func TestARecordSeesTTLsByItsOwnWatermark(t *testing.T) {
	seen := kstore.Define("seen", codec.String, codec.None, kstore.EventTTL(10*time.Minute))
	everyWay(t, func(t *processor.Topology) {
		process(input.Read(t).Repartition("moved", codec.String, codec.String), func(c *processor.Context, emit emitText) handleText {
			ids := seen.Open(c)
			return func(r text) error {
				_, repeat := ids.Get(r.Key)
				for range ids.All() {
					repeat = true
				}
				if !repeat {
					ids.Put(r.Key, struct{}{})
					emit(r)
				}
				return nil
			}
		}, seen).To(output)
	}, hourly(5), "k=0", "k=1", "k=2", "k=3", "k=4")
}

// timingOut says of each record whether the timer of the one before has fired.
func timingOut(t *processor.Topology) {
	open, timers := kstore.Define("open", codec.String, codec.None), processor.NewTimerSet("timers", codec.String, processor.EventTime)
	process(input.Read(t).Repartition("moved", codec.String, codec.String), func(c *processor.Context, emit emitText) handleText {
		keys := open.Open(c)
		deadlines := timers.Open(c, func(key string, _ int64) error {
			keys.Delete(key)
			emit(text{Key: key, Value: "timed out"})
			return nil
		})
		return func(r text) error {
			_, found := keys.Get(r.Key)
			emit(text{Key: r.Key, Value: fmt.Sprint("open ", found, ", late ", r.Time < c.RecordWatermark())})
			keys.Put(r.Key, struct{}{})
			deadlines.Set(r.Key, r.Time+1000)
			return nil
		}
	}, open, timers).To(output)
}

func TestARecordFindsItsKeysTimersFiredByItsOwnWatermark(t *testing.T) {
	const fresh, fired = "k=open false, late false", "k=timed out"
	everyWay(t, timingOut, hourly(3), fresh, fired, fresh, fired, fresh)

	d := processortest.New(t, timingOut, processortest.Partitions(2))
	processortest.SendTo(d, input, 0, text{Key: "k", Time: 0}, text{Key: "k", Time: 5000})
	d.Crash()
	processortest.SendTo(d, input, 1, text{Key: "k", Time: 900})
	expect(t, processortest.Read(d, output), fresh, fired, fresh, "k=open true, late true")
	d.Drain()
	expect(t, processortest.Read(d, output), fired, fired)
	if left := d.StoredEntries(); left != 0 {
		t.Errorf("%d entries are left", left)
	}
}

func TestARecordMeetsTheTableOfItsOwnFold(t *testing.T) {
	records := []sending{{input, text{Key: "k", Value: "1"}}, {input, text{Key: "k", Value: "2"}}, {input, text{Key: "k", Value: "3"}}}
	same, moved := func(s stream, _ string) stream { return s }, func(s stream, name string) stream { return s.Repartition(name, codec.String, codec.String) }
	want := []string{"k=1+-", "k=2+1", "k=3+12"}
	for _, hops := range [][2]func(stream, string) stream{{same, same}, {moved, same}, {moved, moved}, {same, moved}} {
		everyWay(t, func(t *processor.Topology) {
			in := input.Read(t)
			folded := processor.Fold(hops[0](in, "folded"), leftRows, func(all, value string) (string, error) { return all + value, nil })
			processor.LeftJoinTable(hops[1](in, "joined"), folded.ToTable(rightRows), leftPair).To(output)
		}, records, want...)
	}
}

func TestATableWaitsForCallsThatAreOlder(t *testing.T) {
	everyWay(t, func(t *processor.Topology) {
		orders := calling(leftTopic.Read(t), asyncStep{}, func(_ context.Context, _, value string) (string, error) { return value, nil })
		processor.JoinTable(orders, rightTopic.Read(t).ToTable(rightRows), pair).To(output)
	}, []sending{
		{rightTopic, text{Key: "k", Value: "5", Time: 1000}}, {leftTopic, text{Key: "k", Value: "order", Time: 2000}}, {rightTopic, text{Key: "k", Value: "9", Time: 3000}},
	}, "k=order+5")
}

func TestAStreamMeetsAForeignKeyJoinsRowsOfItsTime(t *testing.T) {
	joined := kstore.Define("joined", codec.String, codec.String)
	var (
		records []sending
		want    []string
	)
	for i := range int64(6) {
		records = append(records,
			sending{rightTopic, text{Key: fmt.Sprint(i % 2), Value: fmt.Sprint("r", i), Time: 10 * i}},
			sending{leftTopic, text{Key: "k", Value: fmt.Sprint("l", i, "|", i%2), Time: 10*i + 1}}, sending{input, text{Key: "k", Value: "s", Time: 10*i + 2}})
		want = append(want, fmt.Sprintf("k=s+l%d|%d+r%[1]d", i, i%2))
	}
	for _, moved := range []bool{false, true} {
		everyWay(t, func(t *processor.Topology) {
			rows := processor.JoinForeignKey("fk", leftTopic.Read(t).ToTable(leftRows), rightTopic.Read(t).ToTable(rightRows), afterBar, pair)
			if moved {
				rows = rows.Repartition("moved", codec.String, codec.String)
			}
			processor.JoinTable(input.Read(t), rows.ToTable(joined), pair).To(output)
		}, records, want...)
	}
}

func TestARunningResultsTimeNeverGoesBack(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) { processor.Count(input.Read(t), counts).To(totals.StampEventTime()) })
	var got []string
	for _, r := range []text{{Key: "a", Time: 5000}, {Key: "a", Time: 1000}, {Key: "b", Time: 2000}} {
		processortest.Send(d, input, r)
		d.Crash()
		result := processortest.Read(d, totals)[0]
		got = append(got, fmt.Sprint(result.Key, "=", result.Value, "@", result.Time))
	}
	if want := "[a=1@5000 a=2@5000 b=1@2000]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func countingMinutes(t *processor.Topology) {
	sums, _ := windows.Count(input.Read(t), counts, windows.Tumbling{Size: time.Minute})
	processor.KeyBy(sums, func(k windows.Key[string], _ int64) string { return k.Key }).To(totals)
}

func TestOneWrongClockMakesNothingLate(t *testing.T) {
	for _, ago := range []time.Duration{0, 30 * time.Minute} { // live, and in a backlog
		d := processortest.New(t, countingMinutes)
		start := d.Now().Add(-ago)
		processortest.Send(d, input, text{Key: "wrong", Time: d.Now().Add(50 * time.Minute).UnixMilli()})
		for i := range 100 {
			d.Advance(time.Second)
			processortest.Send(d, input, text{Key: "right", Time: start.Add(time.Duration(i) * time.Second).UnixMilli()})
		}
		expect(t, processortest.Read(d, totals), "right=60")
		d.Drain()
		expect(t, processortest.Read(d, totals), "right=40", "wrong=1")
		expect(t, processortest.Read(d, processortest.Late))
	}
}

func TestWindowsCloseByTheWallClockWhenEveryClockIsAhead(t *testing.T) {
	d := processortest.New(t, countingMinutes)
	for i := range 3 {
		processortest.Send(d, input, text{Key: fmt.Sprint(i), Time: d.Now().Add(time.Duration(5+i) * time.Minute).UnixMilli()})
	}
	d.Advance(6 * time.Minute)
	expect(t, processortest.Read(d, totals))
	d.Advance(10 * time.Second)
	expect(t, processortest.Read(d, totals), "0=1")
	d.Advance(time.Minute)
	expect(t, processortest.Read(d, totals), "1=1")
}

func TestOneWrongClockHoldsBackNoneOfItsPartition(t *testing.T) {
	hourAhead := time.Date(2030, 1, 1, 1, 0, 0, 0, time.UTC).UnixMilli()
	for _, wrong := range []int{6, 7} { // a rate, and an order
		var (
			records []sending
			want    []string
		)
		for i := range int64(10) {
			records = append(records, sending{rightTopic, text{Key: "k", Value: fmt.Sprint(i), Time: 1000 * i}}, sending{leftTopic, text{Key: "k", Value: fmt.Sprint(i), Time: 1000*i + 500}})
			want = append(want, fmt.Sprintf("k=%d+%[1]d", i))
		}
		records[wrong].Time = hourAhead
		everyWay(t, streamTableJoin, records, want...)
		everyWay(t, func(t *processor.Topology) {
			processor.JoinTable(leftTopic.Read(t).Repartition("moved", codec.String, codec.String), rightTopic.Read(t).ToTable(rightRows), pair).To(output)
		}, records, want...)
	}
}

func TestAClockThatWasWrongLongAgoHoldsBackNoneOfItsPartition(t *testing.T) {
	for _, wrong := range [][]int{{0}, {6}, {7}, {6, 8}, {6, 7, 14}} { // rates are even, and orders odd
		var (
			records []sending
			want    []string
		)
		for i := range int64(20) {
			records = append(records, sending{rightTopic, text{Key: "k", Value: fmt.Sprint(i), Time: 1000 * i}}, sending{leftTopic, text{Key: "k", Value: fmt.Sprint(i), Time: 1000*i + 500}})
			want = append(want, fmt.Sprintf("k=%d+%[1]d", i))
		}
		for n, i := range wrong {
			records = slices.Insert(records, i+n, sending{records[i+n].to, text{Key: fmt.Sprint("other", i), Value: "wrong", Time: time.Hour.Milliseconds()}})
		}
		everyWay(t, streamTableJoin, records, want...)
		everyWay(t, func(t *processor.Topology) {
			processor.JoinTable(leftTopic.Read(t).Repartition("moved", codec.String, codec.String), rightTopic.Read(t).ToTable(rightRows), pair).To(output)
		}, records, want...)
	}
}

func TestAStragglerBringsNoRowForward(t *testing.T) {
	minutes := time.Minute.Milliseconds()
	everyWay(t, streamTableJoin, []sending{
		{rightTopic, text{Key: "k", Value: "old"}},
		{leftTopic, text{Key: "k", Value: "order", Time: 50 * minutes}},
		{rightTopic, text{Key: "k", Value: "new", Time: 100 * minutes}},
		{rightTopic, text{Key: "k", Value: "straggler", Time: 10 * minutes}},
	}, "k=order+old")
}
