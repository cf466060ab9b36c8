//go:build integration

package bench

import (
	"flag"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/weirstream/weir/internal/testing/testrig"
)

var quietSpan = flag.Duration("quiet.span", time.Minute, "how long an app with little to do is measured")

// BenchmarkQuiet gives what an app costs while it has little to do, or nothing.
func BenchmarkQuiet(b *testing.B) {
	for _, c := range []struct {
		app              string
		partitions, rate int
	}{
		{"wordcount", 4, 1000},
		{"topk", 4, 1000},
		{"windowcount", 200, 0},
		{"windowcount", 500, 200},
		{"windowcount", 1000, 200},
	} {
		b.Run(fmt.Sprintf("%s/%dp/%d", c.app, c.partitions, c.rate), func(b *testing.B) {
			w, width := newWorkload(b, c.app), []string{"--partitions", strconv.Itoa(c.partitions)}
			w.finish(w.start("gen", append(width, "--count", "10000")...))
			w.finish(w.start("run", append(width, "--state-dir", b.TempDir(), "--until-end")...))
			p := w.start("run", append(append(width, profiling()...), "--state-dir", b.TempDir())...)
			if c.rate > 0 {
				w.start("gen", "--rate", strconv.Itoa(c.rate))
			}
			time.Sleep(20 * time.Second) // until silent partitions are idle
			cpu, bytes := p.CPUTime(), trafficOf(b, p)
			time.Sleep(*quietSpan)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric((p.CPUTime()-cpu).Seconds()/quietSpan.Minutes(), "CPU-s/min")
			b.ReportMetric(float64(trafficOf(b, p)-bytes)/megabyte/quietSpan.Minutes(), "MB/min")
			b.ReportMetric(float64(p.PeakRSS())/megabyte, "peak-MB")
			p.Terminate()
			if w.finish(p); strings.Contains(p.Stderr(), "a commit failed") {
				b.Error("a commit failed")
			}
			if c.rate > 0 && len(testrig.ReadTopic(b, w.brokers, w.id+"-output")) == 0 {
				b.Error("there is no output")
			}
		})
	}
}

// trafficOf returns the bytes that a process has read and written, on sockets and in files.
func trafficOf(b *testing.B, p *testrig.Process) uint64 {
	process, err := procfs.NewProc(p.PID())
	if err != nil {
		b.Fatal(err)
	}
	io, err := process.IO()
	if err != nil {
		b.Fatal(err)
	}
	return io.RChar + io.WChar
}
