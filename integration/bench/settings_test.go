//go:build integration

package bench

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// compare takes turns with two ways to run a backlog, and reports the second's median
// rate over the first's.
func compare(b *testing.B, records int, first, second func() (wall, cpu float64)) {
	var wall, cpu [2][]float64
	for range rounds {
		for i, run := range []func() (float64, float64){first, second} {
			w, c := run()
			wall[i], cpu[i] = append(wall[i], float64(records)/w), append(cpu[i], float64(records)/c)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(wall[0]), "first-records/s")
	b.ReportMetric(median(wall[1])/median(wall[0]), "x-by-the-clock")
	b.ReportMetric(median(cpu[1])/median(cpu[0]), "x-by-CPU")
}

func backlog(b *testing.B, app string, records int, args ...string) *workload {
	w := newWorkload(b, app)
	w.finish(w.start("gen", append(args, "--count", strconv.Itoa(records))...))
	return w
}

func (w *workload) timed(args ...string) func() (wall, cpu float64) {
	return func() (float64, float64) {
		p, _, took := w.afresh(args...)
		return took.Seconds(), p.CPUTime().Seconds()
	}
}

// BenchmarkSkew compares skew 5 with skew 0.
func BenchmarkSkew(b *testing.B) {
	const records = 1_000_000
	for _, app := range []string{"wordcount", "topk"} {
		b.Run(app, func(b *testing.B) {
			compare(b, records, backlog(b, app, records, "--skew", "0").timed(), backlog(b, app, records, "--skew", "5").timed())
		})
	}
}

// BenchmarkMetrics compares an instance that is scraped four times a second with one
// that serves nothing.
func BenchmarkMetrics(b *testing.B) {
	const records = 10_000_000
	w, addr := backlog(b, "wordcount", records), testrig.FreeAddr(b)
	scraped := func() (wall, cpu float64) {
		ctx, stop := context.WithCancel(b.Context())
		scrapes := make(chan int)
		go func() { scrapes <- scrape(ctx, addr) }()
		wall, cpu = w.timed("--http", addr)()
		stop()
		if <-scrapes == 0 {
			b.Fatal("no scrape was answered")
		}
		return wall, cpu
	}
	compare(b, records, w.timed("--http", "off"), scraped)
}

func scrape(ctx context.Context, addr string) (answered int) {
	for ; ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addr+"/metrics", nil)
		if response, err := http.DefaultClient.Do(request); err == nil {
			_, _ = io.Copy(io.Discard, response.Body)
			_ = response.Body.Close()
			answered++
		}
	}
	return answered
}
