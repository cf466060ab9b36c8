//go:build integration

package integration

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/command/bench"
	"github.com/weirstream/weir/internal/testing/testrig"
)

func TestBenchGivesAllFiveFiguresForEachCell(t *testing.T) {
	dir := t.TempDir()
	rows := output(t, exec.Command(testrig.Build(t, "./cmd/weir"), "bench", "wordcount", "--brokers", strings.Join(testrig.Kafka(t), ","),
		"--duration", "3s", "--sweep", "fault=kill,lose-disk", "--sweep", "rate=200", "--out", dir))
	page, _ := os.ReadFile(filepath.Join(dir, "report.html"))
	text, _ := os.ReadFile(filepath.Join(dir, "results.json"))
	var report bench.Report
	if err := json.Unmarshal(text, &report); err != nil || len(report.Results) != 2 || strings.Count(rows, "\n") != 2 || strings.Count(string(page), "<svg") != 4 {
		t.Fatalf("%v: it printed %s, and wrote %s", err, rows, text)
	}
	for _, r := range report.Results {
		if r.Latency == nil || r.Throughput.Committed == 0 || r.Resources.PeakRSS == 0 || r.Resources.KafkaBytes == 0 || r.Recovery.Backlog == 0 ||
			r.Accuracy.Expected == 0 || r.Accuracy != (bench.Accuracy{Expected: r.Accuracy.Expected}) {
			t.Errorf("the cell %s has %+v", r.Name, r)
		}
	}
}
