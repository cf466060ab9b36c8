//go:build integration

package bench

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// BenchmarkMoves saves, restores and rescales a stopped bigstate app, with the default budget.
// Each key has been written once.
func BenchmarkMoves(b *testing.B) {
	for _, keys := range []int{*bigKeys / 10, *bigKeys} {
		b.Run(strconv.Itoa(keys), func(b *testing.B) {
			w, place := newWorkload(b, "bigstate"), b.TempDir()
			w.finish(w.start("gen", "--keys", strconv.Itoa(keys), "--count", strconv.Itoa(keys)))
			w.finish(w.start("run", "--state-dir", b.TempDir(), "--until-end"))

			b.ReportMetric(0, "ns/op")
			w.timeMove("state save", "--to", place)
			w.expectEntries(w.timeMove("state restore", "--from", place, "--yes"), "copy", keys)
			testrig.GrowTopic(b, w.brokers, w.id+"-input", 2*partitions)
			w.expectEntries(w.timeMove("rescale", "--yes"), "move", keys)
		})
	}
}

// timeMove reports what a command takes, and returns its output.
func (w *workload) timeMove(command string, args ...string) string {
	words, began := strings.Fields(command), time.Now()
	name := words[len(words)-1]
	words = append(words, w.app, "--brokers", strings.Join(w.brokers, ","), "--app-id", w.id, "--state-dir", w.b.TempDir())
	p := w.finish(testrig.Start(w.b, w.program, append(words, args...)...))
	w.b.ReportMetric(time.Since(began).Seconds(), name+"-s")
	w.b.ReportMetric(p.CPUTime().Seconds(), name+"-cpu-s")
	w.b.ReportMetric(float64(p.PeakRSS())/(1<<20), name+"-peak-MiB")
	return p.Stdout()
}

// expectEntries checks that a plan has dealt with all of the state.
func (w *workload) expectEntries(plan, action string, keys int) {
	for line := range strings.Lines(plan) {
		var row struct {
			Action, Store string
			Entries       int
		}
		if json.Unmarshal([]byte(line), &row) == nil && row.Store == "blobs" && row.Action == action && row.Entries == keys {
			return
		}
	}
	w.b.Fatalf("the plan should %s %d entries:\n%s", action, keys, plan)
}
