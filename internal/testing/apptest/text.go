package apptest

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/weirstream/weir/feed"
)

var tokenPattern = regexp.MustCompile(`[\pL\pM\p{Nd}]+`)

func tokens(text string) []string {
	return tokenPattern.FindAllString(strings.ToLower(norm.NFC.String(text)), -1)
}

// WordCount is the reference for the last row of each word.
func WordCount(records []feed.Record) (rows []Row) {
	counts := map[string]int{}
	for _, r := range records {
		for _, word := range tokens(string(r.Value)) {
			counts[word]++
		}
	}
	for word, count := range counts {
		rows = append(rows, newRow(word, object{"word": word, "count": count}))
	}
	return rows
}

// Windows are hopping windows. The references find records late as if all were in
// one partition, so for more partitions none may be.
type Windows struct{ Size, Hop, Grace time.Duration }

// open returns the starts of the windows that hold a time and have not closed.
func (w Windows) open(at, watermark int64) (starts []int64) {
	for start := at - at%w.Hop.Milliseconds(); start >= 0 && start+w.Size.Milliseconds() > at; start -= w.Hop.Milliseconds() {
		if start+(w.Size+w.Grace).Milliseconds() > watermark {
			starts = append(starts, start)
		}
	}
	return starts
}

// TopK is the reference for Top-K.
func TopK(records []feed.Record, w Windows, k int) (rows []Row) {
	windows, watermark := map[int64]map[string]int{}, int64(0)
	for _, r := range records {
		post := decode[struct {
			TS   int64
			Text string
		}](r.Value)
		watermark = max(watermark, post.TS)
		for _, word := range tokens(post.Text) {
			for _, start := range w.open(post.TS, watermark) {
				if windows[start] == nil {
					windows[start] = map[string]int{}
				}
				windows[start][word]++
			}
		}
	}
	for start, counts := range windows {
		words := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
		var top []object
		for _, word := range words[:min(k, len(words))] {
			top = append(top, object{"word": word, "count": counts[word]})
		}
		rows = append(rows, newRow(start, object{"start": start, "end": start + w.Size.Milliseconds(), "top": top}))
	}
	return rows
}

// SpamFilter is the reference for the spam filter, with all training first.
func SpamFilter(records []feed.Record) (rows []Row) {
	type mail struct {
		ID, Message string
		IsSpam      *bool
	}
	var unlabelled []mail
	var allBad, allGood float64
	bad, good := map[string]float64{}, map[string]float64{}
	for _, r := range records {
		m := decode[mail](r.Value)
		if m.IsSpam == nil {
			unlabelled = append(unlabelled, m)
			continue
		}
		for _, word := range tokens(m.Message) {
			if *m.IsSpam {
				bad[word], allBad = bad[word]+1, allBad+1
			} else {
				good[word], allGood = good[word]+1, allGood+1
			}
		}
	}
	pSpam := func(word string) float64 {
		if bad[word]+good[word] == 0 {
			return 0.4
		}
		rBad, rGood := bad[word]/max(allBad, 1), 2*good[word]/max(allGood, 1)
		return min(max(rBad/(rBad+rGood), 0.01), 0.99)
	}
	for _, m := range unlabelled {
		words := slices.Compact(slices.Sorted(slices.Values(tokens(m.Message))))
		slices.SortStableFunc(words, func(a, b string) int {
			return cmp.Or(cmp.Compare(math.Abs(pSpam(b)-0.5), math.Abs(pSpam(a)-0.5)), cmp.Compare(bad[b]+good[b], bad[a]+good[a]))
		})
		spam, ham := 1.0, 1.0
		for _, word := range words[:min(15, len(words))] {
			spam, ham = spam*pSpam(word), ham*(1-pSpam(word))
		}
		p := spam / (spam + ham)
		rows = append(rows, newRow(m.ID, object{"id": m.ID, "probability": p, "isSpam": p > 0.9}))
	}
	return rows
}
