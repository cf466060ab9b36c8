package windows_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

// shuffledAnswers returns what a backlog in one partition gives, however its tasks take turns.
func shuffledAnswers(t *testing.T, define func(texts) texts, backlog []click) (answers []string) {
	for seed := range uint64(12) {
		d := processortest.New(t, func(t *processor.Topology) { define(sortIn.Read(t)).To(shownResults) }, processortest.Partitions(4), processortest.Shuffled(seed))
		d.Together(func() { processortest.SendTo(d, sortIn, 0, backlog...) })
		d.Drain()
		var answer string
		for _, r := range processortest.Read(d, shownResults) {
			answer += r.Value + " "
			if len(r.Headers) > 0 {
				t.Errorf("a result has the headers %s", r.Headers)
			}
		}
		answers = append(answers, answer)
	}
	return slices.Compact(answers)
}

func TestRecordsOfOneTimeKeepTheirOrderThroughAnotherSort(t *testing.T) {
	var backlog []click
	for _, id := range strings.Fields("f b e a d c") {
		backlog = append(backlog, click{Key: "card", Value: id, Time: 100})
	}
	got := shuffledAnswers(t, func(s texts) texts {
		kept, _ := windows.Deduplicate(processor.KeyBy(s, func(_, id string) string { return id }), textStore("kept"), windows.Duplicates{Within: time.Hour})
		sorted, _ := windows.Sort(processor.KeyBy(kept, func(_, _ string) string { return "card" }), sortStore, 0)
		return sorted
	}, backlog)
	if want := []string{"f b e a d c "}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheResultsOfOneWindowAreSortedInOneOrder(t *testing.T) {
	got := shuffledAnswers(t, func(s texts) texts {
		counted := countedIn(windows.Tumbling{Size: time.Second, StampEnd: true}, true)(s)
		sorted, _ := windows.Sort(processor.Map(counted, func(key, _ string) (string, string, error) { return "all", key, nil }), sortStore, 0)
		return sorted
	}, slices.Concat(at("a", 110), at("b", 120), at("c", 130), at("d", 140), at("e", 150)))
	if len(got) != 1 || len(strings.Fields(got[0])) != 5 {
		t.Errorf("got %q, want one order of the five", got)
	}
}

func TestATombstoneWithNoEventTimeIsSortedAfterItsKeysRecords(t *testing.T) {
	timed := processor.NewTopic("timed", codec.String, codec.String).WithLag(time.Second).WithEventTime(func(_, value string) int64 {
		millis, _ := strconv.ParseInt(value, 10, 64)
		return millis
	})
	records := []click{{Key: "a", NullValue: true, Time: 9000}, {Key: "a", Value: "100", Time: 9100}, {Key: "a", NullValue: true, Time: 9150}, {Key: "a", Value: "200", Time: 9200}}
	for _, together := range []int{1, len(records)} {
		d := processortest.New(t, func(t *processor.Topology) {
			sorted, _ := windows.Sort(timed.Read(t), sortStore, sortGrace)
			sorted.To(shownResults)
		})
		for some := range slices.Chunk(records, together) {
			d.Together(func() { processortest.Send(d, timed, some...) })
		}
		d.Drain()
		var got []string
		for _, r := range processortest.Read(d, shownResults) {
			got = append(got, r.Value)
		}
		if fmt.Sprintf("%q", got) != `["" "100" "" "200"]` {
			t.Errorf("%d at a time give %q", together, got)
		}
	}
}

func TestOpenWindowsCannotChangeTheirStamps(t *testing.T) {
	define := func(stamped bool) func(*processor.Topology) {
		return func(t *processor.Topology) {
			countedIn(windows.Tumbling{Size: time.Second, StampEnd: stamped}, false)(sortIn.Read(t)).To(shownResults)
		}
	}
	d := processortest.New(t, define(true))
	processortest.Send(d, sortIn, at("a", 110)...)
	if err := d.TryUpgrade(define(false)); err == nil || !strings.Contains(err.Error(), "stamped") {
		t.Errorf("got %v, want a refusal", err)
	}
}
