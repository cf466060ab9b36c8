package windows_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

func asOfTopics(t *processor.Topology) { joinAsOf(clicks.Read(t), others.Read(t), 0, true).To(joined) }

func TestAsOfWaitsForBothSidesAndKeepsOneVersion(t *testing.T) {
	d := processortest.New(t, asOfTopics, processortest.Partitions(3))
	processortest.Send(d, others, at("k", upTo(50)...)...)
	processortest.Send(d, clicks, at("k", 20, 60)...)
	d.AdvanceWatermark(60)
	same(t, "results", readJoined(d), "k 20+20 20")
	processortest.Send(d, others, at("k", 60)...)
	d.AdvanceWatermark(61)
	same(t, "results", readJoined(d), "k 60+60 60")
	if n := d.StoredEntries(); n != 1 {
		t.Errorf("%d entries are left", n)
	}
}

func TestALateVersionLeavesNoLaterAnswerStale(t *testing.T) {
	d := processortest.New(t, asOfTopics)
	processortest.Send(d, others, slices.Concat(at("k", 10), at("other", 50), at("k", 20, 15))...)
	processortest.Send(d, clicks, at("k", 49, 50)...)
	d.Drain()
	same(t, "results", readJoined(d), "k 49+10 49", "k 50+20 50")
	same(t, "late records", lateValues(d), "20", "15")
}

func TestAsOfResultsAreNotLateForTheNextWindow(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		results, _ := windows.Count(rekeyed(joinAsOf(clicks.Read(t), others.Read(t), 20, true)), counts, windows.Tumbling{Size: ms(10)})
		results.To(totals)
	})
	d.AdvanceWatermark(29)
	processortest.Send(d, clicks, at("k", 9, 29)...)
	d.Drain()
	same(t, "results", readTotals(d), "k 0..10: 1", "k 20..30: 1")
}

func TestAnAsOfResultFailsAloneAndKeepsItsRow(t *testing.T) {
	mended := false
	d := processortest.New(t, func(t *processor.Topology) {
		showAfterState(joinAsOf(clicks.Read(t), others.Read(t), 0, true), &mended)
	})
	processortest.Send(d, others, at("bad", 1, 9)...)
	processortest.Send(d, clicks, hundredKeys()...)
	d.Drain()
	letters, results := processortest.Read(d, processortest.DeadLetters), readShown(d)
	if len(results) != 99 || len(letters) != 1 || letters[0].Key != "bad" || d.StoredEntries() != 99+1 {
		t.Fatalf("there are %d results and %d entries, and the letters %v", len(results), d.StoredEntries(), letters)
	}
	mended = true
	d.Resend()
	expectShown(t, d, "bad=5+1")
}

// failing joins two topics, in which the value 1 fails until it is mended.
func failing(mended *bool) func(*processor.Topology) {
	check := func(_, value string) (string, error) {
		if value == "1" && !*mended {
			return "", errRefused
		}
		return value, nil
	}
	return func(t *processor.Topology) {
		joinAsOf(processor.MapValues(clicks.Read(t), check), processor.MapValues(others.Read(t), check), 0, true).To(joined)
	}
}

func TestOnlyTheRightSideOfAnAsOfJoinIsATable(t *testing.T) {
	d := processortest.New(t, failing(new(false)))
	processortest.Send(d, clicks, at("k", 1)...)
	if n := len(processortest.Read(d, processortest.DeadLetters)); n != 1 || d.Err() != nil {
		t.Fatalf("a left record gives %d letters, and %v", n, d.Err())
	}
	processortest.Send(d, others, at("k", 1)...)
	if err := d.Err(); err == nil || !strings.Contains(err.Error(), "a table would miss this change") {
		t.Errorf("a version gives %v", err)
	}
	graph, err := plan.Build(func(t *processor.Topology) { joinAsOf(clicks.Read(t), scattered(others.Read(t)), 0, true) })
	if err != nil {
		t.Fatal(err)
	}
	if references := graph.TopicsWhere((*plan.Topic).IsReference); len(references) != 1 || references[0].Name != "others" {
		t.Errorf("%v are read from their earliest", references)
	}
}

func TestAResentVersionRevivesNoRow(t *testing.T) {
	mended := false
	d := processortest.New(t, failing(&mended), processortest.Settings(func(s *config.Settings) { s.OnError = config.DeadLetter }))
	processortest.Send(d, others, slices.Concat(at("deleted", 1), at("kept", 1), []click{{Key: "deleted", NullValue: true, Time: 2}})...)
	d.AdvanceWatermark(10)
	mended = true
	d.Resend()
	processortest.Send(d, clicks, slices.Concat(at("deleted", 20), at("kept", 20))...)
	d.Drain()
	sameElements(t, "results", readJoined(d), []string{"deleted 20+ 20", "kept 20+1 20"})
}

