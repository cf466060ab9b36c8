//go:build integration

package bench

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// BenchmarkWordCountBesideTheFloor takes turns with a consumer that only counts in a
// map, on lines of 10 words out of 50,000, at skew 1. It gives medians of three runs.
func BenchmarkWordCountBesideTheFloor(b *testing.B) {
	const lines = 5_000_000
	w, floorProgram := newWorkload(b, "wordcount"), testrig.Build(b, "./apps/internal/floor")
	w.finish(w.start("gen", "--count", strconv.Itoa(lines), "--keys", "50000", "--skew", "1"))

	var floorRates, weirRates, wallRates []float64
	var peak int64
	for range 3 {
		floor := w.finish(testrig.Start(b, floorProgram, strings.Join(w.brokers, ","), w.id+"-input", strconv.Itoa(lines)))
		weir, id, took := w.afresh()
		if got, want := w.summariseCounts(id), strings.TrimSpace(floor.Stdout()); got != want {
			b.Fatalf("Weir found %s distinct words and words, and the floor %s", got, want)
		}
		floorRates, weirRates = append(floorRates, lines/floor.CPUTime().Seconds()), append(weirRates, lines/weir.CPUTime().Seconds())
		wallRates, peak = append(wallRates, lines/took.Seconds()), max(peak, weir.PeakRSS())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(floorRates), "floor-lines/cpu-s")
	b.ReportMetric(median(weirRates), "lines/cpu-s")
	b.ReportMetric(median(wallRates), "lines/s")
	b.ReportMetric(100*median(weirRates)/median(floorRates), "%-of-floor")
	b.ReportMetric(float64(peak)/megabyte, "peak-MB")
}

func (w *workload) summariseCounts(id string) string {
	last := map[string]int64{}
	for _, r := range testrig.ReadTopic(w.b, w.brokers, id+"-output") {
		var total struct{ Count int64 }
		if err := json.Unmarshal(r.Value, &total); err != nil {
			w.b.Fatal(err)
		}
		last[string(r.Key)] = total.Count
	}
	var sum int64
	for _, count := range last {
		sum += count
	}
	return fmt.Sprint(len(last), sum)
}
