package windows_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

type textStream = processor.Stream[string, string]

var (
	lefts  = kstore.Define("lefts", codec.String, codec.String)
	rights = kstore.Define("rights", codec.String, codec.String)
	others = processor.NewTopic("others", codec.String, codec.String)
	joined = processor.NewTopic("joined", codec.String, codec.String).StampEventTime()
)

type maybe = processor.Optional[string]

func some(value string) maybe { return maybe{Value: value, Present: true} }

// joinStreams builds an inner, left or outer join from one function.
func joinStreams[O any](kind string, left, right textStream, w windows.Within, join func(l, r maybe) O) (results processor.Stream[string, O]) {
	switch kind {
	case "inner":
		results, _ = windows.Join(left, right, lefts, rights, w, func(_, l, r string) (O, error) { return join(some(l), some(r)), nil })
	case "left":
		results, _ = windows.LeftJoin(left, right, lefts, rights, w, func(_, l string, r maybe) (O, error) { return join(some(l), r), nil })
	case "outer":
		results, _ = windows.OuterJoin(left, right, lefts, rights, w, func(_ string, l, r maybe) (O, error) { return join(l, r), nil })
	}
	return results
}

func plus(l, r maybe) string { return l.Value + "+" + r.Value }

func readJoined(d *processortest.Driver) (rows []string) {
	for _, r := range processortest.Read(d, joined) {
		rows = append(rows, fmt.Sprint(r.Key, " ", r.Value, " ", r.Time))
	}
	return rows
}

func lateValues(d *processortest.Driver) (values []string) {
	for _, r := range processortest.Read(d, processortest.Late) {
		values = append(values, r.Value)
	}
	return values
}

// A sided event's value starts with L or R.
type sided struct {
	event
	right bool
}

func (e sided) value() string {
	return fmt.Sprint(map[bool]string{false: "L", true: "R"}[e.right], e.id)
}

func joinModel(kind string, events []sided, before, after, grace int64) (rows, late []string) {
	lastOpen := func(e sided) int64 {
		if e.right {
			return e.time + before + grace
		}
		return e.time + after + grace
	}
	// A record is accepted for as long as the window of its latest possible match is open.
	lastAccepted := func(e sided) int64 {
		latest := sided{event{time: e.time + after}, true}
		if e.right {
			latest = sided{event{time: e.time + before}, false}
		}
		return lastOpen(latest)
	}
	waitsUntil := func(e sided) int64 {
		if e.watermark > lastOpen(e) {
			return lastAccepted(e)
		}
		return lastOpen(e)
	}
	events = slices.DeleteFunc(slices.Clone(events), func(e sided) bool {
		if e.watermark > lastAccepted(e) {
			late = append(late, e.value())
		}
		return e.watermark > lastAccepted(e)
	})
	matched := map[sided]bool{}
	for _, l := range events {
		for _, r := range events {
			if !l.right && r.right && l.key == r.key && l.time-before <= r.time && r.time <= l.time+after {
				rows = append(rows, fmt.Sprint(l.key, " ", l.value(), "+", r.value(), " ", max(l.time, r.time)))
				matched[l] = matched[l] || r.watermark <= waitsUntil(l)
				matched[r] = matched[r] || l.watermark <= waitsUntil(r)
			}
		}
	}
	for _, e := range events {
		switch {
		case matched[e]:
		case !e.right && kind != "inner":
			rows = append(rows, fmt.Sprint(e.key, " ", e.value(), "+ ", e.time))
		case e.right && kind == "outer":
			rows = append(rows, fmt.Sprint(e.key, " +", e.value(), " ", e.time))
		}
	}
	return rows, late
}

