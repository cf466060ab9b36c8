//go:build integration

package integration

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/apps/bargainindex"
	"github.com/weirstream/weir/apps/smartgrid"
	"github.com/weirstream/weir/apps/spamfilter"
	"github.com/weirstream/weir/apps/topk"
	"github.com/weirstream/weir/apps/wordcount"
	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/testing/apptest"
	"github.com/weirstream/weir/internal/testing/testrig"
)

const (
	appPartitions = 7
	appPatience   = 2 * time.Minute
)

// An appCase is a bundled app, and what it should make of two minutes of input.
type appCase struct {
	cli.App
	params    []string
	records   int
	reference func([]feed.Record) []apptest.Row
	// benchRecords is the smaller size of BenchmarkAppScaling.
	benchRecords int
}

func appCases() []appCase {
	posts := apptest.Windows{Size: 10 * time.Second, Hop: 2 * time.Second, Grace: 2 * time.Second}
	grid := apptest.Grid{
		Slice: 5 * time.Second, Day: 20 * time.Second, History: 3,
		Windows: apptest.Windows{Size: 30 * time.Second, Hop: 5 * time.Second, Grace: 2 * time.Second},
	}
	return []appCase{
		{wordcount.App(), nil, 6000, apptest.WordCount, 400_000},
		{topk.App(), nil, 6000, func(in []feed.Record) []apptest.Row { return apptest.TopK(in, posts, 5) }, 100_000},
		{spamfilter.App(), nil, 2000, apptest.SpamFilter, 30_000},
		{smartgrid.App(), grid.Params(), 12_000, func(in []feed.Record) []apptest.Row { return apptest.SmartGrid(in, grid) }, 400_000},
		{bargainindex.App(), nil, 12_000, apptest.BargainIndex, 400_000},
	}
}

// An appRun is one app ID on Apache Kafka.
type appRun struct {
	appCase
	t        testing.TB
	brokers  []string
	admin    *kadm.Client
	weir     string
	id       string
	stateDir string
}

func newAppRun(t testing.TB, app appCase) *appRun {
	brokers := testrig.Kafka(t)
	return &appRun{app, t, brokers, testrig.Admin(t, brokers), testrig.Build(t, "./cmd/weir"), testrig.AppID(t), t.TempDir()}
}

func (r *appRun) start(command string, args ...string) *testrig.Process {
	common := []string{command, r.Name, "--brokers", strings.Join(r.brokers, ","), "--app-id", r.id}
	return testrig.Start(r.t, r.weir, append(common, args...)...)
}

// instance has no idle timeout, by which a slow machine could make records late.
func (r *appRun) instance(args ...string) *testrig.Process {
	for _, param := range r.params {
		args = append(args, "--set", param)
	}
	return r.start("run", append(args, "--state-dir", r.stateDir, "--instance-id", "only", "--idle-timeout", "0")...)
}

func (r *appRun) await(p *testrig.Process, timeout time.Duration) {
	r.t.Helper()
	if code := p.Wait(timeout); code != 0 {
		r.t.Fatalf("exit code %d", code)
	}
}

// load generates the input, and has write put it in its topics.
func (r *appRun) load(write func(topic string, records []feed.Record)) []feed.Record {
	records := apptest.Generate(r.App, feed.Options{Keys: 300, Skew: 0.8, Seed: 1}, r.records, 2*time.Minute/time.Duration(r.records))
	byTopic := map[string][]feed.Record{}
	for _, record := range records {
		topic := r.id + "-" + cmp.Or(record.Topic, feed.Input)
		byTopic[topic] = append(byTopic[topic], record)
	}
	for topic, records := range byTopic {
		testrig.CreateTopic(r.t, r.brokers, topic, appPartitions)
		write(topic, records)
	}
	return records
}

// produce places keys as Java's client does, and records with none in turn.
func (r *appRun) produce(topic string, records []feed.Record) {
	partitioner := kgo.StickyKeyPartitioner(nil)
	if records[0].Key == nil {
		partitioner = kgo.RoundRobinPartitioner()
	}
	batch := make([]*kgo.Record, len(records))
	for i, record := range records {
		batch[i] = &kgo.Record{Topic: topic, Key: record.Key, Value: record.Value}
	}
	if err := testrig.Client(r.t, r.brokers, kgo.RecordPartitioner(partitioner)).ProduceSync(r.t.Context(), batch...).FirstErr(); err != nil {
		r.t.Fatal(err)
	}
}

// produceWithKcat places keys by CRC-32, and records with none at random.
func (r *appRun) produceWithKcat(topic string, records []feed.Record) {
	var lines bytes.Buffer
	for _, record := range records {
		fmt.Fprintf(&lines, "%s\t%s\n", record.Key, record.Value)
	}
	kcat := exec.Command("kcat", "-P", "-b", strings.Join(r.brokers, ","), "-t", topic, "-K", "\t", "-Z",
		"-X", "enable.idempotence=true", "-X", "sticky.partitioning.linger.ms=0")
	kcat.Stdin = &lines
	r.await(testrig.StartCmd(r.t, kcat), appPatience)
}

