//go:build integration

// Package bench measures real processes on Apache Kafka. Run it with `make bench`.
package bench

import (
	"context"
	"flag"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// patience ends a hung benchmark.
const patience = 20 * time.Minute

const megabyte = 1e6

var program = flag.String("program", "", "another build of integration/workloads, to measure in its place")

// A workload is an app of integration/workloads, or of another program, on the shared cluster.
type workload struct {
	b       *testing.B
	brokers []string
	program string
	app, id string
	runs    int
	keep    bool // its topics
}

func newWorkload(b *testing.B, app string) *workload {
	if *program == "" {
		return newWorkloadOf(b, "./integration/workloads", app)
	}
	w := newTopics(b)
	w.program, w.app = *program, app
	return w
}

func newWorkloadOf(b *testing.B, pkg, app string) *workload {
	w := newTopics(b)
	w.program, w.app = testrig.Build(b, pkg), app
	return w
}

// newTopics returns a workload with no program: only an ID, whose topics go when the benchmark ends.
func newTopics(b *testing.B) *workload {
	w := &workload{b: b, brokers: testrig.Kafka(b), id: testrig.AppID(b)}
	admin := testrig.Admin(b, w.brokers)
	b.Cleanup(func() { // some hold gigabytes
		if w.keep {
			return
		}
		topics, _ := admin.ListTopics(context.Background())
		_, _ = admin.DeleteTopics(context.Background(), slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, w.id) })...)
	})
	return w
}

func (w *workload) start(command string, args ...string) *testrig.Process {
	return testrig.Start(w.b, w.program, append([]string{command, w.app, "--brokers", strings.Join(w.brokers, ","), "--app-id", w.id}, args...)...)
}

func (w *workload) finish(p *testrig.Process) *testrig.Process {
	w.b.Helper()
	if code := p.Wait(patience); code != 0 {
		w.b.Fatalf("exit code %d", code)
	}
	return p
}

// afresh runs a new app over all the workload's input, and returns that app's ID too.
func (w *workload) afresh(args ...string) (p *testrig.Process, id string, took time.Duration) {
	w.runs++
	id, began := w.id+"-"+strconv.Itoa(w.runs), time.Now()
	args = append([]string{"--app-id", id, "--topics", "input=" + w.id + "-input", "--state-dir", w.b.TempDir(), "--until-end"}, args...)
	return w.finish(w.start("run", args...)), id, time.Since(began)
}

func median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
