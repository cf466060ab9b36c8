package windows_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/tables"
	"github.com/weirstream/weir/windows"
)

type ranked = tables.Row[string, int64]

var (
	leaders     = kstore.Define("leaders", codec.String, codec.Int64)
	leaderboard = processor.NewTopic("leaderboard", windows.KeyCodec(codec.String), codec.JSON[[]ranked]()).StampEventTime()
	highest     = tables.Descending(func(_ string, n int64) int64 { return n })
)

// rankCounts groups the keys by their first letters.
func rankCounts(results countStream, n int) {
	rankings, _ := windows.TopNBy(results, leaders, codec.String, func(key string, _ int64) string { return key[:1] }, n, highest)
	rankings.To(leaderboard)
}

func readRankings(d *processortest.Driver) (rows []string) {
	for _, r := range processortest.Read(d, leaderboard) {
		rows = append(rows, fmt.Sprint(r.Key, r.Value, r.Time))
	}
	return rows
}

// rankingsOf sorts all of each window's counts. Inside is 1 if a window holds its end.
func rankingsOf(o outcome, n int, inside int64) (rows []string) {
	groups := map[window][]ranked{}
	for w, events := range o.windows {
		group := window{Key: w.Key[:1], Start: w.Start, End: w.End}
		groups[group] = append(groups[group], ranked{Key: w.Key, Value: int64(len(events))})
	}
	for group, all := range groups {
		slices.SortFunc(all, func(a, b ranked) int { return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Key, b.Key)) })
		rows = append(rows, fmt.Sprint(group, all[:min(n, len(all))], group.End-1+inside))
	}
	return rows
}

func TestTopNAgreesWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, n, partitions := drawLattice(t), rapid.IntRange(1, 3).Draw(t, "n"), rapid.IntRange(1, 3).Draw(t, "partitions")
		l.stamped = l.cumulates || rapid.Bool().Draw(t, "stamped")
		events := drawEvents(t, partitions, true, l.size+l.grace)
		for i := range events { // each key stays in one partition, as the models of sessions and sliding windows need
			events[i].key = rapid.SampledFrom([]string{"a", "aa", "ab", "b"}).Draw(t, "name") + events[i].key
		}
		w, model, inside := l.windows(windows.Final), l.model(events), int64(0)
		switch rapid.IntRange(0, 4).Draw(t, "kind") {
		case 3:
			w, model, inside = windows.Sliding{Size: ms(l.size), Grace: ms(l.grace), StampEnd: l.stamped}, slidingModel(events, l.size, l.grace), 1
		case 4:
			w, model, inside = windows.Session{Gap: ms(l.size), Grace: ms(l.grace)}, sessionModel(events, l.size, l.grace, windows.Final), 1
		}
		d := withDriver(t, partitions, func(t *processor.Topology) { rankCounts(counted(w)(rekeyed(clicks.Read(t))), n) })
		play(t, d, events, func(partition int, batch []event) {
			var input []click
			for _, e := range batch {
				input = append(input, at(e.key, e.time)...)
			}
			processortest.SendTo(d, clicks, partition, input...)
		})
		d.Drain()
		sameElements(t, "rankings", readRankings(d), rankingsOf(model, n, inside))
		if late, stored := len(lateValues(d)), d.StoredEntries(); late != len(model.late) || stored != 0 {
			t.Fatalf("%d records are late, want %d; %d entries are left", late, len(model.late), stored)
		}
	})
}

func TestARankingComesAsItsWindowCloses(t *testing.T) {
	for _, test := range []struct {
		windows windows.Windows
		want    string
	}{
		{windows.Tumbling{Size: ms(10)}, "{a 100 110} [{a2 2} {a1 1}] 109"},
		{windows.Hopping{Size: ms(50), Advance: ms(10)}, "{a 60 110} [{a2 2} {a1 1}] 109"},
		{windows.Hopping{Size: ms(50), Advance: ms(10), StampEnd: true}, "{a 60 110} [{a2 2} {a1 1}] 109"},
		{windows.Cumulating{Size: ms(50), Step: ms(10), StampEnd: true}, "{a 100 110} [{a2 2} {a1 1}] 109"},
	} {
		d := processortest.New(t, func(t *processor.Topology) { rankCounts(counted(test.windows)(clicks.Read(t)), 2) }, processortest.Partitions(3))
		processortest.Send(d, clicks, slices.Concat(at("a3", 101), at("a1", 102), at("a2", 103, 104))...)
		d.AdvanceWatermark(109)
		same(t, "before the end", readRankings(d))
		d.AdvanceWatermark(110)
		same(t, fmt.Sprint(test.windows), readRankings(d), test.want)
	}
}

func TestTopNOfATopicWaitsUntilPastTheEnd(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) { rankCounts(totals.Read(t), 1) })
	send := func(key string, count, time int64) {
		processortest.Send(d, totals, processor.Record[window, int64]{Key: window{Key: key, Start: 10, End: 20}, Value: count, Time: time})
	}
	send("a1", 1, 19)
	send("a2", 2, 11)
	if stored := d.StoredEntries(); stored != 2 {
		t.Errorf("%d entries are stored, want a ranking and its timer", stored)
	}
	d.AdvanceWatermark(21)
	send("a3", 3, 12)
	same(t, "rankings", readRankings(d), "{a 10 20} [{a2 2}] 19")
	same(t, "late results", lateValues(d), "\x00\x00\x00\x00\x00\x00\x00\x03")
}

func TestARankingThatFailsIsALetterOfItsOwn(t *testing.T) {
	mended := false
	d := processortest.New(t, func(t *processor.Topology) {
		results := counted(windows.Tumbling{Size: ms(10)})(clicks.Read(t))
		rankings, _ := windows.TopNBy(results, leaders, codec.String, func(key string, _ int64) string { return key[:1] }, 2, highest)
		processor.MapValues(rankings, func(w window, rows []ranked) ([]ranked, error) {
			if w.Key == "a" && !mended {
				return nil, errRefused
			}
			return rows, nil
		}).To(leaderboard)
	})
	processortest.Send(d, clicks, slices.Concat(at("a1", 1), at("a2", 2, 3), at("b1", 4))...)
	d.Drain()
	same(t, "rankings", readRankings(d), "{b 0 10} [{b1 1}] 9")
	mended = true
	d.Resend()
	same(t, "after the resend", readRankings(d), "{a 0 10} [{a2 2} {a1 1}] 9")
}
