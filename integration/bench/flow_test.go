//go:build integration

package bench

import (
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// BenchmarkMaxRate compares the pace of committed offsets with --max-rate, over a backlog.
func BenchmarkMaxRate(b *testing.B) {
	const span = 10 * time.Second
	w := newWorkload(b, "wordcount")
	w.finish(w.start("gen", "--count", "2000000"))
	admin := testrig.Admin(b, w.brokers)
	b.ReportMetric(0, "ns/op")
	for _, rate := range []int{100, 1000, 10_000, 100_000} {
		id := fmt.Sprint(w.id, "-", rate)
		p := w.start("run", "--app-id", id, "--topics", "input="+w.id+"-input", "--state-dir", b.TempDir(), "--max-rate", strconv.Itoa(rate))
		taken := func() (records int64) {
			committed, _ := admin.FetchOffsets(b.Context(), id)
			for _, at := range committed[w.id+"-input"] {
				records += at.At
			}
			return records
		}
		testrig.Eventually(b, patience, func() error {
			if taken() < int64(rate) {
				return errors.New("the app has not got going")
			}
			return nil
		})
		before, began := taken(), time.Now()
		time.Sleep(span)
		b.ReportMetric(100*(float64(taken()-before)/time.Since(began).Seconds()/float64(rate)-1), fmt.Sprintf("%%-off-%d/s", rate))
		p.Kill()
	}
}

// BenchmarkAsync has one partition make calls of 10 ms, with 256 pending. The time is
// the whole process's.
func BenchmarkAsync(b *testing.B) {
	const records = 300_000
	w := newWorkload(b, "relay")
	w.finish(w.start("gen", "--count", strconv.Itoa(records), "--partitions", "1"))
	_, _, took := w.afresh()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(records/took.Seconds(), "records/s")
}

// BenchmarkMemory gives the peak resident memory, as a multiple of the budget.
func BenchmarkMemory(b *testing.B) {
	for _, c := range []struct {
		name, app string
		budget    int64
		gen       []string
	}{
		{"backlog of 50 million lines", "wordcount", 256 << 20, []string{"--count", "50000000"}},
		{"200 tasks", "wordcount", 256 << 20, []string{"--count", "5000000", "--keys", "1000000", "--partitions", "100"}},
		{"state ten times the budget", "bigstate", 128 << 20, []string{"--count", "12500000", "--keys", "12500000"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			w := newWorkload(b, c.app)
			w.finish(w.start("gen", c.gen...))
			p, _, took := w.afresh("--memory", fmt.Sprintf("%dMiB", c.budget>>20))
			b.ReportMetric(float64(took), "ns/op")
			b.ReportMetric(float64(p.PeakRSS())/megabyte, "peak-MB")
			b.ReportMetric(float64(p.PeakRSS())/float64(c.budget), "x-budget")
		})
	}
}
