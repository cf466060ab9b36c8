package metrics

import (
	"math"
	"testing"
	"time"
)

func TestHistoryStaysSmallAndKnowsWhereEachSpanBegan(t *testing.T) {
	var h history
	began := time.Unix(0, 0)
	now := began
	count := func(at time.Time) float64 { return math.Pow(at.Sub(began).Seconds(), 1.5) }
	for ; now.Sub(began) < 30*time.Hour; now = now.Add(10 * time.Second) {
		sample := Sample{At: now, Tally: newTally()}
		sample.Acked["input"] = count(now)
		h.add(sample)
	}
	if len(h) > 1000 {
		t.Errorf("there are %d samples", len(h))
	}
	for _, span := range []time.Duration{TenMinutes, ThreeHours, Day} {
		got, want := count(now)-h.at(now.Add(-span)).Acked["input"], count(now)-count(now.Add(-span))
		if math.Abs(got/want-1) > 0.001 {
			t.Errorf("over %v the count is %.0f, want %.0f", span, got, want)
		}
	}
}
