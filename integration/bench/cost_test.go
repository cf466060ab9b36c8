//go:build integration

package bench

import (
	"flag"
	"fmt"
	"strconv"
	"testing"
	"time"
)

// The default is small, so that an operator's state outgrows the caches.
var operatorBudget = flag.Int64("operator.memory", 64, "the MiB of each operator that is measured; its ceiling is twice that")

// spreads say what share of the records one key has.
var spreads = []struct {
	name string
	hot  float64
}{{"spread", 0}, {"hot", 0.9}}

// A cost is that of one process.
type cost struct {
	b         *testing.B
	wall, cpu time.Duration
	peak      int64
}

// measure runs the app until it ends by itself, and fails above the ceiling.
func (w *workload) measure(args ...string) cost {
	args = append(args, "--memory", fmt.Sprintf("%dMiB", *operatorBudget), "--partitions", strconv.Itoa(partitions))
	began := time.Now()
	p := w.finish(w.start("run", append(profiling(), args...)...))
	c := cost{b: w.b, wall: time.Since(began), cpu: p.CPUTime(), peak: p.PeakRSS()}
	if ceiling := 2 * *operatorBudget; c.peak > ceiling<<20 {
		w.b.Errorf("the peak is %d MiB, and the ceiling %d; it took %v of CPU", c.peak>>20, ceiling, c.cpu)
	}
	return c
}

func (c cost) report(count int, unit string) {
	c.b.ReportMetric(float64(c.wall), "ns/op")
	c.b.ReportMetric(float64(c.cpu.Microseconds())/float64(count), "cpu-µs/"+unit)
	c.b.ReportMetric(float64(c.peak)/(1<<20), "peak-MiB")
	c.b.ReportMetric(float64(c.peak)/float64(*operatorBudget<<20), "x-budget")
}
