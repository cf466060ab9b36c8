//go:build integration

package integration

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// windowScale returns a benchmark's size. With -short it only shows that it works.
func windowScale(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

// A windowFeed deals records out to an app's input partitions in turn.
type windowFeed struct {
	app              *windowApp
	client           *kgo.Client
	partitions, sent int
}

func (a *windowApp) feed(partitions int) *windowFeed {
	client := testrig.Client(a.t, a.brokers, kgo.DefaultProduceTopic(a.id+"-input"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	return &windowFeed{app: a, client: client, partitions: partitions}
}

// send gives the function each record's number.
func (f *windowFeed) send(n int, record func(i int) (word int, at time.Time)) {
	for n > 0 {
		batch := make([]*kgo.Record, min(n, 50_000))
		for i := range batch {
			word, at := record(f.sent)
			batch[i] = &kgo.Record{Value: fmt.Append(nil, "w", word), Timestamp: at, Partition: int32(f.sent % f.partitions)}
			f.sent++
		}
		if err := f.client.ProduceSync(f.app.t.Context(), batch...).FirstErr(); err != nil {
			f.app.t.Fatal(err)
		}
		n -= len(batch)
	}
}

func (a *windowApp) stop(p *testrig.Process) {
	p.Terminate()
	a.finish(p)
}

// tenThousandASecond is the event time of a numbered record.
func tenThousandASecond(i int) time.Time { return time.UnixMilli(1_700_000_400_000 + int64(i/10)) }

// BenchmarkWindowHoppingIntake counts 100 keys over 20 minutes of event time, with
// final results only. The time runs from the start of the process to the exit of a
// drain, so it has every result in it. The target is a ratio of at least 0.5.
func BenchmarkWindowHoppingIntake(b *testing.B) {
	const partitions = 4
	records := windowScale(12_000_000, 20_000)
	rate := func(advance string) (perSecond, perCPUSecond float64) {
		a := newWindowApp(b, partitions, "-size", "10m", "-advance", advance, "-drain")
		a.feed(partitions).send(records, func(i int) (int, time.Time) { return i / partitions % 100, tenThousandASecond(i) })
		p := a.start(b.TempDir())
		began := time.Now()
		a.finish(p)
		return float64(records) / time.Since(began).Seconds(), float64(records) / p.CPUTime().Seconds()
	}
	for b.Loop() {
		tumbling, tumblingCPU := rate("10m")
		hopping, hoppingCPU := rate("1s")
		b.ReportMetric(tumbling, "tumbling-records/s")
		b.ReportMetric(hopping, "hopping-records/s")
		b.ReportMetric(hopping/tumbling, "ratio")
		b.ReportMetric(hoppingCPU/tumblingCPU, "ratio-by-CPU")
	}
}

// BenchmarkWindowStateOnDisk counts keys that never come back, in windows that each
// outlive a checkpoint, and finds the largest that the state's folder gets in each
// third of the run. The target is that the last is no larger than the middle one.
func BenchmarkWindowStateOnDisk(b *testing.B) {
	const partitions = 4
	third := windowScale(30, 1) // in seconds, of event time and at least of the clock
	for b.Loop() {
		a, dir := newWindowApp(b, partitions, "-size", "10s", "-advance", "10s"), b.TempDir()
		feed, p := a.feed(partitions), a.start(dir)
		var sizes []int64
		for pace := time.Tick(time.Second); len(sizes) < 3*third; <-pace {
			feed.send(10_000, func(i int) (int, time.Time) { return i, tenThousandASecond(i) })
			a.awaitInput(int64(feed.sent))
			sizes = append(sizes, windowFolderSize(dir))
		}
		a.stop(p)
		for i, name := range []string{"first", "middle", "last"} {
			b.ReportMetric(float64(slices.Max(sizes[i*third:][:third]))/(1<<20), name+"-peak-MiB")
		}
	}
}

// windowFolderSize passes over files that go while it looks.
func windowFolderSize(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return nil
	})
	return size
}

// BenchmarkWindowWatermarkTraffic repartitions 10,000 records a second from 64
// partitions to 64, without watermarks and then with them. The target is that they
// add less than 5% of one core.
func BenchmarkWindowWatermarkTraffic(b *testing.B) {
	const partitions, ticksASecond = 64, 20
	load := func(only string) (percent float64) {
		a := newWindowApp(b, partitions, "-only", only)
		feed, p := a.feed(partitions), a.start(b.TempDir())
		run := func(seconds int) {
			for pace, left := time.Tick(time.Second/ticksASecond), seconds*ticksASecond; left > 0; left-- {
				feed.send(10_000/ticksASecond, func(i int) (int, time.Time) { return i % 101, time.Now() })
				<-pace
			}
			a.awaitInput(int64(feed.sent))
		}
		run(windowScale(5, 1))
		began, used := time.Now(), p.CPUTime()
		run(windowScale(30, 1))
		percent = 100 * (p.CPUTime() - used).Seconds() / time.Since(began).Seconds()
		a.stop(p)
		return percent
	}
	for b.Loop() {
		without, with := load("records"), load("watermarks")
		b.ReportMetric(without, "%core-without")
		b.ReportMetric(with, "%core-with")
		b.ReportMetric(with-without, "%core-added")
	}
}
