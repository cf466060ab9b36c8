//go:build integration

package bench

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/testing/testrig"
)

// A queryLoad is a store of 60 MB, and the instances that have it.
type queryLoad struct {
	name, kind                  string
	rows, partitions, instances int
}

// BenchmarkQueryMemory gives the peak resident memory under eight whole scans at once, and
// under 60 clients that ask and stop reading. It fails above the manual's ceiling.
func BenchmarkQueryMemory(b *testing.B) {
	for _, load := range []queryLoad{
		{"table", "table", 10_000, 4, 1},
		{"64 partitions on two instances", "table", 10_000, 64, 2},
		{"values of 900 KB on two instances", "table", 66, 16, 2},
		{"global table", "global", 10_000, 4, 1},
		{"1000 windows a key", "windows", 10_000, 4, 1},
	} {
		b.Run(load.name, func(b *testing.B) {
			w := newWorkload(b, "queried")
			rows := strconv.Itoa(load.rows)
			w.finish(w.start("gen", "--count", rows, "--keys", rows, "--partitions", strconv.Itoa(load.partitions), "--set", fmt.Sprint("bytes=", 60*megabyte/load.rows)))
			for _, budget := range []int64{64 << 20, 256 << 20} {
				load.measure(w, budget, "scans", load.scanAtOnce)
				load.measure(w, budget, "stalled", load.stall)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// measure runs a new app, and reports the highest peak among its instances.
func (l queryLoad) measure(w *workload, budget int64, name string, ask func(b *testing.B, addr string)) {
	w.runs++
	var (
		instances []*testrig.Process
		addr      string
	)
	topics, token := "input="+w.id+"-input", testrig.File(w.b, "sesame")
	if l.kind == "global" {
		topics = "rows=" + w.id + "-input"
	}
	for range l.instances {
		addr = testrig.FreeAddr(w.b)
		instances = append(instances, w.start("run", "--app-id", fmt.Sprint(w.id, "-", w.runs), "--topics", topics, "--set", "kind="+l.kind,
			"--state-dir", w.b.TempDir(), "--memory", fmt.Sprintf("%dMiB", budget>>20), "--http", addr, "--http-token-file", token))
	}
	peak := func() (most int64) {
		for _, p := range instances {
			most = max(most, p.PeakRSS())
		}
		return most
	}
	admin := testrig.Admin(w.b, w.brokers)
	testrig.Eventually(w.b, patience, func() error {
		time.Sleep(time.Second)
		if !instances[0].Running() {
			w.b.Fatal("the app has stopped")
		}
		return l.settled(w, admin)
	})
	before := peak()
	ask(w.b, addr)
	after, ceiling := peak(), max(budget*3/2, budget+64<<20)
	w.b.Logf("--memory %dMiB, %s: %d MiB before the queries, %d MiB with them", budget>>20, name, before>>20, after>>20)
	w.b.ReportMetric(float64(after>>20), fmt.Sprintf("peak-MiB-%s-%d", name, budget>>20))
	if after > ceiling {
		w.b.Errorf("the peak is %d MiB, and the ceiling %d MiB", after>>20, ceiling>>20)
	}
	for _, p := range instances {
		p.Kill()
	}
}

// settled fails until all the input is committed, and every instance has its tasks.
func (l queryLoad) settled(w *workload, admin *kadm.Client) error {
	id := fmt.Sprint(w.id, "-", w.runs)
	lags, err := admin.Lag(w.b.Context(), id)
	if err != nil || len(lags[id].Members) != l.instances || lags[id].Lag.IsEmpty() || lags[id].Lag.Total() > int64(l.partitions) { // a marker each
		return errors.Join(errors.New("there is a backlog"), err)
	}
	for _, member := range lags[id].Members {
		if assigned, ok := member.Assigned.AsConsumer(); !ok || len(assigned.Topics) == 0 {
			return errors.New("an instance has no tasks")
		}
	}
	return nil
}

func (l queryLoad) path() string {
	if l.kind == "windows" {
		return "/api/v1/stores/rows/1"
	}
	return "/api/v1/stores/rows?limit=10000"
}

func (l queryLoad) scanAtOnce(b *testing.B, addr string) {
	var scans errgroup.Group
	for range 8 {
		scans.Go(func() error { return l.scan(b, addr) })
	}
	if err := scans.Wait(); err != nil {
		b.Fatal(err)
	}
}

// scan reads all the rows, or all of a key's windows, and counts them.
func (l queryLoad) scan(b *testing.B, addr string) error {
	type page struct {
		Entries, Value []struct{}
		Next           string
	}
	count, want := 0, l.rows
	if l.kind == "windows" {
		want = 1000
	}
	for cursor, more := "", true; more; {
		address := "http://" + addr + l.path()
		if cursor != "" {
			address += "&cursor=" + cursor
		}
		got, err := api.Ask[page](b.Context(), http.DefaultClient, address, "sesame", nil)
		if api.StatusOf(err) == http.StatusServiceUnavailable { // a task is moving
			time.Sleep(time.Second)
			continue
		}
		if err != nil {
			return err
		}
		count, cursor, more = count+len(got.Entries)+len(got.Value), got.Next, got.Next != ""
	}
	if count != want {
		return fmt.Errorf("a scan gave %d of %d", count, want)
	}
	return nil
}

func (l queryLoad) stall(b *testing.B, addr string) {
	for range 60 {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			b.Fatal(err)
		}
		defer conn.Close()
		_, _ = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer sesame\r\n\r\n", l.path())
	}
	time.Sleep(time.Second) // so that the scan is behind them
	if err := l.scan(b, addr); err != nil {
		b.Fatal(err)
	}
}