func TestAnAsOfJoinIsRefusedWhatWouldChangeItsAnswers(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) { others.Read(t).To(joined) })
	processortest.Send(d, others, at("k", 1)...)
	if err := d.TryUpgrade(asOfTopics); err == nil || !strings.Contains(err.Error(), "would lack rows") {
		t.Errorf("joining a topic that has been read gives %v", err)
	}
	d = processortest.New(t, asOfTopics)
	processortest.Send(d, others, at("k", 1)...)
	processortest.Send(d, clicks, at("k", 1)...)
	without := func(t *processor.Topology) { clicks.Read(t).To(joined) }
	for want, next := range map[string]func(*processor.Topology){
		"grace 5ms": func(t *processor.Topology) { joinAsOf(clicks.Read(t), others.Read(t), 5, true).To(joined) },
		"--drain":   without,
	} {
		if err := d.TryUpgrade(next); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the upgrade gives %v, want %q", err, want)
		}
	}
	d.Drain()
	d.Upgrade(without)
}

func TestBadAsOfSettingsAreRefused(t *testing.T) {
	for want, c := range map[string]struct {
		rows *kstore.Definition[string, string]
		windows.AsOf
	}{
		"the grace is -1ms":  {rights, windows.AsOf{Grace: ms(-1)}},
		"a store of its own": {lefts, windows.AsOf{}},
		"needs a codec":      {kstore.Define[string, string]("bare", nil, nil), windows.AsOf{}},
	} {
		_, err := plan.Build(func(t *processor.Topology) {
			windows.JoinAsOf(clicks.Read(t), others.Read(t), lefts, c.rows, c.AsOf, func(_, l, _ string) (string, error) { return l, nil })
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAsOfNulls(t *testing.T) {
	results := kstore.Define("results", codec.String, codec.String)
	d := processortest.New(t, func(t *processor.Topology) {
		joinAsOf(clicks.Read(t), others.Read(t), 0, false).ToTable(results)
	})
	processortest.Send(d, others, slices.Concat(at("a", 1), at("b", 1), []click{{NullKey: true, Time: 1}})...)
	processortest.Send(d, clicks, slices.Concat(at("a", 2), at("b", 2), at("c", 2), []click{{Key: "a", NullValue: true, Time: 2}, {NullKey: true, Time: 2}})...)
	d.Crash()
	d.Drain()
	if rows := processortest.Contents(d, results); len(rows) != 1 || rows[0].Value != "2+1" || fmt.Sprint(d.Ignored()) != "map[no match:1 null key:2]" {
		t.Errorf("the table has %v, and %v are ignored", rows, d.Ignored())
	}
}

func TestAsOfResultsShareNoRow(t *testing.T) {
	versions := processor.NewTopic("versions", codec.String, idsCodec)
	d := processortest.New(t, func(t *processor.Topology) {
		results, _ := windows.JoinAsOf(clicks.Read(t), versions.Read(t), lefts, idsStore, windows.AsOf{}, func(_, _ string, row ids) (string, error) {
			row[0]++
			return fmt.Sprint(row), nil
		})
		results.To(joined)
	})
	processortest.Send(d, versions, event{key: "k"}.record())
	processortest.Send(d, clicks, at("k", 1, 2)...)
	d.Drain()
	same(t, "results", readJoined(d), "k [1] 1", "k [1] 2")
}

// With tiny caches, each entry that is looked at is decoded.
func TestAHotKeyOfAnAsOfJoinCostsLinearWork(t *testing.T) {
	const n = 1000
	decoded := 0
	counted := codec.Func(codec.String.Append, func(src []byte) (string, error) {
		decoded++
		return codec.String.Decode(src)
	})
	d := processortest.New(t, func(t *processor.Topology) {
		results, _ := windows.JoinAsOf(clicks.Read(t), others.Read(t), kstore.Define("l", codec.String, counted), kstore.Define("r", codec.String, counted),
			windows.AsOf{}, func(_, _, row string) (string, error) { return row, nil })
		results.To(joined)
	}, processortest.TinyCaches())
	processortest.Send(d, others, at("k", upTo(n)...)...)
	processortest.Send(d, clicks, at("k", slices.Concat(upTo(n), slices.Repeat([]int64{n}, n))...)...)
	d.Drain()
	if results := len(readJoined(d)); results != 2*n || decoded > 20*n {
		t.Errorf("%d results took %d decodings", results, decoded)
	}
}