func (r *appRun) committed() (records int) {
	offsets, _ := r.admin.FetchOffsets(r.t.Context(), r.id) // none, until the group exists
	for _, offset := range offsets[r.id+"-"+feed.Input] {
		records += int(max(offset.At, 0))
	}
	return records
}

func (r *appRun) finishAndCompare(input []feed.Record) {
	r.await(r.instance("--drain"), appPatience)
	var rows []apptest.Row
	for _, record := range testrig.Kcat(r.t, r.brokers, r.id+"-output") {
		rows = append(rows, apptest.Row{Key: string(record.Key), Value: string(record.Value)})
	}
	if r.LastPerKey {
		rows = apptest.LastPerKey(rows)
	}
	apptest.Equal(r.t, rows, r.reference(input))
}

func TestAppsAgreeWithReferencesThroughKills(t *testing.T) {
	for _, app := range appCases() {
		t.Run(app.Name, func(t *testing.T) {
			r := newAppRun(t, app)
			input := r.load(r.produce)
			total := len(slices.DeleteFunc(slices.Clone(input), func(r feed.Record) bool { return r.Topic != "" }))
			for kill := 1; kill <= 3; kill++ {
				p := r.instance("--max-rate", strconv.Itoa(total/8), "--backlog-commit-interval", "100ms", "--checkpoint-interval", "500ms")
				testrig.Eventually(t, appPatience, func() error {
					if done := r.committed(); done < kill*total/5 {
						return fmt.Errorf("%d of %d records are committed", done, total)
					}
					return nil
				})
				p.Kill()
				if kill == 1 && r.committed() == total {
					t.Fatal("the input was finished before the first kill")
				}
				if kill == 2 { // the disk is lost too
					r.stateDir = t.TempDir()
				}
			}
			r.finishAndCompare(input)
		})
	}
}

func TestAppsAgreeWithReferencesOnInputFromKcat(t *testing.T) {
	for _, app := range appCases() {
		t.Run(app.Name, func(t *testing.T) {
			r := newAppRun(t, app)
			r.finishAndCompare(r.load(r.produceWithKcat))
		})
	}
}

var appScale = flag.Float64("apps.scale", 1, "multiplies the input of the apps' benchmarks")

// An appCost is that of one process, from its start until it has drained its input.
type appCost struct {
	wall, cpu time.Duration
	peakRSS   int64
}

// measureApp runs an app with its default parameters on generated input.
func measureApp(b *testing.B, app cli.App, records int) appCost {
	r := newAppRun(b, appCase{App: app})
	defer r.deleteTopics()
	r.await(r.start("gen", "--count", strconv.Itoa(records), "--from", apptest.Start.Format(time.RFC3339)), 20*time.Minute)
	began := time.Now()
	p := r.instance("--drain")
	r.await(p, 20*time.Minute)
	return appCost{time.Since(began), p.CPUTime(), p.PeakRSS()}
}

func (r *appRun) deleteTopics() {
	topics, err := r.admin.ListTopics(r.t.Context())
	if err == nil {
		ours := slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, r.id+"-") })
		_, err = r.admin.DeleteTopics(r.t.Context(), ours...)
	}
	if err != nil {
		r.t.Error(err)
	}
}

// BenchmarkAppScaling fails if ten times the input takes over 12 times as long.
// Starting and stopping take the same time at any size, which flatters that ratio,
// so it also gives the ratio of CPU time, and the time for a single record.
func BenchmarkAppScaling(b *testing.B) {
	for _, app := range appCases() {
		b.Run(app.Name, func(b *testing.B) {
			records := max(int(*appScale*float64(app.benchRecords)), 1)
			for b.Loop() {
				fixed, small, large := measureApp(b, app.App, 1), measureApp(b, app.App, records), measureApp(b, app.App, 10*records)
				ratio := large.wall.Seconds() / small.wall.Seconds()
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(fixed.wall.Seconds(), "s/one-record")
				b.ReportMetric(small.wall.Seconds(), "s/1x")
				b.ReportMetric(large.wall.Seconds(), "s/10x")
				b.ReportMetric(ratio, "time-ratio")
				b.ReportMetric(large.cpu.Seconds()/small.cpu.Seconds(), "cpu-ratio")
				b.ReportMetric(float64(10*records)/large.wall.Seconds(), "records/s")
				if ratio > 12 {
					b.Errorf("ten times the input took %.1f times as long", ratio)
				}
			}
		})
	}
}

// BenchmarkSmartGridFullSize runs two hours of 2,125 plugs, each sending its work
// and its load once a second, through the default one-hour window.
func BenchmarkSmartGridFullSize(b *testing.B) {
	app, seconds := smartgrid.App(), *appScale*(2*time.Hour).Seconds()
	for b.Loop() {
		cost := measureApp(b, app, int(seconds*app.Generator.Rate))
		speed, megabytes := seconds/cost.wall.Seconds(), float64(cost.peakRSS)/1e6
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(speed, "x-real-time")
		b.ReportMetric(cost.cpu.Seconds(), "cpu-s")
		b.ReportMetric(megabytes, "peak-RSS-MB")
		if speed < 20 || megabytes >= 512 {
			b.Errorf("ran at %.1f times real time in %.0f MB, want at least 20 in under 512", speed, megabytes)
		}
	}
}
