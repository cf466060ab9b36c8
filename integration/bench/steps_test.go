//go:build integration

package bench

import (
	"crypto/rand"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// BenchmarkStepMemory gives one record more results than the budget holds.
func BenchmarkStepMemory(b *testing.B) {
	b.Run("a join with 20,000 matches of 10 KB", func(b *testing.B) {
		const lefts = 20_000
		w, began := newWorkload(b, "hotjoin"), time.Now().Add(-time.Minute)
		records := make([]*kgo.Record, lefts)
		for i := range records {
			records[i] = &kgo.Record{Key: []byte("k"), Value: []byte(strconv.Itoa(i) + " " + noise(10_000)), Timestamp: began.Add(time.Duration(i/10) * time.Millisecond)}
		}
		w.fill("input", 1, records...)
		w.fill("right", 1, &kgo.Record{Key: []byte("k"), Value: []byte("right ")})
		outputs, letters := w.withinCeiling(1)
		if len(outputs) != lefts || len(letters) > 0 {
			b.Fatalf("there are %d pairs and %d letters", len(outputs), len(letters))
		}
		for i, r := range outputs {
			if string(r.Value) != "right "+string(records[i].Value) {
				b.Fatalf("pair %d is %.20q", i, r.Value)
			}
		}
	})
	for _, c := range []struct {
		name, app        string
		tasks, size      int
		outputs, letters int // of each task
	}{
		{"100,000 outputs of 1 KB", "fanout", 1, 100_000, 2, 1},
		{"100,000 outputs in each of 32 tasks", "fanout", 32, 100_000, 2, 1},
		{"6,000 outputs in each of 32 tasks", "fanout", 32, 6000, 6002, 0},
		{"100,000 keys stored in each of 32 tasks", "fanin", 32, 100_000, 2, 1},
		{"6,000 keys stored in each of 32 tasks", "fanin", 32, 6000, 3, 0},
	} {
		b.Run(c.name, func(b *testing.B) {
			w := newWorkload(b, c.app)
			var records []*kgo.Record
			for _, n := range []int{1, c.size, 1} {
				for task := range c.tasks {
					records = append(records, &kgo.Record{Key: []byte(strconv.Itoa(task)), Value: []byte(strconv.Itoa(n))})
				}
			}
			w.fill("input", c.tasks, records...)
			outputs, letters := w.withinCeiling(c.tasks)
			if len(outputs) != c.tasks*c.outputs || len(letters) != c.tasks*c.letters {
				b.Fatalf("there are %d outputs and %d letters", len(outputs), len(letters))
			}
		})
	}
}

// noise keeps compression from hiding what records weigh.
func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()[:size]
}

// fill makes one of the workload's inputs, and deals records to its partitions.
func (w *workload) fill(input string, partitions int, records ...*kgo.Record) {
	topic := w.id + "-" + input
	testrig.CreateTopic(w.b, w.brokers, topic, int32(partitions))
	for p := range partitions {
		var own []*kgo.Record
		for i := p; i < len(records); i += partitions {
			own = append(own, records[i])
		}
		testrig.ProduceTo(w.b, w.brokers, topic, int32(p), own...)
	}
}

// withinCeiling runs the workload to its end on 64 MiB, and fails if it takes 64 more.
func (w *workload) withinCeiling(partitions int) (outputs, letters []*kgo.Record) {
	const ceiling = 128 << 20
	began := time.Now()
	p := w.finish(w.start("run", "--memory", "64MiB", "--threads", "8", "--partitions", strconv.Itoa(partitions), "--state-dir", w.b.TempDir(), "--until-end"))
	w.b.ReportMetric(float64(time.Since(began)), "ns/op")
	w.b.ReportMetric(float64(p.PeakRSS())/(1<<20), "peak-MiB")
	if p.PeakRSS() > ceiling {
		w.b.Errorf("the peak is %d MiB, and the ceiling %d", p.PeakRSS()>>20, ceiling>>20)
	}
	return testrig.ReadTopic(w.b, w.brokers, w.id+"-output"), testrig.ReadTopic(w.b, w.brokers, w.id+"-dlq")
}
