//go:build integration

package bench

import (
	"math"
	"strconv"
	"sync"
	"testing"
)

const ticks = 2_000_000

// BenchmarkPlacementCheck compares bargainindex with itself on an input that is not checked.
// A machine's speed drifts by more than the difference, so the two run at once, many times.
func BenchmarkPlacementCheck(b *testing.B) {
	const pairs = 20
	checked := backlog(b, "bargainindex", 5*ticks)
	unchecked := &workload{b: b, brokers: checked.brokers, program: checked.program, app: "unchecked-bargainindex", id: checked.id, runs: 1000}
	runs := [2]func() (wall, cpu float64){unchecked.timed(), checked.timed()}
	var byClock, byCPU []float64
	for pair := range pairs {
		var wall, cpu [2]float64
		var both sync.WaitGroup
		for _, i := range []int{pair % 2, 1 - pair%2} { // each starts first in turn
			both.Go(func() { wall[i], cpu[i] = runs[i]() })
		}
		if both.Wait(); b.Failed() {
			return
		}
		byClock, byCPU = append(byClock, wall[0]/wall[1]), append(byCPU, cpu[0]/cpu[1])
	}
	b.ReportMetric(0, "ns/op")
	reportRatio(b, byClock, "by-the-clock")
	reportRatio(b, byCPU, "by-CPU")
}

// reportRatio reports the geometric mean of some ratios, and its standard error.
func reportRatio(b *testing.B, ratios []float64, unit string) {
	var sum, squares float64
	for _, ratio := range ratios {
		log := math.Log(ratio)
		sum, squares = sum+log, squares+log*log
	}
	n := float64(len(ratios))
	mean, variance := math.Exp(sum/n), (squares-sum*sum/n)/(n-1)
	b.ReportMetric(mean, "x-"+unit)
	b.ReportMetric(mean*math.Sqrt(variance/n), "error-"+unit)
}

// BenchmarkCarriedInput compares a direct input with the same records from two kinds of producer.
func BenchmarkCarriedInput(b *testing.B) {
	direct, mixed := backlog(b, "bargainindex", ticks), backlog(b, "bargainindex", ticks/2)
	mixed.finish(mixed.start("gen", "--count", strconv.Itoa(ticks/2), "--partitioner", "input=crc32"))
	compare(b, ticks, direct.timed(), mixed.timed())
}