// The model's partitions are those of one topic that is branched, or else the even
// ones are the left topic's and the odd ones the right's.
func TestJoinsAgreeWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, after := rapid.Int64Range(0, 5).Draw(t, "before"), rapid.Int64Range(0, 5).Draw(t, "after")
		grace, kind := rapid.Int64Range(0, 3).Draw(t, "grace"), rapid.SampledFrom([]string{"inner", "left", "outer"}).Draw(t, "kind")
		partitions, topics := rapid.IntRange(1, 2).Draw(t, "partitions"), rapid.IntRange(1, 2).Draw(t, "topics")
		events := drawEvents(t, partitions*topics, false, before+after+grace)
		var sides []sided
		for _, e := range events {
			sides = append(sides, sided{e, topics == 2 && e.partition%2 == 1 || topics == 1 && rapid.Bool().Draw(t, "right")})
		}
		d := withDriver(t, partitions, func(topology *processor.Topology) {
			var both []textStream
			if topics == 2 {
				both = []textStream{clicks.Read(topology), others.Read(topology)}
			} else {
				both = clicks.Read(topology).Branch(func(_, v string) bool { return v[0] == 'L' }, func(_, v string) bool { return v[0] == 'R' })
			}
			if partitions > 1 {
				both = []textStream{rekeyed(both[0]), rekeyed(both[1])}
			}
			joinStreams(kind, both[0], both[1], windows.Within{Before: ms(before), After: ms(after), Grace: ms(grace)}, plus).To(joined)
		})
		play(t, d, events, func(partition int, batch []event) {
			var records []click
			for _, e := range batch {
				records = append(records, click{Key: e.key, Value: sides[e.id].value(), Time: e.time})
			}
			processortest.SendTo(d, []processor.Topic[string, string]{clicks, others}[partition%topics], partition/topics, records...)
		})
		d.Drain()

		rows, late := joinModel(kind, sides, before, after, grace)
		sameElements(t, "results", readJoined(d), rows)
		sameElements(t, "late records", lateValues(d), late)
		if n := d.StoredEntries(); n != 0 {
			t.Fatalf("%d entries are stored after every window has closed", n)
		}
	})
}

func TestUnmatchedRecordsOutliveOneThatFails(t *testing.T) {
	const waiting, bad = 1000, "500"
	d := processortest.New(t, func(t *processor.Topology) {
		results, _ := windows.LeftJoin(clicks.Read(t), others.Read(t), lefts, rights, windows.Within{After: ms(waiting)},
			func(_, l string, _ maybe) (string, error) {
				if l == bad {
					return "", errRefused
				}
				return l, nil
			})
		results.To(joined)
	}, processortest.TinyCaches())
	var want []string
	for time := range int64(waiting) {
		if fmt.Sprint(time) != bad {
			want = append(want, fmt.Sprint("a ", time, " ", time))
		}
	}
	processortest.Send(d, clicks, at("a", upTo(waiting)...)...)
	d.Drain()
	same(t, "results", readJoined(d), want...)
	if n := len(processortest.Read(d, processortest.DeadLetters)); n != 1 {
		t.Fatalf("%d dead letters, want 1", n)
	}
}

func TestARecordJoinsWhileItsMatchesWindowIsOpen(t *testing.T) {
	for kind, unmatched := range map[string][]string{"inner": nil, "left": {"other X+ 1003"}, "outer": {"lone +b 1000", "other X+ 1003"}} {
		d := processortest.New(t, func(t *processor.Topology) {
			joinStreams(kind, clicks.Read(t), others.Read(t), windows.Within{After: ms(100)}, plus).To(joined)
		})
		processortest.Send(d, clicks, click{Key: "k", Value: "A", Time: 1000}, click{Key: "other", Value: "X", Time: 1003})
		d.AdvanceWatermark(1003)
		processortest.Send(d, others, click{Key: "k", Value: "a", Time: 1000}, click{Key: "lone", Value: "b", Time: 1000}, click{Key: "k", Value: "old", Time: 902})
		d.Drain()
		sameElements(t, kind, readJoined(d), append(unmatched, "k A+a 1000"))
		same(t, "late records", lateValues(d), "old")
	}
}

func TestAJoinsResultsAreNotLateForTheNextWindow(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		pairs := joinStreams("outer", clicks.Read(t), others.Read(t), windows.Within{Before: ms(10), After: ms(10)}, plus)
		results, _ := windows.Count(pairs, counts, windows.Tumbling{Size: ms(1)})
		results.To(totals)
	})
	d.AdvanceWatermark(120)
	processortest.Send(d, clicks, slices.Concat(at("k", 100), at("lone", 100))...)
	processortest.Send(d, others, at("k", 100)...)
	d.Drain()
	same(t, "results", readTotals(d), "k 100..101: 1", "lone 100..101: 1")
}
