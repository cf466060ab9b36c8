package windows_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

func joinInWindows(kind string, left, right textStream, w windows.Windows) (results processor.Stream[window, string]) {
	switch kind {
	case "inner":
		results, _ = windows.JoinInWindows(left, right, lefts, rights, w, func(_ window, l, r string) (string, error) { return l + "+" + r, nil })
	case "left":
		results, _ = windows.LeftJoinInWindows(left, right, lefts, rights, w, func(_ window, l string, r maybe) (string, error) { return plus(some(l), r), nil })
	default:
		results, _ = windows.OuterJoinInWindows(left, right, lefts, rights, w, func(_ window, l, r maybe) (string, error) { return plus(l, r), nil })
	}
	return results
}

var pairsOut = receipts.StampEventTime()

func readPairs(d *processortest.Driver) (rows []string) {
	for _, r := range processortest.Read(d, pairsOut) {
		rows = append(rows, fmt.Sprint(r.Key, " ", r.Value, " ", r.Time))
	}
	return rows
}

// pairsInWindows takes the events with odd IDs for the right side.
func pairsInWindows(kind string, l lattice, o outcome) (rows []string) {
	for w, events := range o.windows {
		add := func(value string, time int64) {
			if l.stamped {
				time = w.End - 1
			}
			rows = append(rows, fmt.Sprint(w, " ", value, " ", time))
		}
		for _, e := range events {
			others := slices.DeleteFunc(slices.Clone(events), func(other event) bool { return other.id%2 == e.id%2 })
			switch {
			case e.id%2 == 1 && len(others) == 0 && kind == "outer":
				add(fmt.Sprint("+", e.id), e.time)
			case e.id%2 == 1:
			case len(others) == 0 && kind != "inner":
				add(fmt.Sprint(e.id, "+"), e.time)
			default:
				for _, other := range others {
					add(fmt.Sprint(e.id, "+", other.id), max(e.time, other.time))
				}
			}
		}
	}
	return rows
}

func TestJoinInWindowsAgreesWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, kind := drawLattice(t), rapid.SampledFrom([]string{"inner", "left", "outer"}).Draw(t, "kind")
		l.stamped = rapid.Bool().Draw(t, "stamped")
		partitions := rapid.IntRange(1, 3).Draw(t, "partitions")
		d := withDriver(t, partitions, func(t *processor.Topology) {
			s := clicks.Read(t)
			if partitions > 1 {
				s = rekeyed(s)
			}
			sides := s.Branch(func(_, id string) bool { return id[len(id)-1]%2 == 0 })
			joinInWindows(kind, sides[0], sides[1], l.windows(windows.Final)).To(pairsOut)
		})
		events := drawEvents(t, partitions, false, l.size+l.grace)
		play(t, d, events, func(partition int, batch []event) {
			var input []click
			for _, e := range batch {
				input = append(input, click{Key: e.key, Value: strconv.Itoa(e.id), Time: e.time})
			}
			processortest.SendTo(d, clicks, partition, input...)
		})
		d.Drain()
		want := l.model(events)
		sameElements(t, "results", readPairs(d), pairsInWindows(kind, l, want))
		if late, stored := len(lateValues(d)), d.StoredEntries(); late != len(want.late) || stored != 0 {
			t.Fatalf("%d records are late, want %d; %d entries are left", late, len(want.late), stored)
		}
	})
}

// The pairs have 40 MB, and a step may write 8.
func TestAHotKeysWindowTakesManySteps(t *testing.T) {
	const each = 100
	padding := strings.Repeat(".", 2000)
	d := processortest.New(t, func(t *processor.Topology) {
		joinInWindows("inner", clicks.Read(t), others.Read(t), windows.Tumbling{Size: ms(10)}).To(pairsOut)
	}, processortest.Settings(func(s *config.Settings) { s.Memory = 64 << 20 }))
	var input []click
	var want []string
	for i := range each {
		input = append(input, click{Key: "hot", Value: fmt.Sprint(i, padding), Time: int64(i / 20)})
		for j := range each {
			want = append(want, fmt.Sprint(i, "+", j))
		}
	}
	processortest.Send(d, clicks, input...)
	processortest.Send(d, others, input...)
	d.Drain()
	var got []string
	for _, r := range processortest.Read(d, pairsOut) {
		got = append(got, strings.ReplaceAll(r.Value, padding, ""))
	}
	same(t, "pairs", got, want...)
}

// There are more records than one timer pairs or deletes.
func TestAPairThatFailsInAWindowCostsNoOther(t *testing.T) {
	const many = 5000
	mended := false
	d := processortest.New(t, func(t *processor.Topology) {
		results, _ := windows.JoinInWindows(clicks.Read(t), others.Read(t), lefts, rights, windows.Tumbling{Size: ms(many)}, func(_ window, l, _ string) (string, error) {
			if l == "7" && !mended {
				return "", errRefused
			}
			return l, nil
		})
		results.To(pairsOut)
	})
	processortest.Send(d, clicks, at("k", upTo(many)...)...)
	processortest.Send(d, others, at("k", 1)...)
	d.Drain()
	if results, stored := len(readPairs(d)), d.StoredEntries(); results != many-1 || stored != 0 {
		t.Errorf("there are %d results, and %d entries are left", results, stored)
	}
	mended = true
	d.Resend()
	same(t, "after the resend", readPairs(d), "{k 0 5000} 7 7")
}

func TestANullKeyIsUnmatchedInEachWindow(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		joinInWindows("left", clicks.Read(t), others.Read(t), windows.Hopping{Size: ms(20), Advance: ms(10), StampEnd: true}).To(pairsOut)
	})
	processortest.Send(d, clicks, click{NullKey: true, Value: "l", Time: 15})
	processortest.Send(d, others, click{NullKey: true, Value: "r", Time: 15})
	same(t, "results", readPairs(d), "{ 0 0} l+ 19", "{ 0 0} l+ 29")
}
