//go:build integration

package chaos

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// A verdict is how far some counts fall short of the truth, and exceed it.
type verdict struct{ lost, duplicated int64 }

func judge[K comparable](got, want map[K]int64) (v verdict) {
	for key, count := range want {
		v.lost += max(0, count-got[key])
	}
	for key, count := range got {
		v.duplicated += max(0, count-want[key])
	}
	return v
}

func TestTheJudgeSeesLossesAndRepeats(t *testing.T) {
	got, want := map[string]int64{"a": 1, "b": 4, "c": 1}, map[string]int64{"a": 2, "b": 1, "d": 1}
	if v := judge(got, want); v != (verdict{lost: 2, duplicated: 4}) {
		t.Errorf("got %+v", v)
	}
}

func (f *fleet) read(topic string) []*kgo.Record { return testrig.Kcat(f.t, f.brokers, f.topic(topic)) }

func (f *fleet) report(what string, records int, v verdict) {
	f.t.Helper()
	f.t.Logf("%s: %d records in, %d lost, %d duplicated", what, records, v.lost, v.duplicated)
	if records == 0 || v != (verdict{}) {
		f.t.Fail()
	}
	if letters := f.read("dlq"); len(letters) > 0 {
		f.t.Errorf("%s has %d dead letters", what, len(letters))
	}
}

func parse[T any](t *testing.T, r *kgo.Record) (value T) {
	t.Helper()
	if err := json.Unmarshal(r.Value, &value); err != nil {
		t.Fatalf("%s: %v", r.Value, err)
	}
	return value
}

type wordCount struct {
	Word  string
	Count int64
}

func (f *fleet) checkWordCount() {
	f.t.Helper()
	lines, want, got := f.read("input"), map[string]int64{}, map[string]int64{}
	for _, r := range lines {
		for word := range strings.FieldsSeq(string(r.Value)) {
			want[word]++
		}
	}
	for _, r := range f.read("output") {
		total := parse[wordCount](f.t, r)
		if total.Count <= got[total.Word] {
			f.t.Errorf("the count of %q went from %d to %d", total.Word, got[total.Word], total.Count)
		}
		got[total.Word] = total.Count
	}
	f.report("word count", len(lines), judge(got, want))
}

// With k as large as the vocabulary, every word of every post shows in the rankings.
var topKArgs = []string{"--set", "window=2s", "--set", "hop=1s", "--set", "k=20", "--idle-timeout", idleTimeout.String()}

func (f *fleet) checkTopK() {
	f.t.Helper()
	type cell struct {
		start int64
		word  string
	}
	posts, want, got := f.read("input"), map[cell]int64{}, map[cell]int64{}
	for _, r := range posts {
		p := parse[struct {
			TS   int64
			Text string
		}](f.t, r)
		for word := range strings.FieldsSeq(p.Text) {
			want[cell{p.TS - p.TS%1000, word}]++
			want[cell{p.TS - p.TS%1000 - 1000, word}]++
		}
	}
	emitted := map[int64]bool{}
	for _, r := range f.read("output") {
		window := parse[struct {
			Start int64
			Top   []wordCount
		}](f.t, r)
		if emitted[window.Start] {
			f.t.Errorf("the window from %d was emitted twice", window.Start)
		}
		emitted[window.Start] = true
		for _, ranked := range window.Top {
			got[cell{window.Start, ranked.Word}] += ranked.Count
		}
	}
	if late := len(f.read("late")); late > 0 {
		f.t.Errorf("%d posts were late", late)
	}
	f.report("Top-K", len(posts), judge(got, want))
}

func (f *fleet) checkRelay(sink *testrig.Redis) {
	f.t.Helper()
	tally := func(records []*kgo.Record) map[string]int64 {
		counts := map[string]int64{}
		for _, r := range records {
			counts[string(r.Value)]++
		}
		return counts
	}
	parcels, stored := f.read("input"), map[string]int64{}
	for pair := range slices.Chunk(strings.Fields(redisCommand(f.t, sink, "hgetall", "tally")), 2) {
		stored[pair[0]], _ = strconv.ParseInt(pair[1], 10, 64)
	}
	f.report("the asynchronous step", len(parcels), judge(tally(f.read("output")), tally(parcels)))
	f.report("the sink", len(parcels), judge(stored, tally(parcels)))
}
